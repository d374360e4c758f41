package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.types.Column;
import java.util.List;
import java.util.Optional;

/**
 * Maps a column or nested field of a data file to a table column.
 *
 * @param id the id of the table column, or {@link #NO_ID}
 * @param isPartition whether the value is in a Hive partition directory name instead of the file
 */
public record MappedField(String name, long id, boolean isPartition, List<MappedField> children) {
    public static final long NO_ID = -1;

    public static MappedField of(Column column) {
        var children = column.children().stream().map(MappedField::of).toList();
        return new MappedField(column.name(), column.id(), false, children);
    }

    public static Optional<MappedField> find(List<MappedField> fields, long id) {
        return fields.stream().filter(field -> field.id == id).findFirst();
    }
}
