package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.PreCommitFlush;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Deletes rows for one {@link TableChange}. If inlined rows cannot be deleted in the catalog, it
 * throws a {@link CommitConflictException}, and the change flushes them before its next attempt.
 */
public final class RowDeleter {
    /** Up to this many deletes of one file cost less in the catalog than in a delete file. */
    private static final int MAX_INLINED_DELETES_PER_FILE = 2_000;

    private final LakeContext context;
    private final PreCommitFlush flush;
    private @Nullable Table tableToFlush;

    public RowDeleter(LakeContext context) {
        this.context = context;
        this.flush = context.newPreCommitFlush();
    }

    /** Writes the flush that the last attempt required, if any, for {@link #registerFlush}. */
    void writeRequiredFlush() throws IOException {
        if (tableToFlush != null) {
            flush.writeFiles(tableToFlush);
            tableToFlush = null;
        }
    }

    /** Commits the flush that the last attempt required, if any, as its own snapshot. */
    public void commitRequiredFlush(CommitInfo commitInfo) throws IOException {
        if (tableToFlush != null) {
            flush.flushNow(tableToFlush, commitInfo);
            tableToFlush = null;
        }
    }

    void registerFlush(CatalogTransaction transaction, PendingSnapshot snapshot, Table table)
            throws SQLException, IOException {
        try {
            flush.register(transaction, snapshot);
        } catch (CommitConflictException e) {
            tableToFlush = table;
            throw e;
        }
    }

    void checkCanDeleteInlined(TableState state, long rowCount) {
        if (rowCount > 0 && !state.canDeleteInlinedRows()) {
            throw requireFlush(state.table());
        }
    }

    private CommitConflictException requireFlush(Table table) {
        tableToFlush = table;
        return new CommitConflictException("%s must be flushed first.", table.name());
    }

    void deleteAllRows(CatalogTransaction transaction, PendingSnapshot snapshot, TableState state)
            throws SQLException, IOException {
        Table table = state.table();
        registerFlush(transaction, snapshot, table);
        long inlinedRowCount = transaction.countInlinedRows(table).getLiveCount();
        checkCanDeleteInlined(state, inlinedRowCount);
        if (inlinedRowCount > 0) {
            for (var inlined : transaction.getInlinedTableStore().listTables(table.id())) {
                var allRows = new InlinedDataStore.Range(inlined.name(), 0, Long.MAX_VALUE);
                transaction.getInlinedDataStore().markDeleted(snapshot, allRows);
            }
            snapshot.declareChange(PendingSnapshot.ChangeType.DELETES_INLINED, table.id());
        }
        deleteFiles(transaction, snapshot, table, transaction.getFileReader().listLive(table));
    }

    static void deleteFiles(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Table table,
            List<DataFileEntry> files)
            throws SQLException {
        transaction.getFileRemover().markDeleted(snapshot, files);
        snapshot.declareChange(PendingSnapshot.ChangeType.FILE_ROWS_DELETED, table.id());
    }

    public void deleteInlinedRows(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            List<Long> rowIds)
            throws SQLException {
        if (rowIds.isEmpty()) {
            return;
        }
        checkCanDeleteInlined(state, rowIds.size());
        long deletedCount = 0;
        for (var inlined : transaction.getInlinedTableStore().listTables(state.table().id())) {
            deletedCount +=
                    transaction.getRowDeleteStore().deleteInlinedRows(snapshot, inlined, rowIds);
        }
        // DuckDB 1.5's merge can give two rows one id. In a file, their positions distinguish them.
        if (deletedCount != rowIds.size()) {
            throw requireFlush(state.table());
        }
    }

    /**
     * Deletes live positions of live files: few as inlined deletes, and many in a delete file.
     * Delete files are written under the write lock because they contain the snapshot's id, without
     * which the change feed would report earlier deletes again.
     */
    public void deletePositions(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Table table,
            Map<DataFileEntry, int[]> positionsByFile,
            long maxInlinedDeletes)
            throws SQLException, IOException {
        long limit = Math.min(maxInlinedDeletes, MAX_INLINED_DELETES_PER_FILE);
        Set<Long> pendingFileIds = Set.of();
        Map<Long, DataFileEntry.DeleteFile> deleteFilesByFileId = new HashMap<>();
        if (positionsByFile.values().stream().anyMatch(positions -> positions.length > limit)) {
            pendingFileIds = transaction.listPendingFileIds(table);
            for (var file : transaction.getFileReader().listWithoutInlinedDeletes(table)) {
                file.deleteFiles().stream()
                        .filter(deletes -> deletes.snapshotRange().isLive())
                        .forEach(deletes -> deleteFilesByFileId.put(file.id(), deletes));
            }
        }
        Map<Long, int[]> inlinedPositions = new LinkedHashMap<>();
        var store = transaction.getRowDeleteStore();
        var deleteFiles = new DeleteFileIO(context.duckDb(), context.fileIO());
        for (var entry : positionsByFile.entrySet()) {
            DataFileEntry file = entry.getKey();
            DataFileEntry.DeleteFile previous = deleteFilesByFileId.get(file.id());
            // The delete file of a pending replacement does not have its final snapshot range yet.
            // A running count(*) on SQLite would subtract the rows of a replacement delete file, so
            // there only a two-phase flush may replace one.
            if (entry.getValue().length <= limit
                    || pendingFileIds.contains(file.id())
                    || (previous != null && !transaction.isolatesReaders())) {
                inlinedPositions.put(file.id(), entry.getValue());
                continue;
            }
            var deletes = new PositionDeletes();
            if (previous != null) {
                deleteFiles.read(previous, deletes::add);
            }
            for (int position : entry.getValue()) {
                deletes.add(position, snapshot.id());
            }
            WrittenFile written = deleteFiles.write(table, file.location(), deletes);
            store.replaceDeleteFile(snapshot, table, file, previous, written);
        }
        store.addInlinedDeletes(snapshot, table.id(), inlinedPositions);
    }
}
