package io.github.flinkducklake.runtime.row;

import static io.github.flinkducklake.sink.ExactlyOnceTest.assertFailsWithoutRestart;
import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A value that cannot be stored exactly fails the job, and its checkpoint is not committed. */
class InvalidValueTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    static Stream<Arguments> createInvalidValues() {
        return Stream.of(
                arguments(
                        "TIMESTAMP(9)",
                        LocalDateTime.parse("2262-04-11T23:47:16.854775807"),
                        "2262"),
                arguments(
                        "ARRAY<TIMESTAMP(9)>",
                        List.of(LocalDateTime.parse("1677-09-21T23:59:59")),
                        "1677"),
                arguments("TIMESTAMP(6)", LocalDateTime.MAX.withNano(0), "294246"),
                arguments("TIME(3)", 86_400_000, "outside the day"),
                arguments("TIME(3)", -1, "outside the day"),
                arguments("DATE", LocalDate.MAX, "Flink's range"),
                arguments("DATE", LocalDate.of(-4_800, 2, 29), "Flink's range"),
                arguments("DECIMAL(4, 2)", new BigDecimal("100"), "DECIMAL(4,2)"),
                arguments("DECIMAL(4, 2)", new BigDecimal("0.001"), "DECIMAL(4,2)"),
                arguments(
                        "DECIMAL(4, 2)",
                        DecimalData.fromUnscaledLong(10_000, 4, 2),
                        "DECIMAL(4,2)"),
                arguments("STRING", "half \uD83E", "Unicode"),
                arguments(
                        "ROW<s STRING>",
                        Row.of(StringData.fromBytes(new byte[] {'a', (byte) 0xC3})),
                        "Unicode"),
                arguments("MAP<STRING, INT>", Collections.singletonMap(null, 1), "NULL key"),
                arguments("MAP<DOUBLE, INT>", Map.of(0.0, 1, -0.0, 2), "twice"),
                arguments("MAP<BYTES, INT>", Map.of(new byte[] {1}, 1, new byte[] {1}, 2), "twice"),
                arguments("INT NOT NULL", null, "NOT NULL"),
                arguments("INT", 1L, "declared type"),
                arguments("ROW<a INT>", Row.of(1, 2), "2 fields"));
    }

    @ParameterizedTest(name = "{0}: {2}")
    @MethodSource("createInvalidValues")
    void writeFailureNamesTableAndColumn(String type, Object value, String cause) throws Exception {
        DuckLakeSinkBuilder<Row> sink =
                lake.configure(DuckLakeSink.forRow(parseRowType("id BIGINT, bad " + type)));
        assertFailsWithoutRestart(
                () -> commitOnce(sink, List.of(Row.of(1L, value))),
                "column 'bad'",
                "main.t",
                cause);
        assertThat(lake.countCommittedRows()).isZero();
    }

    @Test
    void writeRejectsDeletesUnknownFieldsAndNullRecords() {
        DuckLakeSinkBuilder<Row> sink = lake.configure(DuckLakeSink.forRow(Events.TYPE));
        Row unknownField = Row.withNames();
        unknownField.setField("other", 1);
        assertFailsWithoutRestart(
                () -> commitOnce(sink, List.of(Row.ofKind(RowKind.DELETE, 1L, "a"))),
                "main.t",
                "DELETE");
        assertFailsWithoutRestart(
                () -> commitOnce(sink, List.of(unknownField)), "main.t", "[other]");
        assertFailsWithoutRestart(
                () -> commitOnce(sink, Collections.singletonList(null)), "main.t", "null");
    }

    @Test
    void writeFailureDeletesThePartialFile() throws Exception {
        DuckLakeSinkBuilder<Long> sink =
                lake.configure(
                        DuckLakeSink.<Long>forType(
                                Events.TYPE, id -> Row.of(id, id < 400_000 ? "fine" : 1)));
        assertFailsWithoutRestart(
                () -> commitOnce(sink, Events.rangeIds(0, 400_001)), "column 'name'");
        assertThat(lake.listFilesOnDisk()).isEmpty();
    }
}
