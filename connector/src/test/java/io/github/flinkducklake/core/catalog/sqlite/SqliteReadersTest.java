package io.github.flinkducklake.core.catalog.sqlite;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.JobMetrics;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.InjectMiniCluster;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What DuckDB reads from a SQLite catalog while the connector flushes and merges. */
class SqliteReadersTest {
    private static final int KEY_COUNT = 200;
    private static final RowType KEYED_TYPE = Events.parseRowType("k BIGINT NOT NULL, id BIGINT");
    private static final JobMetrics METRICS = new JobMetrics();

    @RegisterExtension static final MiniClusterExtension CLUSTER = METRICS.newCluster();

    @AutoClose
    private final TestLake lake = new TestLake(CatalogKind.SQLITE).withSingleThreadedDuckDb();

    /** Table {@code latest} keeps the highest id of each key. */
    private DuckLakeSinkBuilder<Long> createUpsertSink() {
        return lake.configure(
                        DuckLakeSink.<Long>forType(KEYED_TYPE, id -> Row.of(id % KEY_COUNT, id)))
                .setTableName("latest")
                .setPrimaryKey("k");
    }

    private long countPendingEntries() {
        return lake.queryLong(
                "SELECT (SELECT count(*) FROM flink_ducklake_staged_file) + (SELECT count(*) FROM"
                        + " flink_ducklake_staged_fold)");
    }

    /**
     * Asserts that a scan and {@code count(*)} agree with the input's first ids, and returns how
     * many those are.
     */
    private static long assertScan(DuckDbProcess duckdb, String table, String versionClause) {
        String from = " FROM " + table + versionClause;
        List<List<String>> rows =
                duckdb.query("SELECT id, (SELECT count(*)" + from + ")" + from + " ORDER BY id");
        List<Long> actualIds = rows.stream().map(row -> Long.valueOf(row.get(0))).toList();
        long inputCount = actualIds.get(actualIds.size() - 1) + 1;
        long firstId = table.equals("latest") ? Math.max(0, inputCount - KEY_COUNT) : 0;
        assertThat(actualIds).as(from).isEqualTo(rangeIds(firstId, inputCount));
        assertThat(rows.get(0).get(1))
                .as("count(*)" + from)
                .isEqualTo(Integer.toString(rows.size()));
        return inputCount;
    }

    /**
     * Asserts that the change feed up to {@code snapshotId} has no delete, and yields the table at
     * that snapshot.
     */
    private static void assertChangeFeed(
            DuckDbProcess duckdb, String table, long snapshotId, long inputCount) {
        long rowCount = table.equals("latest") ? Math.min(inputCount, KEY_COUNT) : inputCount;
        long idSum = LongStream.range(inputCount - rowCount, inputCount).sum();
        List<String> totals =
                duckdb.query(
                                """
                                SELECT count(*) FILTER (change_type = 'insert'), count(*) FILTER (change_type = 'delete'),
                                    sum(if(change_type = 'update_preimage', -id, id))
                                FROM lake.table_changes('%s', 0, %s)
                                """
                                        .formatted(table, snapshotId))
                        .get(0);
        assertThat(totals)
                .map(Long::valueOf)
                .as("inserts, deletes and net sum of ids of %s at %s", table, snapshotId)
                .containsExactly(rowCount, 0L, idSum);
    }

    /**
     * Asserts time travel and the change feed, and returns the number of input ids at that
     * snapshot.
     */
    private static long assertSnapshot(DuckDbProcess duckdb, String table, long snapshotId) {
        long inputCount = assertScan(duckdb, table, " AT (VERSION => " + snapshotId + ")");
        assertChangeFeed(duckdb, table, snapshotId, inputCount);
        return inputCount;
    }

    private long getLatestSnapshotId() {
        return lake.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot");
    }

    @Tag("interop")
    @Test
    void pollingBesideFlushesAndMergesReadsEverySnapshotCorrectly() throws Exception {
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newCheckpointingConfig(1)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofMillis(200)));
        DataStream<Long> input =
                LocalFlink.generateIds(env, Long.MAX_VALUE, RateLimiterStrategy.perCheckpoint(30));
        input.sinkTo(newSink(lake).setMaintenanceInterval(Duration.ofMillis(300)).build());
        input.sinkTo(createUpsertSink().setMaintenanceInterval(Duration.ofMillis(300)).build());
        JobClient job = env.executeAsync();
        try {
            await().until(() ->
                    lake.exists()
                            && lake.queryLong(
                                            "SELECT count(*) FROM ducklake_table_stats WHERE"
                                                    + " record_count > 0")
                                    == 2);
            DuckDbProcess duckdb = lake.getDuckDb();
            List<Long> snapshotIds = new ArrayList<>();
            Map<String, Long> inputCounts = new HashMap<>();
            await().pollInSameThread()
                    .until(() -> {
                        long latestId = getLatestSnapshotId();
                        snapshotIds.add(latestId);
                        for (String table : List.of("t", "latest")) {
                            assertScan(duckdb, table, "");
                            // The rows of recent snapshots are being flushed, and those of older
                            // ones merged.
                            for (long snapshotId :
                                    List.of(
                                            latestId,
                                            snapshotIds.get(Math.max(0, snapshotIds.size() - 2)),
                                            snapshotIds.get(snapshotIds.size() / 2))) {
                                long inputCount = assertSnapshot(duckdb, table, snapshotId);
                                assertThat(
                                                inputCounts.computeIfAbsent(
                                                        table + snapshotId, key -> inputCount))
                                        .isEqualTo(inputCount);
                            }
                        }
                        return snapshotIds.size() >= Integer.getInteger("polls", 10)
                                && METRICS.getValues(job.getJobID(), "flushRows")
                                        .allMatch(count -> count > 2 * KEY_COUNT)
                                && METRICS.getValues(job.getJobID(), "mergeFilesRemoved").sum() > 0;
                    });
        } finally {
            LocalFlink.cancelAndWait(job);
        }
    }

    @Tag("interop")
    @Test
    void flushAndMergeBesideAnOpenReaderChangeNoSnapshot() throws Exception {
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
        Map<Long, Long> inputCounts = new TreeMap<>();
        for (long firstId = 0; firstId < 300; firstId += 30) {
            int inlineMaxRows = firstId < 240 ? 0 : 100;
            commitOnce(
                    newSink(lake).setInlineMaxRows(inlineMaxRows), rangeIds(firstId, firstId + 30));
            commitOnce(
                    createUpsertSink().setInlineMaxRows(inlineMaxRows),
                    rangeIds(firstId, firstId + 30));
            inputCounts.put(getLatestSnapshotId(), firstId + 30);
        }
        inputCounts.values().removeIf(count -> count != 60 && count < 270);
        DuckDbProcess openReader = lake.newDuckDb();
        openReader.query("BEGIN; FROM t");

        try (Lake connector = lake.open()) {
            for (MaintenanceAction action :
                    List.of(MaintenanceAction.FLUSH, MaintenanceAction.MERGE)) {
                assertThat(TestLake.runScheduled(connector, action, null).getFilesWritten())
                        .isPositive();
                for (DuckDbProcess duckdb : List.of(openReader, lake.getDuckDb())) {
                    for (String table : List.of("t", "latest")) {
                        assertThat(assertScan(duckdb, table, "")).isEqualTo(300);
                        inputCounts.forEach((snapshotId, count) ->
                                assertThat(assertSnapshot(duckdb, table, snapshotId))
                                        .isEqualTo(count));
                        assertThat(
                                        assertSnapshot(
                                                duckdb,
                                                table,
                                                duckdb.queryLong("FROM lake.current_snapshot()")))
                                .isEqualTo(300);
                    }
                }
            }
        }
        assertThat(countPendingEntries()).isZero();
        assertThat(lake.countInlinedRows()).isZero();
    }

    /** More tables wait for the reader than there are flush threads. */
    @Test
    void secondPhaseInFormat10FollowsTheLastReaderWithoutACheckpoint(
            @InjectMiniCluster MiniCluster cluster) throws Exception {
        lake.withFormatVersion("1.0");
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newCheckpointingConfig(1)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofHours(1))
                                .set(
                                        CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS,
                                        Duration.ofHours(1)));
        DataStream<Long> noRows =
                LocalFlink.generateIds(env, Long.MAX_VALUE, 10).filter(id -> false);
        for (String table : List.of("a", "b", "c")) {
            commitOnce(newSink(lake).setTableName(table), rangeIds(0, 10));
            noRows.sinkTo(newSink(lake).setTableName(table).setFlushRows(1).build());
        }
        for (long id = 0; id < 8; id++) {
            commitOnce(newSink(lake).setTableName("merged").setInlineMaxRows(0), List.of(id));
        }
        noRows.sinkTo(newSink(lake).setTableName("merged").build());
        commitOnce(createUpsertSink().setInlineMaxRows(0), rangeIds(0, KEY_COUNT));
        commitOnce(createUpsertSink(), rangeIds(KEY_COUNT, KEY_COUNT + 5));
        noRows.sinkTo(createUpsertSink().setFlushRows(1).build());
        JobClient job = env.executeAsync();
        try {
            lake.runWithOpenReader(() -> {
                await().ignoreExceptions()
                        .until(() -> cluster.triggerCheckpoint(job.getJobID()).get() != null);
                // Four flushes of rows, one flush of deletes and one merge.
                await().until(() ->
                        countPendingEntries() == 6
                                && METRICS.getValues(job.getJobID(), "orphansLastSuccessTime")
                                        .allMatch(time -> time > 0));
                return true;
            });

            await().atMost(Duration.ofSeconds(20)).until(() -> countPendingEntries() == 0);
        } finally {
            LocalFlink.cancelAndWait(job);
        }
        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.queryLong("SELECT count(*) FROM ducklake_data_file")).isEqualTo(6);
        assertThat(lake.readIds("a")).isEqualTo(rangeIds(0, 10));
        assertThat(lake.readIds("merged")).isEqualTo(rangeIds(0, 8));
    }

    @Test
    void secondPhaseInFormat10PrecedesNextFileOfSameAction() throws Exception {
        lake.withFormatVersion("1.0");
        commitOnce(createUpsertSink().setInlineMaxRows(0), rangeIds(0, KEY_COUNT));
        commitOnce(createUpsertSink(), rangeIds(KEY_COUNT, KEY_COUNT + 5));
        List<Long> pendingCounts = new ArrayList<>();
        InterceptingFileIO storage =
                new InterceptingFileIO((call, location) -> {
                    if (call.equals("upload")) {
                        pendingCounts.add(countPendingEntries());
                    }
                });

        try (Lake connector = lake.open(storage)) {
            TestLake.runScheduled(connector, MaintenanceAction.FLUSH, null);
        }

        assertThat(pendingCounts)
                .as("when the data file and the delete file were written")
                .containsExactly(0L, 0L);
    }
}
