package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore.Range;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Stores in {@code flink_ducklake_staged_file} the flushes and merges whose inputs remain. */
public record PendingReplacementStore(JdbcSession session) {
    private static final String COLUMNS =
            "inlined_table, first_snapshot, last_snapshot, row_count, stage_snapshot, staged_at,"
                    + " data_file_id, file_first_snapshot, file_last_snapshot, first_deletion,"
                    + " partition_id";

    private static final String RESET_SENTINEL =
            "UPDATE ducklake_data_file SET partition_id = ? WHERE data_file_id > ? AND partition_id"
                    + " = ?";

    /** Far above any partition id that a lake assigns. */
    private static final long SENTINEL_PARTITION_ID_BASE = 1L << 62;

    /**
     * The output of one flush or merge, committed in {@code snapshot}.
     *
     * @param range the flushed rows; null for a merge, whose inputs end at {@code snapshot}
     */
    public record PendingReplacement(
            @Nullable Range range,
            long rowCount,
            long snapshot,
            Instant commitTime,
            List<ReplacementFile> files) {
        public static Set<Long> collectFileIds(List<PendingReplacement> replacements) {
            Set<Long> ids = new HashSet<>();
            replacements.forEach(pending -> pending.files.forEach(file -> ids.add(file.id)));
            return ids;
        }
    }

    /**
     * A new data file, with the values that its entry has once it has replaced its inputs.
     *
     * @param firstDeleteSnapshot null if none of its rows is deleted
     */
    public record ReplacementFile(
            long id,
            long firstSnapshot,
            long lastSnapshot,
            @Nullable Long firstDeleteSnapshot,
            @Nullable Long partitionId) {
        public static ReplacementFile of(
                long id, long first, long last, WrittenFile data, @Nullable WrittenFile deletes) {
            Long firstDelete =
                    deletes == null ? null : deletes.getValueRange(Column.SNAPSHOT_ID).getMin();
            return new ReplacementFile(
                    id, first, last, firstDelete, data.partition().getStoredSpecId());
        }
    }

    static boolean isSentinelPartitionId(long partitionId) {
        return partitionId >= SENTINEL_PARTITION_ID_BASE;
    }

    /** Returns the pending replacements of {@code tableId}, oldest first. */
    public List<PendingReplacement> list(long tableId) throws SQLException {
        Map<String, PendingReplacement> replacements = new LinkedHashMap<>();
        String from = " FROM flink_ducklake_staged_file WHERE table_id = ? ORDER BY 7";
        session.forEachRow("SELECT " + COLUMNS + from, row -> addRow(row, replacements), tableId);
        return List.copyOf(replacements.values());
    }

    private static void addRow(ResultSet row, Map<String, PendingReplacement> replacements)
            throws SQLException {
        String table = row.getString(1);
        var range = table == null ? null : new Range(table, row.getLong(2), row.getLong(3));
        long snapshot = row.getLong(5);
        Instant time = JdbcSession.parseTime(row.getString(6));
        var empty =
                new PendingReplacement(range, row.getLong(4), snapshot, time, new ArrayList<>());
        Long firstDelete = JdbcSession.readNullableLong(row, 10);
        Long partitionId = JdbcSession.readNullableLong(row, 11);
        var file =
                new ReplacementFile(
                        row.getLong(7), row.getLong(8), row.getLong(9), firstDelete, partitionId);
        replacements.computeIfAbsent(snapshot + ":" + table, key -> empty).files.add(file);
    }

    /**
     * Records {@code replacement}, and gives each file a sentinel partition id, which readers
     * ignore. It keeps DuckDB from merging the file, which would make its rows visible in earlier
     * snapshots before {@link #extendToEarlierSnapshots} does.
     */
    public void add(long tableId, PendingReplacement replacement) throws SQLException {
        Range range = replacement.range;
        var inserter = session.insertInto("flink_ducklake_staged_file", COLUMNS + ", table_id");
        for (ReplacementFile file : replacement.files) {
            inserter.values(
                    range == null ? null : range.inlinedTable(),
                    range == null ? null : range.firstSnapshot(),
                    range == null ? null : range.lastSnapshot(),
                    replacement.rowCount,
                    replacement.snapshot,
                    replacement.commitTime,
                    file.id,
                    file.firstSnapshot,
                    file.lastSnapshot,
                    file.firstDeleteSnapshot,
                    file.partitionId,
                    tableId);
            String sql = "UPDATE ducklake_data_file SET partition_id = ? WHERE data_file_id = ?";
            session.update(sql, SENTINEL_PARTITION_ID_BASE + file.id, file.id);
        }
    }

    /** Deletes its entries, and returns whether all of them and their data files still existed. */
    public boolean remove(PendingReplacement replacement) throws SQLException {
        String delete = "DELETE FROM flink_ducklake_staged_file WHERE data_file_id = ?";
        String count = "SELECT count(*) FROM ducklake_data_file WHERE data_file_id = ?";
        boolean isIntact = true;
        for (ReplacementFile file : replacement.files) {
            isIntact &=
                    session.update(delete, file.id) > 0 && session.queryLong(count, file.id) > 0;
            // DuckDB's rewrite of the file inherits the sentinel, but has no snapshot column.
            long sentinel = SENTINEL_PARTITION_ID_BASE + file.id;
            session.update(RESET_SENTINEL, file.partitionId, file.id, sentinel);
        }
        return isIntact;
    }

    /** Makes the files of {@code replacement} visible from the first snapshot of their rows. */
    public void extendToEarlierSnapshots(PendingReplacement replacement) throws SQLException {
        for (ReplacementFile file : replacement.files) {
            if (file.firstDeleteSnapshot != null) {
                session.update(
                        "UPDATE ducklake_delete_file SET begin_snapshot = ? WHERE data_file_id = ?"
                                + " AND begin_snapshot = ?",
                        file.firstDeleteSnapshot,
                        file.id,
                        replacement.snapshot);
            }
            session.update(
                    "UPDATE ducklake_data_file SET begin_snapshot = ?, partial_max = ?,"
                            + " partition_id = ? WHERE data_file_id = ?",
                    file.firstSnapshot,
                    file.lastSnapshot,
                    file.partitionId,
                    file.id);
        }
    }
}
