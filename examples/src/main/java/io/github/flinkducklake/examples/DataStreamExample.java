package io.github.flinkducklake.examples;

import io.github.flinkducklake.sink.DuckLakeSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.types.Row;

/** Writes a thousand numbers and their squares. The argument is a catalog: sqlite:lake.sqlite. */
public final class DataStreamExample {
    private DataStreamExample() {}

    public static void main(String[] args) throws Exception {
        var squares =
                DataTypes.ROW(
                        DataTypes.FIELD("id", DataTypes.BIGINT()),
                        DataTypes.FIELD("square", DataTypes.BIGINT()));

        var sink =
                DuckLakeSink.forType(squares, (Long n) -> Row.of(n, n * n))
                        .setCatalog(args[0])
                        .setTableName("squares")
                        .build();
        var config = LocalFlinkConfig.withCheckpoints();
        var env = StreamExecutionEnvironment.getExecutionEnvironment(config);
        env.fromSequence(0, 999).sinkTo(sink);
        env.execute("squares");
    }
}
