package io.github.flinkducklake.core.types;

import io.github.flinkducklake.core.util.SqlQuoting;
import java.util.List;
import java.util.StringJoiner;

/**
 * The binary encoding of inlined variants: Parquet's variant metadata, followed by the value.
 * Format 1.1 uses it on SQLite and PostgreSQL.
 */
public final class VariantEncoding {
    private VariantEncoding() {}

    public static boolean containsVariant(Column column) {
        return column.flatten().anyMatch(node -> node.getTypeId() == TypeId.VARIANT);
    }

    /** DuckDB can write a variant to Parquet only as a top-level column. */
    public static boolean containsNestedVariant(Column column) {
        return !column.isLeaf() && containsVariant(column);
    }

    /** Returns {@code column} with a blob for each variant. */
    public static Column toEncodedColumn(Column column) {
        return column.getTypeId() == TypeId.VARIANT
                ? column.withType(LakeType.of(TypeId.BLOB))
                : column.withChildren(
                        column.children().stream().map(VariantEncoding::toEncodedColumn).toList());
    }

    /** Returns the SQL that encodes the variant {@code value} as a blob. */
    public static String getEncodeSql(String value) {
        String encoded =
                "CAST(variant_to_parquet_variant(%s) AS STRUCT(metadata BLOB, value BLOB))"
                        .formatted(value);
        return "CASE WHEN %1$s IS NOT NULL THEN (%2$s).metadata || (%2$s).value END"
                .formatted(value, encoded);
    }

    /**
     * Returns the SQL that decodes {@code blob} as a value of {@code column}. For a container, the
     * blob holds the UTF-8 text of a value of {@link #toEncodedColumn}.
     */
    public static String getDecodeSql(String blob, Column column) {
        String encodedType = toEncodedColumn(column).toSqlType();
        String value =
                column.isLeaf() ? blob : "CAST(decode(%s) AS %s)".formatted(blob, encodedType);
        return decodeLeaves(value, column);
    }

    private static String decodeLeaves(String value, Column column) {
        if (!containsVariant(column)) {
            return value;
        }
        String item = "encoded" + column.id();
        List<Column> children = column.children();
        return switch (column.getTypeId()) {
            case VARIANT -> "variant_bytes_to_variant(" + value + ")";
            case LIST ->
                    "list_transform(%s, lambda %s: %s)"
                            .formatted(value, item, decodeLeaves(item, children.get(0)));
            case MAP -> {
                String key = decodeLeaves(item + ".key", children.get(0));
                String mapValue = decodeLeaves(item + ".value", children.get(1));
                yield "map_from_entries(list_transform(map_entries(%s), lambda %s: {'key': %s, 'value': %s}))"
                        .formatted(value, item, key, mapValue);
            }
            default -> decodeFields(value, children);
        };
    }

    private static String decodeFields(String struct, List<Column> fields) {
        var sql = new StringJoiner(", ", "CASE WHEN " + struct + " IS NOT NULL THEN {", "} END");
        for (Column field : fields) {
            String name = SqlQuoting.quoteLiteral(field.name());
            String value = "struct_extract(%s, %s)".formatted(struct, name);
            sql.add(name + ": " + decodeLeaves(value, field));
        }
        return sql.toString();
    }
}
