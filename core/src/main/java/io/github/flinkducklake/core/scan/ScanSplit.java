package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.parquet.RowScanner;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.InMemoryRows;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A part of one table at one snapshot that can be read without the catalog: a group of files, a row
 * range of one file, or a batch of inlined rows.
 *
 * @param firstRow the first position to read in each file, inclusive; {@code endRow} is exclusive
 */
public record ScanSplit(
        UUID tableUuid,
        long snapshotId,
        List<FileScanTask> files,
        long firstRow,
        long endRow,
        @Nullable InMemoryRows inMemoryRows) {

    public static ScanSplit ofFiles(UUID tableUuid, long snapshotId, List<FileScanTask> files) {
        return new ScanSplit(tableUuid, snapshotId, files, 0, Long.MAX_VALUE, null);
    }

    /** Returns a split for a file that is not yet registered in the catalog. */
    public static ScanSplit ofFile(Table table, WrittenFile file) {
        var task = FileScanTask.of(table, file);
        return ofFiles(table.uuid(), DataFileScanner.CURRENT_SNAPSHOT, List.of(task));
    }

    public static ScanSplit ofRows(UUID tableUuid, long snapshotId, InMemoryRows rows) {
        return new ScanSplit(tableUuid, snapshotId, List.of(), 0, Long.MAX_VALUE, rows);
    }

    /** Returns a reader that yields the same rows in the same order each time. */
    public BatchReader openReader(ParquetEngine engine, FileIO fileIO, ScanSpec spec)
            throws IOException {
        RowScanner rows = engine.getScanner();
        if (inMemoryRows != null) {
            return rows.scanRows(
                    inMemoryRows, spec.storedColumns(), spec.filter(), spec.outputColumns());
        }
        var scanner = new DataFileScanner(engine, fileIO, spec.storedColumns(), snapshotId);
        try {
            for (FileScanTask file : files) {
                scanner.addFile(file);
            }
            var scan = scanner.toFileScan(firstRow, endRow);
            return rows.scanFiles(scan, spec.filter(), spec.outputColumns()).closeLast(scanner);
        } catch (Throwable e) {
            CloseableUtil.closeAfterFailure(e, scanner);
            throw e;
        }
    }
}
