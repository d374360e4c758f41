package io.github.flinkducklake.core.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;

/** Collects what this process logs to {@code System.err} until it is closed. */
public final class CapturedLog implements AutoCloseable {
    private final PrintStream original = System.err;
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();

    public CapturedLog() {
        System.setErr(new PrintStream(output, true, UTF_8));
    }

    public List<String> getLinesContaining(String text) {
        return output.toString(UTF_8).lines().filter(line -> line.contains(text)).toList();
    }

    @Override
    public void close() {
        System.setErr(original);
        original.print(output.toString(UTF_8));
    }
}
