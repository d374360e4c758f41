package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType;
import io.github.flinkducklake.core.catalog.store.InlinedTableStore.InlinedTable;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Deletes individual rows as of a snapshot. The caller guarantees that they are live. */
public record RowDeleteStore(
        JdbcSession session, CatalogDialect dialect, ScheduledDeletionStore scheduledDeletions) {
    /** Deletes rows of {@code inlined}, and returns how many of {@code rowIds} were live in it. */
    public long deleteInlinedRows(PendingSnapshot snapshot, InlinedTable inlined, List<Long> rowIds)
            throws SQLException {
        String table = SqlQuoting.quoteIdentifier(inlined.name());
        FormatVersion format = session.getFormat();
        String sql = "UPDATE %1$s SET %2$s = %3$s WHERE %2$s IS NULL AND %4$s IN ";
        sql = sql.formatted(table, format.getEndColumn(), snapshot.id(), format.getRowIdColumn());
        long deletedCount = IdLists.executeForIds(session, sql, rowIds);
        if (deletedCount > 0) {
            snapshot.declareChange(ChangeType.DELETES_INLINED, inlined.tableId());
        }
        return deletedCount;
    }

    /** Stores position deletes in the catalog. {@code positions} is keyed by data file id. */
    public void addInlinedDeletes(
            PendingSnapshot snapshot, long tableId, Map<Long, int[]> positions)
            throws SQLException {
        if (positions.isEmpty()) {
            return;
        }
        new InlinedDeleteStore(session, dialect, tableId).addDeletes(snapshot, positions);
        snapshot.declareChange(ChangeType.DELETES_INLINED, tableId);
        // Without this token, a concurrent DuckDB merge would commit and restore the deleted rows.
        snapshot.declareChange(ChangeType.FILE_ROWS_DELETED, tableId);
    }

    /**
     * Makes {@code deletes} the delete file of {@code file}. It must also contain every position of
     * {@code previous}, with the snapshot that deleted it.
     */
    public void replaceDeleteFile(
            PendingSnapshot snapshot,
            Table table,
            DataFileEntry file,
            DataFileEntry.@Nullable DeleteFile previous,
            WrittenFile deletes)
            throws SQLException {
        snapshot.declareChange(ChangeType.FILE_ROWS_DELETED, table.id());
        if (previous == null) {
            new FileEntryWriter(session).addDeleteFile(snapshot, table.id(), file.id(), deletes);
            return;
        }
        String sql =
                "UPDATE ducklake_delete_file SET path = ?, path_is_relative = ?, format = ?,"
                    + " delete_count = ?, file_size_bytes = ?, footer_size = ?, delete_file_id = ?,"
                    + " partial_max = ? WHERE delete_file_id = ?";
        long id = snapshot.allocateFileId();
        session.update(sql, FileEntryWriter.toArguments(deletes, id, snapshot.id(), previous.id()));
        scheduledDeletions.addFiles(Map.of(previous.id(), previous.location()));
        // A concurrent DuckDB delete would miss the replacement and add a second delete file,
        // unless it conflicts with this token.
        snapshot.declareChange(ChangeType.FILES_ADDED, table.id());
    }
}
