package io.github.flinkducklake.core.write;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.io.TempFileProvider;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader.BatchConsumer;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the rows of partitions until they are written to a file: as slices of recent batches, and
 * past a memory limit in a temporary file. Memory use does not depend on the number of partitions.
 */
final class SpillableRowBuffer implements AutoCloseable {
    private static final long MAX_MEMORY_BYTES = 16L << 20;

    private record Slice(RowBatch batch, int from, int to) {
        Slice(RowBatch batch) {
            this(batch, 0, batch.getRowCount());
        }

        boolean isEntireBatch() {
            return to - from == batch.getRowCount();
        }

        void copyTo(RowBatch target) {
            target.addRange(batch, from, to);
        }
    }

    private record SpilledChunk(long offset, int length) {}

    /** One partition's buffered rows, oldest first. */
    static final class PartitionBuffer {
        private final List<SpilledChunk> spilledChunks = new ArrayList<>();
        private final List<Slice> slices = new ArrayList<>();
        private long bytes;

        long getByteSize() {
            return bytes;
        }

        boolean isEmpty() {
            return spilledChunks.isEmpty() && slices.isEmpty();
        }
    }

    private final TempFileProvider tempFiles;
    private List<Column> columns = List.of();
    private @Nullable FileChannel spillFile;
    private long memoryBytes;

    SpillableRowBuffer(TempFileProvider tempFiles) {
        this.tempFiles = tempFiles;
    }

    void add(PartitionBuffer buffer, RowBatch batch, int from, int to, long bytes) {
        buffer.slices.add(new Slice(batch, from, to));
        buffer.bytes += bytes;
        memoryBytes += bytes;
    }

    boolean isFull() {
        return memoryBytes > MAX_MEMORY_BYTES;
    }

    boolean hasSpilled() {
        return spillFile != null;
    }

    /** Moves all slices to the spill file. {@code buffers} must include every non-empty buffer. */
    void spill(Collection<PartitionBuffer> buffers) throws IOException {
        RowBatch rows = null;
        for (PartitionBuffer buffer : buffers) {
            if (!buffer.slices.isEmpty()) {
                columns = buffer.slices.get(0).batch.getColumns();
                rows = rows == null ? RowBatch.empty(columns) : rows.createEmptyLike();
                for (Slice slice : buffer.slices) {
                    slice.copyTo(rows);
                }
                buffer.slices.clear();
                buffer.spilledChunks.add(writeChunk(rows));
            }
        }
        memoryBytes = 0;
    }

    private SpilledChunk writeChunk(RowBatch rows) throws IOException {
        if (spillFile == null) {
            Path path = tempFiles.newTempFile();
            spillFile = FileChannel.open(path, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
        }
        var bytes = new ByteArrayOutputStream((int) rows.getByteSize() + 1024);
        rows.writeTo(new DataOutputStream(bytes));
        long offset = spillFile.size();
        bytes.writeTo(Channels.newOutputStream(spillFile.position(offset)));
        return new SpilledChunk(offset, bytes.size());
    }

    private RowBatch readChunk(SpilledChunk chunk) throws IOException {
        var in = Channels.newInputStream(requireNonNull(spillFile).position(chunk.offset));
        byte[] bytes = new byte[chunk.length];
        new DataInputStream(in).readFully(bytes);
        return RowBatch.readFrom(new DataInputStream(new ByteArrayInputStream(bytes)), columns);
    }

    /** Passes the rows of {@code buffers} to {@code consumer} in full batches, and removes them. */
    void drain(List<PartitionBuffer> buffers, BatchConsumer consumer) throws IOException {
        var coalescer = new BatchCoalescer(consumer);
        for (PartitionBuffer buffer : buffers) {
            for (SpilledChunk chunk : buffer.spilledChunks) {
                coalescer.add(new Slice(readChunk(chunk)));
            }
            for (Slice slice : buffer.slices) {
                coalescer.add(slice);
            }
            buffer.spilledChunks.clear();
            buffer.slices.clear();
            buffer.bytes = 0;
        }
        coalescer.flush();
    }

    /** Combines small slices. An entire batch is not copied if it is large or the only one. */
    private static final class BatchCoalescer {
        private static final long LARGE_BYTES = 1L << 20;

        private final BatchConsumer consumer;
        private @Nullable RowBatch rows;
        private boolean ownsRows;

        BatchCoalescer(BatchConsumer consumer) {
            this.consumer = consumer;
        }

        void add(Slice slice) throws IOException {
            boolean isLarge = slice.isEntireBatch() && slice.batch.getByteSize() >= LARGE_BYTES;
            if (isLarge) {
                flush();
            }
            if (rows == null && slice.isEntireBatch()) {
                rows = slice.batch;
            } else {
                RowBatch combined =
                        ownsRows ? requireNonNull(rows) : RowBatch.empty(slice.batch.getColumns());
                if (rows != null && !ownsRows) {
                    new Slice(rows).copyTo(combined);
                }
                slice.copyTo(combined);
                rows = combined;
                ownsRows = true;
            }
            if (isLarge || rows.isFull()) {
                flush();
            }
        }

        void flush() throws IOException {
            if (rows != null) {
                consumer.accept(rows);
            }
            rows = null;
            ownsRows = false;
        }
    }

    /** Deletes the spill file. If all buffers were drained, this object can be used again. */
    @Override
    public void close() throws IOException {
        memoryBytes = 0;
        if (spillFile != null) {
            spillFile.close();
            spillFile = null;
        }
    }
}
