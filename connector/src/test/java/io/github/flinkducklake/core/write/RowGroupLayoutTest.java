package io.github.flinkducklake.core.write;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests row group and dictionary sizes, in the sink's files and in merged files. */
@Tag("interop")
class RowGroupLayoutTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    private static String declareFields(int count, String type) {
        return IntStream.range(0, count).mapToObj(i -> "c" + i + " " + type).collect(joining(", "));
    }

    private void writeTwoFiles(String fields, int rows, IntFunction<RowData> row) throws Exception {
        try (SinkTestHarness<RowData> job =
                new SinkTestHarness<>(
                        lake.configure(DuckLakeSink.forRowData(Events.parseRowType(fields)))
                                .setInlineMaxRows(0))) {
            List<RowData> all = IntStream.range(0, rows).mapToObj(row).toList();
            job.commit(all).commit(all);
        }
    }

    private long aggregateColumnChunks(String aggregate) {
        String files =
                lake
                        .getDuckDb()
                        .queryColumn("SELECT data_file FROM ducklake_list_files('lake', 't')")
                        .stream()
                        .map(SqlQuoting::quoteLiteral)
                        .collect(joining(", "));
        return lake.getDuckDb()
                .queryLong("SELECT %s FROM parquet_metadata([%s])".formatted(aggregate, files));
    }

    @Test
    void writeUsesDictionariesOnlyForRepeatingSparseColumns() throws Exception {
        Random random = new Random(1);
        writeTwoFiles(
                declareFields(40, "BIGINT"),
                60_000,
                i -> {
                    GenericRowData row = new GenericRowData(40);
                    row.setField(i % 40, i % 40 == 0 ? 7 : random.nextLong());
                    return row;
                });
        String withDictionary =
                "count(DISTINCT column_id) FILTER (encodings LIKE '%DICTIONARY%' AND path_in_schema"
                        + " LIKE 'c%' AND row_group_num_rows > 20000)";

        assertThat(aggregateColumnChunks(withDictionary)).isOne();
        assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesWritten()).isOne();
        assertThat(aggregateColumnChunks(withDictionary)).isOne();
    }

    @ParameterizedTest
    @ValueSource(ints = {60, 1_000})
    void writeEnlargesRowGroupsForSparseRows(int columns) throws Exception {
        long rowsIn32MiB = (32 << 20) / (columns * Long.BYTES);
        int rows = (int) (3 * rowsIn32MiB);
        writeTwoFiles(
                declareFields(columns, "BIGINT"),
                rows,
                i -> {
                    GenericRowData row = new GenericRowData(columns);
                    row.setField(i % columns, 1L);
                    return row;
                });
        assertThat(aggregateColumnChunks("max(row_group_num_rows)"))
                .isGreaterThan(rowsIn32MiB * 3 / 2);

        assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesWritten()).isOne();
        assertThat(lake.getDuckDb().queryLong("SELECT sum(c0) FROM t"))
                .isEqualTo(2L * ((rows - 1) / columns + 1));
    }

    @Test
    void writeShrinksRowGroupsForOneLongColumn() throws Exception {
        writeTwoFiles(
                "id INT, body STRING",
                30_000,
                i -> GenericRowData.of(i, StringData.fromString("x".repeat(1_000) + i)));

        assertThat(aggregateColumnChunks("max(total_uncompressed_size)"))
                .isBetween(4L << 20, 12L << 20);
    }

    @Test
    void mergeOfManyNarrowColumnsStaysWithinMemoryLimit() throws Exception {
        RowData ones = GenericRowData.of(Collections.nCopies(380, (byte) 1).toArray());
        writeTwoFiles(declareFields(380, "TINYINT"), 90_000, i -> ones);

        assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesWritten()).isOne();
        assertThat(lake.getDuckDb().queryLong("SELECT sum(c379) FROM t")).isEqualTo(180_000);
    }
}
