package io.github.flinkducklake.sink;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * One checkpoint with rows for many partitions, and with twice the bytes of the heap. {@code
 * -Dpartitions=10000} takes a minute.
 */
@Tag("interop")
class ManyPartitionsTest {
    private static final int PARTITION_COUNT = Integer.getInteger("partitions", 1_000);
    private static final long ROW_COUNT = 400_000;
    private static final String PADDING = "x".repeat(1_000);

    @Test
    void writeToManyPartitionsFitsSmallHeap() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.getDuckDb()
                    .query(
                            "CREATE TABLE t (id BIGINT, k BIGINT, pad VARCHAR); ALTER TABLE t SET"
                                    + " PARTITIONED BY (k)");
            Path output = lake.getDirectory().resolve("output.txt");
            Process job =
                    new ProcessBuilder(
                                    Path.of(System.getProperty("java.home"), "bin", "java")
                                            .toString(),
                                    "--add-opens=java.base/java.nio=ALL-UNNAMED",
                                    "-Xmx192m",
                                    "-XX:TieredStopAtLevel=1",
                                    "-XX:+ExitOnOutOfMemoryError",
                                    "-Dpartitions=" + PARTITION_COUNT,
                                    "-cp",
                                    System.getProperty("java.class.path"),
                                    ManyPartitionsTest.class.getName(),
                                    lake.getCatalogUri(),
                                    lake.getDirectory().resolve("checkpoints").toUri().toString())
                            .redirectErrorStream(true)
                            .redirectOutput(output.toFile())
                            .start();
            try {
                boolean ended = job.waitFor(5, TimeUnit.MINUTES);
                assertThat(ended && job.exitValue() == 0).as(Files.readString(output)).isTrue();
            } finally {
                job.destroyForcibly().onExit().join();
            }

            assertThat(
                            lake.queryLong(
                                    "SELECT count(*) FROM ducklake_data_file GROUP BY"
                                            + " begin_snapshot ORDER BY 1 DESC"))
                    .as("files of the largest commit")
                    .isEqualTo(PARTITION_COUNT);
            assertThat(
                            lake.getDuckDb()
                                    .query(
                                            "SELECT count(*), count(DISTINCT id), count(*) FILTER"
                                                + " (filename NOT LIKE 'ducklake_inlined_data%' AND"
                                                + " NOT contains(filename, '/k=' || k || '/')) FROM"
                                                + " t")
                                    .get(0))
                    .containsExactly(Long.toString(ROW_COUNT), Long.toString(ROW_COUNT), "0");
        }
    }

    /**
     * The job. Flink takes one checkpoint as it starts and one at its end, which may be too large
     * to keep in memory.
     */
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newConfig(2)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofDays(1))
                                .set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, args[1])
                                .set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
        env.fromSequence(0, ROW_COUNT - 1)
                .sinkTo(
                        DuckLakeSink.<Long>forType(
                                        parseRowType("id BIGINT, k BIGINT, pad STRING"),
                                        id -> Row.of(id, id % PARTITION_COUNT, PADDING))
                                .setCatalog(args[0])
                                .setTableName("t")
                                .build());
        env.execute();
    }
}
