package io.github.flinkducklake.table;

import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.source.DuckLakeSource;
import io.github.flinkducklake.source.FilterConverter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.runtime.topology.Result;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** Adapts {@link DuckLakeSource} to SQL, with projection, filter and limit push-down. */
final class DuckLakeTableSource
        implements ScanTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsReadingMetadata {
    private final ReadableConfig options;
    private final Table table;
    private final Map<String, DataType> metadataTypes;
    private RowType rowType;
    private List<ResolvedExpression> pushedFilters = List.of();
    private long limit = Long.MAX_VALUE;

    /**
     * @param table as resolved when the query was parsed, because Flink drops a table that it
     *     replaces before it plans the query
     */
    DuckLakeTableSource(
            ReadableConfig options,
            Table table,
            RowType rowType,
            Map<String, DataType> metadataTypes) {
        this.metadataTypes = metadataTypes;
        this.options = options;
        this.table = table;
        this.rowType = rowType;
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return new SourceProvider() {
            @Override
            public Source<RowData, ?, ?> createSource() {
                var builder = LakeOpener.configureConnection(DuckLakeSource.forRowData(), options);
                builder.setTableName(table.name().toSql())
                        .setRowType(rowType)
                        .setQuery(table, pushedFilters, limit);
                options.getOptional(DuckLakeOptions.SCAN_SNAPSHOT_ID)
                        .ifPresent(builder::setSnapshotId);
                return builder.build();
            }

            @Override
            public boolean isBounded() {
                return true;
            }

            @Override
            public Optional<Integer> getParallelism() {
                return options.getOptional(DuckLakeOptions.SCAN_PARALLELISM);
            }
        };
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] fields, DataType producedType) {
        rowType = (RowType) producedType.getLogicalType();
    }

    /** Metadata columns exist only in time travel queries, where they are the table's columns. */
    @Override
    public Map<String, DataType> listReadableMetadata() {
        return metadataTypes;
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType producedType) {
        rowType = (RowType) producedType.getLogicalType();
    }

    /** Flink evaluates all {@code filters} again, so the scan may return non-matching rows. */
    @Override
    public Result applyFilters(List<ResolvedExpression> filters) {
        pushedFilters = new ArrayList<>(filters);
        pushedFilters.removeIf(filter ->
                rowType.getFieldCount() == 0 || !FilterConverter.canPushDown(filter, rowType));
        return Result.of(pushedFilters, filters);
    }

    @Override
    public void applyLimit(long rows) {
        limit = rows;
    }

    @Override
    public DynamicTableSource copy() {
        var copy = new DuckLakeTableSource(options, table, rowType, metadataTypes);
        copy.pushedFilters = pushedFilters;
        copy.limit = limit;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "DuckLake";
    }
}
