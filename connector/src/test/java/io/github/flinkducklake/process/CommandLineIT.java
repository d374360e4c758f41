package io.github.flinkducklake.process;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The shaded jar under {@code java -jar}, with nothing else on the class path. */
class CommandLineIT {
    private static CliResult runJar(TestLake lake, String... arguments) throws Exception {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "--sun-misc-unsafe-memory-access=allow",
                                "-XX:TieredStopAtLevel=1",
                                "-Duser.timezone=Asia/Kolkata",
                                "-jar",
                                FlinkProcess.SHADED_JAR.toString()));
        command.addAll(List.of(arguments));
        command.addAll(List.of("--config-path", "."));
        Path out = lake.getDirectory().resolve("out.txt");
        Path err = lake.getDirectory().resolve("err.txt");
        Process process =
                new ProcessBuilder(command)
                        .directory(lake.getDirectory().toFile())
                        .redirectOutput(out.toFile())
                        .redirectError(err.toFile())
                        .start();
        try {
            await().until(() -> !process.isAlive());
        } finally {
            process.destroyForcibly();
        }
        return new CliResult(
                process.exitValue(),
                Files.readString(out),
                Files.readString(err).replaceAll("(?m)^\\[\\d+ s] .*\\R", ""));
    }

    private static String runSuccessfully(TestLake lake, String... arguments) throws Exception {
        CliResult result = runJar(lake, arguments);
        assertThat(result.err()).isEmpty();
        assertThat(result.exitCode()).isZero();
        return result.out().strip();
    }

    @OnEachCatalog
    void commandsMaintainRestoreAndRebuildALake(TestLake lake) throws Exception {
        Files.writeString(
                lake.getDirectory().resolve("ducklake.properties"),
                "catalog = %s\ndata-path = data\nmetadata-schema = %s"
                        .formatted(
                                lake.getCatalogUri(),
                                requireNonNullElse(lake.getMetadataSchema(), "")));
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 10)).commit(rangeIds(10, 12));
            assertThat(runSuccessfully(lake, "checkpoint"))
                    .contains("flush: 2 rows", "merge: 2 files to 1, 12 rows", "backup: ");
            job.commit(rangeIds(12, 20));

            CliResult rejected = runJar(lake, "catalog", "restore");
            assertThat(rejected.exitCode()).isOne();
            assertThat(rejected.err())
                    .hasLineCount(1)
                    .startsWith("error: ")
                    .contains("a job or a command has it open");
        }
        assertThat(runSuccessfully(lake, "catalog", "restore")).contains("rolls back 2 commits");
        assertThat(lake.countCommittedRows()).isEqualTo(12);

        if (!lake.isPostgres()) {
            assertThat(runJar(lake, "nonsense").exitCode()).isEqualTo(2);
            Files.delete(lake.getCatalogFile());
            assertThat(runSuccessfully(lake, "catalog", "rebuild"))
                    .contains("Recovered main.t: 20 rows");
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, !lake.isPostgres() ? 20 : 12));
    }
}
