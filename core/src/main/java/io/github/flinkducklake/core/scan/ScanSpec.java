package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.types.Column;
import java.io.Serializable;
import java.util.List;

/**
 * The columns and rows to read from a table.
 *
 * @param storedColumns at least one table column, including every column of {@code filter}
 * @param outputColumns for each stored column, the column that it is cast to
 */
public record ScanSpec(List<Column> storedColumns, List<Column> outputColumns, Filter filter)
        implements Serializable {

    public static ScanSpec of(List<Column> columns) {
        return new ScanSpec(columns, columns, Filter.alwaysTrue());
    }
}
