package io.github.flinkducklake.table;

import io.github.flinkducklake.core.commit.OverwriteValidator;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.runtime.FlinkErrorHints;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.source.DuckLakeSource;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsDeletePushDown;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelDelete;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelUpdate;
import org.apache.flink.table.connector.sink.abilities.SupportsTargetColumnWriting;
import org.apache.flink.table.connector.sink.abilities.SupportsTruncate;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Adapts {@link DuckLakeSink} to SQL's {@code INSERT}, {@code INSERT OVERWRITE} and {@code
 * TRUNCATE}. It implements the row-level abilities only to reject them with a remedy.
 */
@Internal
public class DuckLakeTableSink
        implements DynamicTableSink,
                SupportsTargetColumnWriting,
                SupportsPartitioning,
                SupportsOverwrite,
                SupportsTruncate,
                SupportsDeletePushDown,
                SupportsRowLevelDelete,
                SupportsRowLevelUpdate {
    protected final ReadableConfig options;
    protected final TableName name;
    private final ResolvedSchema schema;
    private final RowType rowType;
    private final StaticPartitionConverter partitionConverter;
    private @Nullable List<Integer> suppliedFields;
    private Map<String, String> staticPartition = Map.of();
    private boolean overwrite;

    DuckLakeTableSink(
            ReadableConfig options,
            TableName name,
            ResolvedSchema schema,
            StaticPartitionConverter partitionConverter) {
        this.partitionConverter = partitionConverter;
        this.options = options;
        this.name = name;
        this.schema = schema;
        this.rowType = (RowType) schema.toPhysicalRowDataType().getLogicalType();
    }

    protected DuckLakeTableSink(DuckLakeTableSink other) {
        this(other.options, other.name, other.schema, other.partitionConverter);
        this.suppliedFields = other.suppliedFields;
        this.staticPartition = other.staticPartition;
        this.overwrite = other.overwrite;
    }

    /** Flink fills omitted columns with NULL, which the sink replaces with the lake's defaults. */
    @Override
    public boolean applyTargetColumns(int[][] paths) {
        List<String> names = schema.getColumnNames();
        List<Integer> fields =
                Arrays.stream(paths)
                        .map(path -> path[0] < 0 ? -1 : rowType.getFieldIndex(names.get(path[0])))
                        .distinct()
                        .toList();
        suppliedFields = fields.isEmpty() || fields.contains(-1) ? null : fields;
        return suppliedFields != null;
    }

    @Override
    public void applyStaticPartition(Map<String, String> partition) {
        staticPartition = Map.copyOf(partition);
    }

    @Override
    public void applyOverwrite(boolean overwrite) {
        this.overwrite = overwrite;
    }

    @Override
    public void executeTruncation() {
        var info = LakeOpener.createCommitInfo(options, "Truncate table");
        LakeOpener.write(
                options,
                lake -> {
                    lake.newTableDdl(info).truncate(name);
                    return true;
                });
    }

    @Override
    public boolean applyDeleteFilters(List<ResolvedExpression> filters) {
        throw createUnsupportedRowChangeError();
    }

    @Override
    public Optional<Long> executeDeletion() {
        throw createUnsupportedRowChangeError();
    }

    @Override
    public RowLevelUpdateInfo applyRowLevelUpdate(
            List<org.apache.flink.table.catalog.Column> columns,
            @Nullable RowLevelModificationScanContext context) {
        throw createUnsupportedRowChangeError();
    }

    @Override
    public RowLevelDeleteInfo applyRowLevelDelete(
            @Nullable RowLevelModificationScanContext context) {
        throw createUnsupportedRowChangeError();
    }

    private ValidationException createUnsupportedRowChangeError() {
        return new ValidationException(
                "Flink cannot UPDATE or DELETE rows of DuckLake table "
                        + name
                        + ". Give the table a PRIMARY KEY and INSERT the changes as upserts, or run"
                        + " the statement in DuckDB.");
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        if (requested.containsOnly(RowKind.INSERT)) {
            return requested;
        }
        List<String> key = getPrimaryKey();
        if (key.isEmpty()) {
            throw new ValidationException(
                    "The query for DuckLake table "
                            + name
                            + " produces a changelog with updates or deletes, and Flink's table has"
                            + " no PRIMARY KEY to apply them by. Declare one, even if the lake has"
                            + " stored it, or make the query insert-only, for example with a window"
                            + " aggregation or in batch mode.");
        }
        // Flink enforces NOT NULL on deletes too, so key-only deletes need nullable other fields.
        var notNullFields =
                rowType.getFields().stream().filter(field -> !field.getType().isNullable());
        return ChangelogMode.upsert(notNullFields.allMatch(field -> key.contains(field.getName())));
    }

    private List<String> getPrimaryKey() {
        return schema.getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of());
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        return new DataStreamSinkProvider() {
            @Override
            public DataStreamSink<?> consumeDataStream(
                    ProviderContext planner, DataStream<RowData> input) {
                KeyChangeRewriter.replaceUpdateBeforeFilters(input);
                var result = input.sinkTo(createSink(input));
                options.getOptional(DuckLakeOptions.SINK_UID)
                        .or(() -> planner.generateUid("ducklake"))
                        .ifPresent(result::uid);
                Optional<Integer> configured = getParallelism();
                int parallelism = configured.orElse(input.getParallelism());
                result.getTransformation().setParallelism(parallelism, configured.isPresent());
                return result;
            }

            @Override
            public Optional<Integer> getParallelism() {
                return options.getOptional(DuckLakeOptions.SINK_PARALLELISM);
            }
        };
    }

    protected Sink<RowData> createSink(DataStream<RowData> input) {
        return overwrite ? buildOverwriteSink(input) : createSinkBuilder().build();
    }

    private Sink<RowData> buildOverwriteSink(DataStream<RowData> input) {
        var existing = LakeOpener.read(options, lake -> lake.findTable(name));
        List<Column> columns;
        List<PartitionSpec.PartitionField> keys;
        long readSnapshotId = WriteMode.NOT_READ;
        if (existing.isPresent()) {
            Table table = existing.get().table();
            columns = table.columns();
            keys = table.getPartitionSpec().fields();
            readSnapshotId = findReadSnapshotId(input, table);
        } else {
            String declaredKeys = options.get(DuckLakeOptions.PARTITIONED_BY);
            columns = FlinkToLakeTypeConverter.toColumns(rowType);
            keys = TableLayoutParser.parsePartitionFields(declaredKeys, columns);
        }
        String currentKeys = TableLayoutParser.formatPartitionFields(keys, columns);
        String expectedKeys = findResolvedPartitionKeys().orElse(currentKeys);
        var staticValues = partitionConverter.convertAll(name, rowType, staticPartition);
        var writeMode = new WriteMode.Overwrite(expectedKeys, staticValues, readSnapshotId);
        // Build first, so that a declaration that does not match the table is reported first.
        Sink<RowData> sink = createSinkBuilder().setWriteMode(writeMode).build();
        try {
            OverwriteValidator.validatePartitionKeys(name, keys, columns, writeMode);
        } catch (LakeException e) {
            throw FlinkErrorHints.addTo(e);
        }
        return sink;
    }

    /** Returns the table's partition keys at the time that Flink resolved it, if known. */
    protected Optional<String> findResolvedPartitionKeys() {
        return Optional.empty();
    }

    /**
     * Returns the oldest snapshot at which the query behind {@code input} planned a scan of {@code
     * table}, or {@link WriteMode#NOT_READ}.
     */
    protected static long findReadSnapshotId(DataStream<RowData> input, Table table) {
        LongStream.Builder snapshotIds = LongStream.builder();
        for (var transformation : input.getTransformation().getTransitivePredecessors()) {
            if (transformation instanceof SourceTransformation<?, ?, ?> scan
                    && scan.getSource() instanceof DuckLakeSource<?> source) {
                source.findPlanningSnapshotId(table.uuid()).ifPresent(snapshotIds);
            }
        }
        return snapshotIds.build().min().orElse(WriteMode.NOT_READ);
    }

    protected DuckLakeSinkBuilder<RowData> createSinkBuilder() {
        var builder = LakeOpener.configureConnection(DuckLakeSink.forRowData(rowType), options);
        builder.setTableName(name.toSql())
                .setPrimaryKey(getPrimaryKey().toArray(String[]::new))
                .setGeneration(options.get(DuckLakeOptions.SINK_GENERATION))
                .setMaintenanceMode(options.get(DuckLakeOptions.MAINTENANCE_MODE))
                .setMaintenanceInterval(options.get(DuckLakeOptions.MAINTENANCE_INTERVAL))
                .setFlushRows(options.get(DuckLakeOptions.MAINTENANCE_FLUSH_ROWS))
                .setMaintenanceParallelism(options.get(DuckLakeOptions.MAINTENANCE_PARALLELISM))
                .setBackupEnabled(options.get(DuckLakeOptions.BACKUP_ENABLED))
                .setBackupKeep(options.get(DuckLakeOptions.BACKUP_KEEP));
        options.getOptional(DuckLakeOptions.BACKUP_PATH).ifPresent(builder::setBackupPath);
        options.getOptional(DuckLakeOptions.PARTITIONED_BY).ifPresent(builder::setPartitionedBy);
        options.getOptional(DuckLakeOptions.SORTED_BY).ifPresent(builder::setSortedBy);
        options.getOptional(DuckLakeOptions.SINK_INLINE_MAX_ROWS)
                .ifPresent(builder::setInlineMaxRows);
        options.getOptional(DuckLakeOptions.SINK_COMMIT_AUTHOR).ifPresent(builder::setCommitAuthor);
        options.getOptional(DuckLakeOptions.SINK_COMMIT_MESSAGE)
                .ifPresent(builder::setCommitMessage);
        if (suppliedFields != null) {
            // The target columns exclude those of a PARTITION clause.
            var fields = new LinkedHashSet<>(suppliedFields);
            staticPartition.keySet().forEach(column -> fields.add(rowType.getFieldIndex(column)));
            builder.setSuppliedFields(List.copyOf(fields));
        }
        return builder;
    }

    @Override
    public DynamicTableSink copy() {
        return new DuckLakeTableSink(this);
    }

    @Override
    public String asSummaryString() {
        return "DuckLake";
    }
}
