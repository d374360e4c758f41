package io.github.flinkducklake.compatibility;

import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.flink.util.function.SerializableSupplier;

/**
 * The job whose state {@link FirstReleaseTest} resumes. It emits the sequence numbers from 0 to
 * four sinks with default uids, and does not end. Its topology and rows must not change.
 */
final class FirstReleaseJob {

    static final int KEY_COUNT = 16;

    private static final DataType ROW_TYPE =
            DataTypes.ROW(
                    DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
                    DataTypes.FIELD("sequence", DataTypes.BIGINT()),
                    DataTypes.FIELD("parity", DataTypes.INT()),
                    DataTypes.FIELD("name", DataTypes.STRING()),
                    DataTypes.FIELD("amount", DataTypes.DECIMAL(10, 2)),
                    DataTypes.FIELD("ts", DataTypes.TIMESTAMP(3)),
                    DataTypes.FIELD("tags", DataTypes.ARRAY(DataTypes.STRING())),
                    DataTypes.FIELD(
                            "point",
                            DataTypes.ROW(
                                    DataTypes.FIELD("x", DataTypes.DOUBLE()),
                                    DataTypes.FIELD("valid", DataTypes.BOOLEAN()))));

    private FirstReleaseJob() {}

    /** Emits, at each input record, the numbers below {@code end} that it has not emitted yet. */
    private static final class SequenceGenerator
            implements FlatMapFunction<Long, Long>, CheckpointedFunction {
        private static final long serialVersionUID = 1L;

        private final SerializableSupplier<Long> end;
        private transient ListState<Long> state;
        private long next;

        SequenceGenerator(SerializableSupplier<Long> end) {
            this.end = end;
        }

        @Override
        public void flatMap(Long trigger, Collector<Long> output) {
            while (next < end.get()) {
                output.collect(next++);
            }
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            state =
                    context.getOperatorStateStore()
                            .getListState(new ListStateDescriptor<>("next", Types.LONG));
            state.get().forEach(restored -> next = restored);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            state.update(List.of(next));
        }
    }

    /** The sequence pauses before the number that {@code end} returns. */
    static void addTo(
            StreamExecutionEnvironment env,
            String catalog,
            String dataPath,
            SerializableSupplier<Long> end) {
        DataStream<Long> sequence =
                env.fromSource(
                                new DataGeneratorSource<>(
                                        number -> number,
                                        Long.MAX_VALUE,
                                        RateLimiterStrategy.perSecond(10),
                                        Types.LONG),
                                WatermarkStrategy.noWatermarks(),
                                "triggers")
                        .uid("triggers")
                        .setParallelism(1)
                        .flatMap(new SequenceGenerator(end))
                        .uid("sequence")
                        .setParallelism(1);
        for (DuckLakeSinkBuilder<Long> sink :
                List.of(
                        newAppendSink().setTableName("appends_inlined"),
                        newAppendSink()
                                .setTableName("appends_in_files")
                                .setInlineMaxRows(0)
                                .setPartitionedBy("parity"),
                        newUpsertSink().setTableName("upserts_inlined"),
                        newUpsertSink().setTableName("upserts_in_files").setInlineMaxRows(0))) {
            sequence.sinkTo(sink.setCatalog(catalog).setDataPath(dataPath).build());
        }
    }

    private static DuckLakeSinkBuilder<Long> newAppendSink() {
        return DuckLakeSink.forType(
                ROW_TYPE, (Long number) -> createRow(RowKind.INSERT, number, number));
    }

    /** Every fifth change deletes its key. */
    private static DuckLakeSinkBuilder<Long> newUpsertSink() {
        return DuckLakeSink.forType(
                        ROW_TYPE,
                        (Long number) ->
                                createRow(
                                        number % 5 == 4 ? RowKind.DELETE : RowKind.UPDATE_AFTER,
                                        number % KEY_COUNT,
                                        number))
                .setPrimaryKey("id");
    }

    private static Row createRow(RowKind kind, long id, long number) {
        return Row.ofKind(
                kind,
                id,
                number,
                (int) (number % 2),
                number % 3 == 0 ? null : "név " + number,
                BigDecimal.valueOf(number * 125, 2),
                LocalDateTime.of(2026, 1, 1, 0, 0).plusNanos(number * 1_000_000),
                new String[] {"tag " + number, null},
                Row.of(number / 4.0, number < 15));
    }
}
