package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.types.Column;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The properties of a table that DDL statements set.
 *
 * @param tags the table's comment and the connector's metadata; DuckDB preserves unknown tags
 * @param columnComments the comments by column id
 * @param options the lake options set on this table, without those that it inherits
 */
public record TableDefinition(
        List<Column> columns,
        List<PartitionSpec.PartitionField> partitionFields,
        List<SortField> sortFields,
        Map<String, String> tags,
        Map<Long, String> columnComments,
        Map<LakeOption, String> options)
        implements Serializable {
    public static final String COMMENT_TAG = "comment";

    public static TableDefinition of(List<Column> columns) {
        return new TableDefinition(columns, List.of(), List.of(), Map.of(), Map.of(), Map.of());
    }

    public TableDefinition withLayout(
            List<PartitionSpec.PartitionField> newPartitionFields, List<SortField> newSortFields) {
        return new TableDefinition(
                columns, newPartitionFields, newSortFields, tags, columnComments, options);
    }

    public TableDefinition withColumns(List<Column> newColumns, Map<Long, String> newComments) {
        return new TableDefinition(
                newColumns, partitionFields, sortFields, tags, newComments, options);
    }

    public TableDefinition withOptions(Map<LakeOption, String> newOptions) {
        return new TableDefinition(
                columns, partitionFields, sortFields, tags, columnComments, newOptions);
    }

    /** Sets the tag {@code key}, or removes it if {@code value} is null. */
    public TableDefinition withTag(String key, @Nullable String value) {
        Map<String, String> newTags = new HashMap<>(tags);
        newTags.compute(key, (unusedKey, oldValue) -> value);
        return withTags(newTags);
    }

    public TableDefinition withTags(Map<String, String> newTags) {
        return new TableDefinition(
                columns, partitionFields, sortFields, newTags, columnComments, options);
    }
}
