package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.InMemoryRows;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Reads rows from local Parquet files or from memory. The caller closes each reader. */
public interface RowScanner {

    /** Reads the rows that match {@code filter}, cast by position to {@code outputColumns}. */
    BatchReader scanFiles(FileScan scan, Filter filter, List<Column> outputColumns)
            throws IOException;

    /** Reads {@code rows} as {@link #scanFiles} would read {@code columns} from a file of them. */
    BatchReader scanRows(
            InMemoryRows rows, List<Column> columns, Filter filter, List<Column> outputColumns)
            throws IOException;

    /** Reads two columns: each deleted position, and the id of the snapshot that deleted it. */
    BatchReader scanDeleteFile(DataFileEntry.DeleteFile file, Path path) throws IOException;

    /** Returns the distinct data file locations in the delete file at {@code path}. */
    List<String> listReferencedDataFiles(Path path) throws IOException;

    /** Returns true if a timestamp within {@code fieldName} has sub-microsecond digits. */
    boolean hasNanoseconds(DataFileEntry file, Path path, String fieldName) throws IOException;
}
