package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.TypePromotion;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Maps a job's columns to those of an existing table, by case-insensitive name.
 *
 * @param suppliedColumns the job's columns in its order and types, with the table's ids and names
 * @param table the table with only the columns that new data files contain
 */
public record WriteSchemaMapping(List<Column> suppliedColumns, Table table) {

    /** Throws if {@code table} cannot store rows of the {@code requested} columns without loss. */
    public static WriteSchemaMapping of(List<Column> requested, Table table) {
        List<Column> suppliedColumns = matchFields(requested, table.columns(), table.name(), "");
        List<Long> suppliedIds = suppliedColumns.stream().map(Column::id).toList();
        List<Column> written = new ArrayList<>();
        for (Column column : table.columns()) {
            boolean defaultIsNull = column.defaults().onInsert() == null;
            if (!suppliedIds.contains(column.id()) && defaultIsNull && !column.nullable()) {
                throw new ValidationException(
                        "Column '%s' of DuckLake table %s is NOT NULL and has no default, and the"
                                + " job does not supply it. Add it to the job's schema, or give it"
                                + " a default.",
                        column.name(), table.name());
            }
            if (column.supportsTextRoundTrip() || suppliedIds.contains(column.id())) {
                written.add(column);
            } else if (!defaultIsNull || column.defaults().initial() != null) {
                throw new ValidationException(
                        "Column '%s' of DuckLake table %s has a default of type %s, which the"
                                + " connector cannot write. Write to a table without that column.",
                        column.name(), table.name(), column.toSqlType());
            }
        }
        return new WriteSchemaMapping(suppliedColumns, table.withColumns(written));
    }

    /** Returns the columns for a new table that stores rows of the {@code requested} columns. */
    public static List<Column> toNewTableColumns(List<Column> requested) {
        return requested.stream().map(WriteSchemaMapping::toNewTableColumn).toList();
    }

    /** Promotes coarser timestamps to TIMESTAMP, which all DuckDB functions accept. */
    public static Column toNewTableColumn(Column column) {
        return column.getTypeId().getFractionDigits() < TypeId.TIMESTAMP.getFractionDigits()
                ? column.withType(LakeType.of(TypeId.TIMESTAMP))
                : column.withChildren(toNewTableColumns(column.children()));
    }

    private static List<Column> matchFields(
            List<Column> requested, List<Column> existing, TableName table, String prefix) {
        Map<String, Column> byName = new HashMap<>();
        existing.forEach(column -> byName.put(SqlQuoting.toLowerCaseAscii(column.name()), column));
        List<Column> matched = new ArrayList<>();
        for (Column column : requested) {
            Column target = byName.get(SqlQuoting.toLowerCaseAscii(column.name()));
            String path = prefix + column.name();
            if (target == null) {
                throw new ValidationException(
                        "DuckLake table %s has no column '%s'; the available columns are %s. Add"
                                + " the column to the table, or rename or remove it in the job.",
                        table, path, existing.stream().map(Column::name).toList());
            }
            matched.add(matchColumn(column, target, table, path));
        }
        return matched;
    }

    private static Column matchColumn(
            Column requested, Column target, TableName table, String path) {
        boolean isTimestamp = requested.type().getFamily() == TypeId.Family.TIMESTAMP;
        int digits = requested.getTypeId().getFractionDigits();
        if (!TypePromotion.isLossless(requested.type(), target.type())
                || (isTimestamp && digits > target.getTypeId().getFractionDigits())) {
            throw new ValidationException(
                    "Column '%s' of DuckLake table %s is %s, which cannot hold every value of the"
                            + " job's %s. Cast the value in the job, or widen the column.",
                    path, table, target.toSqlType(), requested.toSqlType());
        }
        // Timestamps are encoded in the target's unit; other types are promoted per batch.
        Column supplied = isTimestamp ? target : target.withType(requested.type());
        return supplied.withChildren(
                matchFields(requested.children(), target.children(), table, path + "."));
    }
}
