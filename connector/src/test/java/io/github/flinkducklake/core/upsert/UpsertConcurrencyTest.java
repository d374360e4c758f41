package io.github.flinkducklake.core.upsert;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import io.github.flinkducklake.core.commit.LakeCommit;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Upserts that run concurrently with readers, maintenance, TRUNCATE, overwrites and REPLACE. */
@Tag("interop")
class UpsertConcurrencyTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final List<MaintenanceAction> COMPACTIONS =
            List.of(MaintenanceAction.FLUSH, MaintenanceAction.MERGE, MaintenanceAction.REWRITE);

    private static SinkTestHarness<Row> startJob(TestLake lake) throws Exception {
        return new SinkTestHarness<>(
                lake.configure(DuckLakeSink.forRow(parseRowType("id BIGINT, v INT")))
                        .setPrimaryKey("id")
                        .setInlineMaxRows(50));
    }

    private static List<Row> createUpserts(long first, long end, int value) {
        return rangeIds(first, end).stream().map(id -> Row.of(id, value)).toList();
    }

    private static FutureTask<?> runInBackground(Callable<?> callable) {
        FutureTask<?> task = new FutureTask<>(callable);
        new Thread(task).start();
        return task;
    }

    /** {@code -Dupserts=N} runs more. */
    @OnEachCatalog(withTwoPhases = true)
    void readSeesEachKeyOnceDuringUpserts(TestLake lake) throws Exception {
        DuckDbProcess reader = lake.getDuckDb();
        reader.query("CREATE TABLE t AS SELECT range AS id, 0 AS v FROM range(5000)");
        Map<String, Integer> resultCounts = new TreeMap<>();
        Set<Long> observedVersions = new HashSet<>();
        var compactionCount = new AtomicLong();
        try (SinkTestHarness<Row> job = startJob(lake);
                Lake openLake = lake.open()) {
            UUID table = TestLake.getTable(openLake, "t").uuid();
            FutureTask<?> upserts =
                    runInBackground(() -> {
                        Random random = new Random(1);
                        for (int i = 1; i <= Integer.getInteger("upserts", 40); i++) {
                            int first = random.nextInt(4_700);
                            job.commit(createUpserts(first, first + (i % 2 == 0 ? 20 : 300), i));
                        }
                        return null;
                    });
            FutureTask<?> maintenance =
                    runInBackground(() -> {
                        for (int i = 0; !upserts.isDone(); i++) {
                            if (TestLake.runScheduled(openLake, COMPACTIONS.get(i % 3), table)
                                    .hasChanges()) {
                                compactionCount.incrementAndGet();
                            }
                        }
                        return null;
                    });
            while (!maintenance.isDone()) {
                observedVersions.add(reader.queryLong("SELECT max(v) FROM t"));
                // DuckDB computes an unfiltered count(*) from the catalog.
                resultCounts.merge(
                        "count " + reader.queryString("SELECT count(*) FROM t"), 1, Integer::sum);
                resultCounts.merge(
                        "rows "
                                + reader.queryString(
                                        "SELECT count(id) || ' ' || count(DISTINCT id) FROM t"),
                        1,
                        Integer::sum);
            }
            upserts.get();
            maintenance.get();
        }
        assertThat(observedVersions).as("reads overlapped the upserts").hasSizeGreaterThan(1);
        assertThat(compactionCount).hasPositiveValue();
        assertThat(resultCounts).containsOnlyKeys("count 5000", "rows 5000 5000");
    }

    @OnEachCatalog(withTwoPhases = true)
    void upsertLeavesOpenReadTransactionUnchanged(TestLake lake) throws Exception {
        DuckDbProcess reader = lake.getDuckDb();
        reader.query("CREATE TABLE t AS SELECT range AS id, 0 AS v FROM range(5000)");
        try (SinkTestHarness<Row> job = startJob(lake)) {
            job.commit(createUpserts(0, 300, 1));
            reader.query("BEGIN; FROM t LIMIT 1");
            job.commit(createUpserts(300, 600, 2));
            assertThat(
                            reader.queryString(
                                    "SELECT count(DISTINCT id) || ' ' || max(v + id - id) FROM t"))
                    .isEqualTo("5000 1");
            assertThat(reader.queryLong("SELECT count(*) FROM t")).isEqualTo(5_000);
        }
    }

    @OnEachCatalog
    void upsertTracksRowsAcrossManyPartitionsAndFiles(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "CREATE TABLE t (id BIGINT, v INTEGER); ALTER TABLE t SET PARTITIONED BY (v); CALL"
                        + " lake.set_option('target_file_size', '100KB')");
        try (SinkTestHarness<Row> job = startJob(lake)) {
            for (int pass = 1; pass <= 3; pass++) {
                int stride = pass;
                job.commit(
                        rangeIds(0, 150_000).stream()
                                .filter(id -> id % stride == 0)
                                .map(id -> Row.of(id, id % 5 == 0 ? (int) (id % 100) + 10 : stride))
                                .toList());
            }
        }
        assertThat(
                        duckDb.queryString(
                                "SELECT concat_ws(' ', count(*), count(DISTINCT id)) FROM t WHERE v"
                                    + " = CASE WHEN id % 5 = 0 THEN id % 100 + 10 WHEN id % 3 = 0"
                                    + " THEN 3 WHEN id % 2 = 0 THEN 2 ELSE 1 END"))
                .isEqualTo("150000 150000");
        assertThat(duckDb.queryLong("SELECT count(*) FROM t")).isEqualTo(150_000);
    }

    @OnEachCatalog(withTwoPhases = true)
    void compactionWithConcurrentUpsertsPreservesHistory(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "CREATE TABLE t (id BIGINT, v INTEGER); CALL"
                        + " lake.set_option('rewrite_delete_threshold', 0.01)");
        try (SinkTestHarness<Row> job = startJob(lake)) {
            job.commit(createUpserts(0, 200, 0))
                    .commit(createUpserts(200, 400, 0))
                    .commit(createUpserts(400, 420, 0));
            int value = 0;
            for (MaintenanceAction action :
                    List.of(
                            MaintenanceAction.MERGE,
                            MaintenanceAction.FLUSH,
                            MaintenanceAction.REWRITE)) {
                int next = ++value;
                Map<Long, List<List<String>>> history = new TreeMap<>();
                List<String> feed = new ArrayList<>();
                try (Lake openLake =
                        lake.open(
                                InterceptingFileIO.afterFirstFile(() -> {
                                    job.commit(createUpserts(next * 60L, next * 60L + 60, next))
                                            .commit(
                                                    createUpserts(
                                                            396 + 4L * next,
                                                            400 + 4L * next,
                                                            next));
                                    history.putAll(TableHistory.readAll(duckDb, "t"));
                                    feed.addAll(readChangeFeed(lake));
                                }))) {
                    openLake.newMaintenanceCycle(
                                    MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO),
                                    BackupSettings.DEFAULTS)
                            .runAction(action)
                            .throwIfFailed();
                }
                assertThat(history).isNotEmpty();
                // DuckDB reports the inlined deletes of a replaced file twice, until a flush.
                if (action == MaintenanceAction.REWRITE) {
                    lake.flush("t");
                }
                assertThat(TableHistory.readAll(duckDb, "t"))
                        .as("%s", action)
                        .containsAllEntriesOf(history);
                assertThat(
                                readChangeFeed(lake).stream()
                                        .filter(line ->
                                                history.containsKey(
                                                        Long.valueOf(
                                                                line.substring(
                                                                        0, line.indexOf(' '))))))
                        .as("%s", action)
                        .isEqualTo(feed);
            }
        }
    }

    /**
     * After a flush, DuckDB reports a wrong snapshot for a row that changed twice, so none does.
     */
    private static List<String> readChangeFeed(TestLake lake) {
        return lake.getDuckDb()
                .queryColumn(
                        "SELECT concat_ws(' ', snapshot_id, change_type, count(*), sum(id)) FROM lake.table_changes('t', 1, %d) GROUP BY snapshot_id, change_type ORDER BY snapshot_id, change_type"
                                .formatted(lake.countSnapshots() - 1));
    }

    @OnEachCatalog
    void overwriteRetainsRowWithDuplicateRowId(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "CREATE TABLE t (id BIGINT, v INTEGER); ALTER TABLE t SET PARTITIONED BY (v);"
                        + " INSERT INTO t SELECT range, 0 FROM range(100)");
        try (SinkTestHarness<Row> job = startJob(lake)) {
            job.commit(List.of(Row.of(0L, 1), Row.of(1L, 2)));
        }
        // As if DuckDB's merge had renumbered the rows that these two replaced.
        String inlined =
                lake.querySql(
                                "SELECT table_name FROM ducklake_inlined_data_tables ORDER BY"
                                        + " schema_version DESC")
                        .get(0);
        lake.querySql(
                "UPDATE "
                        + inlined
                        + " SET "
                        + (lake.querySql(
                                                "SELECT value FROM ducklake_metadata WHERE key ="
                                                        + " 'version'")
                                        .contains("1.0")
                                ? ""
                                : "_ducklake_")
                        + "row_id = 0");
        new SqlSession(lake).execute("INSERT OVERWRITE t VALUES (500, 1)");
        assertThat(duckDb.queryLongs("SELECT id FROM t WHERE v > 0 ORDER BY id"))
                .containsExactly(1L, 500L);
    }

    @OnEachCatalog(withTwoPhases = true)
    void truncateAndReplaceDuringPendingFlushPreserveHistory(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "CREATE TABLE t (id BIGINT, v INTEGER); CALL lake.set_option('expire_older_than',"
                        + " '0 seconds'); CALL lake.set_option('delete_older_than', '0 seconds')");
        SqlSession sql = new SqlSession(lake).enableAtomicity();
        try (Lake openLake = lake.open()) {
            for (String statement :
                    List.of(
                            "TRUNCATE TABLE t",
                            "INSERT OVERWRITE t VALUES (0, 9)",
                            "REPLACE TABLE t AS SELECT * FROM t WHERE id = 0")) {
                for (int flushCount = 1; flushCount <= 2; flushCount++) {
                    UUID table = TestLake.getTable(openLake, "t").uuid();
                    try (SinkTestHarness<Row> job = startJob(lake)) {
                        job.commit(createUpserts(0, 100, 1))
                                .commit(createUpserts(100, 200, 1))
                                .commit(createUpserts(0, 5, 2));
                        for (int flush = 0; flush < flushCount; flush++) {
                            lake.runWithOpenReader(() ->
                                    TestLake.runScheduled(
                                            openLake, MaintenanceAction.FLUSH, table));
                        }
                        long since = lake.countSnapshots() - 3;
                        Map<Long, List<List<String>>> history =
                                TableHistory.readSince(duckDb, "t", since);
                        sql.execute(statement);
                        job.commit(createUpserts(0, 3, 3));
                        lake.flush("t");
                        assertThat(duckDb.queryColumn("SELECT id || ' ' || v FROM t ORDER BY 1"))
                                .as(statement)
                                .containsExactly("0 3", "1 3", "2 3");
                        assertThat(TableHistory.readSince(duckDb, "t", since))
                                .as(statement)
                                .containsAllEntriesOf(history);
                    }
                }
            }
        }
        sql.execute("DROP TABLE t");
        lake.runAction(MaintenanceAction.EXPIRE);
        lake.runAction(MaintenanceAction.CLEANUP);
        assertThat(lake.listFilesOnDisk())
                .filteredOn(file -> file.toString().contains("/main/"))
                .isEmpty();
        for (String table :
                List.of(
                        "ducklake_delete_file",
                        "ducklake_file_column_stats",
                        "flink_ducklake_staged_file",
                        "flink_ducklake_staged_fold")) {
            assertThat(lake.queryLong("SELECT count(*) FROM " + table)).as(table).isZero();
        }
    }

    /** DuckDB moves one more of the keys each time that the commit has written its rows. */
    @OnEachCatalog
    void upsertDoesNotReuseConcurrentlyMovedRowId(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query("CREATE TABLE t AS SELECT range AS id, 0 AS v FROM range(100)");
        lake.create();
        AtomicLong movedKeyCount = new AtomicLong();
        List<String> key = List.of("id");
        try (Lake openLake =
                        lake.open(
                                new InterceptingFileIO((call, location) -> {
                                    if (call.equals("done upload")
                                            && !location.contains("delete")) {
                                        duckDb.query(
                                                "UPDATE t SET id = id + 1000 WHERE id = "
                                                        + movedKeyCount.getAndIncrement());
                                    }
                                }));
                UpsertCommitter upserts = openLake.newUpsertCommitter(key, KeyPrecision.EXACT)) {
            Table table = TestLake.getTable(openLake, "t");
            RowBatch rows = RowBatch.empty(Column.concat(table.columns(), Column.IS_DELETE));
            for (long id = 0; id < 100; id++) {
                VectorValues.add(rows.getVector(0), id);
                VectorValues.add(rows.getVector(1), 1L);
                VectorValues.add(rows.getVector(2), false);
            }
            UUID writer = UUID.randomUUID();
            var changes = List.of(TableWriteResult.of(table, key, List.of(), List.of(rows)));
            var change =
                    upserts.newChange(
                            changes, 50, TestLake.COMMIT_INFO, new PendingFileName(writer, 1));
            new LakeCommit(openLake.getContext().catalog(), TestLake.COMMIT_INFO, List.of(change))
                    .commit(
                            new CommitMarkerStore.CommitMarkerUpdate(
                                    writer, 1, writer, new UUID(0, 0), 1, null));
        }
        assertThat(movedKeyCount.get()).isBetween(1L, 10L);
        assertThat(duckDb.queryLong("SELECT count(id) FROM t WHERE v = 1")).isEqualTo(100);
        assertThat(duckDb.queryLong("SELECT count(id) FROM t"))
                .isEqualTo(100 + movedKeyCount.get());
        assertThat(duckDb.queryLong("SELECT count(DISTINCT rowid) FROM t"))
                .isEqualTo(100 + movedKeyCount.get());
    }
}
