package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.coordinator.MaintenanceMode;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.runtime.checkpoint.AbstractCheckpointStats;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Compares checkpoint durations during a large merge with those without maintenance. */
final class CheckpointLatencyBenchmark {
    private static final int FILES = 600;
    private static final int ROWS_PER_FILE = 100_000;
    private static final int ROWS_PER_SECOND = 1_000;
    private static final Duration CHECKPOINT_INTERVAL = Duration.ofMillis(50);

    /** These checkpoints include the job's startup, and are excluded. */
    private static final int STARTUP_CHECKPOINTS = 10;

    private CheckpointLatencyBenchmark() {}

    static void run() throws Exception {
        Benchmarks.printHeader(
                "Checkpoints",
                "Merging: median, 99th percentile, longest ms",
                "No maintenance: the same",
                "No maintenance / merging");
        measureDurations(MaintenanceMode.FULL, FILES / 4, 0);
        List<Long> merging = measureDurations(MaintenanceMode.FULL, FILES, 0);
        List<Long> idle = measureDurations(MaintenanceMode.OFF, FILES, merging.size());
        System.out.printf(
                "| %d | %s | %s | %.2f |%n",
                merging.size(),
                formatCell(merging),
                formatCell(idle),
                ResultSummary.addRatio(
                        Comparison.CHECKPOINTS,
                        (double) getPercentile(idle, 99) / getPercentile(merging, 99)));
    }

    private static String formatCell(List<Long> millis) {
        return "%d, %d, %d"
                .formatted(
                        getPercentile(millis, 50),
                        getPercentile(millis, 99),
                        getPercentile(millis, 100));
    }

    private static long getPercentile(List<Long> millis, int percent) {
        return millis.stream().sorted().toList().get((millis.size() - 1) * percent / 100);
    }

    /** Runs until the backlog is merged or, without maintenance, for {@code checkpoints}. */
    private static List<Long> measureDurations(MaintenanceMode mode, int files, int checkpoints)
            throws Exception {
        Configuration config =
                LocalFlink.newConfig(2)
                        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, CHECKPOINT_INTERVAL)
                        .set(WebOptions.CHECKPOINTS_HISTORY_SIZE, 100_000);
        try (TestLake lake =
                        LargeHistoryGenerator.populate(
                                new TestLake(CatalogKind.SQLITE), files, files, ROWS_PER_FILE);
                MiniCluster cluster =
                        new MiniCluster(
                                new MiniClusterConfiguration.Builder()
                                        .setConfiguration(config)
                                        .setNumSlotsPerTaskManager(2)
                                        .build())) {
            long snapshots = lake.countSnapshots();
            cluster.start();
            StreamExecutionEnvironment env = LocalFlink.newEnvironment(config);
            new GeneratedInput(Dataset.EVENTS, Integer.MAX_VALUE)
                    .withRate(ROWS_PER_SECOND)
                    .createStream(env)
                    .sinkTo(
                            lake.configure(DuckLakeSink.forRowData(Dataset.EVENTS.getRowType()))
                                    .setMaintenanceMode(mode)
                                    .build());
            JobID job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
            await().pollInterval(Duration.ofMillis(500))
                    .atMost(Duration.ofMinutes(10))
                    .until(() ->
                            mode == MaintenanceMode.OFF
                                    ? lake.countSnapshots() - snapshots
                                            > checkpoints + STARTUP_CHECKPOINTS
                                    : lake.countDataFiles() < files / 10);
            List<Long> millis =
                    cluster
                            .getExecutionGraph(job)
                            .get()
                            .getCheckpointStatsSnapshot()
                            .getHistory()
                            .getCheckpoints()
                            .stream()
                            .filter(checkpoint ->
                                    checkpoint.getStatus().isCompleted()
                                            && checkpoint.getCheckpointId() > STARTUP_CHECKPOINTS)
                            .map(AbstractCheckpointStats::getEndToEndDuration)
                            .toList();
            cluster.cancelJob(job).get();
            cluster.requestJobResult(job).get();
            assertThat(lake.getDuckDb().queryLong("SELECT count(id) FROM t"))
                    .isEqualTo(lake.countCommittedRows());
            return millis;
        }
    }
}
