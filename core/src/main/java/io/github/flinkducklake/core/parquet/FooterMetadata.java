package io.github.flinkducklake.core.parquet;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.util.JsonUtil;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The JSON in the footer of each data file that the connector writes, from which a lost catalog can
 * be rebuilt. The component names of these records are a stored format.
 *
 * @param changedAt the snapshot of the table's last change, which orders its definitions
 * @param replaces the names of the files whose rows and deletes this file replaces
 * @param lakeId the id of the lake that wrote the file, if it had one
 */
public record FooterMetadata(
        int version,
        long writtenMillis,
        UUID tableUuid,
        String schema,
        String table,
        long changedAt,
        List<Field> columns,
        List<PartitionKey> partitionKeys,
        List<@Nullable String> partitionValues,
        List<String> replaces,
        @Nullable String lakeId) {
    public static final String KEY = "flink_ducklake";

    private static final int VERSION = 1;

    /** A column, with its type in the catalog's syntax. */
    public record Field(
            long id,
            String name,
            String type,
            boolean nullable,
            @Nullable String initial,
            @Nullable List<Field> fields) {
        static Field of(Column column) {
            return new Field(
                    column.id(),
                    column.name(),
                    column.type().toString(),
                    column.nullable(),
                    column.defaults().initial(),
                    column.isLeaf() ? null : column.children().stream().map(Field::of).toList());
        }

        public Column toColumn() {
            var defaults = new Column.Defaults(initial, initial, false);
            List<Column> children =
                    fields == null ? List.of() : fields.stream().map(Field::toColumn).toList();
            return new Column(id, name, LakeType.parse(type), nullable, defaults, children);
        }
    }

    /** A partition field, with the id of its source column. */
    public record PartitionKey(long column, String transform) {}

    public static FooterMetadata of(OutputFileSpec file) {
        Table table = file.table();
        List<PartitionKey> keys = new ArrayList<>();
        if (file.partition().specId() == table.getPartitionSpec().id()) {
            for (var field : table.getPartitionSpec().fields()) {
                keys.add(new PartitionKey(field.columnId(), field.formatTransform()));
            }
        }
        return new FooterMetadata(
                VERSION,
                System.currentTimeMillis(),
                table.uuid(),
                table.name().schema(),
                table.name().table(),
                table.lastChangeSnapshotId(),
                table.columns().stream().map(Field::of).toList(),
                keys,
                file.partition().values(),
                file.replacedFileNames(),
                table.options().values().get(Table.LAKE_ID_KEY));
    }

    public static FooterMetadata parse(String json) throws IOException {
        JsonNode tree = JsonUtil.MAPPER.readTree(json);
        if (tree.path("version").asInt() != VERSION) {
            throw new IOException("a newer connector wrote it");
        }
        ObjectReader reader = JsonUtil.MAPPER.readerFor(FooterMetadata.class);
        return reader.without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES).readValue(tree);
    }

    public String toJson() {
        return JsonUtil.toJson(this);
    }
}
