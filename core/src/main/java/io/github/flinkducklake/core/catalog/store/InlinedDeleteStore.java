package io.github.flinkducklake.core.catalog.store;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** Reads and writes one table's inlined position deletes. Their table is created on first use. */
public final class InlinedDeleteStore {
    /** A number of inlined deletes, and their lowest snapshot. */
    public record Count(long rowCount, long firstSnapshot) {}

    private final JdbcSession session;
    private final CatalogDialect dialect;
    private final long tableId;
    private final String table;
    private final boolean exists;

    public InlinedDeleteStore(JdbcSession session, CatalogDialect dialect, long tableId)
            throws SQLException {
        this.session = session;
        this.dialect = dialect;
        this.tableId = tableId;
        this.table = getTableName(tableId);
        this.exists = dialect.hasTable(session, table);
    }

    static String getTableName(long tableId) {
        return "ducklake_inlined_delete_" + tableId;
    }

    Map<Long, Long> countByFile() throws SQLException {
        Map<Long, Long> counts = new HashMap<>();
        if (exists) {
            String sql = "SELECT file_id, count(*) FROM " + table + " GROUP BY file_id";
            session.forEachRow(sql, row -> counts.put(row.getLong(1), row.getLong(2)));
        }
        return counts;
    }

    /**
     * Counts the deletes of the files that are in the catalog and in no pending flush or merge. It
     * is much faster than {@link #countByFile}.
     */
    public Count countFlushable() throws SQLException {
        if (!exists) {
            return new Count(0, 0);
        }
        String sql =
                """
                SELECT count(*), min(begin_snapshot) FROM %s WHERE file_id IN (
                    SELECT data_file_id FROM ducklake_data_file
                    WHERE table_id = %s AND data_file_id NOT IN (
                        SELECT data_file_id FROM flink_ducklake_staged_file
                        UNION ALL SELECT old_file_id FROM flink_ducklake_staged_fold
                        UNION ALL SELECT new_file_id FROM flink_ducklake_staged_fold))
                """
                        .formatted(table, tableId);
        return session.queryListUncached(sql, row -> new Count(row.getLong(1), row.getLong(2)))
                .get(0);
    }

    /** Returns the deletes of each of {@code files} by file id. */
    public Map<Long, PositionDeletes> readByFile(Collection<DataFileEntry> files)
            throws SQLException {
        Map<Long, PositionDeletes> byFile = new HashMap<>();
        files.forEach(file -> byFile.put(file.id(), new PositionDeletes()));
        var withDeletes = files.stream().filter(file -> file.inlinedDeleteCount() > 0);
        // One string for each file and snapshot transfers much faster than a row for each delete.
        for (String ids : IdLists.toSqlLists(withDeletes.map(DataFileEntry::id).toList())) {
            String sql =
                    "SELECT file_id, begin_snapshot, string_agg(CAST(row_id AS VARCHAR), ',') FROM %s WHERE file_id IN %s GROUP BY 1, 2"
                            .formatted(table, ids);
            session.queryListUncached(sql, row -> addPositions(byFile, row));
        }
        return byFile;
    }

    private static PositionDeletes addPositions(Map<Long, PositionDeletes> byFile, ResultSet row)
            throws SQLException {
        PositionDeletes deletes = requireNonNull(byFile.get(row.getLong(1)));
        long snapshot = row.getLong(2);
        String positions = row.getString(3);
        for (int from = 0; from < positions.length(); ) {
            int comma = positions.indexOf(',', from);
            int to = comma < 0 ? positions.length() : comma;
            deletes.add(Long.parseLong(positions, from, to, 10), snapshot);
            from = to + 1;
        }
        return deletes;
    }

    void addDeletes(PendingSnapshot snapshot, Map<Long, int[]> positionsByFile)
            throws SQLException {
        if (!exists) {
            dialect.createTable(
                    session, table, "file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT");
            dialect.indexInlinedDeletes(session, table);
        }
        String sql =
                "INSERT INTO %s (file_id, row_id, begin_snapshot) SELECT ?, CAST(value AS BIGINT), ? FROM %s"
                        .formatted(table, dialect.getJsonArrayTableSql());
        for (var file : positionsByFile.entrySet()) {
            int[] positions = IntStream.of(file.getValue()).sorted().toArray();
            session.update(sql, file.getKey(), snapshot.id(), Arrays.toString(positions));
        }
    }

    /** Copies the deletes that began after {@code snapshot} from one file to another. */
    void copyLaterThan(long snapshot, long fromFileId, long toFileId) throws SQLException {
        String sql =
                "INSERT INTO %1$s (file_id, row_id, begin_snapshot) SELECT ?, row_id, begin_snapshot FROM %1$s WHERE file_id = ? AND begin_snapshot > ?"
                        .formatted(table);
        session.update(sql, toFileId, fromFileId, snapshot);
    }

    void removeByFile(Collection<Long> fileIds) throws SQLException {
        if (exists) {
            IdLists.executeForIds(session, "DELETE FROM " + table + " WHERE file_id IN ", fileIds);
        }
    }
}
