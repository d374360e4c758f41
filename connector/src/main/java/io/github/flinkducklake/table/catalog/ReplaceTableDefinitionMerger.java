package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.StoredPrimaryKey;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.TableOptionMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Computes the definition of a table that replaces another. The new table inherits each setting
 * that the statement does not declare and whose columns still exist.
 *
 * @param previous the definition of the replaced table
 * @param declared the definition in the statement
 */
record ReplaceTableDefinitionMerger(TableDefinition previous, TableDefinition declared) {
    /**
     * @param declaredOptions the statement's options; an empty value clears the inherited one
     * @param isValid tests a definition; an inherited key that makes it invalid is omitted
     */
    TableDefinition merge(Map<String, String> declaredOptions, Predicate<TableDefinition> isValid) {
        TableDefinition table = mergeColumnsAndTags();
        if (declared.partitionFields().isEmpty()
                && !declaredOptions.containsKey(DuckLakeOptions.PARTITIONED_BY.key())) {
            for (PartitionField field : previous.partitionFields()) {
                List<PartitionField> fields = new ArrayList<>(table.partitionFields());
                findNewColumnId(field.columnId())
                        .map(id -> new PartitionField(id, field.transform(), field.bucketCount()))
                        .ifPresent(fields::add);
                TableDefinition candidate = table.withLayout(fields, table.sortFields());
                table = isValid.test(candidate) ? candidate : table;
            }
        }
        if (!declaredOptions.containsKey(DuckLakeOptions.SORTED_BY.key())) {
            for (SortField field : previous.sortFields()) {
                List<SortField> fields = new ArrayList<>(table.sortFields());
                fields.add(field);
                TableDefinition candidate = table.withLayout(table.partitionFields(), fields);
                table = isValid.test(candidate) ? candidate : table;
            }
        }
        for (Map.Entry<String, String> option : declaredOptions.entrySet()) {
            if (LakeOption.find(option.getKey()).isPresent()) {
                table = TableOptionMapper.withOption(table, option.getKey(), option.getValue());
            }
        }
        return table;
    }

    private TableDefinition mergeColumnsAndTags() {
        FlinkSchemaMetadata metadata = FlinkSchemaMetadata.of(declared);
        if (metadata.primaryKey() == null) {
            metadata = metadata.withPrimaryKey(findInheritedPrimaryKey());
        }
        List<Column> key = metadata.findKeyColumns(declared.columns());
        List<Column> columns = new ArrayList<>();
        for (Column column : declared.columns()) {
            // Flink infers NOT NULL for a constant, which would fail every writer that omits it.
            Optional<Column> previousColumn = Column.find(previous.columns(), column.name());
            boolean wasNullable = previousColumn.map(Column::nullable).orElse(true);
            boolean isNullable = !key.contains(column) && (column.nullable() || wasNullable);
            columns.add(column.withNullable(isNullable));
        }
        Map<Long, String> comments = new HashMap<>();
        for (var comment : previous.columnComments().entrySet()) {
            findNewColumnId(comment.getKey()).ifPresent(id -> comments.put(id, comment.getValue()));
        }
        comments.putAll(declared.columnComments());
        Map<String, String> tags = new HashMap<>(previous.tags());
        tags.putAll(declared.tags());
        TableDefinition merged = declared.withColumns(columns, comments).withTags(tags);
        return metadata.storeIn(merged.withOptions(previous.options()));
    }

    private @Nullable StoredPrimaryKey findInheritedPrimaryKey() {
        StoredPrimaryKey key = FlinkSchemaMetadata.of(previous).primaryKey();
        if (key == null) {
            return null;
        }
        var ids = key.columns().stream().flatMap(id -> findNewColumnId(id).stream()).toList();
        return ids.size() < key.columns().size() ? null : new StoredPrimaryKey(key.name(), ids);
    }

    private Optional<Long> findNewColumnId(long oldId) {
        return Column.find(previous.columns(), oldId)
                .flatMap(column -> Column.find(declared.columns(), column.name()))
                .map(Column::id);
    }
}
