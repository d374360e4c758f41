package io.github.flinkducklake.runtime.types;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.TypePromotion;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * Maps a column that a job reads to a table column.
 *
 * @param stored the table's column, with only the nested fields that the job reads
 * @param target the column that DuckDB casts {@code stored} to
 */
@Internal
public record ColumnReadMapping(Column stored, Column target) {
    /** Throws if {@code requested} cannot represent all values. Any type can be read as text. */
    public static ColumnReadMapping of(Column requested, Column stored, TableName table) {
        if (requested.getTypeId() == TypeId.VARCHAR) {
            return new ColumnReadMapping(
                    stored, Column.of(stored.id(), stored.name(), TypeId.VARCHAR));
        }
        if (!TypePromotion.isLossless(
                LakeToFlinkTypeConverter.toSignedType(stored.type()), requested.type())) {
            String readType =
                    LakeToFlinkTypeConverter.toLogicalType(stored, null).asSummaryString();
            throw new ValidationException(
                    "Column '%s' of DuckLake table %s is %s, which the job's %s cannot hold."
                            + " Declare it as %s.",
                    stored.name(), table, stored.toSqlType(), requested.toSqlType(), readType);
        }
        List<Column> storedFields = new ArrayList<>();
        List<Column> targetFields = new ArrayList<>();
        for (Column child : requested.children()) {
            var mapping = of(child, requireColumn(stored.children(), child.name(), table), table);
            storedFields.add(mapping.stored);
            targetFields.add(mapping.target);
        }
        // A DuckDB cast would round a timestamp, so ValueDecoder truncates it instead.
        boolean isTimestamp = stored.type().getFamily() == TypeId.Family.TIMESTAMP;
        Column target = isTimestamp ? stored : stored.withType(requested.type());
        return new ColumnReadMapping(
                stored.withChildren(storedFields), target.withChildren(targetFields));
    }

    public static Column requireColumn(List<Column> columns, String name, TableName table) {
        Optional<Column> column = Column.find(columns, name);
        if (column.isEmpty()) {
            throw new ValidationException(
                    "DuckLake table %s has no column '%s'; the available columns are %s. Rename or"
                            + " remove it in the job.",
                    table, name, columns.stream().map(Column::name).toList());
        }
        return column.get();
    }
}
