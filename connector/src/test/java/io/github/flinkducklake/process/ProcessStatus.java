package io.github.flinkducklake.process;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads {@code /proc/<pid>/status}. */
final class ProcessStatus {
    private ProcessStatus() {}

    /** Returns the number in {@code field}, which is in KiB for a memory size. */
    static long readField(Process process, String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }
}
