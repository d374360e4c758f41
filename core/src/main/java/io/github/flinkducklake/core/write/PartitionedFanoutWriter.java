package io.github.flinkducklake.core.write;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.parquet.ParquetWriter;
import io.github.flinkducklake.core.parquet.RowGroupSizer;
import io.github.flinkducklake.core.parquet.RowSizeEstimate;
import io.github.flinkducklake.core.partition.Partitioner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows to a table's data files, partitioned, sorted, and rolled at the target file size. Up
 * to 12 large partitions stream into open files. The others are buffered in a {@link
 * SpillableRowBuffer}, and each is written to one file at the end.
 */
public final class PartitionedFanoutWriter implements AutoCloseable {
    /** A smaller partition does not justify a separate file from each parallel writer. */
    private static final long LARGE_PARTITION_BYTES = 2L << 20;

    /** When several files are open, rows are passed to each in batches of this size. */
    private static final long PENDING_BATCH_BYTES = 512L << 10;

    /**
     * A larger file is finished when this many input bytes had no row for it, as happens to past
     * partitions of a time-ordered stream.
     */
    private static final long IDLE_BYTES = 16L << 20;

    private static final class PartitionWriter {
        final Partition partition;
        final SpillableRowBuffer.PartitionBuffer buffer = new SpillableRowBuffer.PartitionBuffer();
        @Nullable ParquetWriter file;

        /** Rows for the open file. They precede those in {@code buffer}. */
        @Nullable RowBatch pendingBatch;

        long lastWriteOffset;

        PartitionWriter(Partition partition) {
            this.partition = partition;
        }

        boolean isSmall() {
            return file == null && buffer.getByteSize() < LARGE_PARTITION_BYTES;
        }
    }

    private final ParquetEngine engine;

    private final Table table;
    private final List<Column> columns;
    private final Supplier<String> fileNames;
    private final SpillableRowBuffer rowBuffer;
    private final Map<Partition, PartitionWriter> writers = new LinkedHashMap<>();
    private final List<PartitionWriter> openWriters = new ArrayList<>();
    private final OpenWriterPool pool;
    private Partitioner partitioner;
    private @Nullable List<SortField> sortKeys;
    private long bytesSeen;
    private long rowsSeen;
    private boolean usesSmallRowGroups;

    /** The files have {@code columns}, which must include the table's partition keys. */
    public PartitionedFanoutWriter(
            ParquetEngine engine,
            FileIO fileIO,
            Table table,
            List<Column> columns,
            Supplier<String> fileNames) {
        this.engine = engine;
        this.pool = new OpenWriterPool(engine, fileIO, table);
        this.table = table;
        this.columns = columns;
        this.fileNames = fileNames;
        this.rowBuffer = new SpillableRowBuffer(engine);
        this.partitioner = new Partitioner(table.withColumns(columns), engine);
    }

    /** Uses small row groups, so that encoding overlaps with the arrival of further rows. */
    public PartitionedFanoutWriter withSmallRowGroups() {
        usesSmallRowGroups = true;
        return this;
    }

    public void write(RowBatch rows) throws IOException {
        long bytes = rows.getByteSize();
        bytesSeen += bytes;
        rowsSeen += rows.getRowCount();
        if (table.getPartitionSpec().isEmpty()) {
            bufferRows(getWriter(Partition.NONE), rows, 0, rows.getRowCount(), bytes);
            return;
        }
        Map<PartitionWriter, int[]> toBuffer = new LinkedHashMap<>();
        Map<Partition, int[]> parts = partitioner.split(rows);
        for (var part : parts.entrySet()) {
            PartitionWriter writer = getWriter(part.getKey());
            if (writer.file != null && writer.buffer.isEmpty() && parts.size() > 1) {
                addToPendingBatch(writer, rows, part.getValue());
            } else {
                toBuffer.put(writer, part.getValue());
            }
        }
        RowBatch grouped = rows;
        if (!toBuffer.isEmpty() && parts.size() > 1) {
            // Grouped while the batch is in the CPU cache, so that later copies move whole ranges.
            int[] indexes = toBuffer.values().stream().flatMapToInt(IntStream::of).toArray();
            grouped = rows.selectRows(indexes);
        }
        int from = 0;
        for (var part : toBuffer.entrySet()) {
            int to = from + part.getValue().length;
            bufferRows(part.getKey(), grouped, from, to, bytes * (to - from) / rows.getRowCount());
            from = to;
        }
        if (rowBuffer.isFull()) {
            for (PartitionWriter writer : List.copyOf(openWriters)) {
                flushBuffer(writer, getRowGroupBytes());
            }
            spill();
        }
    }

    public void writeAll(List<RowBatch> batches) throws IOException {
        for (RowBatch rows : batches) {
            write(rows);
        }
    }

    private PartitionWriter getWriter(Partition partition) {
        PartitionWriter writer = writers.computeIfAbsent(partition, PartitionWriter::new);
        writer.lastWriteOffset = bytesSeen;
        return writer;
    }

    private void addToPendingBatch(PartitionWriter writer, RowBatch rows, int[] positions)
            throws IOException {
        if (writer.pendingBatch == null) {
            writer.pendingBatch = RowBatch.empty(rows.getColumns());
        }
        RowBatch pendingBatch = writer.pendingBatch;
        pendingBatch.addAll(rows, positions);
        if (pendingBatch.getByteSize() >= PENDING_BATCH_BYTES) {
            writer.pendingBatch = pendingBatch.createEmptyLike();
            writeToFile(writer, pendingBatch, getRowGroupBytes());
        }
    }

    private void bufferRows(PartitionWriter writer, RowBatch rows, int from, int to, long bytes)
            throws IOException {
        rowBuffer.add(writer.buffer, rows, from, to, bytes);
        if (writer.buffer.getByteSize() >= LARGE_PARTITION_BYTES
                && (writer.file != null || tryToFreeCapacity())) {
            flushBuffer(writer, getRowGroupBytes());
        }
    }

    /** Finishes idle files. Returns true if another file can be opened. */
    private boolean tryToFreeCapacity() throws IOException {
        for (PartitionWriter writer : List.copyOf(openWriters)) {
            if (bytesSeen - writer.lastWriteOffset > IDLE_BYTES
                    && requireNonNull(writer.file).getInputBytes() > IDLE_BYTES) {
                flushBuffer(writer, getRowGroupBytes());
                endFile(writer);
            }
        }
        return pool.hasCapacity(getRowGroupBytes());
    }

    private long getRowGroupBytes() {
        if (usesSmallRowGroups) {
            return RowGroupSizer.getPipelinedBytes(table);
        }
        return writers.size() == 1
                ? RowGroupSizer.getDefaultBytes(table)
                : RowGroupSizer.getFanoutBytes(table, bytesSeen / rowsSeen);
    }

    private void spill() throws IOException {
        rowBuffer.spill(writers.values().stream().map(writer -> writer.buffer).toList());
    }

    private void flushBuffer(PartitionWriter writer, long rowGroupBytes) throws IOException {
        RowBatch pendingBatch = writer.pendingBatch;
        writer.pendingBatch = null;
        if (pendingBatch != null && pendingBatch.getRowCount() > 0) {
            writeToFile(writer, pendingBatch, rowGroupBytes);
        }
        rowBuffer.drain(List.of(writer.buffer), rows -> writeToFile(writer, rows, rowGroupBytes));
    }

    private void writeToFile(PartitionWriter writer, RowBatch rows, long rowGroupBytes)
            throws IOException {
        var file = writer.file == null ? openFile(writer, rows, rowGroupBytes) : writer.file;
        file.write(rows);
        if (file.estimateFileSize() >= table.options().getTargetFileSize()) {
            endFile(writer);
        }
    }

    private ParquetWriter openFile(PartitionWriter writer, RowBatch first, long rowGroupBytes)
            throws IOException {
        if (sortKeys == null) {
            sortKeys = engine.selectValidSortKeys(table.layout().sortFields(), columns);
        }
        String path = partitioner.getDirectory(writer.partition) + fileNames.get();
        var spec = new OutputFileSpec(table, columns, path, writer.partition, sortKeys, List.of());
        long bytes = rowGroupBytes;
        if (writers.size() == 1) {
            bytes = RowGroupSizer.getSingleFileBytes(RowSizeEstimate.of(first), table, bytes);
        }
        writer.file = pool.openWriter(spec, bytes);
        openWriters.add(writer);
        return writer.file;
    }

    private void endFile(PartitionWriter writer) {
        if (writer.file != null) {
            pool.finishAsync(writer.file);
            writer.file = null;
            writer.pendingBatch = null;
            openWriters.remove(writer);
        }
    }

    /** Writes all rows, and returns the durable files written since the previous call. */
    public List<WrittenFile> finish() throws IOException {
        List<WrittenFile> written = finishMatching(writer -> true);
        reset();
        return written;
    }

    /** Like {@link #finish}, but leaves small partitions for {@link #takeBufferedRows}. */
    public List<WrittenFile> finishLargePartitions() throws IOException {
        return finishMatching(writer -> !writer.isSmall());
    }

    private List<WrittenFile> finishMatching(Predicate<PartitionWriter> filter) throws IOException {
        List<PartitionWriter> selected = new ArrayList<>(openWriters);
        writers.values().stream().filter(filter.and(w -> w.file == null)).forEach(selected::add);
        for (PartitionWriter writer : selected) {
            flushBuffer(writer, RowGroupSizer.getDefaultBytes(table));
            endFile(writer);
        }
        return pool.takeFinishedFiles();
    }

    /** Supplies a part of the buffered rows, which may stay in the spill file until then. */
    public interface BufferedRowsSupplier {
        List<RowBatch> get() throws IOException;
    }

    /**
     * Returns the rows that {@link #finishLargePartitions} left. Call each supplier once, in order,
     * before the next {@link #write}.
     */
    public List<BufferedRowsSupplier> takeBufferedRows() throws IOException {
        // The consumer of this many rows needs the memory, and may run in the same process.
        if (rowBuffer.hasSpilled()) {
            spill();
        }
        List<List<SpillableRowBuffer.PartitionBuffer>> parts = new ArrayList<>();
        long bytes = LARGE_PARTITION_BYTES;
        for (PartitionWriter writer : writers.values()) {
            if (!writer.buffer.isEmpty()) {
                if (bytes >= LARGE_PARTITION_BYTES) {
                    parts.add(new ArrayList<>());
                    bytes = 0;
                }
                parts.get(parts.size() - 1).add(writer.buffer);
                bytes += writer.buffer.getByteSize();
            }
        }
        if (parts.isEmpty()) {
            reset();
        }
        List<BufferedRowsSupplier> suppliers = new ArrayList<>();
        for (var part : parts) {
            boolean isLast = suppliers.size() == parts.size() - 1;
            suppliers.add(() -> {
                List<RowBatch> rows = new ArrayList<>();
                rowBuffer.drain(part, rows::add);
                if (isLast) {
                    reset();
                }
                return rows;
            });
        }
        return suppliers;
    }

    private void reset() throws IOException {
        writers.clear();
        rowBuffer.close();
        partitioner = new Partitioner(table.withColumns(columns), engine);
    }

    /** Deletes the files that no call has returned. */
    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(pool, rowBuffer);
    }
}
