package io.github.flinkducklake.core.metadata;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The catalog entry of a data file, with its deletes.
 *
 * @param location the absolute location
 * @param partialMax the highest snapshot id in the file, or null if it has no snapshot id column
 * @param mapping the name mapping of a file added without field ids; otherwise empty
 * @param deleteFiles the delete files of all retained snapshots
 * @param inlinedDeleteCount the number of further deletes that are inlined in the catalog
 */
public record DataFileEntry(
        long id,
        String location,
        long rowCount,
        long sizeBytes,
        SnapshotRange snapshotRange,
        @Nullable Long partialMax,
        @Nullable Long rowIdStart,
        Partition partition,
        List<MappedField> mapping,
        List<DeleteFile> deleteFiles,
        long inlinedDeleteCount) {

    /** A file of deleted row positions, as Parquet or as a deletion vector. */
    public record DeleteFile(
            long id,
            String location,
            long deleteCount,
            long sizeBytes,
            SnapshotRange snapshotRange,
            boolean isDeletionVector) {}

    /** Describes a file that is not in the catalog, so that a scan returns its snapshot ids. */
    public static DataFileEntry ofUnregistered(String location, long rowCount, long sizeBytes) {
        return new DataFileEntry(
                -1,
                location,
                rowCount,
                sizeBytes,
                new SnapshotRange(0, null),
                Long.MAX_VALUE,
                null,
                Partition.NONE,
                List.of(),
                List.of(),
                0);
    }

    public boolean hasDeletes() {
        return inlinedDeleteCount > 0 || !deleteFiles.isEmpty();
    }

    /** Capped at {@code rowCount}, because DuckDB's flush can count a deleted row twice. */
    public long getDeletedRowCount() {
        long inFiles = deleteFiles.stream().mapToLong(DeleteFile::deleteCount).max().orElse(0);
        return Math.min(rowCount, inlinedDeleteCount + inFiles);
    }

    /** Returns the id of the snapshot that added the file's newest row. */
    public long getLastSnapshotId() {
        return partialMax == null ? snapshotRange.begin() : partialMax;
    }
}
