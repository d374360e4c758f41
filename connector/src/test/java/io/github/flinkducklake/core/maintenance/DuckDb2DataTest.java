package io.github.flinkducklake.core.maintenance;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.source.DuckLakeSource;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The connector reads and maintains the types and files that DuckDB 2.0 writes. */
@Tag("interop")
class DuckDb2DataTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @BeforeAll
    static void requireDuckDb2() {
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
    }

    /** Runs {@code action}, which must write a file, skip nothing and change no snapshot of t. */
    private static void assertPreservesHistory(TestLake lake, MaintenanceAction action)
            throws Exception {
        Map<Long, List<List<String>>> before = TableHistory.readAll(lake.getDuckDb(), "t");

        ActionResult result = lake.runAction(action);

        assertThat(result.getSkipped()).isEmpty();
        assertThat(result.getFilesWritten()).as("files written by %s", action).isPositive();
        assertThat(TableHistory.readAll(lake.getDuckDb(), "t")).containsAllEntriesOf(before);
    }

    /** Reads {@code columns} as strings in Flink and in DuckDB. */
    private static void assertReadsLikeDuckDb(TestLake lake, String... columns) throws Exception {
        DuckLakeSource<Row> source =
                DuckLakeSource.forRow()
                        .setCatalog(lake.getCatalogUri())
                        .setMetadataSchema(lake.getMetadataSchema())
                        .setTableName("t")
                        .setRowType(parseRowType(String.join(" STRING, ", columns) + " STRING"))
                        .build();

        assertThat(
                        LocalFlink.newEnvironment(LocalFlink.newConfig(1))
                                .fromSource(source, WatermarkStrategy.noWatermarks(), "t")
                                .executeAndCollect(1_000))
                .containsExactlyInAnyOrderElementsOf(
                        lake
                                .getDuckDb()
                                .query("SELECT " + String.join(", ", columns) + " FROM t")
                                .stream()
                                .map(row -> Row.of(row.toArray()))
                                .toList());
    }

    @OnEachCatalog
    void readAndUpsertApplyPuffinDeletionVectors(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT range AS id, 'old' AS name FROM range(100);
                        CALL lake.set_option('write_deletion_vectors', true); CALL lake.set_option('rewrite_delete_threshold', 0.5);
                        DELETE FROM t WHERE id < 20
                        """);
        SqlSession sql = new SqlSession(lake);
        assertThat(sql.queryString("SELECT min(id) FROM t")).as("one vector").isEqualTo("20");
        lake.getDuckDb().query("DELETE FROM t WHERE id < 40; DELETE FROM t WHERE id < 60");
        assertThat(lake.querySql("SELECT format FROM ducklake_delete_file")).containsOnly("puffin");

        for (int snapshot = 1; snapshot <= 4; snapshot++) {
            assertThat(
                            sql.queryString(
                                    "SELECT min(id) FROM t /*+ OPTIONS('scan.snapshot-id' = '%s') */"
                                            .formatted(snapshot)))
                    .isEqualTo(Integer.toString(20 * (snapshot - 1)));
        }
        lake.runCliSuccessfully("verify");
        SinkTestHarness.commitOnce(Events.newSink(lake).setPrimaryKey("id"), List.of(0L, 99L));
        assertPreservesHistory(lake, MaintenanceAction.FLUSH);
        assertPreservesHistory(lake, MaintenanceAction.REWRITE);
        assertThat(lake.getDuckDb().query("SELECT count(*), count(*) FILTER (name = 'old') FROM t"))
                .containsExactly(List.of("41", "39"));
    }

    @OnEachCatalog(withTwoPhases = true, withDuckDbFile = true)
    void flushPartitionsTimestampsInlinedWithAnyUtcOffset(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (a TIMESTAMPTZ, b TIMESTAMPTZ); ALTER TABLE t SET PARTITIONED BY"
                        + " (a, bucket(4, b))");
        for (String zone : List.of("Asia/Kolkata", "America/New_York")) {
            duckdb.query(
                    """
                    SET TimeZone = '%s';
                    INSERT INTO t SELECT x, x FROM (VALUES (TIMESTAMPTZ '2024-01-01 23:00:00.5+00'), ('1800-01-01 00:00:00+00'), ('0005-01-01 (BC) 00:00:00+00'), ('infinity')) v(x);
                    SET TimeZone = 'UTC'
                    """
                            .formatted(zone));
        }

        assertReadsLikeDuckDb(lake, "a", "b");
        assertPreservesHistory(lake, MaintenanceAction.FLUSH);

        assertThat(lake.countDataFiles())
                .isEqualTo(duckdb.queryLong("SELECT count(DISTINCT a) FROM t"));
        assertThat(duckdb.queryLong("SELECT count(*) FROM t WHERE b = '2024-01-01 23:00:00.5+00'"))
                .isEqualTo(2);
    }

    @OnEachCatalog(withTwoPhases = true, withDuckDbFile = true)
    void readFlushAndCompactionKeepVariants(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t (id INT, v VARIANT);
                CALL lake.set_option('rewrite_delete_threshold', 0.1);
                INSERT INTO t VALUES (1, {a: 1, b: 'it''s', c: [1.5, 2], d: DATE '2020-01-01'}::VARIANT), (2, NULL), (3, 5::VARIANT), (4, '5'::VARIANT);
                INSERT INTO t (id, v) SELECT range, {a: range}::VARIANT FROM range(10, 30);
                INSERT INTO t (id, v) SELECT range, {a: 'x' || range}::VARIANT FROM range(30, 50)
                """);
        assertReadsLikeDuckDb(lake, "id", "v");

        // Format 1.0 has no inlined variants, except in a DuckDB file.
        if (!lake.hasTwoPhases()) {
            assertPreservesHistory(lake, MaintenanceAction.FLUSH);
        }
        assertThat(lake.countInlinedRows()).isZero();
        assertPreservesHistory(lake, MaintenanceAction.MERGE);
        duckdb.query("DELETE FROM t WHERE id BETWEEN 20 AND 39");
        assertPreservesHistory(lake, MaintenanceAction.REWRITE);

        assertReadsLikeDuckDb(lake, "id", "v");
        assertThat(
                        duckdb.queryColumn(
                                "SELECT variant_typeof(v) FROM t WHERE id IN (3, 4) ORDER BY id"))
                .containsExactly("INT32", "VARCHAR");
        assertThat(
                        duckdb.queryColumn(
                                "SELECT id FROM t WHERE v.a::VARCHAR IN ('1', '11', 'x41') ORDER BY"
                                        + " id"))
                .containsExactly("1", "11", "41");
    }

    /** DuckDB cannot write a nested variant to Parquet, so these rows are never flushed. */
    @OnEachCatalog(withDuckDbFile = true)
    void readDecodesInlinedNestedVariants(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t (l VARIANT[], s STRUCT(x VARIANT, y VARCHAR), m MAP(VARCHAR, VARIANT));
                        INSERT INTO t VALUES ([1::VARIANT, NULL], {x: 'a'::VARIANT, y: 'b]'}, MAP {'k': true::VARIANT}), (NULL, NULL, NULL), ([], {x: NULL, y: NULL}, MAP {})
                        """);

        assertReadsLikeDuckDb(lake, "l", "s", "m");
        assertThat(String.join("\n", lake.runAction(MaintenanceAction.FLUSH).getSkipped()))
                .contains("column 'l' has a nested VARIANT");
    }

    @OnEachCatalog(withDuckDbFile = true)
    void readFlushAndMergeKeepNanosecondAndNullTypes(TestLake lake) throws Exception {
        String select =
                """
                SELECT range AS id, '2024-01-01 01:00:00.123456789+01'::TIMESTAMPTZ_NS AS zoned,
                    '01:02:03.123456789'::TIME_NS AS clock, NULL AS absent, [NULL] AS absent_list FROM range(%s)
                """;
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS "
                                + select.formatted(2)
                                + "; INSERT INTO t "
                                + select.formatted(20));
        new SqlSession(lake).execute("INSERT INTO t (id) VALUES (100)");
        assertReadsLikeDuckDb(lake, "id", "zoned", "clock", "absent", "absent_list");

        assertPreservesHistory(lake, MaintenanceAction.FLUSH);
        assertPreservesHistory(lake, MaintenanceAction.MERGE);

        assertThat(lake.countDataFiles()).isOne();
        assertReadsLikeDuckDb(lake, "id", "zoned", "clock", "absent", "absent_list");
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "(SELECT zoned, clock FROM t)", List.of("zoned", "clock"));
        lake.getDuckDb()
                .query(
                        "INSERT INTO t "
                                + select.formatted(20)
                                + "; CALL ducklake_merge_adjacent_files('lake')");
        assertThat(lake.getDuckDb().query("FROM t WHERE absent IS NULL")).hasSize(43);
    }
}
