package io.github.flinkducklake.coordinator;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CapturedLog;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.JobMetrics;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.List;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What a job's metrics, operator names and log say about its tables. */
class MonitoringTest {
    private static final JobMetrics METRICS = new JobMetrics();

    @RegisterExtension static final MiniClusterExtension CLUSTER = METRICS.newCluster();

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);
    private StreamExecutionEnvironment env;
    private DataStream<Long> noRows;

    /** Only now does an environment use {@link #CLUSTER}. */
    @BeforeEach
    void createEnvironment() {
        env = LocalFlink.newEnvironment(LocalFlink.newCheckpointingConfig(1));
        noRows = LocalFlink.generateIds(env, Long.MAX_VALUE, 10).filter(id -> false);
    }

    /** Returns -1 until the job has the metric. */
    private static long getMetric(JobClient job, String name) {
        return METRICS.getValues(job.getJobID(), name).min().orElse(-1);
    }

    private static void awaitCycles(JobClient job, int count) {
        for (int cycle = 0; cycle < count; cycle++) {
            long start = System.currentTimeMillis();
            await().until(() -> getMetric(job, "mergeLastSuccessTime") > start);
        }
    }

    @Test
    void gaugesCountATableWithAutoCompactOff() throws Exception {
        commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(0, 1));
        commitOnce(newSink(lake), rangeIds(1, 11));
        lake.newMaintenance().setTableName("t").setOption("auto_compact", "false");
        noRows.sinkTo(newSink(lake).setMaintenanceInterval(Duration.ZERO).build());
        JobClient job = env.executeAsync();

        awaitCycles(job, 2);
        await().until(() -> getMetric(job, "flushLastSuccessTime") > 0);
        LocalFlink.cancelAndWait(job);

        assertThat(getMetric(job, "inlinedBacklogRows")).isEqualTo(10);
        assertThat(getMetric(job, "smallFiles")).isOne();
        assertThat(lake.countInlinedRows()).isEqualTo(10);
    }

    @Test
    void operatorNamesStartWithTheTableUnlessTheSinkHasAName() {
        noRows.sinkTo(newSink(lake).setTableName("shop.orders").build());
        noRows.sinkTo(newSink(lake).setTableName("users").build()).name("my sink");
        lake.newMaintenance().setTableName("clicks").attachTo(env);
        lake.newMaintenance().attachTo(env);

        assertThat(env.getStreamGraph().getStreamNodes())
                .map(StreamNode::getOperatorName)
                .contains(
                        "DuckLake shop.orders: Writer",
                        "DuckLake shop.orders: Aggregator",
                        "DuckLake shop.orders: Committer",
                        "DuckLake shop.orders: Coordinator",
                        "my sink: Writer",
                        "my sink: Aggregator",
                        "my sink: Committer",
                        "my sink: Coordinator",
                        "DuckLake main.clicks: Coordinator",
                        "Coordinator");
    }

    @Test
    void operatorNamesStartWithTheTableInSql() {
        TableEnvironment flink = TableEnvironment.create(LocalFlink.newCheckpointingConfig(1));
        flink.executeSql(
                "CREATE TABLE events (id BIGINT) WITH (%s)".formatted(lake.getSqlOptions()));

        assertThat(
                        flink.explainSql(
                                "INSERT INTO events VALUES (1)", ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("DuckLake main.events: Writer", "DuckLake main.events: Coordinator");
    }

    @Test
    void cycleWarnsOnceAbove100000SnapshotsWithoutRetention() throws Exception {
        commitOnce(newSink(lake).setTableName("a"), rangeIds(0, 1));
        commitOnce(newSink(lake).setTableName("b"), rangeIds(0, 1));
        for (String table : List.of("a", "b")) {
            noRows.sinkTo(
                    newSink(lake)
                            .setTableName(table)
                            .setMaintenanceInterval(Duration.ZERO)
                            .build());
        }
        try (CapturedLog log = new CapturedLog()) {
            JobClient job = env.executeAsync();
            awaitCycles(job, 2);
            assertThat(log.getLinesContaining("expire_older_than")).isEmpty();

            lake.querySql(
                    """
                    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
                    INSERT INTO ducklake_snapshot SELECT snapshot_id + n, snapshot_time, schema_version, next_catalog_id, next_file_id
                    FROM numbers, (SELECT * FROM ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1)
                    """);
            await().until(() -> getMetric(job, "snapshots") > 100_000);
            awaitCycles(job, 3);
            assertThat(log.getLinesContaining("expire_older_than"))
                    .singleElement()
                    .asString()
                    .contains("WARN", lake.getCatalogUri(), "delete_older_than");
            assertThat(getMetric(job, "hasRetentionPolicy")).isZero();

            lake.newMaintenance().setOption("expire_older_than", "7 days");
            lake.newMaintenance().setOption("delete_older_than", "1 day");
            await().until(() -> getMetric(job, "hasRetentionPolicy") == 1);
            LocalFlink.cancelAndWait(job);
        }
    }
}
