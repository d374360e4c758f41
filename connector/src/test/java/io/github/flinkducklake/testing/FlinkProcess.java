package io.github.flinkducklake.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** A JVM of its own that has Flink and the tests, and no connector but a jar that it is given. */
public final class FlinkProcess implements AutoCloseable {
    public static final Path SHADED_JAR = Path.of(System.getProperty("shaded.jar", ""));

    private static final Pattern CONNECTOR =
            Pattern.compile(
                    "(core|cli|connector)/target/classes|(flink-connector-ducklake|ducklake-core|ducklake-cli)-[^/]*(?<!-tests)\\.jar$|/org/(duckdb|xerial|postgresql|apache/arrow)/|/com/fasterxml/|/flatbuffers|/commons-codec/");

    private final Process process;
    private final Path output;

    /** {@code directory} is the working directory, and holds the temporary files too. */
    public FlinkProcess(Path directory, List<Path> jars, Class<?> main, String... arguments)
            throws IOException {
        List<String> classPath = new ArrayList<>(jars.stream().map(Path::toString).toList());
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !CONNECTOR.matcher(entry).find())
                .forEach(classPath::add);
        List<String> command =
                new ArrayList<>(
                        List.of(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                                "-Xmx512m",
                                "-XX:TieredStopAtLevel=1",
                                "-Djava.io.tmpdir=" + Files.createTempDirectory(directory, "tmp"),
                                "-cp",
                                String.join(File.pathSeparator, classPath),
                                main.getName()));
        command.addAll(List.of(arguments));
        output = Files.createTempFile(directory, "output", ".txt");
        process =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(output.toFile())
                        .start();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Waits for a clean exit, and returns all that was printed. */
    public String awaitSuccess() throws IOException, InterruptedException {
        boolean exited = process.waitFor(5, TimeUnit.MINUTES);
        String outputText = Files.readString(output);
        assertThat(exited && process.exitValue() == 0)
                .as("a clean exit after:%n%s", outputText)
                .isTrue();
        return outputText;
    }

    /** As {@code kill -9}. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
