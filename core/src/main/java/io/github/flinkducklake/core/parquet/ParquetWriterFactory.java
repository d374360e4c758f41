package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.WrittenFile;
import java.io.IOException;

/** Writes Parquet files with DuckLake's field ids, sorted by the sort keys of their spec. */
public interface ParquetWriterFactory {

    /** Returns a writer that casts the columns of its input, by position, to those of the file. */
    ParquetWriter createWriter(FileIO fileIO, OutputFileSpec spec, long rowGroupBytes)
            throws IOException;

    /** Returns a writer that prepends the constant {@code dataFileLocation} to each input row. */
    ParquetWriter createDeleteWriter(FileIO fileIO, OutputFileSpec spec, String dataFileLocation)
            throws IOException;

    /**
     * Writes the rows of {@code scan} to one file with the same columns.
     *
     * @param useMultipleThreads whether a second thread may be used, which interleaves the rows
     */
    WrittenFile rewriteFiles(
            FileIO fileIO, OutputFileSpec spec, FileScan scan, boolean useMultipleThreads)
            throws IOException;
}
