package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Statements that replace a table's contents: REPLACE TABLE, INSERT OVERWRITE and TRUNCATE. */
@Tag("interop")
class ReplaceTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final String CREATE_EVENTS_TABLE = "CREATE TABLE t (id BIGINT, name STRING)";

    private static SqlSession createEventsTable(TestLake lake) throws Exception {
        SqlSession sql = new SqlSession(lake).execute(CREATE_EVENTS_TABLE);
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), rangeIds(0, 20));
        SinkTestHarness.commitOnce(Events.newSink(lake), rangeIds(20, 23));
        return sql;
    }

    @OnEachCatalog
    void replaceKeepsApplicableSettingsInOneSnapshot(TestLake lake) {
        SqlSession sql =
                new SqlSession(lake)
                        .enableAtomicity()
                        .execute(
                                """
                                CREATE TABLE t (removed INT COMMENT 'discarded', id BIGINT COMMENT 'kept', k INT) COMMENT 'about' PARTITIONED BY (removed, k)
                                WITH ('sorted-by' = 'removed, id DESC', 'parquet_compression' = 'gzip', 'data_inlining_row_limit' = '0', 'sink.commit.author' = 'me')
                                """);
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("INSERT INTO t SELECT 0, range, range % 2 FROM range(100)");
        long snapshotCount = lake.countSnapshots();
        sql.execute("REPLACE TABLE t AS SELECT k, id + 100 AS id, 1 AS `one` FROM t");
        assertThat(
                        lake.querySql(
                                "SELECT changes_made FROM ducklake_snapshot_changes WHERE"
                                        + " snapshot_id >= "
                                        + snapshotCount))
                .singleElement()
                .asString()
                .startsWith("dropped_table:1,created_table:\"main\".\"t\",inserted_into_table:");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(100, 200));
        assertThat(sql.queryString("SHOW CREATE TABLE t"))
                .contains(
                        "'kept'", "'about'", "PARTITIONED BY (`k`)", "'id DESC'", "'gzip'", "'me'")
                .doesNotContain("discarded", "removed", "NOT NULL");
        String file =
                SqlQuoting.quoteLiteral(
                        sql.queryString(
                                "SELECT path FROM `t$files` WHERE partition_values[1] = '1'"));
        assertThat(file).contains("/k=1/");
        assertThat(duckdb.queryLongs("SELECT id FROM read_parquet(" + file + ")"))
                .hasSize(50)
                .isSortedAccordingTo(Comparator.reverseOrder());
        assertThat(
                        duckdb.queryString(
                                "SELECT DISTINCT compression FROM parquet_metadata(" + file + ")"))
                .isEqualTo("GZIP");
        long previousSnapshotId = snapshotCount - 1;
        assertThat(
                        duckdb.queryLong(
                                "SELECT max(id) FROM t AT (VERSION => " + previousSnapshotId + ")"))
                .isEqualTo(99);
        assertThat(
                        sql.queryString(
                                "SELECT max(id), max(removed) FROM `t$snapshot_"
                                        + previousSnapshotId
                                        + "`"))
                .isEqualTo("99, 0");
        assertThat(
                        sql.queryString(
                                "SELECT max(id), max(`one`) FROM t /*+ OPTIONS('scan.snapshot-id' ="
                                        + " '"
                                        + previousSnapshotId
                                        + "') */"))
                .isEqualTo("99, null");
        duckdb.query("INSERT INTO t VALUES (1, 200, 1); CHECKPOINT lake");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(100, 201));
    }

    @OnEachCatalog
    void replaceKeepsTheTableOnFailureOrConflict(TestLake lake) throws Exception {
        SqlSession sql = createEventsTable(lake).enableAtomicity();
        long snapshotCount = lake.countSnapshots();
        assertThat(
                        sql.catchFailureMessages(
                                "REPLACE TABLE t AS SELECT CAST(name AS INT) AS id FROM t"))
                .contains("NumberFormat");
        assertThat(
                        sql.catchFailureMessages(
                                "CREATE TABLE u AS SELECT CAST(name AS INT) AS id FROM t"))
                .contains("NumberFormat");
        assertThat(sql.catchFailureMessages("CREATE TABLE t AS SELECT 1 AS id"))
                .contains("already exists");
        sql.execute("CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS id");
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount);
        long nextId = 23;
        for (String statement : List.of("REPLACE TABLE t AS", "INSERT OVERWRITE t")) {
            String insert = "INSERT INTO t VALUES (" + nextId++ + ", 'late')";
            assertThat(
                            ConcurrentActionFunction.register(
                                            sql, () -> lake.getDuckDb().query(insert))
                                    .catchFailureMessages(
                                            statement
                                                    + " SELECT run_action(id) AS id, name FROM t"))
                    .contains("would lose that change");
            ConcurrentActionFunction.assertActionCompleted();
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, nextId));
        ConcurrentActionFunction.register(sql, () -> lake.newMaintenance().checkpoint())
                .execute("REPLACE TABLE t AS SELECT run_action(id) AS id FROM t WHERE id < 5");
        ConcurrentActionFunction.assertActionCompleted();
        assertThat(lake.querySql("SELECT changes_made FROM ducklake_snapshot_changes"))
                .anyMatch(changes -> changes.contains("inline_flush"));
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
    }

    @OnEachCatalog
    void replaceIsAtomicWithoutTheAtomicitySetting(TestLake lake) {
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING)"
                                        + " COMMENT 'about' PARTITIONED BY (name) WITH"
                                        + " ('parquet_compression' = 'gzip')");
        lake.getDuckDb().query("INSERT INTO t SELECT range, 'a' FROM range(23)");
        long snapshotCount = lake.countSnapshots();
        for (String statement : List.of("REPLACE", "CREATE OR REPLACE")) {
            assertThat(
                            sql.catchFailureMessages(
                                    statement
                                            + " TABLE t AS SELECT CAST(name AS INT) AS id FROM t"))
                    .contains("NumberFormat");
            assertThat(
                            sql.catchFailureMessages(
                                    statement
                                            + " TABLE t WITH ('unknown' = '1') AS SELECT * FROM t"))
                    .contains("no option 'unknown'");
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 23));
        assertThat(sql.catchFailureMessages("CREATE TABLE t (id INT)")).contains("already exists");
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount);

        sql.execute("CREATE OR REPLACE TABLE t AS SELECT name, id + 1 AS id FROM t");
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount + 1);
        assertThat(sql.queryString("SHOW CREATE TABLE t"))
                .contains("PRIMARY KEY (`id`)", "'about'", "PARTITIONED BY (`name`)", "'gzip'");
        sql.execute("INSERT INTO t VALUES ('b', 24)");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 25));

        sql.execute("DROP TABLE t");
        assertThat(sql.queryRows("SHOW TABLES")).isEmpty();
        sql.execute(
                "CREATE OR REPLACE TABLE t AS SELECT * FROM `t$snapshot_"
                        + (snapshotCount - 1)
                        + "`");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 23));
    }

    @OnEachCatalog
    void replaceRejectsUnboundedInputWithoutTheAtomicitySetting(TestLake lake) throws Exception {
        createEventsTable(lake);
        SqlSession sql =
                new SqlSession(lake, LocalFlink.newCheckpointingConfig(1), "")
                        .execute(
                                "CREATE TEMPORARY TABLE endless (id BIGINT) WITH ('connector' ="
                                        + " 'datagen', 'rows-per-second' = '1')");
        assertThat(
                        catchFailureMessages(() ->
                                sql.getTableEnvironment()
                                        .executeSql("REPLACE TABLE t AS SELECT * FROM endless")
                                        .getJobClient()
                                        .orElseThrow()
                                        .cancel()
                                        .get()))
                .contains("unbounded");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 23));
    }

    @OnEachCatalog
    void replaceProcedureIsAtomicInAStreamingSession(TestLake lake) throws Exception {
        createEventsTable(lake);
        SqlSession sql =
                new SqlSession(
                        lake, LocalFlink.newCheckpointingConfig(2), ", 'maintenance.mode' = 'off'");
        long snapshotCount = lake.countSnapshots();
        assertThat(sql.catchFailureMessages("CALL sys.replace_table('t', 'DROP TABLE t')"))
                .contains("Unsupported SQL query");
        assertThat(
                        sql.queryString(
                                "CALL sys.replace_table('t', 'SELECT MOD(id, 2) AS id, count(*) AS"
                                        + " n FROM lake.main.t GROUP BY MOD(id, 2)', 'me', 'it''s"
                                        + " done')"))
                .isEqualTo("main.t, " + snapshotCount + ", 2");
        assertThat(lake.getDuckDb().query("FROM t ORDER BY id"))
                .containsExactly(List.of("0", "12"), List.of("1", "11"));
        assertThat(
                        sql.queryString(
                                "SELECT author, commit_message FROM `t$snapshots` WHERE snapshot_id"
                                        + " = "
                                        + snapshotCount))
                .isEqualTo("me, it's done");
        sql.execute(
                "CALL sys.replace_table(query => 'SELECT id FROM t WHERE id > 9', `table` => 't')");
        assertThat(lake.readIds("t")).isEmpty();
    }

    @OnEachCatalog
    void overwriteDefersItsCommitAcrossRestores(TestLake lake) throws Exception {
        createEventsTable(lake);
        DuckLakeSink<Long> sink =
                Events.newSink(lake)
                        .setInlineMaxRows(4)
                        .setWriteMode(new WriteMode.Overwrite("", Map.of(), WriteMode.NOT_READ))
                        .build();
        SinkTestHarness.Checkpoint checkpoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink, 2, null)) {
            checkpoint =
                    job.completeCheckpoint(
                            job.commit(rangeIds(100, 110))
                                    .write(rangeIds(110, 112))
                                    .takeCheckpoint());
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 23));
        for (List<Long> remainingIds : List.of(rangeIds(112, 115), List.<Long>of())) {
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink, 1, checkpoint)) {
                checkpoint =
                        job.completeCheckpoint(job.write(remainingIds).endInput().takeCheckpoint());
            }
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(100, 115));
        }
        SqlSession sql =
                new SqlSession(lake, LocalFlink.newCheckpointingConfig(2), "")
                        .enableAtomicity()
                        .execute(
                                "CREATE TEMPORARY TABLE endless (id BIGINT) WITH ('connector' ="
                                        + " 'datagen')",
                                "REPLACE TABLE t AS SELECT id - 100 AS id FROM t");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
        assertThat(sql.catchFailureMessages("REPLACE TABLE t AS SELECT * FROM endless"))
                .contains("unbounded");
    }

    @OnEachCatalog
    void sinkContinuesInACompatibleReplacementTable(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(lake)
                        .enableAtomicity()
                        .execute("CREATE TABLE t (extra INT, id BIGINT, name STRING)");
        DuckLakeSink<Long> sink = Events.newSink(lake).setInlineMaxRows(5).build();
        SinkTestHarness.Checkpoint stopped;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink, 1, null)) {
            SinkTestHarness.Checkpoint pending =
                    job.commit(rangeIds(0, 3)).write(rangeIds(3, 20)).takeCheckpoint();
            sql.execute(
                    "REPLACE TABLE t PARTITIONED BY (k) AS SELECT name, 7 AS k, CAST(id AS"
                            + " DECIMAL(25, 0)) AS id FROM t");
            job.completeCheckpoint(pending);
            job.commit(rangeIds(20, 22));
            assertThat(
                            lake.getDuckDb()
                                    .queryLongs(
                                            "SELECT id FROM t WHERE name = 'event ' || id ORDER BY"
                                                    + " id"))
                    .isEqualTo(rangeIds(0, 22));
            stopped = job.write(rangeIds(22, 40)).takeCheckpoint();
            sql.execute("REPLACE TABLE t AS SELECT id FROM t");
            assertThat(catchFailureMessages(() -> job.completeCheckpoint(stopped)))
                    .contains("SuppressRestarts", "no column 'name'");
        }
        sql.execute("ALTER TABLE t ADD name STRING");
        lake.runCliSuccessfully("expire", "--older-than", "0s");
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink, 2, stopped)) {
            job.commit(rangeIds(40, 42));
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 42));
    }

    @OnEachCatalog
    void writersAndMaintenanceSwitchToTheReplacementTable(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(
                                lake,
                                LocalFlink.newCheckpointingConfig(1),
                                ", 'maintenance.interval' = '0s'")
                        .enableAtomicity()
                        .execute(
                                CREATE_EVENTS_TABLE,
                                "CREATE TEMPORARY TABLE ids (id BIGINT) WITH ('connector' ="
                                    + " 'datagen', 'rows-per-second' = '300', 'fields.id.kind' ="
                                    + " 'sequence', 'fields.id.start' = '0', 'fields.id.end' ="
                                    + " '999999')");
        JobClient job =
                sql.getTableEnvironment()
                        .executeSql("INSERT INTO t SELECT id, 'a' FROM ids")
                        .getJobClient()
                        .orElseThrow();
        await().until(() -> lake.countCommittedRows() > 0);
        sql.execute("REPLACE TABLE t AS SELECT 'first' AS name, CAST(-1 AS BIGINT) AS id");
        await().until(() ->
                lake.queryLong(
                                "SELECT coalesce(sum(record_count), 0) FROM"
                                        + " ducklake_data_file WHERE table_id > 1 AND"
                                        + " end_snapshot IS NULL")
                        > 100);
        LocalFlink.cancelAndWait(job);
        List<Long> actualIds = lake.readIds("t");
        assertThat(actualIds.subList(1, actualIds.size()))
                .isEqualTo(rangeIds(actualIds.get(1), actualIds.get(1) + actualIds.size() - 1));
    }

    @OnEachCatalog
    void overwriteAndTruncateAreOneSnapshotEach(TestLake lake) throws Exception {
        SqlSession sql = createEventsTable(lake);
        long snapshotCount = lake.countSnapshots();
        sql.execute("INSERT OVERWRITE t SELECT id + 1, name FROM t WHERE id < 4");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 5));
        StatisticsAssertions.assertFiltersMatchFullScan(lake.getDuckDb(), "t", List.of("id"));
        sql.execute("TRUNCATE TABLE t");
        assertThat(lake.readIds("t")).isEmpty();
        sql.execute(
                "INSERT INTO t VALUES (1, 'a')", "INSERT OVERWRITE t SELECT * FROM t WHERE id < 0");
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount + 4);
        var history = TableHistory.readAll(lake.getDuckDb(), "t");
        assertThat(history.values()).map(List::size).containsExactly(0, 20, 23, 4, 0, 1, 0);
        lake.getDuckDb().query("CHECKPOINT lake");
        assertThat(TableHistory.readAll(lake.getDuckDb(), "t")).containsAllEntriesOf(history);
    }

    @OnEachCatalog
    void overwriteReplacesOnlyTheWrittenPartitions(TestLake lake) {
        DuckDbProcess duckdb = lake.getDuckDb();
        String rows = "SELECT range, ['a', 'ü', NULL][range % 3 + 1] FROM range";
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k VARCHAR); INSERT INTO t "
                        + rows
                        + "(9000); DELETE FROM t WHERE id < 30; INSERT INTO t "
                        + rows
                        + "(9000, 9003)");
        duckdb.query(
                "ALTER TABLE t SET PARTITIONED BY (k); INSERT INTO t "
                        + rows
                        + "(9003, 9030); INSERT INTO t "
                        + rows
                        + "(9030, 9033)");
        SqlSession sql = new SqlSession(lake);
        String counts = "SELECT coalesce(k, '-') || ' ' || count(*) FROM t GROUP BY k ORDER BY 1";
        long snapshotCount = lake.countSnapshots();
        sql.execute("INSERT OVERWRITE t VALUES (1, 'ü'), (2, 'new')");
        assertThat(duckdb.queryColumn(counts)).containsExactly("- 3001", "a 3001", "new 1", "ü 1");
        sql.execute("INSERT OVERWRITE t PARTITION (k = 'a') SELECT id FROM t WHERE id < 0");
        assertThat(duckdb.queryColumn(counts)).containsExactly("- 3001", "new 1", "ü 1");
        ConcurrentActionFunction.register(
                        sql, () -> duckdb.query("INSERT INTO t VALUES (3, 'new')"))
                .execute(
                        "INSERT OVERWRITE t SELECT run_action(id), k FROM t WHERE k IS NULL AND id"
                                + " < 36");
        ConcurrentActionFunction.assertActionCompleted();
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount + 4);
        duckdb.query("CHECKPOINT lake");
        assertThat(duckdb.queryColumn(counts)).containsExactly("- 2", "new 2", "ü 1");
        assertThat(
                        duckdb.queryLong(
                                "SELECT count(*) FROM t AT (VERSION => "
                                        + (snapshotCount - 1)
                                        + ")"))
                .isEqualTo(9003);
    }

    @OnEachCatalog
    void overwriteRecomputesPartitionsFromAnotherTimeZone(TestLake lake) {
        lake.getDuckDb()
                .query(
                        """
                        SET TimeZone = 'Asia/Tokyo'; CREATE TABLE t (id BIGINT, ts TIMESTAMPTZ); ALTER TABLE t SET PARTITIONED BY (bucket(2, id), year(ts), month(ts), day(ts));
                        INSERT INTO t SELECT range, TIMESTAMPTZ '2024-01-01 00:00:00+00' + INTERVAL (range) HOUR FROM range(72)
                        """);
        new SqlSession(lake)
                .set("table.local-time-zone", "UTC")
                .execute("INSERT OVERWRITE t VALUES (24, TIMESTAMP '2024-01-02 10:00:00')");
        assertThat(lake.readIds("t"))
                .isEqualTo(
                        Stream.concat(rangeIds(0, 25).stream(), rangeIds(48, 72).stream())
                                .toList());
    }
}
