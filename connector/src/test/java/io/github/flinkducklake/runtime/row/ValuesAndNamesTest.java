package io.github.flinkducklake.runtime.row;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.TestLake;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;

/** Round trips of values and names that need escaping or exact conversion. */
@Tag("interop")
class ValuesAndNamesTest {
    /** Checks {@code rows} in files, inlined, and after a flush by the connector and by DuckDB. */
    private static void assertRoundTrip(TestLake lake, RowType type, List<Row> rows)
            throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        List<String> expected = CanonicalRows.formatRows(type, rows);
        for (String table : List.of("in_files", "flushed_by_connector", "flushed_by_duckdb")) {

            DuckLakeSinkBuilder<Row> sink =
                    lake.configure(DuckLakeSink.forRow(type)).setTableName(table);
            try (SinkTestHarness<Row> job =
                    new SinkTestHarness<>(
                            sink.setInlineMaxRows(table.equals("in_files") ? 0 : 100))) {
                for (Row row : rows) {
                    job.commit(List.of(row));
                }
            }
            assertThat(CanonicalRows.readRows(duckdb, type, table)).as(table).isEqualTo(expected);
            if (table.equals("flushed_by_connector")) {
                lake.flush(table);
            } else {
                duckdb.query(
                        "CALL ducklake_flush_inlined_data('lake', table_name => '" + table + "')");
            }
            assertThat(CanonicalRows.readRows(duckdb, type, table)).as(table).isEqualTo(expected);
        }
    }

    @OnEachCatalog
    void writePreservesSpecialStringsInValuesAndStatistics(TestLake lake) throws Exception {
        List<Row> rows =
                Stream.of(
                                "",
                                "it's",
                                "\"",
                                "\\",
                                "a\0b",
                                "🦆",
                                "]",
                                "}'",
                                "{SNAPSHOT_ID}",
                                "é".repeat(150_000))
                        .map(s -> Row.of(s, Map.of(s, new String[] {s, "x"}), Row.of(Row.of(s, s))))
                        .collect(Collectors.toList());
        rows.add(Row.of("z".repeat(1 << 20), null, null));
        assertRoundTrip(
                lake,
                parseRowType(
                        "s STRING, m MAP<STRING, ARRAY<STRING>>, r ROW<r ROW<a STRING, b STRING>>"),
                rows);
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "in_files", List.of("s", "r.r.a"));
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "flushed_by_connector", List.of("s", "r.r.a"));
    }

    @OnEachCatalog
    void writeSupportsReservedAndLongColumnNames(TestLake lake) throws Exception {
        lake.withFormatVersion("1.0");
        String namePrefix = "n".repeat(63);
        List<String> pairs =
                List.of(
                        "row_id INT, b INT",
                        "END_SNAPSHOT INT, b INT",
                        "rowid INT, b INT",
                        "xmin INT, xmax INT",
                        "_ducklake_internal_row_id INT, b INT",
                        namePrefix + "a INT, " + namePrefix + "b INT");
        for (String fields : pairs) {
            String table = "t" + pairs.indexOf(fields);
            List<Row> rows = List.of(Row.of(7, 8), Row.of(null, -1));
            commitOnce(
                    lake.configure(DuckLakeSink.forRow(parseRowType(fields))).setTableName(table),
                    rows);
            assertThat(CanonicalRows.readRows(lake.getDuckDb(), parseRowType(fields), table))
                    .as(fields)
                    .isEqualTo(CanonicalRows.formatRows(parseRowType(fields), rows));
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void writeSupportsWideAndDeeplyNestedRows(TestLake lake) throws Exception {
        for (int width : List.of(128, 320, 2000)) {
            RowType wide =
                    parseRowType(
                            IntStream.range(0, width)
                                    .mapToObj(i -> "c" + i + " STRING")
                                    .collect(Collectors.joining(", ")));
            Row row =
                    Row.of(
                            IntStream.range(0, width)
                                    .mapToObj(i -> "%023d".formatted(i).substring(i % 3))
                                    .toArray());
            commitOnce(
                    lake.configure(DuckLakeSink.forRow(wide)).setTableName("w" + width),
                    List.of(row));
            assertThat(lake.getDuckDb().query("FROM w" + width).get(0))
                    .isEqualTo(IntStream.range(0, width).mapToObj(row::getField).toList());
        }
        for (int depth : List.of(8, 20)) {
            Object value = "]'\\";
            for (int i = 0; i < depth; i++) {
                value = new Object[] {value};
            }
            RowType deep =
                    parseRowType("d " + "ARRAY<".repeat(depth) + "STRING" + ">".repeat(depth));
            commitOnce(
                    lake.configure(DuckLakeSink.forRow(deep)).setTableName("d" + depth),
                    List.of(Row.of(value)));
            assertThat(
                            lake.getDuckDb()
                                    .queryString(
                                            "SELECT d" + "[1]".repeat(depth) + " FROM d" + depth))
                    .isEqualTo("]'\\");
        }
    }

    @OnEachCatalog
    void writeEscapesTableNamesInSqlAndPaths(TestLake lake) throws Exception {
        String name =
                SqlQuoting.quoteIdentifier("../it's")
                        + "."
                        + SqlQuoting.quoteIdentifier("a.b\"; DROP TABLE x --/..");
        commitOnce(newSink(lake).setTableName(name).setInlineMaxRows(0), rangeIds(0, 3));
        commitOnce(newSink(lake).setTableName(name), rangeIds(3, 5));
        assertThat(lake.getDuckDb().queryLongs("SELECT id FROM " + name + " ORDER BY id"))
                .isEqualTo(rangeIds(0, 5));
        assertThat(lake.getDuckDb().query("FROM lake.snapshots()")).hasSize(4);
        assertThat(lake.listFilesOnDisk()).hasSize(1);
    }

    @OnEachCatalog
    void writePreservesTimestampsAcrossTimeZones(TestLake lake) throws Exception {
        TimeZone before = TimeZone.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone("America/New_York"));
        try {
            lake.getDuckDb().query("SET TimeZone = 'Asia/Kathmandu'");
            List<Row> rows =
                    Stream.of(
                                    "2024-03-10T02:30:00",
                                    "2024-11-03T01:30:00",
                                    "1969-12-31T23:59:59.999999",
                                    "1582-10-10T00:00:00.5")
                            .map(LocalDateTime::parse)
                            .map(time ->
                                    Row.of(
                                            time,
                                            time.toInstant(ZoneOffset.UTC),
                                            time.toLocalDate()))
                            .toList();
            assertRoundTrip(
                    lake,
                    parseRowType("wall TIMESTAMP(6), instant TIMESTAMP_LTZ(6), d DATE"),
                    rows);
            StatisticsAssertions.assertFiltersMatchFullScan(
                    lake.getDuckDb(), "flushed_by_connector", List.of("wall", "instant", "d"));
        } finally {
            TimeZone.setDefault(before);
        }
    }

    @OnEachCatalog
    void commitTimesSupportDuckDbTimeTravelAndExpiry(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 1));
            String between = "TIMESTAMPTZ '" + Instant.now() + "'";
            job.commit(rangeIds(1, 2)).commit(rangeIds(2, 3));
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query("SET TimeZone = 'Pacific/Auckland'");
            assertThat(duckdb.queryLongs("SELECT id FROM t AT (TIMESTAMP => " + between + ")"))
                    .containsExactly(0L);
            duckdb.query("CALL ducklake_expire_snapshots('lake', older_than => " + between + ")");
            assertThat(duckdb.queryLongs("SELECT snapshot_id FROM lake.snapshots()"))
                    .containsExactly(3L, 4L);
        }
    }

    @OnEachCatalog
    void writeEncodesRowDataAndRowIdentically(TestLake lake) throws Exception {
        RandomRows random = new RandomRows(1);
        RowType type =
                parseRowType(
                        "a BOOLEAN, b TINYINT, c SMALLINT, d INT, e BIGINT, f FLOAT, g DOUBLE, h"
                            + " DECIMAL(18, 3), i DECIMAL(38, 9), j STRING, k BYTES, m"
                            + " TIMESTAMP(3), n TIMESTAMP(9), o TIMESTAMP_LTZ(6), p"
                            + " MULTISET<STRING>, q MAP<INT, ROW<x DECIMAL(4, 1), y TIMESTAMP(6)>>,"
                            + " r ROW<x ROW<y STRING>>, s ARRAY<FLOAT>, t ARRAY<BIGINT>");
        List<Row> rows = random.nextRows(type, 200);
        DataStructureConverter<Object, Object> converter =
                DataStructureConverters.getConverter(TypeConversions.fromLogicalToDataType(type));
        converter.open(getClass().getClassLoader());
        RowDataSerializer serializer = new RowDataSerializer(type);
        List<RowData> generic =
                rows.stream()
                        .map(row -> serializer.copy((RowData) converter.toInternal(row)))
                        .toList();
        List<RowData> binary =
                generic.stream().map(row -> (RowData) serializer.toBinaryRow(row).copy()).toList();

        commitOnce(lake.configure(DuckLakeSink.forRowData(type)), generic);
        commitOnce(lake.configure(DuckLakeSink.forRowData(type)).setTableName("u"), binary);
        assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "t"))
                .isEqualTo(CanonicalRows.formatRows(type, rows));
        assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "u"))
                .isEqualTo(CanonicalRows.formatRows(type, rows));
    }
}
