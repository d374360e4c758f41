package io.github.flinkducklake.core.maintenance;

import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.function.RunnableWithException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Changes by other writers while an action runs, or between its phases. */
@Tag("interop")
class MaintenanceConcurrencyTest {
    private static final String TWO_FILES =
            "CREATE TABLE t AS SELECT range AS id FROM range(20); INSERT INTO t FROM range(20, 40)";

    /**
     * Runs {@code action} manually, and {@code concurrentChange} after its first file is written.
     */
    private static ActionResult runWithConcurrentChange(
            TestLake lake, MaintenanceAction action, RunnableWithException concurrentChange)
            throws IOException {
        AtomicBoolean hookRan = new AtomicBoolean();
        InterceptingFileIO fileIO =
                InterceptingFileIO.afterFirstFile(() -> {
                    hookRan.set(true);
                    concurrentChange.run();
                });
        try (Lake connector = lake.open(fileIO)) {
            ActionResult result =
                    connector
                            .newMaintenanceCycle(
                                    MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO),
                                    new BackupSettings(false, 0, null))
                            .runAction(action)
                            .throwIfFailed();
            assertThat(hookRan).as("the concurrent change ran").isTrue();
            return result;
        }
    }

    private static void assertConflicted(ActionResult merge) {
        assertThat(merge.getFilesWritten()).isZero();
        assertThat(merge.getSkipped()).singleElement().asString().contains("a concurrent commit");
    }

    @OnEachCatalog
    void rewriteKeepsConcurrentlyAddedColumn(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t AS SELECT range AS id FROM range(100); DELETE FROM t WHERE id > 0");

        runWithConcurrentChange(
                lake,
                MaintenanceAction.REWRITE,
                () ->
                        duckdb.query(
                                """
                                ALTER TABLE t ADD COLUMN late VARCHAR;
                                INSERT INTO t SELECT range, 'kept' FROM range(100, 200); DELETE FROM t WHERE id > 100
                                """));

        assertThat(
                        lake.queryLong(
                                "SELECT sum(record_count) FROM ducklake_data_file WHERE"
                                        + " end_snapshot IS NULL"))
                .isEqualTo(2);
        assertThat(duckdb.queryColumn("SELECT late FROM t ORDER BY id"))
                .containsExactly(null, "kept");
    }

    @OnEachCatalog(withTwoPhases = true)
    void mergeRemapsConcurrentDeletesUnlessInputIsRemoved(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        for (int deleted : List.of(1, 15, 20)) {
            duckdb.query("DROP TABLE IF EXISTS t; " + TWO_FILES);
            long snapshotBeforeDelete = lake.countSnapshots() - 1;
            ActionResult result =
                    runWithConcurrentChange(
                            lake,
                            MaintenanceAction.MERGE,
                            () -> duckdb.query("DELETE FROM t WHERE id < " + deleted));
            assertThat(result.getFilesWritten()).isEqualTo(deleted < 20 ? 1 : 0);
            assertThat(
                            result.getSkipped()
                                    .toString()
                                    .contains("2 files are not compacted: a concurrent commit"))
                    .isEqualTo(deleted == 20);
            assertThat(TableHistory.readAtSnapshot(duckdb, "t", snapshotBeforeDelete)).hasSize(40);
            assertThat(TableHistory.readAtSnapshot(duckdb, "t", snapshotBeforeDelete + 1))
                    .hasSize(40 - deleted);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(deleted, 40));
        }
        assertThat(
                        duckdb.query(
                                "FROM ducklake_delete_orphaned_files('lake', cleanup_all => true,"
                                        + " dry_run => true)"))
                .isEmpty();
    }

    @OnEachCatalog
    void mergeAbortsAfterConcurrentMerge(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        for (RunnableWithException concurrentMerge :
                List.<RunnableWithException>of(
                        () -> duckdb.query("CALL ducklake_merge_adjacent_files('lake')"),
                        () -> lake.runAction(MaintenanceAction.MERGE))) {
            duckdb.query("DROP TABLE IF EXISTS t; " + TWO_FILES);
            assertConflicted(
                    runWithConcurrentChange(lake, MaintenanceAction.MERGE, concurrentMerge));
            assertThat(lake.countDataFiles()).isOne();
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 40));
        }
    }

    @OnEachCatalog
    void mergeToleratesAppendAndAlterButNotDrop(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(TWO_FILES);
        ActionResult result =
                runWithConcurrentChange(
                        lake,
                        MaintenanceAction.MERGE,
                        () ->
                                duckdb.query(
                                        """
                                        ALTER TABLE t ADD COLUMN n INT DEFAULT 7; ALTER TABLE t RENAME id TO k;
                                        INSERT INTO t SELECT range, 1 FROM range(40, 60); ALTER TABLE t RENAME TO u
                                        """));
        assertThat(result.getFilesRemoved()).isEqualTo(2);
        assertThat(duckdb.query("SELECT count(*), sum(k), sum(n) FROM u WHERE k >= 0"))
                .containsExactly(List.of("60", "1770", "300"));

        duckdb.query("DROP TABLE u; " + TWO_FILES);
        assertConflicted(
                runWithConcurrentChange(
                        lake,
                        MaintenanceAction.MERGE,
                        () -> duckdb.query("CREATE OR REPLACE TABLE t (id BIGINT)")));
        assertThat(lake.countDataFiles()).isZero();
    }

    @OnEachCatalog
    void rewriteRemapsConcurrentDelete(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t AS SELECT range AS id FROM range(100); DELETE FROM t WHERE id > 2");
        ActionResult result =
                runWithConcurrentChange(
                        lake,
                        MaintenanceAction.REWRITE,
                        () -> duckdb.query("DELETE FROM t WHERE id = 0"));
        assertThat(result.getSkipped()).isEmpty();
        assertThat(result.getRowCount()).isEqualTo(3);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 3));
    }

    @Test
    void flushAndMergeConflictWithOpenDuckDbTransaction() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            DuckDbProcess duckdb = lake.getDuckDb();
            for (MaintenanceAction action :
                    List.of(MaintenanceAction.MERGE, MaintenanceAction.FLUSH)) {
                for (String change :
                        List.of(
                                "DELETE FROM t WHERE id = 1",
                                "DELETE FROM t WHERE id < 15",
                                "CALL ducklake_%s('lake')"
                                        .formatted(
                                                action == MaintenanceAction.MERGE
                                                        ? "merge_adjacent_files"
                                                        : "flush_inlined_data"))) {
                    duckdb.query("DROP TABLE IF EXISTS t; " + TWO_FILES);
                    int firstId = action == MaintenanceAction.FLUSH ? 1 : 0;
                    duckdb.query("DELETE FROM t WHERE id = " + (firstId - 1));
                    // DuckDB's flush locks the rows at once, so it only fixes its snapshot here.
                    boolean locksRows = change.contains("flush");
                    duckdb.query("BEGIN; " + (locksRows ? "FROM t" : change));
                    assertThat(lake.runAction(action).getFilesWritten()).isOne();

                    assertThat(duckdb.execute((locksRows ? change + "; " : "") + "COMMIT").error())
                            .as("%s after %s", change, action)
                            .isNotNull();
                    duckdb.execute("ROLLBACK");
                    assertThat(lake.readIds("t")).isEqualTo(rangeIds(firstId, 40));
                }
            }
        }
    }

    private static void runDroppingCommitResponse(
            TcpProxy proxy, LakeConnectionConfig config, MaintenanceAction action)
            throws IOException {
        proxy.dropNextCommitResponse();
        new ManualMaintenance(
                        List.of(action),
                        null,
                        null,
                        false,
                        CommitInfo.EMPTY,
                        new BackupSettings(false, 0, null))
                .runOrThrow(() -> Lake.openExisting(config, new LocalFileIO()), result -> result);
    }

    @Test
    void actionKeepsFilesWhenCommitStateIsUnknown() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query(TWO_FILES + "; CALL lake.set_option('rewrite_delete_threshold', 0.01)");
            lake.create();
            var properties =
                    new CatalogUri.ConnectionProperties(null, null, lake.getMetadataSchema());
            LakeConnectionConfig proxied =
                    LakeConnectionConfig.parse(
                            TestLake.getPostgresCatalogUri(proxy.getPort()),
                            properties,
                            lake.getDataLocation());

            duckdb.query("INSERT INTO t VALUES (40)");
            runDroppingCommitResponse(proxy, proxied, MaintenanceAction.FLUSH);
            runDroppingCommitResponse(proxy, proxied, MaintenanceAction.MERGE);
            duckdb.query("DELETE FROM t WHERE id = 0");
            runDroppingCommitResponse(proxy, proxied, MaintenanceAction.FLUSH);
            runDroppingCommitResponse(proxy, proxied, MaintenanceAction.REWRITE);

            assertThat(proxy.getDroppedResponseCount()).isEqualTo(4);
            assertThat(
                            lake.querySql(
                                    "SELECT record_count FROM ducklake_data_file WHERE end_snapshot"
                                            + " IS NULL"))
                    .containsExactly("40");
            assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 41));
        }
    }

    @Test
    void deleteFlushDeduplicatesRowDeletedTwice() throws Exception {
        assumeTrue(!DuckDbProcess.IS_DUCKDB_2, "DuckDB 2.0 rejects the second commit");
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query(TWO_FILES + "; BEGIN; DELETE FROM t WHERE id = 0");
            lake.newDuckDb().query("DELETE FROM t WHERE id < 15");
            duckdb.query("COMMIT");

            assertThat(lake.runAction(MaintenanceAction.FLUSH).getFilesWritten()).isOne();

            assertThat(duckdb.queryLong("SELECT count(*) FROM t")).isEqualTo(25);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(15, 40));
            assertThat(lake.runAction(MaintenanceAction.FLUSH).hasChanges()).isFalse();
        }
    }

    /** Applies each change after the first phase, and on another table after the second. */
    @Test
    void deleteFlushToleratesDuckDbChangesBetweenPhases() throws Exception {
        List<String> changes =
                List.of(
                        "DELETE FROM %s WHERE id = 50",
                        "DELETE FROM %s WHERE id BETWEEN 50 AND 70",
                        "DELETE FROM %s",
                        "CALL ducklake_flush_inlined_data('lake', table_name => '%s')",
                        "CALL ducklake_rewrite_data_files('lake', '%s', delete_threshold => 0.1)");
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            for (int i = 0; i < 2 * changes.size(); i++) {
                String table = "t" + i;
                duckdb.query(
                        ("CREATE TABLE %1$s AS SELECT range AS id FROM range(100); DELETE FROM %1$s"
                                        + " WHERE id < 20; DELETE FROM %1$s WHERE id = 20")
                                .formatted(table));
                UUID uuid = TestLake.getTable(connector, table).uuid();
                for (int phase = 0; phase <= i % 2; phase++) {
                    lake.runWithOpenReader(
                            () -> TestLake.runScheduled(connector, MaintenanceAction.FLUSH, uuid));
                }
                assertThat(lake.querySql("SELECT switched FROM flink_ducklake_staged_fold"))
                        .containsExactly("" + i % 2);
                duckdb.query(changes.get(i / 2).formatted(table));
                long created =
                        duckdb.queryLong(
                                "SELECT begin_snapshot FROM __ducklake_metadata_lake.ducklake_table"
                                        + " WHERE table_name = '"
                                        + table
                                        + "'");
                Map<Long, List<List<String>>> before =
                        TableHistory.readSince(duckdb, table, created);

                lake.runAction(MaintenanceAction.FLUSH);

                assertThat(TableHistory.readSince(duckdb, table, created))
                        .as(table)
                        .containsAllEntriesOf(before);
                assertThat(
                                lake.querySql(
                                        "SELECT switched FROM flink_ducklake_staged_fold UNION ALL"
                                                + " SELECT name FROM sqlite_master WHERE type ="
                                                + " 'trigger'"))
                        .isEmpty();
            }
            assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
        }
    }

    @Test
    void deleteFlushRepeatsAfterExpiryRemovesNewFileId() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query(
                    "CREATE TABLE t AS SELECT range AS id FROM range(20); DELETE FROM t WHERE id ="
                        + " 0; CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.01)");
            Map<Long, List<List<String>>> before = TableHistory.readAll(duckdb, "t");
            lake.create();
            lake.runWithOpenReader(
                    () -> TestLake.runScheduled(connector, MaintenanceAction.FLUSH, null));
            lake.runWithOpenReader(
                    () -> TestLake.runScheduled(connector, MaintenanceAction.FLUSH, null));

            assertThat(lake.querySql("SELECT switched FROM flink_ducklake_staged_fold"))
                    .containsExactly("1");
            duckdb.query("CALL ducklake_expire_snapshots('lake', versions => [0])");
            assertThat(lake.runAction(MaintenanceAction.FLUSH).getRowCount())
                    .as("flushed again")
                    .isOne();

            duckdb.query("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)");
            assertThat(TableHistory.readAll(duckdb, "t")).containsAllEntriesOf(before);
        }
    }

    @Test
    void expireKeepsFileOfPendingDeleteFlush() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query(
                    "CALL lake.set_option('expire_older_than', '0 seconds'); CALL"
                            + " lake.set_option('delete_older_than', '0 seconds')");
            for (RunnableWithException expiry :
                    List.<RunnableWithException>of(
                            () ->
                                    duckdb.query(
                                            "CALL ducklake_expire_snapshots('lake', older_than =>"
                                                + " now() + INTERVAL 2 DAY); CALL"
                                                + " ducklake_cleanup_old_files('lake', cleanup_all"
                                                + " => true)"),
                            () -> {
                                lake.runAction(MaintenanceAction.EXPIRE);
                                lake.runAction(MaintenanceAction.CLEANUP);
                            })) {
                for (boolean completesFlush : List.of(true, false)) {
                    duckdb.query(
                            "CREATE OR REPLACE TABLE t AS SELECT range AS id FROM range(20); DELETE"
                                    + " FROM t WHERE id = 0");
                    Path file =
                            Path.of(
                                    duckdb.queryString(
                                            "SELECT data_file FROM ducklake_list_files('lake',"
                                                    + " 't')"));
                    UUID table = TestLake.getTable(connector, "t").uuid();
                    lake.runWithOpenReader(
                            () -> TestLake.runScheduled(connector, MaintenanceAction.FLUSH, table));
                    lake.runWithOpenReader(
                            () -> TestLake.runScheduled(connector, MaintenanceAction.FLUSH, table));
                    String rows =
                            "SELECT count(*) FROM ducklake_data_file WHERE path = '"
                                    + file.getFileName()
                                    + "'";
                    assertThat(lake.queryLong(rows)).isEqualTo(2);
                    assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");

                    expiry.run();
                    assertThat(lake.queryLong(rows)).isOne();
                    if (completesFlush) {
                        lake.completePendingReplacements("t");
                    }
                    assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 20));

                    duckdb.query("DROP TABLE t");
                    expiry.run();
                    assertThat(file).doesNotExist();
                }
            }
        }
    }

    @Test
    void mergeToleratesDuckDbMaintenanceBetweenPhases() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query("CREATE TABLE t (id BIGINT, k INT); ALTER TABLE t SET PARTITIONED BY (k)");
            lake.create();
            for (int i = 0; i < 8; i++) {
                duckdb.query(
                        "INSERT INTO t SELECT range + %s, range %% 2 FROM range(30)"
                                .formatted(i * 30));
            }
            assertThat(
                            lake.runWithOpenReader(() ->
                                            TestLake.runScheduled(
                                                    connector, MaintenanceAction.MERGE, null))
                                    .getFilesWritten())
                    .isEqualTo(2);
            assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_staged_file"))
                    .isEqualTo(2);
            duckdb.query(
                    """
                    DELETE FROM t WHERE k = 0 AND id < 200; CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1);
                    INSERT INTO t SELECT range, range % 2 FROM range(240, 270); CALL ducklake_merge_adjacent_files('lake');
                    CALL ducklake_expire_snapshots('lake', versions => [0, 1, 2, 3, 4]);
                    CALL ducklake_cleanup_old_files('lake', cleanup_all => true)
                    """);
            Map<Long, List<List<String>>> before = TableHistory.readAll(duckdb, "t");

            lake.completePendingReplacements("t");
            duckdb.query(
                    "CALL ducklake_merge_adjacent_files('lake'); CALL"
                            + " ducklake_cleanup_old_files('lake', cleanup_all => true)");

            assertThat(TableHistory.readAll(duckdb, "t")).containsAllEntriesOf(before);
            assertThat(lake.countDataFiles()).isEqualTo(2);
        }
    }

    /** {@code -Dfolds=N} runs more. */
    @OnEachCatalog(withTwoPhases = true)
    void deleteFlushNeverExposesDeletedRowToReader(TestLake lake) throws Exception {
        DuckDbProcess writer = lake.getDuckDb();
        writer.query("CREATE TABLE t AS SELECT range AS id FROM range(100000)");
        DuckDbProcess reader = lake.newDuckDb();
        int overlappingReadCount = 0;
        try (Lake connector = lake.open()) {
            for (int deleted = 1; deleted < Integer.getInteger("folds", 25); deleted++) {
                writer.query("DELETE FROM t WHERE id = " + (deleted - 1));
                FutureTask<ActionResult> flush =
                        new FutureTask<>(() ->
                                connector
                                        .newMaintenanceCycle(
                                                MaintenanceRequest.ofManualRun(
                                                        TestLake.COMMIT_INFO),
                                                BackupSettings.DEFAULTS)
                                        .runAction(MaintenanceAction.FLUSH));
                new Thread(flush).start();
                while (!flush.isDone()) {
                    // A bare count is answered from the catalog, and a filtered one from the files.
                    assertThat(
                                    reader.queryLong(
                                            "SELECT count(*) FROM t"
                                                    + (deleted % 3 == 0
                                                            ? " WHERE id % 2 < 2"
                                                            : "")))
                            .isEqualTo(100_000 - deleted);
                    overlappingReadCount += flush.isDone() ? 0 : 1;
                }
                assertThat(flush.get().getRowCount()).isOne();
            }
        }
        assertThat(overlappingReadCount).as("reads that ended during a flush").isPositive();
    }
}
