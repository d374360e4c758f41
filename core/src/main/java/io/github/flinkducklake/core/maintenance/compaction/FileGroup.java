package io.github.flinkducklake.core.maintenance.compaction;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.types.Column;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** Files of one partition in snapshot order, and the columns of the file that replaces them. */
record FileGroup(List<DataFileEntry> files, List<Column> columns) {
    /** Bounds one DuckDB statement and one commit. */
    static final int MAX_FILES = 1_000;

    /** A scan marks deleted rows in one bit set. */
    private static final long MAX_ROWS = 1L << 30;

    /** Splits the files into groups whose total {@code size} just reaches {@code targetSize}. */
    List<FileGroup> pack(long targetSize, ToLongFunction<DataFileEntry> size) {
        List<DataFileEntry> sorted = new ArrayList<>(files);
        sorted.sort(Comparator.comparingLong(file -> file.snapshotRange().begin()));
        List<FileGroup> groups = new ArrayList<>();
        List<DataFileEntry> current = List.of();
        long sizeBytes = 0;
        long rowCount = 0;
        for (DataFileEntry file : sorted) {
            if (current.isEmpty()
                    || sizeBytes >= targetSize
                    || current.size() == MAX_FILES
                    || rowCount + file.rowCount() > MAX_ROWS) {
                current = new ArrayList<>();
                groups.add(new FileGroup(current, columns));
                sizeBytes = 0;
                rowCount = 0;
            }
            current.add(file);
            sizeBytes += size.applyAsLong(file);
            rowCount += file.rowCount();
        }
        return groups;
    }

    static List<DataFileEntry> listFiles(List<FileGroup> groups) {
        return groups.stream().flatMap(group -> group.files.stream()).toList();
    }

    Partition getPartition() {
        return files.get(0).partition();
    }

    long getSizeBytes() {
        return files.stream().mapToLong(DataFileEntry::sizeBytes).sum();
    }

    long getFirstSnapshotId() {
        return files.get(0).snapshotRange().begin();
    }

    long getLastSnapshotId() {
        return files.stream().mapToLong(DataFileEntry::getLastSnapshotId).max().orElseThrow();
    }
}
