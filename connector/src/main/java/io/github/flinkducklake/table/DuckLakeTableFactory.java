package io.github.flinkducklake.table;

import static io.github.flinkducklake.core.metadata.TableLayoutParser.parsePartitionFields;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.runtime.ApplicationRecovery.LakeFunction;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column.MetadataColumn;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** Creates the sinks and sources of the SQL connector {@code 'connector' = 'ducklake'}. */
@Internal
public final class DuckLakeTableFactory
        implements DynamicTableSinkFactory, DynamicTableSourceFactory {
    public static final String IDENTIFIER = "ducklake";

    @Override
    public String factoryIdentifier() {
        return IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(DuckLakeOptions.CATALOG);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return DuckLakeOptions.collectOptional(
                DuckLakeOptions.TABLE_NAME,
                DuckLakeOptions.PARTITIONED_BY,
                DuckLakeOptions.SORTED_BY,
                DuckLakeOptions.SCAN_SNAPSHOT_ID);
    }

    @Override
    public DuckLakeTableSink createDynamicTableSink(Context context) {
        Configuration options = validateOptions(context);
        ResolvedCatalogTable table = context.getCatalogTable();
        if (options.contains(DuckLakeOptions.SCAN_SNAPSHOT_ID)) {
            throw new ValidationException(
                    "A past snapshot cannot be written. Remove 'scan.snapshot-id', or name the"
                            + " table itself.");
        }
        options.set(DuckLakeOptions.PARTITIONED_BY, formatPartitionKeys(table));
        TableName name = resolveTableName(context, options);
        var converter = StaticPartitionConverter.of(context.getConfiguration());
        return new DuckLakeTableSink(options, name, table.getResolvedSchema(), converter);
    }

    /**
     * Returns all partition keys of {@code table} in the syntax of {@code partitioned-by}: first
     * the {@code PARTITIONED BY} columns that the option does not list, then the option's keys.
     */
    public static String formatPartitionKeys(ResolvedCatalogTable table) {
        var rowType = table.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
        var columns = FlinkToLakeTypeConverter.toColumns((RowType) rowType);
        String option = table.getOptions().getOrDefault(DuckLakeOptions.PARTITIONED_BY.key(), "");
        String clause =
                table.getPartitionKeys().stream()
                        .map(SqlQuoting::quoteIdentifier)
                        .collect(joining(", "));
        var optionKeys = parsePartitionFields(option, columns);
        var keys = new ArrayList<>(parsePartitionFields(clause, columns));
        keys.removeAll(optionKeys);
        keys.addAll(optionKeys);
        return TableLayoutParser.formatPartitionFields(keys, columns);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        Configuration options = validateOptions(context);
        TableName name = resolveTableName(context, options);
        Long snapshotId = options.get(DuckLakeOptions.SCAN_SNAPSHOT_ID);
        boolean hasSnapshotSchema = context.getCatalogTable().getSnapshot().isPresent();
        LakeFunction<Table> resolveTable =
                lake -> {
                    if (snapshotId == null
                            || (!hasSnapshotSchema && lake.findTable(name).isPresent())) {
                        return lake.requireTable(name);
                    }
                    var resolver = lake.requireExists().newSnapshotResolver();
                    return resolver.resolveAt(name, snapshotId).table();
                };
        Table table = LakeOpener.read(options, resolveTable);
        var metadataTypes = new LinkedHashMap<String, DataType>();
        for (var column : context.getCatalogTable().getResolvedSchema().getColumns()) {
            if (hasSnapshotSchema && column instanceof MetadataColumn metadata) {
                metadataTypes.put(metadata.getMetadataKey().orElseThrow(), metadata.getDataType());
            }
        }
        var rowType = (RowType) context.getPhysicalRowDataType().getLogicalType();
        return new DuckLakeTableSource(options, table, rowType, metadataTypes);
    }

    private Configuration validateOptions(Context context) {
        var helper = FactoryUtil.createTableFactoryHelper(this, context);
        helper.validate();
        return Configuration.fromMap(helper.getOptions().toMap());
    }

    private static TableName resolveTableName(Context context, Configuration options) {
        if (options.contains(DuckLakeOptions.TABLE_NAME)) {
            return TableName.parse(options.get(DuckLakeOptions.TABLE_NAME));
        }
        var identifier = context.getObjectIdentifier();
        // Only an anonymous table has a one-part identifier, and that differs on each run.
        if (identifier.toList().size() == 1) {
            throw new ValidationException("This table has no name in Flink. Set 'table-name'.");
        }
        return new TableName(TableName.DEFAULT_SCHEMA, identifier.getObjectName());
    }
}
