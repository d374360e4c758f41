package io.github.flinkducklake.testing;

import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;

/** A plain stream for tests that count rows: each id becomes a row with a name. */
public final class Events {
    public static final RowType TYPE = parseRowType("id BIGINT, name STRING");

    private Events() {}

    public static RowType parseRowType(String fields) {
        return (RowType)
                LogicalTypeParser.parse("ROW<" + fields + ">", Events.class.getClassLoader());
    }

    public static DuckLakeSinkBuilder<Long> newSinkBuilder() {
        return DuckLakeSink.forType(TYPE, id -> Row.of(id, "event " + id));
    }

    public static DuckLakeSinkBuilder<Long> newSink(TestLake lake) {
        return lake.configure(newSinkBuilder());
    }

    /** From {@code first} up to, and without, {@code end}. */
    public static List<Long> rangeIds(long first, long end) {
        return LongStream.range(first, end).boxed().toList();
    }
}
