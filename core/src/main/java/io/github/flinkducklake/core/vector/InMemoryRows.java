package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.types.Column;
import java.util.List;

/**
 * Rows that are not in a data file, such as inlined rows.
 *
 * @param columns the columns that the rows were written with. {@code rows} may hold any of them as
 *     text, and those that contain variants in their binary encoding.
 */
public record InMemoryRows(List<Column> columns, RowBatch rows) {}
