package io.github.flinkducklake.core.types;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Input at the stated limits is written, merged and read, and larger input is rejected. */
class SchemaLimitsTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    private void assertWritesAndMerges(RowType type, Row row, int count) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(
                        lake.configure(DuckLakeSink.forRow(type)).setInlineMaxRows(0))) {
            job.commit(List.of(row)).commit(Collections.nCopies(count - 1, row));
        }
        assertThat(lake.runAction(MaintenanceAction.MERGE).getRowCount()).isEqualTo(count);
        if (CatalogKind.INTEROP) {
            assertThat(
                            lake.getDuckDb()
                                    .query("SELECT count(*), count(DISTINCT hash(t)) FROM t")
                                    .get(0))
                    .containsExactly(Integer.toString(count), "1");
        }
    }

    private String getBuildFailure(RowType type) {
        return LocalFlink.catchFailureMessages(
                () -> lake.configure(DuckLakeSink.forRow(type)).build());
    }

    @Test
    void writeEnforcesTheRowSizeLimit() throws Exception {
        RowType type = Events.parseRowType("a BYTES, b ARRAY<BYTES>");
        byte[] half = new byte[SchemaLimits.MAX_ROW_BYTES / 2 - 16];
        new Random(1).nextBytes(half);
        assertWritesAndMerges(type, Row.of(half, new byte[][] {half}), 3);

        assertThat(
                        LocalFlink.catchFailureMessages(() ->
                                SinkTestHarness.commitOnce(
                                        lake.configure(DuckLakeSink.forRow(type)),
                                        List.of(Row.of(half, new byte[][] {half, new byte[64]})))))
                .contains("column 'b'", "larger than the limit of 16 MiB");
        assertThat(lake.countCommittedRows()).isEqualTo(3);
    }

    /** DuckDB combines row groups and never splits them, so they could grow with each merge. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void mergeKeepsRowGroupsOfLargeRowsSmall(boolean compressible) throws Exception {
        Random random = new Random(1);
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(
                        lake.configure(
                                DuckLakeSink.forRow(
                                        Events.parseRowType("id BIGINT, body BYTES"))))) {
            long id = 0;
            for (int generation = 0; generation < 2; generation++) {
                for (int file = 0; file < 2; file++) {
                    for (int i = 0; i < 290; i++) {
                        byte[] start = new byte[compressible ? 8 : 100_000];
                        random.nextBytes(start);
                        job.write(List.of(Row.of(id++, Arrays.copyOf(start, 100_000))));
                    }
                    job.commit(List.of());
                }
                assertThat(lake.runAction(MaintenanceAction.MERGE).getRowCount()).isEqualTo(id);
            }
        }
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb();
                Connection duckdb = engine.connect();
                Statement statement = duckdb.createStatement();
                ResultSet largest =
                        statement.executeQuery(
                                "SELECT max(row_group_num_rows) FROM parquet_metadata("
                                        + SqlQuoting.quoteLiteral(
                                                lake.getDataDirectory() + "/main/t/*.parquet")
                                        + ")")) {
            largest.next();
            assertThat(largest.getLong(1)).isLessThan(200);
        }
    }

    @Test
    void buildEnforcesTheColumnLimit() throws Exception {
        IntFunction<RowType> createRowType =
                count ->
                        RowType.of(
                                IntStream.range(0, count)
                                        .mapToObj(i ->
                                                i % 2 == 0
                                                        ? new BigIntType()
                                                        : VarCharType.STRING_TYPE)
                                        .toArray(LogicalType[]::new));
        assertThat(getBuildFailure(createRowType.apply(10_000)))
                .contains("10000 columns", "limit is 2000");
        assertThat(getBuildFailure(createRowType.apply(SchemaLimits.MAX_COLUMNS + 1)))
                .contains("limit is 2000");

        assertWritesAndMerges(
                createRowType.apply(SchemaLimits.MAX_COLUMNS),
                Row.of(
                        IntStream.range(0, SchemaLimits.MAX_COLUMNS)
                                .mapToObj(i -> i % 2 == 0 ? (Object) (long) i : "v" + i)
                                .toArray()),
                3_000);
    }

    @Test
    void buildEnforcesTheNestingLimit() throws Exception {
        LogicalType type = new IntType();
        Object value = 1;
        for (int depth = 0; depth < SchemaLimits.MAX_DEPTH; depth++) {
            switch (depth % 3) {
                case 0 -> {
                    type = new ArrayType(type);
                    value = new Object[] {value};
                }
                case 1 -> {
                    type = RowType.of(type);
                    value = Row.of(value);
                }
                default -> {
                    type = new MapType(new IntType(), type);
                    value = Map.of(1, value);
                }
            }
        }
        assertThat(getBuildFailure(RowType.of(new ArrayType(type))))
                .contains("nested 33 levels deep", "limit is 32");

        assertWritesAndMerges(RowType.of(type), Row.of(value), 3);
    }
}
