package io.github.flinkducklake.core.duckdb;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.ParquetWriter;
import io.github.flinkducklake.core.parquet.RowSizeEstimate;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Passes batches to a {@code COPY} that starts with the first batch. */
final class DuckDbParquetWriter implements ParquetWriter {

    private final AsyncCopyTask copy;
    private final OutputFileSpec spec;
    private final long rowGroupBytes;
    private final Function<List<Column>, String> selectClause;
    private @Nullable RowBatchQueue queue;
    private long rowCount;
    private long inputBytes;

    /** {@code selectClause} derives the file's columns from the given input columns. */
    DuckDbParquetWriter(
            AsyncCopyTask copy,
            OutputFileSpec spec,
            long rowGroupBytes,
            Function<List<Column>, String> selectClause) {
        this.copy = copy;
        this.spec = spec;
        this.rowGroupBytes = rowGroupBytes;
        this.selectClause = selectClause;
    }

    @Override
    public void write(RowBatch rows) throws IOException {
        rowCount += rows.getRowCount();
        inputBytes += rows.getByteSize();
        if (queue == null) {
            var newQueue = new RowBatchQueue(rows);
            String sql = selectClause.apply(rows.getColumns()) + " FROM " + RowBatchQueue.VIEW;
            var statement = CopyStatement.of(spec, RowSizeEstimate.of(rows), rowGroupBytes);
            copy.start(DuckDbRelation.ofInput(sql, newQueue), statement, newQueue::abort);
            // Assigned last: without a running COPY, the next write would block indefinitely.
            queue = newQueue;
            return;
        }
        try {
            if (!queue.enqueue(rows)) {
                finish(); // Throws the failure that stopped the COPY.
            }
        } catch (InterruptedException e) {
            throw copy.createInterruptedException();
        }
        copy.syncInBackground();
    }

    @Override
    public long getInputBytes() {
        return inputBytes;
    }

    @Override
    public long getRowGroupBytes() {
        return rowGroupBytes;
    }

    @Override
    public long estimateFileSize() {
        // A sorted file is written only after its input has ended.
        boolean isSorted = !spec.sortKeys().isEmpty();
        return isSorted ? inputBytes / RowSizeEstimate.COMPRESSION_RATIO : copy.getFileSize();
    }

    @Override
    public void endInput() {
        requireNonNull(queue).endInput();
        copy.markInputEnded();
    }

    @Override
    public WrittenFile finish() throws IOException {
        endInput();
        return copy.finish(rowCount);
    }

    @Override
    public void close() throws IOException {
        if (queue != null) {
            queue.abort();
        }
        copy.close();
    }
}
