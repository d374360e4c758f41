package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.parquet.ParquetWriter;
import io.github.flinkducklake.core.util.CloseableUtil;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Queue;

/** Owns a fanout writer's files until they are returned, and bounds their total memory. */
final class OpenWriterPool implements Closeable {
    /** Allows three files with default row groups, or one such file and 11 with fanout ones. */
    private static final long MAX_BYTES = 120L << 20;

    private final ParquetEngine engine;
    private final FileIO fileIO;
    private final Table table;
    private final List<ParquetWriter> openWriters = new ArrayList<>();
    private final Queue<ParquetWriter> finishingWriters = new ArrayDeque<>();
    private final List<WrittenFile> finishedFiles = new ArrayList<>();

    OpenWriterPool(ParquetEngine engine, FileIO fileIO, Table table) {
        this.engine = engine;
        this.fileIO = fileIO;
        this.table = table;
    }

    /** Returns true if another file with this row group size can stay open. */
    boolean hasCapacity(long rowGroupBytes) {
        return openWriters.isEmpty() || sumRowGroupBytes(openWriters) + rowGroupBytes <= MAX_BYTES;
    }

    private static long sumRowGroupBytes(Collection<ParquetWriter> files) {
        return files.stream().mapToLong(ParquetWriter::getRowGroupBytes).sum();
    }

    /** Opens a file, after waiting for finishing files while the memory limit is exceeded. */
    ParquetWriter openWriter(OutputFileSpec target, long rowGroupBytes) throws IOException {
        long availableBytes = MAX_BYTES - sumRowGroupBytes(openWriters) - rowGroupBytes;
        while (!finishingWriters.isEmpty() && sumRowGroupBytes(finishingWriters) > availableBytes) {
            awaitOldest();
        }

        ParquetWriter file = engine.getWriterFactory().createWriter(fileIO, target, rowGroupBytes);
        openWriters.add(file);
        return file;
    }

    /** Ends the input of {@code file}, which then completes in the background. */
    void finishAsync(ParquetWriter file) {
        file.endInput();
        finishingWriters.add(file);
        openWriters.remove(file);
    }

    private void awaitOldest() throws IOException {
        finishedFiles.add(finishingWriters.element().finish());
        finishingWriters.remove();
    }

    /** Waits until the finishing files are durable, and returns those not yet returned. */
    List<WrittenFile> takeFinishedFiles() throws IOException {
        while (!finishingWriters.isEmpty()) {
            awaitOldest();
        }
        List<WrittenFile> files = List.copyOf(finishedFiles);
        finishedFiles.clear();
        return files;
    }

    /** Deletes the files that were not returned, because nothing can refer to them. */
    @Override
    public void close() throws IOException {
        List<Closeable> closeables = new ArrayList<>(openWriters);
        closeables.addAll(finishingWriters);
        finishedFiles.forEach(
                file -> closeables.add(() -> fileIO.delete(table.location() + file.path())));
        CloseableUtil.closeAll(closeables);
    }
}
