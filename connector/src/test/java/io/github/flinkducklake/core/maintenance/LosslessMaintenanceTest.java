package io.github.flinkducklake.core.maintenance;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Maintenance skips and reports the rows that it cannot move without changing a value. */
@Tag("interop")
class LosslessMaintenanceTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static ActionResult runPreservingHistory(TestLake lake, MaintenanceAction action)
            throws Exception {
        Map<Long, List<List<String>>> before = TableHistory.readAll(lake.getDuckDb(), "t");
        ActionResult result = lake.runAction(action);
        assertThat(TableHistory.readAll(lake.getDuckDb(), "t")).containsAllEntriesOf(before);
        return result;
    }

    /** Writes the result of {@code query} to {@code path}, and adds that file to table t. */
    private static void addFile(TestLake lake, String path, String query) throws IOException {
        Path file = lake.getDirectory().resolve(path);
        Files.createDirectories(file.getParent());
        lake.getDuckDb()
                .query(
                        "COPY (%s) TO '%s'; CALL ducklake_add_data_files('lake', 't', '%2$s', hive_partitioning => true)"
                                .formatted(query, file));
    }

    @OnEachCatalog(withTwoPhases = true, withDuckDbFile = true)
    void flushSkipsOnlyTheSnapshotsWithValuesThatParquetWouldChange(TestLake lake)
            throws Exception {
        List<String> lossyValues =
                List.of(
                        "(h) VALUES (9007199254740993)",
                        "(u) VALUES ('340282366920938463463374607431768211455')",
                        "(z) VALUES ('08:00:00+03')",
                        "(i) VALUES ('1.00025 seconds')",
                        // DuckDB 2.0 rejects a negative interval.
                        DuckDbProcess.IS_DUCKDB_2
                                ? "(z) VALUES ('08:00:00-01')"
                                : "(i) VALUES ('-1 day')",
                        "(i) VALUES ('2000 hours')",
                        "(nested) VALUES ([{h: 1}, {h: -9007199254740993}])");
        String exactRow =
                "INSERT INTO t VALUES (-36893488147419103232, 9007199254740992,"
                        + " '08:00:00.000001+00', '1 year 2 months 3 days 1000:00:04.005', [{h: 1},"
                        + " NULL]);";
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (h HUGEINT, u UHUGEINT, z TIMETZ, i INTERVAL, nested STRUCT(h"
                        + " HUGEINT)[]);"
                        + exactRow);
        for (int i = 0; i < lossyValues.size(); i++) {
            duckdb.query(
                    "INSERT INTO t " + lossyValues.get(i) + ";" + (i % 3 == 0 ? exactRow : ""));
        }

        ActionResult result = runPreservingHistory(lake, MaintenanceAction.FLUSH);

        assertThat(result.getRowCount()).isEqualTo(4);
        assertThat(lake.countInlinedRows()).isEqualTo(lossyValues.size());
        assertThat(String.join("\n", result.getSkipped()))
                .contains("main.t", "column 'h'", "Parquet")
                .doesNotContain("9007199254740993");
        assertThat(runPreservingHistory(lake, MaintenanceAction.MERGE).getFilesRemoved())
                .isEqualTo(4);
    }

    @OnEachCatalog
    void rewriteSkipsAFileWhoseValuesParquetWouldChange(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT 9007199254740993 + 2 * range AS h FROM range(40); ALTER TABLE t ALTER h TYPE HUGEINT;
                        CALL lake.set_option('rewrite_delete_threshold', 0.1); DELETE FROM t WHERE h < 9007199254741030
                        """);
        List<List<String>> before = lake.getDuckDb().query("FROM t ORDER BY h");

        ActionResult result = lake.runAction(MaintenanceAction.REWRITE);

        assertThat(lake.getDuckDb().query("FROM t ORDER BY h")).isEqualTo(before);
        assertThat(String.join("\n", result.getSkipped())).contains("column 'h'");
    }

    @OnEachCatalog
    void writeRejectsABigintThatAHugeintFileWouldRound(TestLake lake) throws Exception {
        lake.getDuckDb().query("CREATE TABLE t (h HUGEINT)");
        DuckLakeSinkBuilder<Row> sink =
                lake.configure(DuckLakeSink.forRow(parseRowType("h BIGINT"))).setInlineMaxRows(0);

        SinkTestHarness.commitOnce(sink, List.of(Row.of(1L << 53)));

        assertThat(
                        LocalFlink.catchFailureMessages(() ->
                                SinkTestHarness.commitOnce(sink, List.of(Row.of((1L << 53) + 1)))))
                .contains("column 'h'", "HUGEINT");
        assertThat(lake.getDuckDb().queryLongs("FROM t")).containsExactly(1L << 53);
    }

    @OnEachCatalog(withTwoPhases = true)
    void mergeSkipsAddedFilesThatDuckDbVersionsReadDifferently(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query("CREATE TABLE t (id INT, ts TIMESTAMP, nested TIMESTAMP[], tag VARCHAR)");
        String row =
                "SELECT %s AS id, TIMESTAMP_NS '2025-12-31 23:59:59.%s' AS ts, [TIMESTAMP_NS"
                        + " '1960-01-01 00:00:00.%s'] AS nested";
        addFile(lake, "tag=a/1.parquet", row.formatted(1, "9999999", "5"));
        addFile(lake, "tag=a/2.parquet", row.formatted(2, "5", "0000001"));
        addFile(lake, "tag=Null/3.parquet", row.formatted(3, "5", "5"));
        addFile(lake, "tag=a/4.parquet", row.formatted(4, "999999", "5"));
        addFile(lake, "tag=__HIVE_DEFAULT_PARTITION__/5.parquet", row.formatted(5, "5", "000001"));
        SqlSession sql = new SqlSession(lake);
        String query =
                "SELECT id, CAST(ts AS STRING), CAST(nested[1] AS STRING), tag FROM t WHERE id < 4";
        List<String> readByDuckDb2 =
                List.of(
                        "1, 2026-01-01 00:00:00.000000, 1960-01-01 00:00:00.500000, a",
                        "2, 2025-12-31 23:59:59.500000, 1960-01-01 00:00:00.000000, a",
                        "3, 2025-12-31 23:59:59.500000, 1960-01-01 00:00:00.500000, Null");
        assertThat(sql.queryRows(query)).isEqualTo(readByDuckDb2);

        ActionResult result = runPreservingHistory(lake, MaintenanceAction.MERGE);

        assertThat(sql.queryRows(query)).isEqualTo(readByDuckDb2);
        if (lake.querySql("SELECT value FROM ducklake_metadata WHERE key = 'version'")
                .contains("1.0")) {
            assertThat(result.getFilesRemoved()).isEqualTo(2);
            assertThat(String.join("\n", result.getSkipped()))
                    .contains("column 'ts'", "column 'nested'", "column 'tag'", "DuckDB 1.5");
        } else {
            assertThat(result.getFilesRemoved()).isEqualTo(5);
        }
    }

    @OnEachCatalog
    void mergeKeepsGeometriesAndVariants(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t (id INT, g GEOMETRY, v VARIANT);
                INSERT INTO t VALUES (1, 'POINT (0.1 2)', {a: 1, b: [1.5]}::VARIANT), (2, NULL, NULL);
                INSERT INTO t VALUES (3, 'LINESTRING Z (5 5 1, 6 7 2)', {a: 'x'}::VARIANT)
                """);

        assertThat(runPreservingHistory(lake, MaintenanceAction.MERGE).getFilesRemoved())
                .isEqualTo(2);

        assertThat(duckdb.queryColumn("SELECT id FROM t WHERE g && 'POINT (5.5 6)'::GEOMETRY"))
                .containsExactly("3");
    }

    @OnEachCatalog
    void mergeFailureNamesTheCorruptInputFile(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT hash(range) AS x FROM range(1000); INSERT INTO t"
                                + " SELECT hash(range) FROM range(1000)");
        Path corruptFile = lake.listFilesOnDisk().get(0);
        byte[] bytes = Files.readAllBytes(corruptFile);
        Arrays.fill(bytes, 4, 100, (byte) -1);
        Files.write(corruptFile, bytes);

        assertThat(lake.runCli("merge").toString())
                .contains("Cannot read Parquet file " + corruptFile)
                .doesNotContain("Cannot write");
    }
}
