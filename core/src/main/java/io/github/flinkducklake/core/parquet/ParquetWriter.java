package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.Closeable;
import java.io.IOException;

/** Writes batches to one Parquet file. Closing it before {@link #finish} deletes the file. */
public interface ParquetWriter extends Closeable {

    /** Appends {@code rows}, which the caller must not modify afterwards. May block. */
    void write(RowBatch rows) throws IOException;

    /** Returns the in-memory size of all batches written so far. */
    long getInputBytes();

    /** Returns the target row group size, which approximates the writer's memory use. */
    long getRowGroupBytes();

    long estimateFileSize();

    /** Lets the file complete in the background. At least one row must have been written. */
    void endInput();

    /** Ends the input, and waits until the file is durable. */
    WrittenFile finish() throws IOException;
}
