package io.github.flinkducklake.coordinator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many jobs on one catalog, and many subtasks on one lake's merges. */
class MaintenanceScaleTest {
    private static final int JOB_COUNT = 16;

    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            LocalFlink.newCluster(2 * JOB_COUNT, LocalFlink.newConfig(1));

    private static JobClient startStreamingJob(DuckLakeSinkBuilder<Long> sink, int parallelism)
            throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newConfig(parallelism)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofSeconds(1))
                                .set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 100).sinkTo(sink.build());
        return env.executeAsync();
    }

    private static void cancelJobs(List<JobClient> jobs) throws Exception {
        for (JobClient job : jobs) {
            job.cancel().get();
        }
        for (JobClient job : jobs) {
            await().until(() -> job.getJobStatus().get() == JobStatus.CANCELED);
        }
    }

    @Tag("interop")
    @Test
    void commitsProgressForSixteenJobsOnOneCatalog() throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                TestLake lake = new TestLake(CatalogKind.POSTGRES, postgres.getPort(), null)) {
            List<JobClient> jobs = new ArrayList<>();
            for (int i = 0; i < JOB_COUNT; i++) {
                jobs.add(
                        startStreamingJob(
                                Events.newSink(lake)
                                        .setTableName("t" + i)
                                        .setMaintenanceInterval(Duration.ofSeconds(3)),
                                2));
            }

            await().until(() ->
                    lake.exists()
                            && lake.queryLong(
                                            "SELECT count(*) FROM"
                                                    + " flink_ducklake_marker WHERE"
                                                    + " batch_sequence >= 6")
                                    == JOB_COUNT);
            cancelJobs(jobs);

            for (int i = 0; i < JOB_COUNT; i++) {
                List<Long> ids = lake.readIds("t" + i);
                assertThat(ids).isNotEmpty().isEqualTo(Events.rangeIds(0, ids.size()));
            }
        }
    }

    @Tag("interop")
    @Test
    void connectionCountIsIndependentOfWriterCount() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy()) {
            JobClient job =
                    startStreamingJob(
                            Events.newSink(lake)
                                    .setCatalog(TestLake.getPostgresCatalogUri(proxy.getPort()))
                                    .setInlineMaxRows(0)
                                    .setMaintenanceInterval(Duration.ZERO),
                            2 * JOB_COUNT);

            await().until(() -> lake.exists() && lake.countDataFiles() >= 3);
            cancelJobs(List.of(job));

            assertThat(proxy.getPeakConnectionCount()).isBetween(1, 10);
        }
    }

    @OnEachCatalog
    void parallelMergeShardsPartitionsAndSharesBackup(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(
                        Events.newSink(lake)
                                .setPartitionedBy("bucket(48, id)")
                                .setInlineMaxRows(0))) {
            for (int i = 0; i < 8; i++) {
                job.commit(Events.rangeIds(i * 480L, (i + 1) * 480L));
            }
        }
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newConfig(1)
                                .set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH));

        lake.newMaintenance().setMaintenanceParallelism(3).attachTo(env);
        env.execute();

        assertThat(lake.countDataFiles()).isEqualTo(48);
        assertThat(lake.querySql("SELECT changes_made FROM ducklake_snapshot_changes"))
                .filteredOn(changes -> changes.contains("merge_adjacent"))
                .hasSize(3);
        assertThat(lake.runCliSuccessfully("catalog", "list")).hasLineCount(1);
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 8 * 480));
    }

    @Test
    void sinkMaintenanceUsesConfiguredParallelism() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            StreamExecutionEnvironment env =
                    LocalFlink.newEnvironment(LocalFlink.newCheckpointingConfig(1));
            LocalFlink.generateIds(env, Long.MAX_VALUE, 1_000)
                    .sinkTo(
                            Events.newSink(lake)
                                    .setPartitionedBy("bucket(4, id)")
                                    .setInlineMaxRows(0)
                                    .setMaintenanceInterval(Duration.ZERO)
                                    .setMaintenanceParallelism(3)
                                    .build());
            assertThat(env.getStreamGraph(false).getStreamNodes())
                    .filteredOn(node -> node.getOperatorName().contains("Coordinator"))
                    .map(StreamNode::getParallelism)
                    .containsExactly(3);
            JobClient job = env.executeAsync();

            await().until(() ->
                    lake.exists()
                            && lake.queryLong(
                                            "SELECT count(*) FROM"
                                                    + " ducklake_snapshot_changes WHERE"
                                                    + " changes_made LIKE"
                                                    + " '%merge_adjacent%'")
                                    >= 4);
            cancelJobs(List.of(job));

            List<Long> ids = lake.readIds("t");
            assertThat(ids).isEqualTo(Events.rangeIds(0, ids.size()));
        }
    }
}
