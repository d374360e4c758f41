package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.ValueTextCodec;

/** Extends {@link ValueTextCodec} to the values of a vector, which may be containers. */
public final class VectorTextFormatter {
    private VectorTextFormatter() {}

    /** Formats the value at {@code index}, which must not be NULL. */
    public static String format(ColumnVector vector, int index) {
        if (vector.getColumn().isLeaf()) {
            return ValueTextCodec.format(
                    vector.getColumn().type(), VectorValues.get(vector, index));
        }
        StringBuilder text = new StringBuilder();
        appendContainer(text, vector, index);
        return text.toString();
    }

    /**
     * Appends a container, and returns whether any name or scalar in it has a bracket. Every scalar
     * is quoted, because DuckDB misreads an unquoted separator or the string NULL.
     */
    private static boolean appendContainer(StringBuilder text, ColumnVector vector, int index) {
        TypeId typeId = vector.getTypeId();
        boolean hasBracket = false;
        text.append(typeId == TypeId.LIST ? '[' : '{');
        if (typeId == TypeId.STRUCT) {
            String separator = "";
            for (ColumnVector field : vector.getChildren()) {
                hasBracket |= appendQuoted(text.append(separator), field.getColumn().name());
                hasBracket |= appendItem(text.append(": "), field, index);
                separator = ", ";
            }
        } else {
            for (int i = vector.getOffset(index); i < vector.getOffset(index + 1); i++) {
                text.append(i > vector.getOffset(index) ? ", " : "");
                hasBracket |= appendItem(text, vector.getChild(0), i);
                if (typeId == TypeId.MAP) {
                    hasBracket |= appendItem(text.append('='), vector.getChild(1), i);
                }
            }
        }
        text.append(typeId == TypeId.LIST ? ']' : '}');
        return hasBracket;
    }

    private static boolean appendItem(StringBuilder text, ColumnVector vector, int index) {
        if (vector.isNull(index)) {
            text.append("NULL");
            return false;
        }
        if (vector.getColumn().isLeaf()) {
            return appendQuoted(text, format(vector, index));
        }
        int start = text.length();
        if (!appendContainer(text, vector, index)) {
            return false;
        }
        // DuckDB 1.5 (not 2.0) ends an unquoted inner container at a bracket inside quotes.
        String inner = text.substring(start);
        text.setLength(start);
        return appendQuoted(text, inner);
    }

    private static boolean appendQuoted(StringBuilder text, String value) {
        boolean hasBracket = false;
        text.append('\'');
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            switch (c) {
                case '\\', '\'' -> text.append('\\');
                case '[', ']', '{', '}', '(', ')' -> hasBracket = true;
                default -> {}
            }
            text.append(c);
        }
        text.append('\'');
        return hasBracket;
    }
}
