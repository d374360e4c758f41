package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.VariantEncoding;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;

/** Builds the SQL that reads a stored value as a table column. Fields are matched by id. */
final class ProjectionSqlBuilder {

    private ProjectionSqlBuilder() {}

    /** Returns the alias of a file's column, so that none shadows {@code file_row_number}. */
    static String getSourceAlias(int index) {
        return "s" + index;
    }

    /** Returns the value of {@code column} in rows that were written without it. */
    static String buildInitialDefault(Column column) {
        return buildCast(requireNonNullElse(column.defaults().initial(), "NULL"), column);
    }

    static String buildCast(String value, Column column) {
        return "CAST(" + value + " AS " + column.toSqlType() + ")";
    }

    /** Converts {@code value} from the type of its vector to the type of {@code column}. */
    static String buildDecode(String value, Column vectorColumn, Column column) {
        if (vectorColumn.getTypeId() == TypeId.BLOB && VariantEncoding.containsVariant(column)) {
            return buildCast(VariantEncoding.getDecodeSql(value, column), column);
        }
        return buildCast(value, column);
    }

    /** Converts {@code value}, which has the fields of {@code source}, to {@code target}. */
    static String buildProjection(String value, MappedField source, Column target) {
        if (isCastable(source, target)) {
            return buildCast(value, target);
        }
        String item = "item" + target.id();
        List<Column> children = target.children();
        if (target.getTypeId() == TypeId.LIST) {
            String element = buildChild(field -> item, source, children.get(0));
            String sql = "list_transform(%s, lambda %s: %s)".formatted(value, item, element);
            return buildCast(sql, target);
        }
        if (target.getTypeId() == TypeId.MAP) {
            String entryKey = buildChild(field -> item + ".key", source, children.get(0));
            String entryValue = buildChild(field -> item + ".value", source, children.get(1));
            String entries =
                    "list_transform(map_entries(%s), lambda %s: {'key': %s, 'value': %s})"
                            .formatted(value, item, entryKey, entryValue);
            return buildCast("map_from_entries(" + entries + ")", target);
        }
        Function<MappedField, String> extract =
                field -> "struct_extract(" + value + ", " + quoteLiteral(field.name()) + ")";
        var struct = new StringJoiner(", ", "CASE WHEN " + value + " IS NOT NULL THEN {", "} END");
        for (Column child : children) {
            struct.add(quoteLiteral(child.name()) + ": " + buildChild(extract, source, child));
        }
        return buildCast(struct.toString(), target);
    }

    private static String buildChild(
            Function<MappedField, String> value, MappedField parent, Column target) {
        return MappedField.find(parent.children(), target.id())
                .map(field -> buildProjection(value.apply(field), field, target))
                .orElseGet(() -> buildInitialDefault(target));
    }

    /** Returns true if a cast suffices. DuckDB's cast matches the fields of a struct by name. */
    private static boolean isCastable(MappedField source, Column target) {
        if (target.isLeaf() || source.children().isEmpty()) {
            return true;
        }
        for (Column child : target.children()) {
            MappedField field = MappedField.find(source.children(), child.id()).orElse(null);
            if (field == null
                    || (target.getTypeId() == TypeId.STRUCT && !field.name().equals(child.name()))
                    || !isCastable(field, child)) {
                return false;
            }
        }
        return source.children().size() == target.children().size();
    }
}
