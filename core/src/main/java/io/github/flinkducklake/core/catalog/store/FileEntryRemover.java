package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.JdbcSession.readLocation;
import static io.github.flinkducklake.core.catalog.store.IdLists.executeForIds;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Deletes files as of a snapshot, or removes them from the catalog. */
public record FileEntryRemover(
        JdbcSession session, CatalogDialect dialect, ScheduledDeletionStore scheduledDeletions) {
    static final List<String> FILE_DETAIL_TABLES =
            List.of(
                    "ducklake_file_column_stats",
                    "ducklake_file_variant_stats",
                    "ducklake_file_partition_value");

    /**
     * Sets {@code end_snapshot} on {@code files} and their delete files. A file with inlined
     * deletes keeps its delete file live: DuckDB 1.5's flush ignores an ended one and adds a
     * second, which duplicates the rows of older snapshots.
     */
    public void markDeleted(PendingSnapshot snapshot, Collection<DataFileEntry> files)
            throws SQLException {
        String set =
                " SET end_snapshot = %s WHERE end_snapshot IS NULL AND data_file_id IN "
                        .formatted(snapshot.id());
        List<Long> ids = files.stream().map(DataFileEntry::id).toList();
        executeForIds(session, "UPDATE ducklake_data_file" + set, ids);
        var withoutInlinedDeletes = files.stream().filter(file -> file.inlinedDeleteCount() == 0);
        ids = withoutInlinedDeletes.map(DataFileEntry::id).toList();
        executeForIds(session, "UPDATE ducklake_delete_file" + set, ids);
    }

    /** Lists the ids of a table's data files whose end snapshot is {@code snapshot}. */
    public List<Long> listDeletedAt(long tableId, long snapshot) throws SQLException {
        String sql = "SELECT data_file_id FROM ducklake_data_file WHERE table_id = ?";
        return session.queryLongs(sql + " AND end_snapshot = ?", tableId, snapshot);
    }

    /**
     * Removes data files and every row that refers to them, schedules them and their delete files
     * for deletion, and returns the scheduled locations.
     */
    public List<String> removeDataFiles(long tableId, String directory, Collection<Long> ids)
            throws SQLException {
        if (ids.isEmpty()) {
            return List.of();
        }
        var locations = new ArrayList<>(removeRows("data_file", directory, "data_file_id", ids));
        locations.addAll(removeRows("delete_file", directory, "data_file_id", ids));
        for (String table : FILE_DETAIL_TABLES) {
            executeForIds(session, "DELETE FROM " + table + " WHERE data_file_id IN ", ids);
        }
        new InlinedDeleteStore(session, dialect, tableId).removeByFile(ids);
        return List.copyOf(locations);
    }

    /** Removes and schedules the rows of {@code ducklake_<kind>} with one of {@code ids}. */
    Collection<String> removeRows(
            String kind, String directory, String idColumn, Collection<Long> ids)
            throws SQLException {
        Map<Long, String> files = new TreeMap<>();
        for (String idList : IdLists.toSqlLists(ids)) {
            String sql =
                    "DELETE FROM ducklake_%1$s WHERE %2$s IN %3$s RETURNING %1$s_id, path, path_is_relative"
                            .formatted(kind, idColumn, idList);
            session.queryListUncached(
                    sql, row -> files.put(row.getLong(1), readLocation(directory, row, 2)) == null);
        }
        scheduledDeletions.addFiles(files);
        return files.values();
    }
}
