package io.github.flinkducklake.core.scan;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No Bloom filter or invalid statistic hides a row from a filter. */
@Tag("interop")
class FilePruningTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose
    private final TestLake lake = new TestLake(CatalogKind.SQLITE).withFormatVersion("1.0");

    @Test
    void equalityFilterFindsZeroOfEitherSign() throws Exception {
        DuckLakeSinkBuilder<Row> sink =
                lake.configure(DuckLakeSink.forRow(parseRowType("d DOUBLE, s ROW<f FLOAT>")))
                        .setInlineMaxRows(0);
        for (double zero : new double[] {-0.0, 0.0}) {
            SinkTestHarness.commitOnce(
                    sink,
                    IntStream.range(0, 300)
                            .mapToDouble(i -> i == 3 ? zero : 2.5)
                            .mapToObj(x -> Row.of(x, Row.of((float) x)))
                            .toList());
        }

        for (String filter : List.of("d = 0", "d = '-0.0'::DOUBLE", "s.f = 0", "d IN (0, 1)")) {
            assertThat(lake.getDuckDb().query("FROM t WHERE " + filter)).as(filter).hasSize(2);
        }
        // DuckDB 1.5, which can open this lake, probes a Bloom filter with one of the two zeros.
        assertThat(
                        lake.getDuckDb()
                                .queryLong(
                                        "SELECT count(bloom_filter_offset) FROM parquet_metadata('%s/**/*.parq')"
                                                .formatted(lake.getDataDirectory())))
                .isZero();
    }

    /** Each case is the statistics of a file whose column dt holds one NULL and 2031-01-01. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "value_count = 2, null_count = 0, min_value = '2031', max_value = '2031'",
                "min_value = '2032-01-01', max_value = '2030-01-01'",
                "value_count = 0, null_count = 0, min_value = NULL, max_value = NULL"
            })
    void readIgnoresAndVerifyReportsInvalidStatistics(String statistics) {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id INT, dt DATE); INSERT INTO t VALUES (1, NULL), (2,"
                                + " '2031-01-01'); CALL ducklake_flush_inlined_data('lake')");
        lake.runCliSuccessfully("verify");

        lake.querySql(
                "UPDATE ducklake_file_column_stats SET " + statistics + " WHERE column_id = 2");

        SqlSession sql = new SqlSession(lake);
        assertThat(sql.queryRows("SELECT id FROM t WHERE dt IS NULL")).containsExactly("1");
        assertThat(sql.queryRows("SELECT id FROM t WHERE dt = DATE '2031-01-01'"))
                .containsExactly("2");
        CliResult verification = lake.runCli("verify");
        assertThat(verification.exitCode()).isOne();
        assertThat(verification.toString()).contains(".parquet", "statistics", "column 'dt'");
    }

    @Test
    void verifyReportsTableBoundsThatDuckDbCannotCast() {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT TIMESTAMP '2031-01-01' AS ts FROM range(20);"
                                + " ALTER TABLE t ALTER ts TYPE TIMESTAMPTZ");
        lake.runCliSuccessfully("verify");

        lake.querySql(
                "UPDATE ducklake_table_column_stats SET min_value = '2031', max_value = '2031'");

        assertThat(lake.runCli("verify").toString())
                .contains("main.t", "statistics", "column 'ts'");
    }

    /**
     * The updates give the statistics that DuckDB 1.5 derives from the directories tag=NULL and
     * bucket=3.
     */
    @Test
    void readIgnoresDirectoryStatisticsThatContradictTheRows() throws Exception {
        Path file =
                Files.createDirectories(lake.getDirectory().resolve("tag=NULL"))
                        .resolve("a.parquet");
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t (id INT, tag VARCHAR, n INT);
                        COPY (SELECT 1 AS id) TO '%s';
                        CALL ducklake_add_data_files('lake', 't', '%1$s', hive_partitioning => true, allow_missing => true)
                        """
                                .formatted(file));
        lake.querySql(
                "UPDATE ducklake_file_column_stats SET value_count = 0, null_count = 1, min_value ="
                        + " NULL, max_value = NULL WHERE column_id = 2");
        lake.querySql(
                "UPDATE ducklake_file_column_stats SET value_count = 1, null_count = 0, min_value ="
                        + " '3', max_value = '3' WHERE column_id = 3");

        SqlSession sql = new SqlSession(lake);
        assertThat(sql.queryRows("SELECT * FROM t")).containsExactly("1, NULL, null");
        assertThat(sql.queryRows("SELECT id FROM t WHERE tag = 'NULL'")).containsExactly("1");
        assertThat(sql.queryRows("SELECT id FROM t WHERE n IS NULL")).containsExactly("1");
    }
}
