package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.io.TempFileProvider;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.types.Column;
import java.io.Closeable;
import java.io.IOException;
import java.time.Instant;
import java.util.List;

/** Reads and writes Parquet files, and evaluates expressions in DuckDB's SQL dialect. */
public interface ParquetEngine extends ExpressionEvaluator, TempFileProvider, Closeable {

    RowScanner getScanner();

    ParquetWriterFactory getWriterFactory();

    ParquetFooterReader getFooterReader();

    /**
     * Returns the longest prefix of {@code keys} that is valid for {@code columns}. Dropping the
     * other keys is safe, because no reader depends on the sort order.
     */
    List<SortField> selectValidSortKeys(List<SortField> keys, List<Column> columns)
            throws IOException;

    /** Returns true if DuckDB quotes the identifier {@code name} when it formats an expression. */
    boolean requiresQuoting(String name) throws IOException;

    /**
     * Returns {@code now} minus {@code interval}, which is in DuckDB's syntax.
     *
     * @throws ValidationException if {@code interval} is invalid or negative
     */
    Instant subtractInterval(Instant now, String interval);
}
