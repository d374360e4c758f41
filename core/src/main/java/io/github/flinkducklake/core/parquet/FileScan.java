package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.types.Column;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;

/**
 * Local data files, and the rows and columns to read from them.
 *
 * @param firstRow the first position to read in each file, inclusive; {@code endRow} is exclusive
 * @param deletedRows one bit for each row of each file that has deletes
 * @param rowCount the row count that the catalog records for the files, minus the deleted rows
 */
public record FileScan(
        List<Column> columns,
        long snapshotId,
        List<LocalDataFile> files,
        long firstRow,
        long endRow,
        BitSet deletedRows,
        long rowCount) {

    /** {@code firstBit} is the file's offset in {@code deletedRows}, or -1 if it has no deletes. */
    public record LocalDataFile(DataFileEntry entry, Path path, int firstBit) {
        public boolean hasDeletes() {
            return firstBit >= 0;
        }
    }
}
