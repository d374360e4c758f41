package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import io.github.flinkducklake.table.TableOptionMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Converts between Flink's {@link CatalogTable} and the lake's {@link TableDefinition}. */
final class CatalogTableConverter {
    private CatalogTableConverter() {}

    /** Returns the definition of a new table. Column ids start at 1. */
    static TableDefinition toDefinition(ResolvedCatalogTable table) {
        if (table.getDistribution().isPresent()) {
            throw createUnsupportedDistributionError();
        }
        var schema = table.getResolvedSchema();
        var rowType = (RowType) schema.toPhysicalRowDataType().getLogicalType();
        var ids = new AtomicLong(1);
        List<Column> columns = FlinkToLakeTypeConverter.toColumns(rowType);
        columns = new ArrayList<>(WriteSchemaMapping.toNewTableColumns(columns));
        columns.replaceAll(column -> column.withNewIds(ids::getAndIncrement));
        Map<Long, String> comments = new HashMap<>();
        for (Column column : columns) {
            var declared = schema.getColumn(column.name()).orElseThrow();
            declared.getComment().ifPresent(comment -> comments.put(column.id(), comment));
        }
        var definition = TableDefinition.of(columns).withColumns(columns, comments);
        if (!table.getComment().isEmpty()) {
            definition = definition.withTag(TableDefinition.COMMENT_TAG, table.getComment());
        }
        Map<String, String> options = new TreeMap<>(table.getOptions());
        String partitionKeys = DuckLakeTableFactory.formatPartitionKeys(table);
        options.put(DuckLakeOptions.PARTITIONED_BY.key(), partitionKeys);
        // Reject another connector first: an error about one of its options would mislead.
        String connectorKey = FactoryUtil.CONNECTOR.key();
        if (options.containsKey(connectorKey)) {
            TableOptionMapper.validateJobOption(connectorKey, options.get(connectorKey));
        }
        for (var entry : options.entrySet()) {
            definition = TableOptionMapper.withOption(definition, entry.getKey(), entry.getValue());
        }
        return FlinkSchemaMetadata.of(schema, columns).storeIn(definition);
    }

    static ValidationException createUnsupportedDistributionError() {
        return new ValidationException(
                "DuckLake has no DISTRIBUTED BY. For buckets, use the option 'partitioned-by' ="
                        + " 'bucket(8, column)'.");
    }

    /**
     * @param snapshotId the snapshot that scans read, or null for the newest
     * @param metadataKeyPrefix see {@link FlinkSchemaMetadata#toSchema}
     */
    static CatalogTable toCatalogTable(
            TableDefinition table, @Nullable Long snapshotId, @Nullable String metadataKeyPrefix) {
        Map<String, String> options = TableOptionMapper.toFlinkOptions(table);
        if (snapshotId != null) {
            options.put(DuckLakeOptions.SCAN_SNAPSHOT_ID.key(), snapshotId.toString());
        }
        List<String> identityKeys =
                table.partitionFields().stream()
                        .filter(key -> key.transform() == PartitionSpec.Transform.IDENTITY)
                        .map(key -> Column.find(table.columns(), key.columnId()).orElseThrow())
                        .map(Column::name)
                        .toList();
        return CatalogTable.newBuilder()
                .schema(FlinkSchemaMetadata.of(table).toSchema(table, metadataKeyPrefix))
                .comment(table.tags().get(TableDefinition.COMMENT_TAG))
                .partitionKeys(identityKeys)
                .options(options)
                .snapshot(snapshotId)
                .build();
    }
}
