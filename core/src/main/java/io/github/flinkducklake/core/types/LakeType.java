package io.github.flinkducklake.core.types;

import io.github.flinkducklake.core.exception.LakeException;
import java.io.Serializable;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The type of a {@link Column}. The nested types of a container are in the column's children. */
public record LakeType(TypeId typeId, int precision, int scale) implements Serializable {
    private static final Pattern DECIMAL =
            Pattern.compile("decimal\\(\\s*(\\d+)\\s*,\\s*(\\d+)\\s*\\)");

    public static LakeType of(TypeId typeId) {
        return new LakeType(typeId, 0, 0);
    }

    public static LakeType decimal(int precision, int scale) {
        return new LakeType(TypeId.DECIMAL, precision, scale);
    }

    /** Parses a value of {@code ducklake_column.column_type}. */
    public static LakeType parse(String text) {
        String name = text.toLowerCase(Locale.ROOT).replace("timestamp_us", "timestamp");
        Matcher decimal = DECIMAL.matcher(name);
        if (decimal.matches()) {
            return decimal(Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)));
        }
        for (TypeId typeId : TypeId.values()) {
            if (typeId.catalogName.equals(name)) {
                return of(typeId);
            }
        }
        throw new LakeException(
                "The table has a column of type '%s', which this connector does not support. Write"
                        + " to a table without it.",
                text);
    }

    public TypeId.Family getFamily() {
        return typeId.getFamily();
    }

    public String toSql() {
        return typeId.sqlName + formatParameters();
    }

    public String getArrowFormat() {
        return typeId.arrowFormat + (typeId == TypeId.DECIMAL ? ":" + precision + "," + scale : "");
    }

    private String formatParameters() {
        return typeId == TypeId.DECIMAL ? "(" + precision + "," + scale + ")" : "";
    }

    /** Returns the text that the catalog stores, and that {@link #parse} accepts. */
    @Override
    public String toString() {
        return typeId.catalogName + formatParameters();
    }
}
