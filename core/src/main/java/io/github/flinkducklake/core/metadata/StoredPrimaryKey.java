package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.JsonUtil;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A table's primary key. DuckLake has no metadata for keys, so it is the {@code primaryKey}
 * property of the JSON in the tag {@link #TAG}. The component names are a stored format.
 *
 * @param name the name of the constraint
 * @param columns the ids of the key's columns, in key order
 */
public record StoredPrimaryKey(String name, List<Long> columns) {
    public static final String TAG = "flink.schema";

    /** Creates a key over {@code columnNames}, all of which must be in {@code tableColumns}. */
    public static StoredPrimaryKey of(
            String name, List<String> columnNames, List<Column> tableColumns) {
        var ids =
                columnNames.stream().map(key -> Column.find(tableColumns, key).orElseThrow().id());
        return new StoredPrimaryKey(name, ids.toList());
    }

    /** Returns the key's columns. Empty if the table has no key, or if a key column was dropped. */
    public static List<Column> findColumns(TableDefinition table) throws IOException {
        var key = JsonUtil.MAPPER.readTree(table.tags().getOrDefault(TAG, "{}")).path("primaryKey");
        List<Long> ids = new ArrayList<>();
        key.path("columns").forEach(id -> ids.add(id.asLong()));
        return new StoredPrimaryKey(key.path("name").asText(), ids).resolveColumns(table.columns());
    }

    /** Returns the key's columns among {@code tableColumns}. Empty if one of them was dropped. */
    public List<Column> resolveColumns(List<Column> tableColumns) {
        var found = columns.stream().flatMap(id -> Column.find(tableColumns, id).stream()).toList();
        return found.size() == columns.size() ? found : List.of();
    }
}
