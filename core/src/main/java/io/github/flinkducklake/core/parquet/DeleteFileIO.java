package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.metadata.DataFileEntry.DeleteFile;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Reads and writes delete files, which list the deleted positions of one data file. */
public record DeleteFileIO(ParquetEngine engine, FileIO fileIO) {

    /** The position, and the id of the snapshot that deleted it. */
    public static final List<Column> ENTRY_COLUMNS =
            List.of(Column.DELETE_POSITION, Column.SNAPSHOT_ID);

    private static final List<Column> FILE_COLUMNS =
            List.of(Column.DELETE_FILE_PATH, Column.DELETE_POSITION, Column.SNAPSHOT_ID);

    /** Reports each position with a snapshot id that is at least the file's begin snapshot. */
    public void read(DeleteFile file, PositionDeletes.DeleteConsumer consumer) throws IOException {
        try (var cache = new LocalFileCache(engine, fileIO)) {
            Path path = cache.getLocalPath(file.location());
            if (file.isDeletionVector()) {
                PuffinDeletionVectorReader.read(path, file.snapshotRange().begin(), consumer);
                return;
            }
            BatchReader reader = engine.getScanner().scanDeleteFile(file, path);
            reader.forEachBatch(rows -> {
                for (int i = 0; i < rows.getRowCount(); i++) {
                    consumer.accept(rows.getVector(0).getLong(i), rows.getVector(1).getLong(i));
                }
            });
        }
    }

    /** Returns the data files that a Parquet delete file names. Scans use the catalog instead. */
    public List<String> listReferencedDataFiles(Path file) throws IOException {
        return engine.getScanner().listReferencedDataFiles(file);
    }

    /**
     * Writes a delete file with the snapshot id of each position, so that it is valid for every
     * snapshot. {@code deletes} must not be empty.
     */
    public WrittenFile write(Table table, String dataFile, PositionDeletes deletes)
            throws IOException {
        String name = OutputFileSpec.generateFileName().replace(".", "-delete.");
        var spec =
                new OutputFileSpec(table, FILE_COLUMNS, name, Partition.NONE, List.of(), List.of());
        PositionDeletes.Sorted sorted = deletes.toSorted();
        try (var writer = engine.getWriterFactory().createDeleteWriter(fileIO, spec, dataFile)) {
            RowBatch rows = RowBatch.empty(ENTRY_COLUMNS);
            for (int i = 0; i < sorted.positions().length; i++) {
                rows.getVector(0).addLong(sorted.positions()[i]);
                rows.getVector(1).addLong(sorted.snapshots()[i]);
                if (rows.isFull() || i + 1 == sorted.positions().length) {
                    writer.write(rows);
                    rows = rows.createEmptyLike();
                }
            }
            return writer.finish();
        }
    }
}
