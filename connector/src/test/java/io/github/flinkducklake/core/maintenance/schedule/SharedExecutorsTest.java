package io.github.flinkducklake.core.maintenance.schedule;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.JobMetrics;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The sinks of one lake share their maintenance threads. */
class SharedExecutorsTest {
    private static final JobMetrics METRICS = new JobMetrics();

    @RegisterExtension static final MiniClusterExtension CLUSTER = METRICS.newCluster();

    private static long countMaintenanceThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread ->
                        thread.getName().matches("ducklake-(flush|maintenance|second-phase).*"))
                .count();
    }

    /** It takes no backups, which would include the blocked table. */
    private static JobClient startIdleJob(TestLake lake, List<String> tables) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(LocalFlink.newCheckpointingConfig(1));
        DataStream<Long> noRows =
                LocalFlink.generateIds(env, Long.MAX_VALUE, 10).filter(id -> false);
        tables.forEach(table ->
                noRows.sinkTo(
                        newSink(lake)
                                .setTableName(table)
                                .setMaintenanceInterval(Duration.ZERO)
                                .setBackupEnabled(false)
                                .build()));
        return env.executeAsync();
    }

    @Test
    void jobWith100SinksOnSqliteFlushesEveryTableOnFourThreads() throws Exception {
        int sinkCount = 100;
        int rowCount = 20;
        try (TestLake lake = new TestLake(CatalogKind.SQLITE).withSingleThreadedDuckDb()) {
            long otherThreadCount = countMaintenanceThreads();
            StreamExecutionEnvironment env =
                    LocalFlink.newEnvironment(
                            LocalFlink.newConfig(1)
                                    .set(
                                            CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                            Duration.ofSeconds(1))
                                    .set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
            DataStream<Long> allIds =
                    LocalFlink.generateIds(
                            env, Long.MAX_VALUE, RateLimiterStrategy.perCheckpoint(rowCount / 2));
            DataStream<Long> input = allIds.filter(id -> id < rowCount);
            for (int index = 0; index < sinkCount; index++) {
                input.sinkTo(newSink(lake).setTableName("t" + index).setFlushRows(1).build());
            }
            JobClient job = env.executeAsync();
            long threadCount;
            try {
                await().pollInterval(Duration.ofMillis(500))
                        .until(() ->
                                lake.exists()
                                        && lake.queryLong(
                                                        "SELECT coalesce(sum(record_count), 0) FROM"
                                                                + " ducklake_data_file")
                                                == sinkCount * rowCount);
                threadCount = countMaintenanceThreads() - otherThreadCount;
            } finally {
                LocalFlink.cancelAndWait(job);
            }

            assertThat(threadCount).isLessThanOrEqualTo(lake.hasTwoPhases() ? 5 : 4);
            await().until(() -> countMaintenanceThreads() <= otherThreadCount);
            assertThat(METRICS.getValues(job.getJobID(), "flushFailures"))
                    .hasSize(sinkCount)
                    .containsOnly(0L);
            for (int index = 0; index < sinkCount; index++) {
                assertThat(lake.readIds("t" + index)).isEqualTo(rangeIds(0, rowCount));
            }
        }
    }

    @Tag("interop")
    @Test
    void maintenanceContinuesBesideBlockedAndCancelledJob() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            List<String> tables = List.of("a", "b", "c");
            commitOnce(newSink(lake).setTableName("blocked"), rangeIds(0, 10));
            String inlinedTable =
                    lake.querySql("SELECT table_name FROM ducklake_inlined_data_tables").get(0);
            JobClient otherJob;
            try (Connection connection = lake.connect();
                    Statement statement = connection.createStatement()) {
                // Until the rollback, each read of that table's inlined rows waits for an advisory
                // lock.
                int lockKey = lake.getMetadataSchema().hashCode() & Integer.MAX_VALUE;
                lake.executeInTransaction(
                        List.of(
                                "ALTER TABLE " + inlinedTable + " RENAME TO renamed",
                                "CREATE VIEW %s AS SELECT * FROM renamed WHERE pg_advisory_xact_lock_shared(%s) IS NOT NULL"
                                        .formatted(inlinedTable, lockKey)));
                connection.setAutoCommit(false);
                statement.execute("SELECT pg_advisory_xact_lock(" + lockKey + ")");
                JobClient blockedJob = startIdleJob(lake, List.of("blocked"));
                // Its flush and its cycle both read them.
                await().until(() ->
                        lake.queryLong(
                                        "SELECT count(*) FROM pg_locks WHERE NOT granted AND objid"
                                                + " = "
                                                + lockKey)
                                == 2);
                for (String table : tables) {
                    for (long id = 0; id < 9; id++) {
                        commitOnce(
                                newSink(lake).setTableName(table).setInlineMaxRows(id < 8 ? 0 : 1),
                                List.of(id));
                    }
                }

                otherJob = startIdleJob(lake, tables);
                await().until(() ->
                        METRICS.getValues(otherJob.getJobID(), "flushRows").sum() == tables.size()
                                && METRICS.getValues(otherJob.getJobID(), "mergeFilesRemoved")
                                        .allMatch(count -> count >= 8));
                blockedJob.cancel().get();
                connection.rollback();
                await().until(() -> blockedJob.getJobStatus().get().isTerminalState());
            }

            commitOnce(newSink(lake).setTableName("a"), rangeIds(9, 20));
            await().until(() ->
                    METRICS.getValues(otherJob.getJobID(), "flushRows").sum()
                            == tables.size() + 11);
            LocalFlink.cancelAndWait(otherJob);
            assertThat(METRICS.getValues(otherJob.getJobID(), "flushFailures")).containsOnly(0L);
            assertThat(lake.readIds("a")).isEqualTo(rangeIds(0, 20));
        }
    }
}
