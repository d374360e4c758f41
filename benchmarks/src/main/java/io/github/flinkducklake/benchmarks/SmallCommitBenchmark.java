package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.table.data.RowData;

/**
 * Times one durable commit of a few inlined rows. The connector's time covers the writer, the
 * aggregator and the committer. The extension's is one {@code INSERT}, measured in its process.
 */
final class SmallCommitBenchmark {
    private static final int BLOCKS = 5;

    private record Size(int rows, int connectorCommits, int extensionCommits) {}

    private SmallCommitBenchmark() {}

    static void run() throws Exception {
        Benchmarks.printHeader(
                "Catalog", "Rows", "Connector ms", "Extension ms", "Extension / connector");
        for (Size size : List.of(new Size(10, 1_000, 40), new Size(10_000, 10, 1))) {
            for (CatalogKind kind : List.of(CatalogKind.SQLITE, CatalogKind.POSTGRES)) {
                compare(kind, size);
            }
        }
    }

    private static void compare(CatalogKind kind, Size size) throws Exception {
        List<Double> connectorMillis = new ArrayList<>();
        List<Double> extensionMillis = new ArrayList<>();
        try (TestLake connectorLake = new TestLake(kind);
                TestLake extensionLake = new TestLake(kind);
                SinkTestHarness<RowData> job =
                        new SinkTestHarness<>(
                                connectorLake.configure(
                                        DuckLakeSink.forRowData(Dataset.EVENTS.getRowType())))) {
            DuckDbProcess extension = extensionLake.getDuckDb();
            extension.query("CALL lake.set_option('data_inlining_row_limit', " + size.rows() + ")");
            extension.query(
                    "CREATE TABLE t (id BIGINT, user_id BIGINT, ts TIMESTAMP, kind VARCHAR, page"
                            + " VARCHAR, amount DOUBLE, quantity INT, token VARCHAR)");
            // The first block is warm-up.
            for (int block = 0; block <= BLOCKS; block++) {
                for (int i = 0; i < size.connectorCommits(); i++) {
                    List<RowData> rows =
                            Dataset.EVENTS.createRows(
                                    (long) connectorMillis.size() * size.rows(), size.rows());
                    connectorMillis.add(Benchmarks.measureMillis(() -> job.commit(rows)));
                }
                for (int i = 0; i < size.extensionCommits(); i++) {
                    extensionMillis.add(
                            measureInsert(
                                    extension,
                                    Dataset.EVENTS.createRows(
                                            (long) extensionMillis.size() * size.rows(),
                                            size.rows())));
                }
            }
            assertInlined(connectorLake, (long) connectorMillis.size() * size.rows());
            assertInlined(extensionLake, (long) extensionMillis.size() * size.rows());
        }
        double connectorMedian =
                Benchmarks.getMedian(
                        connectorMillis.subList(size.connectorCommits(), connectorMillis.size()));
        double extensionMedian =
                Benchmarks.getMedian(
                        extensionMillis.subList(size.extensionCommits(), extensionMillis.size()));
        System.out.printf(
                "| %s | %,d | %.2f | %.1f | %.1f |%n",
                kind,
                size.rows(),
                connectorMedian,
                extensionMedian,
                ResultSummary.addRatio(
                        getComparison(kind, size), extensionMedian / connectorMedian));
    }

    private static Comparison getComparison(CatalogKind kind, Size size) {
        if (size.rows() > 10) {
            return Comparison.INLINED;
        }
        return kind == CatalogKind.SQLITE ? Comparison.SQLITE_COMMIT : Comparison.POSTGRES_COMMIT;
    }

    /** The rows are parsed into DuckDB's memory first, which is not timed. */
    private static double measureInsert(DuckDbProcess extension, List<RowData> rows) {
        extension.query(
                "CREATE OR REPLACE TABLE memory.input AS VALUES "
                        + rows.stream()
                                .map(SmallCommitBenchmark::formatValues)
                                .collect(Collectors.joining(", ")));
        return Benchmarks.measureMillis(extension, "INSERT INTO t FROM memory.input");
    }

    private static String formatValues(RowData row) {
        return "(%s, %s, epoch_ms(%s), '%s', '%s', %s::DOUBLE, %s, '%s')"
                .formatted(
                        row.getLong(0),
                        row.getLong(1),
                        row.getTimestamp(2, 6).getMillisecond(),
                        row.getString(3),
                        row.getString(4),
                        row.getDouble(5),
                        row.getInt(6),
                        row.getString(7));
    }

    private static void assertInlined(TestLake lake, long rows) {
        assertThat(lake.countDataFiles()).isZero();
        assertThat(lake.getDuckDb().queryLong("SELECT count(DISTINCT id) FROM t")).isEqualTo(rows);
    }
}
