package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Replaces a data file's inlined deletes with a delete file, in three phases between which readers
 * may run. Each reader must see a deleted position exactly once, and an inlined delete has no
 * {@code end_snapshot}. So the data file gets a new id: see {@link #prepare}, {@link
 * #switchFileIds} and {@link #retireOldFileIds}. Updating the id in place is not enough, because
 * {@code count(*)} in DuckDB 1.5 joins data files with each kind of delete at a different time.
 */
public record PendingDeleteFlushStore(
        JdbcSession session, CatalogDialect dialect, FileEntryRemover remover) {
    /** The flush of one data file's inlined deletes up to {@code lastFlushedSnapshot}. */
    public record PendingDeleteFlush(
            long oldFileId,
            long newFileId,
            long lastFlushedSnapshot,
            boolean switched,
            Instant commitTime) {}

    /**
     * The new delete file of {@code dataFile}.
     *
     * @param lastFlushedSnapshot the snapshot of the last inlined delete in it. The file itself has
     *     only the first snapshot of a row that was deleted twice.
     */
    public record FlushedDeleteFile(
            DataFileEntry dataFile, WrittenFile deletes, long lastFlushedSnapshot) {}

    public List<PendingDeleteFlush> list(long tableId) throws SQLException {
        String sql =
                "SELECT old_file_id, new_file_id, folded_up_to, switched, staged_at FROM"
                        + " flink_ducklake_staged_fold WHERE table_id = ? ORDER BY 1";
        return session.queryList(sql, PendingDeleteFlushStore::readFlush, tableId);
    }

    private static PendingDeleteFlush readFlush(ResultSet row) throws SQLException {
        Instant time = JdbcSession.parseTime(row.getString(5));
        return new PendingDeleteFlush(
                row.getLong(1), row.getLong(2), row.getLong(3), row.getBoolean(4), time);
    }

    /** Gives each data file a new id, with its delete file, statistics and partition values. */
    public List<PendingDeleteFlush> prepare(
            PendingSnapshot snapshot, Table table, List<FlushedDeleteFile> files)
            throws SQLException {
        var writer = new FileEntryWriter(session);
        String columns = "old_file_id, new_file_id, table_id, folded_up_to, switched, staged_at";
        var inserter = session.insertInto("flink_ducklake_staged_fold", columns);
        List<PendingDeleteFlush> flushes = new ArrayList<>();
        for (FlushedDeleteFile file : files) {
            long oldId = file.dataFile.id();
            long newId = snapshot.allocateFileId();
            var range = file.deletes.getValueRange(Column.SNAPSHOT_ID);
            writer.addDeleteFile(
                    snapshot, table.id(), newId, file.deletes, range.getMin(), range.getMax());
            Instant now = Instant.now();
            inserter.values(oldId, newId, table.id(), file.lastFlushedSnapshot, false, now);
            flushes.add(new PendingDeleteFlush(oldId, newId, file.lastFlushedSnapshot, false, now));
        }
        String newId =
                "(SELECT new_file_id FROM flink_ducklake_staged_fold WHERE old_file_id ="
                        + " data_file_id)";
        List<Long> oldIds = flushes.stream().map(PendingDeleteFlush::oldFileId).toList();
        for (String details : FileEntryRemover.FILE_DETAIL_TABLES) {
            IdLists.executeForIds(session, buildCopySql(details, newId) + " IN ", oldIds);
        }
        snapshot.declareChange(PendingSnapshot.ChangeType.ROWS_FLUSHED, table.id());
        return flushes;
    }

    /** Returns SQL that copies rows under {@code newId}. Append a condition on the old id. */
    private String buildCopySql(String table, String newId) throws SQLException {
        List<String> columns = session.getColumnNames(table);
        String otherColumns = String.join(", ", columns.subList(1, columns.size()));
        return "INSERT INTO %1$s (%2$s, %3$s) SELECT %4$s, %3$s FROM %1$s WHERE data_file_id"
                .formatted(table, columns.get(0), otherColumns, newId);
    }

    /**
     * Makes the new ids replace the old ones from {@code snapshot} on, and returns those flushes.
     * Cancels each flush whose data file was removed or has received another delete file.
     */
    public List<PendingDeleteFlush> switchFileIds(
            PendingSnapshot snapshot, Table table, List<PendingDeleteFlush> flushes)
            throws SQLException {
        snapshot.declareCompaction(PendingSnapshot.ChangeType.FILES_MERGED, table.id());
        String copyEntry = buildCopySql("ducklake_data_file", "?") + " = ?";
        String countNewer =
                "SELECT count(*) FROM ducklake_delete_file WHERE data_file_id = ? AND"
                        + " delete_file_id > ?";
        List<PendingDeleteFlush> switched = new ArrayList<>();
        for (PendingDeleteFlush flush : flushes) {
            if (session.queryLong(countNewer, flush.oldFileId, flush.newFileId) == 0
                    && session.update(copyEntry, flush.newFileId, flush.oldFileId) > 0) {
                switchFileId(snapshot, table, flush);
                switched.add(flush);
            } else {
                remover.removeDataFiles(table.id(), table.location(), List.of(flush.newFileId));
                deleteEntry(flush);
            }
        }
        return switched;
    }

    private void switchFileId(PendingSnapshot snapshot, Table table, PendingDeleteFlush flush)
            throws SQLException {
        session.update(
                "UPDATE flink_ducklake_staged_fold SET switched = ?, staged_at = ?,"
                    + " file_first_snapshot = (SELECT begin_snapshot FROM ducklake_data_file WHERE"
                    + " data_file_id = new_file_id) WHERE old_file_id = ?",
                true,
                Instant.now(),
                flush.oldFileId);
        String setBegin = "UPDATE ducklake_data_file SET begin_snapshot = ? WHERE data_file_id = ?";
        session.update(setBegin, snapshot.id(), flush.newFileId);
        session.update(
                "UPDATE ducklake_data_file SET end_snapshot = ? WHERE data_file_id = ? AND"
                        + " end_snapshot IS NULL",
                snapshot.id(),
                flush.oldFileId);
        new InlinedDeleteStore(session, dialect, table.id())
                .copyLaterThan(flush.lastFlushedSnapshot, flush.oldFileId, flush.newFileId);
        session.update(
                "UPDATE ducklake_delete_file SET end_snapshot = (SELECT end_snapshot FROM"
                    + " ducklake_data_file WHERE data_file_id = ?) WHERE data_file_id = ? AND NOT"
                    + " EXISTS (SELECT 1 FROM "
                        + InlinedDeleteStore.getTableName(table.id())
                        + " WHERE file_id = ?)",
                flush.newFileId,
                flush.newFileId,
                flush.newFileId);
    }

    /** Extends each new id to the earlier snapshots. If it has expired, the old id is retained. */
    public void retireOldFileIds(Table table, List<PendingDeleteFlush> flushes)
            throws SQLException {
        String extend =
                "UPDATE ducklake_data_file SET begin_snapshot = (SELECT file_first_snapshot FROM"
                    + " flink_ducklake_staged_fold WHERE old_file_id = ?) WHERE data_file_id = ?";
        List<Long> retiredIds = new ArrayList<>();
        for (PendingDeleteFlush flush : flushes) {
            boolean hasNewEntry = session.update(extend, flush.oldFileId, flush.newFileId) > 0;
            retiredIds.add(hasNewEntry ? flush.oldFileId : flush.newFileId);
            deleteEntry(flush);
        }
        // The entries are deleted first, so that the data files are not scheduled for deletion.
        IdLists.executeForIds(
                session, "DELETE FROM ducklake_data_file WHERE data_file_id IN ", retiredIds);
        remover.removeDataFiles(table.id(), table.location(), retiredIds);
    }

    private void deleteEntry(PendingDeleteFlush flush) throws SQLException {
        session.update(
                "DELETE FROM flink_ducklake_staged_fold WHERE old_file_id = ?", flush.oldFileId);
    }
}
