package io.github.flinkducklake.source;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.runtime.FlinkSerializer;
import java.util.List;
import java.util.OptionalLong;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * A bounded source that reads a DuckLake table at one snapshot, in parallel.
 *
 * <pre>{@code
 * DataStream<Row> rows = env.fromSource(
 *         DuckLakeSource.forRow().setCatalog("sqlite:/data/lake.sqlite").setTableName("events").build(),
 *         WatermarkStrategy.noWatermarks(),
 *         "events");
 * }</pre>
 *
 * @param <T> the stream's records
 */
@PublicEvolving
public final class DuckLakeSource<T>
        implements Source<T, DuckLakeSplit, List<DuckLakeSplit>>, ResultTypeQueryable<T> {
    private static final long serialVersionUID = 1L;

    private final ScanContext scanContext;
    private final Class<T> recordClass;
    private final @Nullable String planningError;

    DuckLakeSource(ScanContext scanContext, Class<T> recordClass, @Nullable String planningError) {
        this.scanContext = scanContext;
        this.recordClass = recordClass;
        this.planningError = planningError;
    }

    /** Returns a copy that fails with {@code message} unless it is restored from state. */
    DuckLakeSource<T> withPlanningError(String message) {
        return new DuckLakeSource<>(scanContext, recordClass, message);
    }

    /** Returns a builder for a source of Flink's internal rows, which is the fastest format. */
    public static DuckLakeSourceBuilder<RowData> forRowData() {
        return new DuckLakeSourceBuilder<>(RowData.class);
    }

    /** Returns a builder for a source of {@link Row}s, with field access by position and name. */
    public static DuckLakeSourceBuilder<Row> forRow() {
        return new DuckLakeSourceBuilder<>(Row.class);
    }

    /** Returns the type of the rows, which can be passed to a sink builder. */
    public RowType getRowType() {
        return scanContext.rowType();
    }

    /** Returns the id of the snapshot that this source reads. */
    public long getSnapshotId() {
        return scanContext.snapshotId();
    }

    /** Returns the lake's latest snapshot at planning time, if this source reads that table. */
    @Internal
    public OptionalLong findPlanningSnapshotId(UUID tableUuid) {
        return tableUuid.equals(scanContext.tableUuid())
                ? OptionalLong.of(scanContext.latestSnapshotId())
                : OptionalLong.empty();
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    private DataType getDataType() {
        return TypeConversions.fromLogicalToDataType(scanContext.rowType());
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return recordClass == Row.class
                ? ExternalTypeInfo.of(getDataType())
                : InternalTypeInfo.of((LogicalType) scanContext.rowType());
    }

    @Internal
    @Override
    public SourceReader<T, DuckLakeSplit> createReader(SourceReaderContext context) {
        var fetchContext = new FetchContext(FlinkFileIO.forTask(context.getConfiguration()));
        if (recordClass != Row.class) {
            return new DuckLakeSourceReader<>(
                    scanContext, context, fetchContext, recordClass::cast);
        }
        var converter = DataStructureConverters.getConverter(getDataType());
        converter.open(context.getUserCodeClassLoader().asClassLoader());
        return new DuckLakeSourceReader<>(
                scanContext,
                context,
                fetchContext,
                row -> recordClass.cast(converter.toExternal(row)));
    }

    @Internal
    @Override
    public SplitEnumerator<DuckLakeSplit, List<DuckLakeSplit>> createEnumerator(
            SplitEnumeratorContext<DuckLakeSplit> context) {
        if (planningError != null) {
            throw new SuppressRestartsException(new LakeException("%s", planningError));
        }
        return new DuckLakeSplitEnumerator(scanContext, context, null);
    }

    @Internal
    @Override
    public SplitEnumerator<DuckLakeSplit, List<DuckLakeSplit>> restoreEnumerator(
            SplitEnumeratorContext<DuckLakeSplit> context, List<DuckLakeSplit> pendingSplits) {
        return new DuckLakeSplitEnumerator(scanContext, context, pendingSplits);
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<DuckLakeSplit> getSplitSerializer() {
        return new FlinkSerializer<>(DuckLakeSplitSerializer.INSTANCE);
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<List<DuckLakeSplit>> getEnumeratorCheckpointSerializer() {
        return new FlinkSerializer<>(new DuckLakeSplitSerializer.ListSerializer());
    }
}
