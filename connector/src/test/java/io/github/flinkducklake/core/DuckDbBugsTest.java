package io.github.flinkducklake.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Reproduces the bugs in docs/known-issues.md, without the connector. Each test asserts the bug for
 * the DuckDB versions that have it, and the correct result for the others. A failure means that the
 * page and the workaround need an update.
 */
@Tag("interop")
class DuckDbBugsTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);
    private final DuckDbProcess duckdb = lake.getDuckDb();

    private static <T> void assertFixedInDuckDb2(T actual, T resultIn15, T correctResult) {
        assertThat(actual).isEqualTo(DuckDbProcess.IS_DUCKDB_2 ? correctResult : resultIn15);
    }

    private int countRows(String query) {
        return duckdb.query(query).size();
    }

    /** Writes the result of {@code query} to {@code path}, and adds that file to table t. */
    private void addFile(String path, String query) throws IOException {
        Path file = lake.getDirectory().resolve(path);
        Files.createDirectories(file.getParent());
        duckdb.query(
                "COPY (%s) TO '%s'; CALL ducklake_add_data_files('lake', 't', '%2$s', hive_partitioning => true, allow_missing => true)"
                        .formatted(query, file));
    }

    @Test
    void filterFailsOnAConstantWithANul() {
        duckdb.query("CREATE TABLE t AS SELECT chr(range::INT) AS s FROM range(20)");

        DuckDbProcess.QueryResult result = duckdb.execute("FROM t WHERE s = chr(0)");

        if (DuckDbProcess.IS_DUCKDB_2) {
            assertThat(result.rows()).containsExactly(List.of("\0"));
        } else {
            assertThat(result.error()).contains("Parser Error");
        }
    }

    @Test
    void filterMissesTheFloatThatIsAFileBound() {
        duckdb.query(
                "CREATE TABLE t AS SELECT if(range = 0, '-3.8602024e36', '1')::FLOAT AS x FROM"
                        + " range(20)");

        assertFixedInDuckDb2(countRows("FROM t WHERE x = '-3.8602024e36'::FLOAT"), 0, 1);
    }

    @Test
    void filterMissesNegativeZero() {
        duckdb.query(
                "CREATE TABLE t AS SELECT if(range = 3, '-0.0', '2.5')::DOUBLE AS x FROM"
                        + " range(300)");

        assertFixedInDuckDb2(countRows("FROM t WHERE x = 0"), 0, 1);
    }

    @Test
    void filterRoundsItsConstantToTheTypeOfAnOlderFile() {
        duckdb.query(
                """
                CREATE TABLE t AS SELECT (0.1 + range)::FLOAT AS f, (1.25 + range)::DECIMAL(5, 2) AS d, range::INT AS i, DATE '2026-03-01' + range::INT AS dt FROM range(20);
                ALTER TABLE t ALTER f TYPE DOUBLE; ALTER TABLE t ALTER d TYPE DECIMAL(6, 3); ALTER TABLE t ALTER i TYPE DOUBLE; ALTER TABLE t ALTER dt TYPE TIMESTAMP
                """);

        assertFixedInDuckDb2(countRows("FROM t WHERE f > 0.1"), 19, 20);
        assertFixedInDuckDb2(countRows("FROM t WHERE d < 1.251"), 0, 1);
        assertFixedInDuckDb2(countRows("FROM t WHERE i = 7.25"), 1, 0);
        assertFixedInDuckDb2(countRows("FROM t WHERE dt < TIMESTAMP '2026-03-01 12:00:00'"), 0, 1);
    }

    @Test
    void filterMissesOlderRowsAfterATypeChangeAndTwoInserts() {
        duckdb.query("CREATE TABLE t AS SELECT range::INT AS x FROM range(20)");
        duckdb.query("FROM t WHERE x = 1");
        duckdb.query(
                "ALTER TABLE t ALTER x TYPE BIGINT; INSERT INTO t VALUES (100); INSERT INTO t"
                        + " VALUES (101)");

        assertFixedInDuckDb2(countRows("FROM t WHERE x = 1"), 0, 1);
    }

    @Test
    void castEndsAnInnerContainerAtAQuotedBracket() {
        String isEqual =
                duckdb.queryString(
                        "SELECT TRY_CAST($$[['a]', 'b,c']]$$ AS VARCHAR[][]) IS NOT DISTINCT FROM"
                                + " [['a]', 'b,c']]");

        assertFixedInDuckDb2(isEqual, "false", "true");
    }

    @Test
    void flushChangesTheChangeFeedOfARowThatWasUpdatedAndDeleted() {
        duckdb.query(
                "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); UPDATE t SET n = 2; DELETE FROM"
                        + " t");
        String changes = "FROM lake.table_changes('t', 2, 4) ORDER BY ALL";
        List<List<String>> before = duckdb.query(changes);

        duckdb.query("CALL ducklake_flush_inlined_data('lake')");

        assertFixedInDuckDb2(duckdb.query(changes).equals(before), false, true);
    }

    @Test
    void flushDeletesTheWrongRowOfATableSortedByADouble() {
        duckdb.query(
                """
                CREATE TABLE t (x DOUBLE); ALTER TABLE t SET SORTED BY (x);
                INSERT INTO t VALUES (9); DELETE FROM t; INSERT INTO t VALUES (10); CALL ducklake_flush_inlined_data('lake')
                """);

        assertFixedInDuckDb2(duckdb.queryString("FROM t"), "9.0", "10.0");
    }

    @Test
    void flushAfterARewriteDuplicatesTheRowsOfAnOlderSnapshot() {
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id FROM range(20); DELETE FROM t WHERE id < 12; DELETE FROM t WHERE id = 12;
                CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1); CALL ducklake_flush_inlined_data('lake')
                """);

        assertFixedInDuckDb2(countRows("FROM t AT (VERSION => 3) WHERE id = 19"), 2, 1);
    }

    @Test
    void flushChangesHugeintTimetzAndIntervalValuesInAllVersions() {
        duckdb.query(
                """
                CREATE TABLE t (h HUGEINT, z TIMETZ, i INTERVAL);
                INSERT INTO t VALUES (9007199254740993, '08:00:00+03', '1.00025 seconds'); CALL ducklake_flush_inlined_data('lake')
                """);

        assertThat(duckdb.query("FROM t AT (VERSION => 2)"))
                .containsExactly(List.of("9007199254740992", "05:00:00+00", "00:00:01"));
    }

    /** In 1800 the offset of this zone was +05:53:28. */
    @Test
    void inliningDropsTheSecondsOfAUtcOffsetInDuckDb2() {
        duckdb.query(
                """
                CREATE TABLE t (ts TIMESTAMPTZ); SET TimeZone = 'Asia/Kolkata';
                INSERT INTO t VALUES ('1800-01-01 00:00:00+00'); SET TimeZone = 'UTC'
                """);

        assertThat(duckdb.queryString("FROM t"))
                .isEqualTo(
                        DuckDbProcess.IS_DUCKDB_2
                                ? "1800-01-01 00:00:28+00"
                                : "1800-01-01 00:00:00+00");
    }

    @Test
    void writeFailsOnANestedVariantInAllVersions() {
        duckdb.query("CREATE TABLE t (l VARIANT[])");

        assertThat(
                        duckdb.execute(
                                        "INSERT INTO t VALUES ([1::VARIANT]); CALL"
                                                + " ducklake_flush_inlined_data('lake')")
                                .error())
                .contains("is not a root column");
    }

    @Test
    void mergeChangesTheRowIdsOfUpdatedRows() {
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id FROM range(20); UPDATE t SET id = id; INSERT INTO t FROM range(20, 40);
                CALL ducklake_merge_adjacent_files('lake')
                """);

        assertFixedInDuckDb2(duckdb.queryLong("SELECT rowid FROM t WHERE id = 0"), 20L, 0L);
    }

    @Test
    void deleteWithASecondDeletionVectorRestoresRowsInOlderSnapshots() {
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id FROM range(100); CALL lake.set_option('write_deletion_vectors', true);
                DELETE FROM t WHERE id < 20; DELETE FROM t WHERE id < 40
                """);

        assertFixedInDuckDb2(countRows("FROM t AT (VERSION => 2)"), 100, 80);
    }

    @Test
    void deleteOfARowThatAConcurrentTransactionDeletedRestoresOtherRows() throws IOException {
        try (TestLake postgres = new TestLake(CatalogKind.POSTGRES)) {
            DuckDbProcess first = postgres.getDuckDb();
            first.query(
                    "CREATE TABLE t AS SELECT range AS id FROM range(20); BEGIN; DELETE FROM t"
                            + " WHERE id = 0");
            postgres.newDuckDb().query("DELETE FROM t WHERE id < 15");

            boolean isConflict = first.execute("COMMIT").error() != null;

            assertFixedInDuckDb2(isConflict, false, true);
            assertFixedInDuckDb2(first.query("FROM t").size(), 19, 5);
        }
    }

    @Test
    void addFilesStoresAYearDirectoryAsTheBoundsOfAMissingColumn() throws IOException {
        duckdb.query(
                "CREATE TABLE t (id INT, dt DATE); ALTER TABLE t SET PARTITIONED BY (year(dt))");

        addFile("year=2031/a.parquet", "SELECT 1 AS id");

        assertFixedInDuckDb2(
                lake.querySql(
                                "SELECT coalesce(min_value, 'none') FROM ducklake_file_column_stats"
                                        + " WHERE column_id = 2")
                        .get(0),
                "2031",
                "none");
    }

    @Test
    void readOfAnAddedFileDependsOnTheVersion() throws IOException {
        duckdb.query("CREATE TABLE t (ts TIMESTAMP, tag VARCHAR)");

        addFile("tag=NULL/a.parquet", "SELECT TIMESTAMP_NS '2025-12-31 23:59:59.9999999' AS ts");

        assertFixedInDuckDb2(
                duckdb.query("FROM t").get(0),
                Arrays.asList("2025-12-31 23:59:59.999999", null),
                List.of("2026-01-01 00:00:00", "NULL"));
    }
}
