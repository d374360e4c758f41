package io.github.flinkducklake.core.upsert;

import static io.github.flinkducklake.core.scan.DataFileScanner.CURRENT_SNAPSHOT;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.scan.ScanPlanner;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.upsert.KeyIndex.IndexedFile;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.roaringbitmap.RoaringBitmap;

/**
 * The difference between a {@link KeyIndex} and its table at a snapshot. The keys of every file
 * that is new to the index are read, whichever writer added it, because DuckDB 1.5's merge can
 * renumber rows and an {@code UPDATE} can change a key.
 */
final class KeyIndexRefresh {
    final KeyIndex index;
    final TableState state;
    private final long snapshotId;
    private final boolean hasChanges;
    private final List<IndexedFile> removedFiles = new ArrayList<>();
    private final Map<IndexedFile, FileScanTask> filesWithNewDeletes = new HashMap<>();
    private final Map<IndexedFile, DataFileEntry> unchangedFiles = new HashMap<>();
    private final List<FileScanTask> addedFiles = new ArrayList<>();
    private List<ScanSplit> inlinedSplits = List.of();
    private long liveRowCount;

    /** Reads the catalog, whose last committed snapshot is {@code snapshotId}, but no file. */
    KeyIndexRefresh(
            CatalogTransaction transaction, TableState state, KeyIndex index, long snapshotId)
            throws SQLException, IOException {
        this.index = index;
        this.state = state;
        this.snapshotId = snapshotId;
        var snapshots = transaction.getSnapshotStore();
        var anyChange = PendingSnapshot.ChangeType.values();
        this.hasChanges =
                index.snapshotId == KeyIndex.UNKNOWN_SNAPSHOT
                        || (index.snapshotId != snapshotId
                                && snapshots.mayHaveChangeSince(
                                        index.snapshotId, state.table().id(), anyChange));
        if (hasChanges) {
            compareWithCatalog(transaction, state.table());
        }
    }

    private void compareWithCatalog(CatalogTransaction transaction, Table table)
            throws SQLException, IOException {
        Map<List<Object>, IndexedFile> indexedFiles = new HashMap<>();
        for (IndexedFile indexed : index.listFiles()) {
            indexedFiles.put(getFileKey(requireNonNull(indexed.file)), indexed);
        }
        List<DataFileEntry> filesToRead = new ArrayList<>();
        List<DataFileEntry> liveFiles = transaction.getFileReader().listLive(table);
        for (DataFileEntry file : liveFiles) {
            long rowCount = file.rowCount() - file.getDeletedRowCount();
            liveRowCount += rowCount;
            IndexedFile indexed = indexedFiles.get(getFileKey(file));
            if (indexed != null && indexed.liveRowCount == rowCount) {
                unchangedFiles.put(indexed, file);
            } else if (indexed == null || !file.equals(indexed.file)) {
                filesToRead.add(file);
            }
        }
        var planner = new ScanPlanner(transaction, table, snapshotId);
        for (FileScanTask task : planner.createTasks(filesToRead)) {
            IndexedFile indexed = indexedFiles.get(getFileKey(task.file()));
            if (indexed == null) {
                addedFiles.add(task);
            } else {
                filesWithNewDeletes.put(indexed, task);
            }
        }
        liveFiles.forEach(file -> indexedFiles.remove(getFileKey(file)));
        removedFiles.addAll(indexedFiles.values());
        inlinedSplits = planner.planInlinedRows(index.keyColumns);
    }

    /** A flush of its deletes gives a file a new id, and DuckDB can add one location twice. */
    private static List<Object> getFileKey(DataFileEntry file) {
        return List.of(file.location(), requireNonNullElse(file.rowIdStart(), -1L));
    }

    long countRowsToRead() {
        return addedFiles.stream().mapToLong(task -> task.file().rowCount()).sum();
    }

    /** Returns whether the index is ahead of a restored catalog, or mostly has deleted keys. */
    boolean requiresRebuild() {
        return index.snapshotId > snapshotId
                || (hasChanges && index.getSlotCount() > 4 * liveRowCount + 4_000_000);
    }

    /** Reads the changed files into the index. If this fails, the index must be dropped. */
    void apply(LakeContext context) throws IOException {
        if (hasChanges) {
            // The most common change, a flush of inlined deletes, only gives files new ids.
            int changeCount = removedFiles.size() + filesWithNewDeletes.size() + addedFiles.size();
            if (changeCount + inlinedSplits.size() + index.getInlinedRows().liveRowCount > 0) {
                index.revision++;
            }
            unchangedFiles.forEach((indexed, file) -> indexed.file = file);
            removedFiles.forEach(index::removeFile);
            index.clearInlinedRows();
            for (var entry : filesWithNewDeletes.entrySet()) {
                readDeletes(context, entry.getKey(), entry.getValue());
            }
            var loader = new KeyLoader();
            for (FileScanTask task : addedFiles) {
                var split = ScanSplit.ofFiles(index.tableUuid, CURRENT_SNAPSHOT, List.of(task));
                loader.read(context, split, index.addFile(task.file()));
            }
            for (ScanSplit split : inlinedSplits) {
                loader.read(context, split, index.getInlinedRows());
            }
            loader.flush();
        }
        index.snapshotId = snapshotId;
    }

    private static void readDeletes(LakeContext context, IndexedFile indexed, FileScanTask task)
            throws IOException {
        var deleted = new RoaringBitmap();
        PositionDeletes.DeleteConsumer consumer = (position, id) -> deleted.add((int) position);
        task.inlinedDeletes().forEach(consumer);
        for (DataFileEntry.DeleteFile file : task.file().deleteFiles()) {
            if (file.snapshotRange().isLive()) {
                new DeleteFileIO(context.duckDb(), context.fileIO()).read(file, consumer);
            }
        }
        indexed.file = task.file();
        indexed.deletedPositions = deleted;
        indexed.liveRowCount = task.file().rowCount() - deleted.getLongCardinality();
    }

    /** Collects the keys of any number of files, and adds them to the index in large chunks. */
    private final class KeyLoader {
        private final SerializedKeyBatch keys = new SerializedKeyBatch();
        private final List<IndexedFile> files = new ArrayList<>();
        private ColumnVector positions = new ColumnVector(Column.DELETE_POSITION);
        private ColumnVector rowIds = new ColumnVector(Column.ROW_ID);

        void read(LakeContext context, ScanSplit split, IndexedFile file) throws IOException {
            int keyColumnCount = index.keyColumns.size();
            var columns = Column.concat(index.keyColumns, Column.DELETE_POSITION, Column.ROW_ID);
            context.openReader(split, ScanSpec.of(columns))
                    .forEachBatch(rows -> {
                        keys.addAll(index.getKeyVectors(rows));
                        for (int row = 0; row < rows.getRowCount(); row++) {
                            files.add(file);
                            positions.addLong(rows.getVector(keyColumnCount).getLong(row));
                            rowIds.addLong(rows.getVector(keyColumnCount + 1).getLong(row));
                        }
                        if (KeyIndex.isFullChunk(keys)) {
                            flush();
                        }
                    });
        }

        void flush() throws IOException {
            int[] slots = index.getOrAllocateSlots(keys);
            for (int i : RowLocationFile.sortIndexesByOffset(slots)) {
                index.addRow(slots[i], files.get(i), (int) positions.getLong(i), rowIds.getLong(i));
            }
            keys.clear();
            files.clear();
            positions = new ColumnVector(Column.DELETE_POSITION);
            rowIds = new ColumnVector(Column.ROW_ID);
        }
    }
}
