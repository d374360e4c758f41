package io.github.flinkducklake.core.types;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.exception.ValidationException;
import java.util.List;

/** Limits on schemas and rows that keep a writer within a TaskManager's default memory. */
public final class SchemaLimits {
    public static final int MAX_ROW_BYTES = 16 << 20;

    /** The maximum number of leaf columns, nested ones included. */
    public static final int MAX_COLUMNS = 2_000;

    public static final int MAX_DEPTH = 32;

    private SchemaLimits() {}

    public static void validateColumns(List<Column> columns) {
        for (Column column : columns) {
            if (column.getDepth() > MAX_DEPTH) {
                throw new ValidationException(
                        "Column '%s' is nested %d levels deep, and the limit is %d. Flatten it, or"
                                + " write it as JSON in a string.",
                        column.name(), column.getDepth(), MAX_DEPTH);
            }
        }
        long leafCount = columns.stream().flatMap(Column::flatten).filter(Column::isLeaf).count();
        if (leafCount > MAX_COLUMNS) {
            throw new ValidationException(
                    "The rows have %d columns and nested fields, and the limit is %d. Split the"
                            + " table, or combine columns in a map.",
                    leafCount, MAX_COLUMNS);
        }
    }

    public static InvalidValueException newRowTooLargeError() {
        return new InvalidValueException(
                "its row is larger than the limit of %d MiB. Split the value, or store it elsewhere"
                        + " and write its location.",
                MAX_ROW_BYTES >> 20);
    }
}
