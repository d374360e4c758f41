package io.github.flinkducklake.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.coordinator.MaintenanceMode;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tasks keep their temporary files in Flink's {@code io.tmp.dirs}. */
class TemporaryDirectoryTest {
    @Test
    void commitKeepsTheKeyIndexInFlinksTemporaryDirectory(@TempDir Path directory)
            throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            StreamExecutionEnvironment env =
                    LocalFlink.newEnvironment(
                            LocalFlink.newCheckpointingConfig(1)
                                    .set(CoreOptions.TMP_DIRS, directory.toString()));
            LocalFlink.generateIds(env, Long.MAX_VALUE, 100)
                    .sinkTo(
                            Events.newSink(lake)
                                    .setPrimaryKey("id")
                                    .setMaintenanceMode(MaintenanceMode.OFF)
                                    .build());
            JobClient job = env.executeAsync();
            try {
                await().until(() -> lake.countCommittedRows() > 0);

                try (Stream<Path> files = Files.list(directory)) {
                    assertThat(
                                    files.filter(file ->
                                            file.getFileName()
                                                    .toString()
                                                    .startsWith("flink-ducklake-")))
                            .isNotEmpty();
                }
            } finally {
                job.cancel().get();
                catchThrowable(job.getJobExecutionResult()::get);
            }
        }
    }
}
