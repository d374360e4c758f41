package io.github.flinkducklake.core.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.FormatMigration;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The format of a new lake, and lakes that DuckDB migrates to 1.1. */
@Tag("interop")
class FormatVersionTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @BeforeAll
    static void requireDuckDb2() {
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
    }

    private static String getVersion(TestLake lake) {
        return lake.querySql("SELECT \"value\" FROM ducklake_metadata WHERE \"key\" = 'version'")
                .get(0);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void createUsesTheCatalogsDefaultFormat(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L));
        SinkTestHarness.commitOnce(
                Events.newSink(lake).setFormatVersion(lake.isSqlite() ? "1.0" : "1.1"),
                List.of(2L));

        assertThat(getVersion(lake)).isEqualTo(lake.isSqlite() ? "1.1" : "1.0");
        assertThat(lake.readIds("t")).containsExactly(1L, 2L);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void createUsesTheChosenFormat(TestLake lake) {
        String chosen = lake.isSqlite() ? "1.0" : "1.1";
        new SqlSession(lake.withFormatVersion(chosen))
                .execute("CREATE TABLE t (id BIGINT)", "INSERT INTO t VALUES (1)");
        lake.getDuckDb()
                .query("INSERT INTO t FROM range(2, 50); DELETE FROM t WHERE id > 20; CHECKPOINT");

        assertThat(getVersion(lake)).isEqualTo(chosen);
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(1, 21));
        assertThatThrownBy(() -> Events.newSink(lake).setFormatVersion("2").build())
                .hasMessageContaining("'format-version' is '2'");
    }

    @Test
    void migrateBetweenTwoPhasesKeepsEveryRow() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                SinkTestHarness<Long> job =
                        new SinkTestHarness<>(
                                Events.newSink(lake).setPrimaryKey("id").setInlineMaxRows(20))) {
            job.commit(Events.rangeIds(0, 100))
                    .commit(Events.rangeIds(100, 200))
                    .commit(Events.rangeIds(95, 100));
            long snapshot = lake.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot");
            lake.startFlush("t");
            assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_staged_fold"))
                    .isPositive();
            assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_staged_file"))
                    .isPositive();

            FormatMigration.migrate(lake);
            job.commit(Events.rangeIds(195, 205));
            lake.flush("t");

            assertThat(lake.countInlinedRows()).isZero();
            assertThat(lake.querySql("SELECT name FROM sqlite_master WHERE type = 'trigger'"))
                    .isEmpty();
            assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 205));
            assertThat(lake.getDuckDb().queryLong("SELECT count(*) FROM t")).isEqualTo(205);
            assertThat(
                            lake.getDuckDb()
                                    .queryLongs(
                                            "SELECT id FROM t AT (VERSION => "
                                                    + snapshot
                                                    + ") ORDER BY id"))
                    .isEqualTo(Events.rangeIds(0, 200));
            lake.runCliSuccessfully("verify");
        }
    }

    private static void commitAcrossMigration(
            TestLake lake, SinkTestHarness<Long> job, List<Long> ids) throws Exception {
        SinkTestHarness.Checkpoint checkpoint = job.write(ids).takeCheckpoint();
        FormatMigration.migrate(lake);
        job.completeCheckpoint(checkpoint);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void commitAndMaintenanceContinueAfterMigration(TestLake lake) throws Exception {
        lake.withFormatVersion("1.0");
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(
                        Events.newSink(lake).setPrimaryKey("id").setInlineMaxRows(20))) {
            job.commit(Events.rangeIds(0, 100)).commit(Events.rangeIds(95, 105));
            commitAcrossMigration(lake, job, Events.rangeIds(100, 110));
            lake.flush("t");
            job.commit(Events.rangeIds(110, 200))
                    .commit(Events.rangeIds(200, 300))
                    .commit(Events.rangeIds(0, 90));
            lake.runCliSuccessfully("option", "set", "rewrite_delete_threshold", "0.5");
            assertThat(lake.runCliSuccessfully("checkpoint"))
                    .contains("merge: 3 files to 1, 280 rows", "rewrite: 1 files to 1");
            job.commit(Events.rangeIds(295, 305));
        }
        assertThat(new SqlSession(lake).queryString("SELECT count(*), sum(id) FROM t"))
                .isEqualTo("305, " + 305 * 304 / 2);
        lake.runCliSuccessfully("expire", "--older-than", "0 seconds");
        lake.runCliSuccessfully("cleanup", "--older-than", "0 seconds");
        lake.runCliSuccessfully("catalog", "backup");
        lake.runCliSuccessfully("catalog", "restore");
        lake.runCliSuccessfully("verify");

        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 305));
        StatisticsAssertions.assertFiltersMatchFullScan(lake.getDuckDb(), "t", List.of("name"));
    }

    @OnEachCatalog
    void commitResetsExactnessOfChangedBounds(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake.withFormatVersion("1.1")), List.of(1L));
        lake.querySql(
                "UPDATE ducklake_table_column_stats SET min_is_exact = true, max_is_exact = true");

        SinkTestHarness.commitOnce(Events.newSink(lake), List.of(2L));

        assertThat(
                        lake.querySql(
                                "SELECT max_value FROM ducklake_table_column_stats WHERE"
                                        + " max_is_exact IS NULL"))
                .containsExactlyInAnyOrder("2", "event 2");
    }

    @OnEachCatalog
    void createValidatesNamesAndTransformsByFormat(TestLake lake) throws Exception {
        SqlSession sql = new SqlSession(lake.withFormatVersion("1.0"));
        String create =
                "CREATE TABLE t (row_id INT, ts TIMESTAMP(9)) WITH ('partitioned-by' ="
                        + " 'epoch_year(ts), epoch_month(ts), epoch_day(ts), epoch_hour(ts)')";
        assertThat(sql.catchFailureMessages(create))
                .contains("epoch_year needs DuckLake format 1.1");
        FormatMigration.migrate(lake);
        assertThat(sql.catchFailureMessages("CREATE TABLE t (_DuckLake_x INT)"))
                .contains("Rename the column '_DuckLake_x'");

        sql.execute(
                create,
                "INSERT INTO t VALUES (7, TIMESTAMP '1969-12-31 23:59:59.999999999'), (8, TIMESTAMP"
                        + " '1968-12-31 00:00:00.5'), (9, TIMESTAMP '2020-01-15 10:30:00')");
        assertThat(lake.flush("t").getRowCount()).isEqualTo(3);

        assertThat(sql.queryRows("SELECT row_id FROM t")).containsExactly("7", "8", "9");
        assertThat(
                        lake.getDuckDb()
                                .queryLongs(
                                        "SELECT row_id FROM t WHERE ts < '1970-01-01' ORDER BY 1"))
                .containsExactly(7L, 8L);
        assertThat(lake.querySql("SELECT path FROM ducklake_data_file"))
                .map(PathUtil::getParent)
                .containsExactlyInAnyOrder(
                        "epoch_year=-1/epoch_month=-1/epoch_day=-1/epoch_hour=-1/",
                        "epoch_year=-2/epoch_month=-13/epoch_day=-366/epoch_hour=-8784/",
                        "epoch_year=50/epoch_month=600/epoch_day=18276/epoch_hour=438634/");
    }

    @OnEachCatalog(withDuckDbFile = true)
    void lookupDistinguishesNestedFromTopLevelSchema(TestLake lake) throws Exception {
        lake.withFormatVersion("1.1")
                .getDuckDb()
                .query(
                        "CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA a.b; CREATE TABLE b.t (x"
                                + " INT); CREATE TABLE a.b.t (x INT)");
        SqlSession sql = new SqlSession(lake);

        sql.execute("INSERT INTO `a.b`.t VALUES (1)", "CREATE TABLE `a.b`.u (x INT)");

        assertThat(sql.queryRows("SHOW DATABASES")).containsExactly("a", "a.b", "b", "main");
        assertThat(sql.queryRows("SELECT * FROM `a.b`.t")).containsExactly("1");
        assertThat(sql.queryRows("SELECT * FROM b.t")).isEmpty();
        assertThat(lake.getDuckDb().queryLongs("FROM a.b.t UNION ALL FROM a.b.u"))
                .containsExactly(1L);
        assertThat(lake.querySql("SELECT changes_made FROM ducklake_snapshot_changes"))
                .contains("created_table:\"a\".\"b\".\"u\"");
        assertThat(sql.catchFailureMessages("DROP DATABASE a CASCADE"))
                .contains("has others nested in it");
    }

    @OnEachCatalog
    void mergeKeepsColumnsAddedAfterFileBeginSnapshot(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id FROM range(20); INSERT INTO t FROM range(20, 40); ALTER TABLE t ADD COLUMN x INT;
                INSERT INTO t SELECT range, 1 FROM range(40, 60); INSERT INTO t SELECT range, 1 FROM range(60, 80); CALL ducklake_merge_adjacent_files('lake')
                """);
        // DuckDB has merged all four files into one, whose begin snapshot precedes the column's.
        assertThat(lake.countDataFiles()).isOne();
        duckdb.query("INSERT INTO t SELECT range, 0 FROM range(80, 100)");

        lake.runAction(MaintenanceAction.MERGE);

        assertThat(lake.newDuckDb().queryLong("SELECT sum(x) FROM t")).isEqualTo(40);
    }
}
