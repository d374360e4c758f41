package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.CatalogDialect.StorageEncoding;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import java.sql.SQLException;

/** Reads the rows of an inlined data table into column vectors, one row per call. */
public interface InlinedRowCursor extends AutoCloseable {
    /** A column to read. {@code expression} is its quoted name, or a SQL expression over it. */
    record SourceColumn(String expression, Column column, StorageEncoding encoding) {}

    /** Appends the next row to {@code vectors}, one per column. Returns false at the end. */
    boolean readRow(ColumnVector[] vectors) throws SQLException;

    @Override
    void close() throws SQLException;
}
