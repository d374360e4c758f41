package io.github.flinkducklake.runtime.row;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** DuckDB reads random rows unchanged on every write path. {@code -Dseeds=N} runs more seeds. */
@Tag("interop")
class RoundTripPropertyTest {
    static Stream<Arguments> createCases() {
        return Seeds.withDuckDbFile(8);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("createCases")
    void writePreservesRowsInlinedInFilesAndFlushed(CatalogKind kind, long seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        RowType type = seed == 0 ? random.newSchemaWithEveryType() : random.nextSchema();
        List<Row> rows = random.nextRows(type, 45);
        List<String> expected = CanonicalRows.formatRows(type, rows);
        try (TestLake lake = new TestLake(kind).withSingleThreadedDuckDb()) {
            writeRows(lake, type, rows, "in_files", 0);
            assertThat(lake.countInlinedRows()).isZero();
            writeRows(lake, type, rows, "flushed_by_connector", 100);
            writeRows(lake, type, rows, "flushed_by_duckdb", 100);
            assertThat(lake.countInlinedRows()).isEqualTo(2L * rows.size());

            DuckDbProcess duckdb = lake.getDuckDb();
            assertReads(duckdb, "in_files", type, expected);
            assertReads(duckdb, "flushed_by_connector", type, expected);

            lake.flush("flushed_by_connector");
            duckdb.query(
                    "CALL ducklake_flush_inlined_data('lake', table_name => 'flushed_by_duckdb')");
            assertThat(lake.countInlinedRows()).isZero();
            assertReads(duckdb, "flushed_by_connector", type, expected);
            assertThat(CanonicalRows.readRows(duckdb, type, "flushed_by_duckdb"))
                    .as("%s", type)
                    .isEqualTo(expected);
        }
    }

    private static void writeRows(
            TestLake lake, RowType type, List<Row> rows, String table, int inlineLimit)
            throws Exception {
        DuckLakeSinkBuilder<Row> sink =
                lake.configure(DuckLakeSink.forRow(type))
                        .setTableName(table)
                        .setInlineMaxRows(inlineLimit);
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink, 2, null)) {
            job.commit(rows.subList(0, 1)).commit(rows.subList(1, 5));
            job.commit(rows.subList(5, rows.size()));
        }
    }

    private static void assertReads(
            DuckDbProcess duckdb, String table, RowType type, List<String> expected) {
        assertThat(CanonicalRows.readRows(duckdb, type, table))
                .as("%s %s", table, type)
                .isEqualTo(expected);
        List<String> scalars = new ArrayList<>();
        collectScalars(type, "", scalars);
        // In one transaction, a DuckDB catalog file is attached once instead of once per query.
        duckdb.query("BEGIN");
        StatisticsAssertions.assertFiltersMatchFullScan(duckdb, table, scalars);
        duckdb.query("COMMIT");
    }

    private static void collectScalars(LogicalType type, String path, List<String> scalars) {
        if (type instanceof RowType row) {
            for (RowType.RowField field : row.getFields()) {
                String name = SqlQuoting.quoteIdentifier(field.getName());
                collectScalars(field.getType(), path.isEmpty() ? name : path + "." + name, scalars);
            }
        } else if (type.getChildren().isEmpty()) {
            scalars.add(path);
        }
    }
}
