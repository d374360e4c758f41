package io.github.flinkducklake.core.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** DuckDB reads and writes a table correctly after the connector changes its columns. */
@Tag("interop")
class ColumnChangeTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final String TABLE_INLINING_LIMIT =
            "SELECT value FROM ducklake_metadata WHERE key = 'data_inlining_row_limit' AND scope ="
                    + " 'table'";

    /** {@code filter} matches exactly one of the two rows that the test inserts. */
    private record TypeChange(String column, String newType, String filter) {
        String toSql() {
            return "ALTER TABLE t MODIFY " + column + " " + newType;
        }
    }

    private static final List<TypeChange> ROUNDING_CHANGES =
            List.of(
                    new TypeChange("d", "DECIMAL(6, 3)", "d < 1.251"),
                    new TypeChange("i", "DOUBLE", "i < 7.25"),
                    new TypeChange("j", "DECIMAL(12, 2)", "j < 7.25"),
                    new TypeChange("f", "DOUBLE", "f < 0.500000001"),
                    new TypeChange("dt", "TIMESTAMP(3)", "dt < TIMESTAMP '2026-03-01 12:00:00'"),
                    new TypeChange("s", "ROW<a DOUBLE>", "s.a < 7.25"));

    private static final List<TypeChange> SAFE_CHANGES =
            List.of(
                    new TypeChange("d", "DECIMAL(20, 2)", "d < 1.26"),
                    new TypeChange("i", "BIGINT", "i < 8"),
                    new TypeChange("j", "DECIMAL(10, 0)", "j < 7.25"),
                    new TypeChange(
                            "ts",
                            "TIMESTAMP(9)",
                            "ts < TIMESTAMP_NS '2026-03-01 00:00:00.000000001'"));

    private static SqlSession createTable(TestLake lake) {
        return new SqlSession(lake)
                .execute(
                        "CREATE TABLE t (d DECIMAL(5, 2), i INT, j INT, f FLOAT, dt DATE, s ROW<a"
                                + " INT>, ts TIMESTAMP(6))");
    }

    private static void insertRows(TestLake lake) {
        lake.getDuckDb()
                .query(
                        "INSERT INTO t VALUES (1.25, 7, 7, 0.5, '2026-03-01', {a: 7},"
                                + " '2026-03-01'), (9.25, 20, 20, 2, '2026-03-09', {a: 20},"
                                + " '2026-03-09')");
    }

    private static void assertFiltersMatch(TestLake lake, List<TypeChange> changes) {
        DuckDbProcess duckDb = lake.newDuckDb();
        for (TypeChange change : changes) {
            assertThat(duckDb.query("FROM t WHERE " + change.filter)).as(change.filter).hasSize(1);
        }
    }

    @OnEachCatalog(withTwoPhases = true)
    void widenIsRejectedOnlyWhereDuckDb15WouldRoundFilterConstants(TestLake lake) throws Exception {
        SqlSession sql = createTable(lake);
        insertRows(lake);
        boolean isFormat10 =
                lake.querySql("SELECT value FROM ducklake_metadata WHERE key = 'version'")
                        .contains("1.0");

        // The rows are inlined first, and then in a file.
        for (int pass = 0; isFormat10 && pass < 2; pass++) {
            for (TypeChange change : ROUNDING_CHANGES) {
                assertThat(sql.catchFailureMessages(change.toSql()))
                        .contains("DuckDB 1.5", "Replace the table");
            }
            lake.flush("t");
        }
        lake.flush("t");
        List<TypeChange> accepted = isFormat10 ? SAFE_CHANGES : ROUNDING_CHANGES;
        accepted.forEach(change -> sql.execute(change.toSql()));

        assertFiltersMatch(lake, accepted);
    }

    @OnEachCatalog(withTwoPhases = true)
    void widenAcceptsAnEmptyTable(TestLake lake) throws Exception {
        SqlSession sql = createTable(lake);

        ROUNDING_CHANGES.forEach(change -> sql.execute(change.toSql()));

        insertRows(lake);
        lake.flush("t");
        assertFiltersMatch(lake, ROUNDING_CHANGES);
    }

    @Test
    void commitRewritesFilesOfAColumnThatWasWidenedUnderARunningJob() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE_1_0);
                SinkTestHarness<Row> job =
                        new SinkTestHarness<>(
                                lake.configure(DuckLakeSink.forRow(Events.parseRowType("i INT")))
                                        .setInlineMaxRows(0))) {
            job.write(List.of(Row.of(7)));
            new SqlSession(lake).execute("ALTER TABLE t MODIFY i DOUBLE");

            job.commit(List.of(Row.of(20)));

            DuckDbProcess duckDb = lake.getDuckDb();
            assertThat(duckDb.queryColumn("FROM t WHERE i < 7.25")).containsExactly("7.0");
            String file =
                    duckDb.queryString("SELECT data_file FROM ducklake_list_files('lake', 't')");
            assertThat(
                            duckDb.queryColumn(
                                    "SELECT typeof(i) FROM read_parquet("
                                            + SqlQuoting.quoteLiteral(file)
                                            + ")"))
                    .containsOnly("DOUBLE");
        }
    }

    @OnEachCatalog(withTwoPhases = true, withDuckDbFile = true)
    void alterKeepsTheInliningLimitOfATableThatOnlyDuckDbInlines(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id INT); CALL lake.set_option('data_inlining_row_limit',"
                                + " 50, table_name => 't'); ALTER TABLE t ADD COLUMN v VARIANT");

        new SqlSession(lake)
                .execute(
                        "ALTER TABLE t ADD deep " + "ARRAY<".repeat(9) + "INT" + ">".repeat(9),
                        "ALTER TABLE t ADD x INT");

        assertThat(lake.querySql(TABLE_INLINING_LIMIT)).containsExactly("50");
        lake.getDuckDb().query("INSERT INTO t (id, v, x) VALUES (1, {a: 2}::VARIANT, 3)");
        assertThat(lake.getDuckDb().query("SELECT id, v, x FROM t"))
                .containsExactly(List.of("1", "{'a': 2}", "3"));
    }

    @Test
    void alterRejectsAColumnThatCannotBeInlinedWhileTheTableSetsALimit() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.getDuckDb()
                    .query(
                            "CREATE TABLE t (id INT); CALL"
                                + " lake.set_option('data_inlining_row_limit', 50, table_name =>"
                                + " 't')");
            SqlSession sql = new SqlSession(lake);

            assertThat(sql.catchFailureMessages("ALTER TABLE t ADD `rowid` INT"))
                    .contains("data_inlining_row_limit", "50");
            assertThat(lake.querySql(TABLE_INLINING_LIMIT)).containsExactly("50");

            lake.runCliSuccessfully(
                    "option", "set", "data_inlining_row_limit", "0", "--table", "t");
            sql.execute("ALTER TABLE t ADD `rowid` INT");
        }
    }
}
