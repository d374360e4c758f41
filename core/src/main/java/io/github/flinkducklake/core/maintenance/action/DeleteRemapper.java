package io.github.flinkducklake.core.maintenance.action;

import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.scan.RowLineageScanner;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Maps deletes to the positions of a newly written file. Sorting and partitioning move rows, so it
 * reads the file's row ids.
 */
public record DeleteRemapper(LakeContext lake) {
    /** Returns the snapshot that deleted a row version, or null if it is live. */
    public interface DeleteLookup {
        @Nullable Long findEndSnapshot(long rowId, long beginSnapshot);
    }

    /** Writes the delete file for {@code data}. Returns null if none of its rows is deleted. */
    public @Nullable WrittenFile writeDeleteFile(Table table, WrittenFile data, DeleteLookup lookup)
            throws IOException {
        var deletes = new PositionDeletes();
        var task = FileScanTask.of(table, data);
        RowLineageScanner.Visitor visitor =
                (rowId, begin, position) -> {
                    Long end = lookup.findEndSnapshot(rowId, begin);
                    if (end != null) {
                        deletes.add(position, end);
                    }
                };
        RowLineageScanner.scan(lake.duckDb(), lake.fileIO(), task, visitor);
        return deletes.isEmpty() ? null : writeDeleteFile(table, task.file().location(), deletes);
    }

    public WrittenFile writeDeleteFile(Table table, String dataFile, PositionDeletes deletes)
            throws IOException {
        return new DeleteFileIO(lake.duckDb(), lake.fileIO()).write(table, dataFile, deletes);
    }

    /** Returns the inlined deletes of {@code task} together with those of its delete files. */
    public PositionDeletes readAllDeletes(FileScanTask task) throws IOException {
        var deletes = new PositionDeletes();
        task.inlinedDeletes().forEach(deletes::add);
        for (var file : task.file().deleteFiles()) {
            new DeleteFileIO(lake.duckDb(), lake.fileIO()).read(file, deletes::add);
        }
        return deletes;
    }

    /**
     * Adds to {@code endSnapshotsByRowId} the rows that are live in {@code planned} and deleted in
     * {@code current}, and returns their count.
     */
    public long collectNewDeletes(
            FileScanTask planned, FileScanTask current, Map<Long, Long> endSnapshotsByRowId)
            throws IOException {
        PositionDeletes.Sorted deleted = readAllDeletes(current).toSorted();
        var count = new AtomicLong();
        RowLineageScanner.Visitor visitor =
                (rowId, begin, position) -> {
                    int index = Arrays.binarySearch(deleted.positions(), (int) position);
                    if (index >= 0) {
                        endSnapshotsByRowId.put(rowId, deleted.snapshots()[index]);
                        count.incrementAndGet();
                    }
                };
        RowLineageScanner.scan(lake.duckDb(), lake.fileIO(), planned, visitor);
        return count.get();
    }
}
