package io.github.flinkducklake.core.catalog.store;

import static java.util.Comparator.comparingLong;

import io.github.flinkducklake.core.catalog.JdbcSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * Deletes the {@code ducklake_snapshot_changes} rows of expired snapshots after a delay, because a
 * DuckDB transaction that began before the expiry needs them to detect its conflicts.
 *
 * <p>Those rows have no timestamp. So each expiry records a <em>watermark</em> in {@code
 * flink_ducklake_lease}: all snapshots below its id had expired by its time.
 */
public record ExpiredSnapshotChangeStore(JdbcSession session) {
    private static final String WATERMARK_PREFIX = "expired-below:";

    private record Watermark(long snapshotId, Instant time) {
        static Watermark read(ResultSet row) throws SQLException {
            long id = Long.parseLong(row.getString(1).substring(WATERMARK_PREFIX.length()));
            return new Watermark(id, JdbcSession.parseTime(row.getString(2)));
        }
    }

    private List<Watermark> listWatermarks() throws SQLException {
        String sql = "SELECT work, CAST(taken_at AS VARCHAR) FROM flink_ducklake_lease";
        return session.queryList(
                sql + " WHERE work LIKE ?", Watermark::read, WATERMARK_PREFIX + "%");
    }

    private void deleteWatermark(Watermark watermark) throws SQLException {
        new MaintenanceLeaseStore(session).release(WATERMARK_PREFIX + watermark.snapshotId);
    }

    private long getFirstChangeId() throws SQLException {
        return session.queryLong("SELECT min(snapshot_id) FROM ducklake_snapshot_changes");
    }

    /**
     * Records that all snapshots before the oldest one have expired by {@code now}, whoever expired
     * them. One watermark is kept for each hour.
     */
    public void recordExpiry(Instant now) throws SQLException {
        long oldestId = session.queryLong("SELECT min(snapshot_id) FROM ducklake_snapshot");
        List<Watermark> watermarks = listWatermarks();
        if (getFirstChangeId() >= oldestId
                || watermarks.stream().anyMatch(watermark -> watermark.snapshotId >= oldestId)) {
            return;
        }
        Instant hour = now.truncatedTo(ChronoUnit.HOURS);
        for (Watermark watermark : watermarks) {
            if (watermark.time.truncatedTo(ChronoUnit.HOURS).equals(hour)) {
                deleteWatermark(watermark);
            }
        }
        session.insertInto("flink_ducklake_lease", "work, taken_at")
                .values(WATERMARK_PREFIX + oldestId, now);
    }

    /**
     * Deletes up to {@code maxRows} rows of snapshots that expired before {@code cutoff}. Returns
     * false if there were none left.
     */
    public boolean deleteExpiredBefore(Instant cutoff, int maxRows) throws SQLException {
        var expired = listWatermarks().stream().filter(stored -> stored.time.isBefore(cutoff));
        Watermark watermark = expired.min(comparingLong(Watermark::snapshotId)).orElse(null);
        if (watermark == null) {
            return false;
        }
        long endId = Math.min(watermark.snapshotId, getFirstChangeId() + maxRows);
        String sql =
                "DELETE FROM ducklake_snapshot_changes WHERE snapshot_id < ? AND snapshot_id <"
                        + " (SELECT min(snapshot_id) FROM ducklake_snapshot)";
        if (session.update(sql, endId) == 0 || endId == watermark.snapshotId) {
            deleteWatermark(watermark);
        }
        return true;
    }
}
