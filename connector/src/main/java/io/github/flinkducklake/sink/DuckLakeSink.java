package io.github.flinkducklake.sink;

import io.github.flinkducklake.coordinator.MaintenanceJobConfig;
import io.github.flinkducklake.coordinator.MaintenanceOperator;
import io.github.flinkducklake.coordinator.MaintenanceTrigger;
import io.github.flinkducklake.core.commit.Committable;
import io.github.flinkducklake.core.commit.CommittableSerializer;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriteResultSerializer;
import io.github.flinkducklake.core.write.WriterState;
import io.github.flinkducklake.core.write.WriterStateSerializer;
import io.github.flinkducklake.runtime.FlinkSerializer;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPostCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Appends a stream to a DuckLake table, or upserts it by a primary key, exactly once, with one
 * snapshot per checkpoint that had rows. A small checkpoint is inlined in the catalog and flushed
 * later; a large one is written to Parquet files directly.
 *
 * <pre>{@code
 * stream.sinkTo(
 *         DuckLakeSink.forRowData(rowType)
 *                 .setCatalog("sqlite:/data/lake.sqlite")
 *                 .setTableName("events")
 *                 .build());
 * }</pre>
 *
 * @param <T> the stream's records
 */
@PublicEvolving
public final class DuckLakeSink<T>
        implements Sink<T>,
                SupportsWriterState<T, WriterState>,
                SupportsPreWriteTopology<T>,
                SupportsPreCommitTopology<WriteResult, Committable>,
                SupportsCommitter<Committable>,
                SupportsPostCommitTopology<Committable> {
    private static final long serialVersionUID = 1L;

    private final FlinkSinkConfig config;
    private final SerializableFunction<? super T, ?> mapper;
    private transient @Nullable SinkUidAssigner uidAssigner;

    /** If true, several commit sequences share one sink instance id. */
    private boolean hasMultipleInputs;

    DuckLakeSink(FlinkSinkConfig config, SerializableFunction<? super T, ?> mapper) {
        this.config = config;
        this.mapper = mapper;
    }

    /** Returns a builder of a sink for Flink's internal rows, which is the fastest input type. */
    public static DuckLakeSinkBuilder<RowData> forRowData(RowType rowType) {
        return new DuckLakeSinkBuilder<>(rowType, row -> row);
    }

    /** As {@link #forRowData(RowType)}, for a type made with {@code DataTypes.ROW}. */
    public static DuckLakeSinkBuilder<RowData> forRowData(DataType rowType) {
        return forRowData(toRowType(rowType));
    }

    /** Returns a builder of a sink for {@link Row}s, with fields by position or by name. */
    public static DuckLakeSinkBuilder<Row> forRow(RowType rowType) {
        return new DuckLakeSinkBuilder<>(rowType, row -> row);
    }

    /** As {@link #forRow(RowType)}, for a type made with {@code DataTypes.ROW}. */
    public static DuckLakeSinkBuilder<Row> forRow(DataType rowType) {
        return forRow(toRowType(rowType));
    }

    /** Returns a builder of a sink for any type, which {@code mapper} converts to {@link Row}s. */
    public static <T> DuckLakeSinkBuilder<T> forType(
            RowType rowType, SerializableFunction<T, Row> mapper) {
        return new DuckLakeSinkBuilder<>(rowType, mapper);
    }

    /** As {@link #forType(RowType, SerializableFunction)}, for a {@code DataTypes.ROW}. */
    public static <T> DuckLakeSinkBuilder<T> forType(
            DataType rowType, SerializableFunction<T, Row> mapper) {
        return forType(toRowType(rowType), mapper);
    }

    private static RowType toRowType(DataType type) {
        if (type.getLogicalType() instanceof RowType rowType) {
            return rowType;
        }
        throw new ValidationException(
                "A DuckLake sink needs a ROW type, not %s. Wrap it in DataTypes.ROW.", type);
    }

    FlinkSinkConfig getConfig() {
        return config;
    }

    Optional<PrimaryKeySelector<T>> createKeySelector() {
        return config.keyFields().isEmpty()
                ? Optional.empty()
                : Optional.of(new PrimaryKeySelector<>(config, mapper));
    }

    SinkUidAssigner getUidAssigner() {
        if (uidAssigner == null) {
            uidAssigner = new SinkUidAssigner(config.getTableName());
        }
        return uidAssigner;
    }

    @Internal
    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> input) {
        SinkValidator.checkExecution(input, config);
        hasMultipleInputs |= getUidAssigner().assignUids(this, input.getExecutionEnvironment()) > 1;
        return createKeySelector().map(selector -> selector.partitionByKey(input)).orElse(input);
    }

    @Internal
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Internal
    @Override
    public StatefulSinkWriter<T, WriterState> restoreWriter(
            WriterInitContext context, Collection<WriterState> restored) throws IOException {
        return DuckLakeWriter.open(config, mapper, context, restored);
    }

    @Internal
    @Override
    public DataStream<CommittableMessage<Committable>> addPreCommitTopology(
            DataStream<CommittableMessage<WriteResult>> results) {
        var checkpoints = results.getExecutionEnvironment().getCheckpointConfig();
        var operator =
                new WriteAggregatorOperator(
                        config, UUID.randomUUID(), checkpoints.isCheckpointingEnabled());
        var outputType =
                CommittableMessageTypeInfo.of(
                        () -> new FlinkSerializer<>(new CommittableSerializer()));
        return DrainGuard.addOperator(config, results.global(), "Aggregator", outputType, operator)
                .uid("aggregator")
                .forceNonParallel()
                .global();
    }

    @Internal
    @Override
    public Committer<Committable> createCommitter(CommitterInitContext context) {
        return new DuckLakeCommitter(config, context, !hasMultipleInputs);
    }

    @Internal
    @Override
    public void addPostCommitTopology(DataStream<CommittableMessage<Committable>> committed) {
        String author = config.core().author();
        var job =
                new MaintenanceJobConfig(
                        config.connection(),
                        config.getTableName(),
                        config.maintenance(),
                        author,
                        false);
        MaintenanceOperator.attach(committed, "coordinator", job, DuckLakeSink::toTrigger);
    }

    private static Optional<MaintenanceTrigger> toTrigger(CommittableMessage<Committable> message) {
        if (!(message instanceof CommittableWithLineage<Committable> withLineage)) {
            return Optional.empty();
        }
        Committable batch = withLineage.getCommittable();
        UUID table = batch.isEmpty() ? null : batch.results().get(0).table().uuid();
        long rowCount = batch.getInMemoryRowCount();
        return Optional.of(
                new MaintenanceTrigger(
                        batch.checkpointId(), table, rowCount, batch.getInMemoryBytes()));
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
        return new FlinkSerializer<>(new WriterStateSerializer());
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<WriteResult> getWriteResultSerializer() {
        return new FlinkSerializer<>(new WriteResultSerializer());
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<Committable> getCommittableSerializer() {
        return new FlinkSerializer<>(new CommittableSerializer());
    }
}
