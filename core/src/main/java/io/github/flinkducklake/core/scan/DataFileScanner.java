package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.parquet.FileScan;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Reads data files as of one snapshot: columns are matched by field id or column mapping, missing
 * columns get their initial default, and deleted rows are skipped. The columns may include {@link
 * Column#ROW_ID}, {@link Column#SNAPSHOT_ID} and, for row positions, {@link
 * Column#DELETE_POSITION}.
 */
public final class DataFileScanner implements Closeable {

    /** The snapshot id that represents the latest snapshot. */
    public static final long CURRENT_SNAPSHOT = Long.MAX_VALUE;

    /** A data file, and the deletes that are inlined in the catalog for it. */
    public record FileScanTask(DataFileEntry file, PositionDeletes inlinedDeletes) {

        public static FileScanTask of(DataFileEntry file) {
            return new FileScanTask(file, new PositionDeletes());
        }

        /** Returns a task for a file that is not yet registered in the catalog. */
        public static FileScanTask of(Table table, WrittenFile file) {
            String location = table.location() + file.path();
            return of(DataFileEntry.ofUnregistered(location, file.rowCount(), file.sizeBytes()));
        }
    }

    private final ParquetEngine engine;
    private final FileIO fileIO;
    private final List<Column> columns;
    private final long snapshotId;
    private final LocalFileCache cache;
    private final List<FileScan.LocalDataFile> files = new ArrayList<>();
    private final BitSet deletedRows = new BitSet();
    private int bitCount;
    private long rowCount;

    public DataFileScanner(
            ParquetEngine engine, FileIO fileIO, List<Column> columns, long snapshotId) {
        this.engine = engine;
        this.fileIO = fileIO;
        this.columns = columns;
        this.snapshotId = snapshotId;
        this.cache = new LocalFileCache(engine, fileIO);
    }

    /** Reads the file's deletes, and downloads it if it is remote. Returns this scanner. */
    public DataFileScanner addFile(FileScanTask task) throws IOException {
        DataFileEntry file = task.file;
        int firstBit = bitCount;
        PositionDeletes.DeleteConsumer markDeleted =
                (position, deletedAt) -> {
                    int bit = firstBit + (int) position;
                    if (deletedAt <= snapshotId
                            && position < file.rowCount()
                            && !deletedRows.get(bit)) {
                        deletedRows.set(bit);
                        rowCount--;
                    }
                };
        boolean hasDeletes = !file.deleteFiles().isEmpty() || !task.inlinedDeletes.isEmpty();
        bitCount = hasDeletes ? Math.toIntExact(firstBit + file.rowCount()) : firstBit;
        rowCount += file.rowCount();
        task.inlinedDeletes.forEach(markDeleted);
        for (DataFileEntry.DeleteFile deleteFile : file.deleteFiles()) {
            if (deleteFile.snapshotRange().contains(snapshotId)) {
                new DeleteFileIO(engine, fileIO).read(deleteFile, markDeleted);
            }
        }
        Path path = cache.getLocalPath(file.location());
        files.add(new FileScan.LocalDataFile(file, path, hasDeletes ? firstBit : -1));
        return this;
    }

    /** Returns the live row count by the catalog. It is exact only for the current snapshot. */
    public long getRowCount() {
        return rowCount;
    }

    FileScan toFileScan(long firstRow, long endRow) {
        return new FileScan(columns, snapshotId, files, firstRow, endRow, deletedRows, rowCount);
    }

    /** Returns a reader, which the caller closes before this scanner. */
    public BatchReader openReader() throws IOException {
        FileScan scan = toFileScan(0, Long.MAX_VALUE);
        return engine.getScanner().scanFiles(scan, Filter.alwaysTrue(), columns);
    }

    /** Writes the live rows to one file. See {@link ParquetWriterFactory#rewriteFiles}. */
    public WrittenFile writeTo(OutputFileSpec spec, boolean useMultipleThreads) throws IOException {
        FileScan scan = toFileScan(0, Long.MAX_VALUE);
        return engine.getWriterFactory().rewriteFiles(fileIO, spec, scan, useMultipleThreads);
    }

    @Override
    public void close() throws IOException {
        cache.close();
    }
}
