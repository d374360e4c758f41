package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.metadata.Table;
import org.jspecify.annotations.Nullable;

/**
 * A live table, and the properties that determine how rows can be added to it.
 *
 * @param canDeleteInlinedRows false if DuckDB 1.5's flush would then delete the wrong rows
 * @param inlinable whether this catalog can store its rows, and the connector can flush them safely
 * @param inlinedTable the inlined table for new rows; null until one has the current columns
 */
public record TableState(
        Table table,
        boolean canDeleteInlinedRows,
        boolean inlinable,
        @Nullable String inlinedTable) {}
