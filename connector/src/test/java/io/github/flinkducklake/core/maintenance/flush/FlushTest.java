package io.github.flinkducklake.core.maintenance.flush;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.RunnableWithException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The connector's flush beside concurrent commits, flushes and DuckDB operations. */
class FlushTest {
    /** Runs a flush that pauses for {@code concurrentChange} once its file is written. */
    private static ActionResult flushWithConcurrentChange(
            TestLake lake, RunnableWithException concurrentChange) throws IOException {
        var hookRan = new AtomicBoolean();
        var fileIO =
                new InterceptingFileIO((call, location) -> {
                    if (call.equals("upload")) {
                        hookRan.set(true);
                        concurrentChange.run();
                    }
                });
        try (Lake connector = lake.open(fileIO)) {
            ActionResult result = TestLake.runScheduled(connector, MaintenanceAction.FLUSH, null);
            assertThat(hookRan).as("the concurrent change ran").isTrue();
            return result;
        }
    }

    /** Starts a flush of table t, which must stay pending if the lake has two phases. */
    private static void startPendingFlush(TestLake lake) throws Exception {
        lake.startFlush("t");
        assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_staged_file"))
                .isEqualTo(lake.hasTwoPhases() ? 1 : 0);
    }

    private static Map<Long, List<List<String>>> readHistory(DuckDbProcess duckdb) {
        return TableHistory.readAll(duckdb, "t");
    }

    @OnEachCatalog(withTwoPhases = true)
    void flushLeavesConcurrentCommitForNextFlush(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 10));
            assertThat(
                            flushWithConcurrentChange(lake, () -> job.commit(rangeIds(10, 15)))
                                    .getRowCount())
                    .isEqualTo(10);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
            assertThat(lake.flush("t").getRowCount()).isEqualTo(5);
        }
        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
    }

    @OnEachCatalog(withTwoPhases = true)
    void flushDeletesItsFileAfterConcurrentFlush(TestLake lake) throws Exception {
        commitOnce(newSink(lake), rangeIds(0, 10));
        ActionResult result = flushWithConcurrentChange(lake, () -> startPendingFlush(lake));
        assertThat(result.getRowCount()).isZero();
        assertThat(result.getSkipped())
                .containsExactly("main.t: a concurrent commit changed its inlined rows");
        assertThat(lake.listFilesOnDisk()).hasSize(1);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void flushChangesNothingWhenUploadFails(TestLake lake) throws Exception {
        commitOnce(newSink(lake), rangeIds(0, 10));
        assertThatThrownBy(() ->
                        flushWithConcurrentChange(
                                lake,
                                () -> {
                                    throw new IOException("disk full");
                                }))
                .hasMessageContaining("disk full");
        assertThat(lake.countInlinedRows()).isEqualTo(10);
        assertThat(lake.flush("t").getRowCount()).isEqualTo(10);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Test
    void flushHandlesBacklogLargerThanDuckDbMemory() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            String text = "x".repeat(100_000);
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(
                            lake.configure(
                                    DuckLakeSink.<Long>forType(
                                            Events.TYPE, id -> Row.of(id, id + text))))) {
                for (long id = 0; id < 3_200; id += 20) {
                    job.commit(rangeIds(id, id + 20));
                }
            }
            assertThat(lake.flush("t").getRowCount()).isEqualTo(3_200);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3_200));
        }
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void flushRemapsConcurrentDelete(TestLake lake) throws Exception {
        commitOnce(newSink(lake), rangeIds(0, 10));
        assertThat(
                        flushWithConcurrentChange(
                                        lake,
                                        () -> lake.getDuckDb().query("DELETE FROM t WHERE id = 0"))
                                .getRowCount())
                .isEqualTo(10);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 10));
        lake.flush("t");
        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 10));
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void flushPreservesHistoryOfUpdatedAndDeletedRows(TestLake lake) throws Exception {
        commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(100, 120));
        commitOnce(newSink(lake), rangeIds(0, 10));
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "DELETE FROM t WHERE id IN (2, 101); UPDATE t SET name = 'new' WHERE id IN (3,"
                        + " 102)");
        commitOnce(newSink(lake), rangeIds(10, 15));
        duckdb.query("DELETE FROM t WHERE id = 12");
        Map<Long, List<List<String>>> before = readHistory(duckdb);
        String feed =
                "FROM lake.table_changes('t', 2, " + lake.countSnapshots() + " - 1) ORDER BY ALL";
        List<List<String>> changes = duckdb.query(feed);

        startPendingFlush(lake);
        assertThat(readHistory(duckdb)).containsAllEntriesOf(before);
        duckdb.query("DELETE FROM t WHERE id BETWEEN 4 AND 14 OR id = 0");
        before = readHistory(duckdb);
        lake.completePendingReplacements("t");
        assertThat(lake.countInlinedRows()).isZero();
        // The last snapshot is that of the inlined deletes' flush.
        assertThat(readHistory(duckdb)).containsAllEntriesOf(before);
        assertThat(duckdb.query("SELECT rowid, * FROM t ORDER BY ALL"))
                .isEqualTo(before.get(Collections.max(before.keySet())));
        assertThat(duckdb.query(feed)).isEqualTo(changes);
        duckdb.query("CHECKPOINT lake");
        assertThat(readHistory(lake.newDuckDb())).containsAllEntriesOf(before);
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void flushToleratesDuckDbCheckpointBetweenPhases(TestLake lake) throws Exception {
        commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(0, 20));
        commitOnce(newSink(lake), rangeIds(20, 25));
        commitOnce(newSink(lake), rangeIds(25, 30));
        startPendingFlush(lake);
        commitOnce(newSink(lake), rangeIds(30, 35));
        Map<Long, List<List<String>>> before = readHistory(lake.getDuckDb());

        lake.getDuckDb().query("CHECKPOINT lake");
        assertThat(readHistory(lake.getDuckDb())).containsAllEntriesOf(before);
        lake.completePendingReplacements("t");
        lake.getDuckDb().query("CHECKPOINT lake");
        assertThat(readHistory(lake.getDuckDb())).containsAllEntriesOf(before);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 35));
    }

    @Tag("interop")
    @Test
    void secondPhaseWaitsForOlderSqliteReader() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open()) {
            commitOnce(newSink(lake), rangeIds(0, 10));
            lake.getDuckDb().query("BEGIN; FROM t");
            lake.startFlush("t");
            await().during(Duration.ofSeconds(1))
                    .until(() ->
                            !connector
                                    .getFlushAction()
                                    .completeSecondPhase(
                                            TestLake.getTable(connector, "t"),
                                            MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO)));
            assertThat(lake.countInlinedRows()).isEqualTo(10);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));

            lake.getDuckDb().query("COMMIT");
            lake.completePendingReplacements("t");
            assertThat(lake.countInlinedRows()).isZero();
        }
    }

    @Tag("interop")
    @Test
    void secondPhaseCompletesDespiteOverlappingReaders() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                Lake connector = lake.open();
                SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 10));
            List<DuckDbProcess> readers =
                    new ArrayList<>(List.of(lake.newDuckDb(), lake.newDuckDb()));
            readers.get(0).query("BEGIN; FROM t");
            startPendingFlush(lake);

            await().until(() -> {
                readers.get(1).query("BEGIN; FROM t");
                readers.get(0).query("COMMIT");
                Collections.reverse(readers);
                job.commit(rangeIds(10, 11));
                return connector
                        .getFlushAction()
                        .completeSecondPhase(
                                TestLake.getTable(connector, "t"),
                                MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO));
            });
            assertThat(lake.countInlinedRows()).isEqualTo(lake.countCommittedRows() - 10);
        }
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void flushPreservesSnapshotBetweenDeleteAndRewrite(TestLake lake) throws Exception {
        commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(0, 20));
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("DELETE FROM t WHERE id < 12; DELETE FROM t WHERE id = 12");
        long snapshotBeforeRewrite = lake.countSnapshots() - 1;
        duckdb.query("CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1)");
        commitOnce(newSink(lake), rangeIds(20, 21));
        lake.flush("t");
        assertThat(
                        duckdb.queryLongs(
                                "SELECT id FROM t AT (VERSION => "
                                        + snapshotBeforeRewrite
                                        + ") ORDER BY id"))
                .isEqualTo(rangeIds(13, 20));
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(13, 21));
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void flushKeepsCorrectRowsWhenSortedByDouble(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        for (String table : List.of("by_connector", "by_duckdb")) {
            duckdb.query(
                    "CREATE TABLE %1$s (x DOUBLE); ALTER TABLE %1$s SET SORTED BY (x)"
                            .formatted(table));
            DuckLakeSinkBuilder<Row> sink =
                    lake.configure(DuckLakeSink.forRow(parseRowType("x DOUBLE")))
                            .setTableName(table);
            commitOnce(sink, List.of(Row.of(9.0)));
            duckdb.query("DELETE FROM " + table);
            commitOnce(sink, List.of(Row.of(10.0)));
        }
        duckdb.query(
                "INSERT INTO by_connector VALUES (8); DELETE FROM by_connector WHERE x = 8; INSERT"
                        + " INTO by_connector VALUES (11)");
        lake.startFlush("by_connector");
        duckdb.query("CALL ducklake_flush_inlined_data('lake')");
        assertThat(duckdb.queryColumn("FROM by_connector ORDER BY x"))
                .containsExactly("10.0", "11.0");
        assertThat(duckdb.queryColumn("FROM by_duckdb")).containsExactly("10.0");
    }

    @Tag("interop")
    @OnEachCatalog
    void flushPreservesEveryTypeInlinedByDuckDb(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t (a UINTEGER, b UBIGINT, c UUID, d JSON, e INTERVAL, f TIMETZ, g TIME, h DATE, i FLOAT,
                    j DECIMAL(4, 4), k BLOB, l STRUCT(x INT, y VARCHAR), m MAP(VARCHAR, INT[]), n TIMESTAMP_S, o BOOLEAN);
                INSERT INTO t VALUES (4000000000, 18446744073709551615, uuid(), '{"a": 1}', '1 year 2 days 00:00:04.005',
                    '01:02:03+00', '24:00:00', '0044-03-15 (BC)', '-inf', 0.1234, '', {'x': 1, 'y': 'a, b'},
                    MAP {'k=': [1, NULL]}, 'infinity', false);
                INSERT INTO t (a) VALUES (NULL)
                """);
        List<List<String>> before = duckdb.query("FROM t ORDER BY a");
        lake.create();
        assertThat(lake.flush("t").getRowCount()).isEqualTo(2);
        assertThat(duckdb.query("FROM t ORDER BY a")).isEqualTo(before);
    }

    @Tag("interop")
    @OnEachCatalog
    void flushFailsAndKeepsUnreadableInlinedValue(TestLake lake) throws Exception {
        commitOnce(
                lake.configure(DuckLakeSink.forRow(parseRowType("s ROW<d DATE>"))),
                List.of(Row.of((Object) null)));
        // DuckDB 1.5 inlines this struct as text that no one can cast back.
        lake.querySql(
                "UPDATE %s SET s = %s"
                        .formatted(
                                lake.querySql("SELECT table_name FROM ducklake_inlined_data_tables")
                                        .get(0),
                                SqlQuoting.quoteLiteral("{'d': CAST('2024-01-01' AS DATE)}")));
        assertThatThrownBy(() -> lake.flush("t")).hasMessageContaining("Conversion Error");
        assertThat(lake.countInlinedRows()).isOne();
        assertThat(lake.listFilesOnDisk()).isEmpty();
    }
}
