package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.store.IdLists.executeForIds;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.exception.LakeException;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Removes the catalog rows that no retained snapshot contains. A live table keeps its old columns
 * and schema versions, because flush and merge look them up at expired snapshots.
 */
public record ExpiredMetadataCleaner(
        JdbcSession session, FileEntryRemover fileRemover, InlinedTableStore inlinedTables) {
    private static final String UNREACHABLE =
            "end_snapshot IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ducklake_snapshot WHERE"
                    + " snapshot_id >= begin_snapshot AND snapshot_id < end_snapshot)";

    /** PostgreSQL holds several locks for each dropped table, and has about 6,400 by default. */
    private static final int MAX_TABLES_PER_TRANSACTION = 100;

    private static final List<String> TABLES_WITH_TABLE_ID =
            List.of(
                    "ducklake_table",
                    "ducklake_table_stats",
                    "ducklake_table_column_stats",
                    "ducklake_column",
                    "ducklake_column_tag",
                    "ducklake_partition_info",
                    "ducklake_partition_column",
                    "ducklake_sort_info",
                    "ducklake_sort_expression",
                    "ducklake_schema_versions",
                    "ducklake_inlined_data_tables",
                    "ducklake_column_mapping",
                    "ducklake_file_column_stats",
                    "ducklake_file_variant_stats",
                    "ducklake_file_partition_value",
                    "flink_ducklake_staged_file",
                    "flink_ducklake_staged_fold");

    /** How many files were scheduled for deletion, and whether nothing is left to remove. */
    public record RemovalResult(int scheduledFileCount, boolean complete) {}

    /**
     * Counts the files that {@link #removeUnreachable} would schedule if all snapshots up to {@code
     * lastId} expired, except {@code retained}.
     */
    public int countFilesAfterExpiry(long lastId, Collection<Long> retained) throws SQLException {
        var retainedIds = new TreeSet<>(retained);
        Set<Long> dataFileIds = findUnreachableAfterExpiry("data_file", lastId, retainedIds);
        Set<Long> deleteFileIds = findUnreachableAfterExpiry("delete_file", lastId, retainedIds);
        String sql = "SELECT delete_file_id FROM ducklake_delete_file WHERE data_file_id IN ";
        for (String idList : IdLists.toSqlLists(dataFileIds)) {
            deleteFileIds.addAll(session.queryListUncached(sql + idList, row -> row.getLong(1)));
        }
        return dataFileIds.size() + deleteFileIds.size();
    }

    private Set<Long> findUnreachableAfterExpiry(String kind, long lastId, TreeSet<Long> retained)
            throws SQLException {
        Set<Long> fileIds = new HashSet<>();
        session.forEachRow(
                """
                SELECT %1$s_id, begin_snapshot, end_snapshot FROM ducklake_%1$s
                WHERE end_snapshot IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ducklake_snapshot
                    WHERE snapshot_id >= begin_snapshot AND snapshot_id < end_snapshot AND snapshot_id > ?)
                """
                        .formatted(kind),
                row -> {
                    Long firstRetained = retained.ceiling(row.getLong(2));
                    if (firstRetained == null || firstRetained >= row.getLong(3)) {
                        fileIds.add(row.getLong(1));
                    }
                },
                lastId);
        return fileIds;
    }

    /**
     * Removes unreachable rows, given the {@code locations} of all tables by id. Repeat it in new
     * transactions until the result is complete.
     */
    public RemovalResult removeUnreachable(Map<Long, String> locations) throws SQLException {
        String sql =
                "SELECT table_id FROM ducklake_table EXCEPT SELECT table_id FROM ducklake_table WHERE NOT (%s) ORDER BY 1 LIMIT %s"
                        .formatted(UNREACHABLE, MAX_TABLES_PER_TRANSACTION);
        var tableIds = session.queryLongs(sql);
        int fileCount = 0;
        for (var table : listUnreachableFiles("data_file", tableIds).entrySet()) {
            String location = getLocation(locations, table.getKey());
            fileCount +=
                    fileRemover.removeDataFiles(table.getKey(), location, table.getValue()).size();
        }
        for (var table : listUnreachableFiles("delete_file", tableIds).entrySet()) {
            String location = getLocation(locations, table.getKey());
            List<Long> ids = table.getValue();
            fileCount +=
                    fileRemover.removeRows("delete_file", location, "delete_file_id", ids).size();
        }
        removeTables(tableIds);
        // The locations of the remaining tables depend on their schemas' rows.
        if (tableIds.size() == MAX_TABLES_PER_TRANSACTION) {
            return new RemovalResult(fileCount, false);
        }
        for (String kind : List.of("schema", "view", "tag", "macro")) {
            session.update("DELETE FROM ducklake_" + kind + " WHERE " + UNREACHABLE);
        }
        if (session.getFormat().supportsViewColumnTags()) {
            session.update("DELETE FROM ducklake_view_column_tag WHERE " + UNREACHABLE);
        }
        String orphaned = " WHERE macro_id NOT IN (SELECT macro_id FROM ducklake_macro)";
        session.update("DELETE FROM ducklake_macro_impl" + orphaned);
        session.update("DELETE FROM ducklake_macro_parameters" + orphaned);
        return new RemovalResult(fileCount, true);
    }

    private static String getLocation(Map<Long, String> locations, long tableId) {
        String location = locations.get(tableId);
        if (location == null) {
            throw new LakeException(
                    "The catalog has files of table %d, but no such table. Restore a backup of it.",
                    tableId);
        }
        return location;
    }

    /** Returns by table id the files that are unreachable or belong to {@code tableIds}. */
    private Map<Long, List<Long>> listUnreachableFiles(String kind, List<Long> tableIds)
            throws SQLException {
        String sql = "SELECT table_id, %1$s_id FROM ducklake_%1$s WHERE ".formatted(kind);
        var conditions = new StringJoiner(" OR table_id IN ").add(sql + "(" + UNREACHABLE + ")");
        IdLists.toSqlLists(tableIds).forEach(conditions::add);
        var idsByTable = session.queryGrouped(conditions.toString(), row -> row.getLong(2));
        session.evictStatement(conditions.toString());
        return new TreeMap<>(idsByTable);
    }

    private void removeTables(List<Long> ids) throws SQLException {
        for (long tableId : ids) {
            for (var inlined : inlinedTables.listTables(tableId)) {
                session.execute("DROP TABLE IF EXISTS " + quoteIdentifier(inlined.name()));
            }
            session.execute("DROP TABLE IF EXISTS " + InlinedDeleteStore.getTableName(tableId));
        }
        String sql =
                "DELETE FROM ducklake_name_mapping WHERE mapping_id IN (SELECT mapping_id FROM"
                        + " ducklake_column_mapping WHERE table_id IN %s)";
        for (String idList : IdLists.toSqlLists(ids)) {
            session.execute(sql.formatted(idList));
        }
        sql = "DELETE FROM ducklake_metadata WHERE scope = 'table' AND scope_id IN ";
        executeForIds(session, sql, ids);
        for (String table : TABLES_WITH_TABLE_ID) {
            executeForIds(session, "DELETE FROM " + table + " WHERE table_id IN ", ids);
        }
    }
}
