package io.github.flinkducklake.source;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.apache.flink.table.api.Expressions.$;
import static org.apache.flink.table.api.Expressions.lit;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.api.ApiExpression;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Times and timestamps are truncated to their declared precision, on write and on read. */
@Tag("interop")
class TemporalPrecisionTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    private DuckLakeSourceBuilder<Row> createSource(String fields) {
        return DuckLakeSource.forRow()
                .setCatalog(lake.getCatalogUri())
                .setTableName("t")
                .setRowType(parseRowType(fields));
    }

    private static List<Row> readRows(DuckLakeSourceBuilder<Row> source) throws Exception {
        return LocalFlink.newEnvironment(LocalFlink.newConfig(1))
                .fromSource(source.build(), WatermarkStrategy.noWatermarks(), "t")
                .executeAndCollect(1_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10})
    void writeTruncatesRowsAndRowData(int inlineMaxRows) throws Exception {
        RowType type =
                parseRowType(
                        "s TIMESTAMP(0), ms TIMESTAMP(3), us TIMESTAMP(6), ns TIMESTAMP(8), ltz"
                            + " TIMESTAMP_LTZ(2), t TIME(1), nested ROW<a ARRAY<TIMESTAMP(4)>>");
        LocalDateTime time = LocalDateTime.parse("1969-12-31T23:59:59.987654321");
        TimestampData data = TimestampData.fromLocalDateTime(time);

        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.forRow(type)).setInlineMaxRows(inlineMaxRows),
                List.of(
                        Row.of(
                                time,
                                time,
                                time,
                                time,
                                time.toInstant(ZoneOffset.UTC),
                                time.toLocalTime(),
                                Row.of(List.of(time)))));
        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.forRowData(type)).setInlineMaxRows(inlineMaxRows),
                List.<RowData>of(
                        GenericRowData.of(
                                data,
                                data,
                                data,
                                data,
                                data,
                                86_399_987,
                                GenericRowData.of(
                                        new GenericArrayData(new TimestampData[] {data})))));

        List<String> expected =
                List.of(
                        "1969-12-31 23:59:59",
                        "1969-12-31 23:59:59.987",
                        "1969-12-31 23:59:59.987654",
                        "1969-12-31 23:59:59.98765432",
                        "1969-12-31 23:59:59.98+00",
                        "23:59:59.9",
                        "{'a': ['1969-12-31 23:59:59.9876']}");
        assertThat(lake.getDuckDb().query("FROM t")).containsExactly(expected, expected);
    }

    @Test
    void upsertMatchesKeysAfterTruncationAcrossWriters() throws Exception {
        LocalDateTime time = LocalDateTime.parse("2026-01-01T00:00:00.123");
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(
                        lake.configure(
                                        DuckLakeSink.forRow(
                                                parseRowType("k TIMESTAMP(3) NOT NULL, v INT")))
                                .setPrimaryKey("k"),
                        3,
                        null)) {
            for (int first = 0; first < 40; first += 20) {
                job.commit(
                        IntStream.range(first, first + 20)
                                .mapToObj(i -> Row.of(time.plusNanos(i * 1_001L), i))
                                .toList());
            }
        }

        assertThat(lake.getDuckDb().query("FROM t"))
                .containsExactly(List.of("2026-01-01 00:00:00.123", "39"));
    }

    @Test
    void readTruncatesValuesThatDuckDbStored() throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT x::TIMESTAMP AS us, x::TIMESTAMP_NS AS ns, x::TIMESTAMPTZ AS ltz,
                            TIME '23:59:59.987654' AS t0, TIME '23:59:59.987654' AS t6, [x::TIMESTAMP] AS nested
                        FROM (VALUES ('1969-12-31 23:59:59.987654321')) v(x)
                        """);

        assertThat(
                        readRows(
                                createSource(
                                        "us TIMESTAMP(3), ns TIMESTAMP(7), ltz TIMESTAMP_LTZ(0), t0"
                                            + " TIME(0), t6 TIME(6), nested ARRAY<TIMESTAMP(1)>")))
                .containsExactly(
                        Row.of(
                                LocalDateTime.parse("1969-12-31T23:59:59.987"),
                                LocalDateTime.parse("1969-12-31T23:59:59.9876543"),
                                Instant.parse("1969-12-31T23:59:59Z"),
                                LocalTime.parse("23:59:59"),
                                LocalTime.parse("23:59:59.987"),
                                new LocalDateTime[] {
                                    LocalDateTime.parse("1969-12-31T23:59:59.9")
                                }));
    }

    /** Each row is in a file of its own, so that file pruning is tested too. */
    @Test
    void filterComparesTruncatedValues() throws Exception {
        List<Integer> storedMicros = List.of(-2_001, -2_000, -1_500, -1_001, -1_000, -1);
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TABLE t (micros INT, ts TIMESTAMP(3)) WITH"
                                        + " ('partitioned-by' = 'micros')");
        lake.getDuckDb()
                .query(
                        "INSERT INTO t SELECT x, make_timestamp(x) FROM unnest("
                                + storedMicros
                                + ") v(x); CALL ducklake_flush_inlined_data('lake')");
        record Comparison(
                String operator,
                BiFunction<ApiExpression, Object, ApiExpression> expression,
                IntPredicate acceptsOrder) {}

        for (Comparison comparison :
                List.of(
                        new Comparison("=", ApiExpression::isEqual, order -> order == 0),
                        new Comparison("<>", ApiExpression::isNotEqual, order -> order != 0),
                        new Comparison("<", ApiExpression::isLess, order -> order < 0),
                        new Comparison("<=", ApiExpression::isLessOrEqual, order -> order <= 0),
                        new Comparison(">", ApiExpression::isGreater, order -> order > 0),
                        new Comparison(
                                ">=", ApiExpression::isGreaterOrEqual, order -> order >= 0))) {
            for (int constant : List.of(-2_000, -1_500)) {
                LocalDateTime time =
                        LocalDateTime.parse("1970-01-01T00:00").plusNanos(constant * 1_000L);
                List<Integer> expected =
                        storedMicros.stream()
                                .filter(micros ->
                                        comparison.acceptsOrder.test(
                                                Integer.compare(
                                                        Math.floorDiv(micros, 1_000) * 1_000,
                                                        constant)))
                                .toList();
                String condition =
                        "ts %s TIMESTAMP '%s'"
                                .formatted(comparison.operator, time.toString().replace('T', ' '));

                assertThat(
                                readRows(
                                        createSource("micros INT, ts TIMESTAMP(3)")
                                                .setFilter(
                                                        comparison.expression.apply(
                                                                $("ts"), lit(time)))))
                        .as("DataStream: %s", condition)
                        .map(row -> (Integer) row.getField(0))
                        .containsExactlyInAnyOrderElementsOf(expected);
                if (constant % 1_000 == 0) {
                    assertThat(sql.queryRows("SELECT micros FROM t WHERE " + condition))
                            .as("SQL: %s", condition)
                            .map(Integer::valueOf)
                            .containsExactlyInAnyOrderElementsOf(expected);
                }
            }
        }
    }

    @Test
    void readNamesTheColumnOfADateOutsideFlinksRange() throws Exception {
        List<LocalDate> limits = List.of(LocalDate.of(-4_800, 3, 1), LocalDate.of(5_874_810, 1, 1));
        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.forRow(parseRowType("d DATE"))),
                limits.stream().map(Row::of).toList());
        assertThat(readRows(createSource("d DATE")))
                .map(row -> (LocalDate) row.getField(0))
                .containsExactlyInAnyOrderElementsOf(limits);

        for (String date : List.of("4801-02-28 (BC)", "5000000-06-15 (BC)", "5881580-01-01")) {
            lake.getDuckDb().query("DELETE FROM t; INSERT INTO t VALUES ('" + date + "')");

            assertThat(LocalFlink.catchFailureMessages(() -> readRows(createSource("d DATE"))))
                    .contains("column 'd'", "Declare the column as STRING");
            assertThat(readRows(createSource("d STRING"))).containsExactly(Row.of(date));
        }
    }
}
