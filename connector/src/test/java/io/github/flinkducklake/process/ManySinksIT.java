package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.TestLake;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * One job with 200 sinks on a stock TaskManager and a stock PostgreSQL. {@code -Dsinks=N} sets
 * another number.
 */
@Tag("interop")
class ManySinksIT {
    private static final int SINK_COUNT = Integer.getInteger("sinks", 200);
    private static final int MAX_CONNECTIONS = 10;

    /**
     * A TaskManager answers no heartbeat while it deploys 600 tasks, which is slow on a busy
     * machine.
     */
    private static final String HEARTBEAT_TIMEOUT = "heartbeat.timeout: 5min";

    private static final long PROCESS_MEGABYTES = 1_728;
    private static final List<Long> EXPECTED_IDS =
            LongStream.range(0, 1_000).filter(ManySinksJob::isWritten).boxed().toList();

    private final AtomicInteger peakConnections = new AtomicInteger();

    @AutoClose("shutdownNow")
    private final ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();

    private void sampleConnections(Connection connection) {
        try (Statement statement = connection.createStatement();
                ResultSet result =
                        statement.executeQuery(
                                "SELECT count(*) FROM pg_stat_activity WHERE usename = 'flink'")) {
            result.next();
            peakConnections.accumulateAndGet(result.getInt(1), Math::max);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private static long countTablesWithChange(TestLake lake, String change) {
        return lake.queryLong(
                "SELECT count(DISTINCT substring(changes_made FROM '%s:(\\d+)')) FROM ducklake_snapshot_changes"
                        .formatted(change));
    }

    @Test
    void jobWith200SinksRunsOnTenConnectionsWhileDuckDbReads() throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                TestLake lake =
                        TestLake.withLeastGrants(postgres, null).withSingleThreadedDuckDb();
                Connection monitoring = lake.connect();
                FlinkCluster cluster =
                        new FlinkCluster(
                                lake.getDirectory().resolve("flink"),
                                1,
                                new FlinkCluster.Options()
                                        .withConnectorInLib()
                                        .withSettings(List.of(HEARTBEAT_TIMEOUT)))) {
            String job =
                    cluster.submitJob(
                            cluster.uploadJar(
                                    JobJar.build(lake.getDirectory(), false, ManySinksJob.class)),
                            ManySinksJob.class,
                            List.of(
                                    lake.getCatalogUri(),
                                    lake.getMetadataSchema(),
                                    lake.getDataLocation(),
                                    PostgresServer.PASSWORD,
                                    Integer.toString(SINK_COUNT)));
            ScheduledFuture<?> sampling =
                    sampler.scheduleWithFixedDelay(
                            () -> sampleConnections(monitoring), 0, 50, TimeUnit.MILLISECONDS);

            cluster.waitUntil(job, () -> lake.countCommittedRows() > 0);
            cluster.waitUntil(
                    job,
                    () ->
                            lake.queryLong("SELECT count(*) FROM ducklake_table_stats")
                                    == SINK_COUNT);
            DuckDbProcess duckdb = lake.getDuckDb();
            AtomicInteger readCount = new AtomicInteger();
            cluster.waitUntil(
                    job,
                    () -> {
                        List<Long> ids =
                                lake.readIds("t" + readCount.getAndIncrement() % SINK_COUNT);
                        assertThat(ids).isEqualTo(EXPECTED_IDS.subList(0, ids.size()));
                        return lake.queryLong(
                                        "SELECT coalesce(sum(record_count), 0) FROM"
                                                + " ducklake_data_file WHERE end_snapshot IS NULL")
                                == (long) SINK_COUNT * EXPECTED_IDS.size();
                    });
            Process taskManager = cluster.getTaskManagers().get(0);
            long peakMegabytes = ProcessStatus.readField(taskManager, "VmHWM") >> 10;
            JsonNode checkpoints = cluster.getJson("/jobs/" + job + "/checkpoints").get("counts");
            System.out.printf(
                    "%d sinks: %d connections, %d threads, %d MiB, checkpoints %s%n",
                    SINK_COUNT,
                    peakConnections.get(),
                    ProcessStatus.readField(taskManager, "Threads"),
                    peakMegabytes,
                    checkpoints);
            assertThat(sampling.cancel(false)).as("the sampler was still running").isTrue();
            cluster.cancelJob(job);

            assertThat(peakConnections.get()).isBetween(1, MAX_CONNECTIONS);
            assertThat(peakMegabytes).isLessThan(PROCESS_MEGABYTES);
            assertThat(checkpoints.get("completed").asInt()).isGreaterThanOrEqualTo(3);
            assertThat(List.of("inlined_insert", "inline_flush", "inserted_into_table"))
                    .allSatisfy(change ->
                            assertThat(countTablesWithChange(lake, change))
                                    .as(change)
                                    .isEqualTo(SINK_COUNT));
            for (int index = 0; index < SINK_COUNT; index++) {
                String table = "t" + index;
                assertThat(duckdb.query("SELECT id, name FROM " + table + " ORDER BY id"))
                        .isEqualTo(
                                EXPECTED_IDS.stream()
                                        .map(id -> List.of(id.toString(), table))
                                        .toList());
            }
            assertThat(cluster.findLinesContaining("and will be tried again")).isEmpty();
            await().until(() ->
                    lake.queryLong("SELECT count(*) FROM pg_stat_activity WHERE usename = 'flink'")
                            == 0);
        }
    }
}
