package io.github.flinkducklake.core.catalog.store;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Snapshot;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads and deletes rows of {@code ducklake_snapshot}. */
public record SnapshotStore(JdbcSession session) {
    private static final String SELECT =
            "SELECT s.snapshot_id, CAST(s.snapshot_time AS VARCHAR), c.changes_made, c.author,"
                    + " c.commit_message, c.commit_extra_info FROM ducklake_snapshot s LEFT JOIN"
                    + " ducklake_snapshot_changes c ON c.snapshot_id = s.snapshot_id WHERE ";

    private List<Snapshot> listWhere(String clauses, Object... arguments) throws SQLException {
        return session.queryList(SELECT + clauses, SnapshotStore::readSnapshot, arguments);
    }

    private static Snapshot readSnapshot(ResultSet row) throws SQLException {
        Instant time = JdbcSession.parseTime(row.getString(2));
        var info = new CommitInfo(row.getString(4), row.getString(5), row.getString(6));
        return new Snapshot(row.getLong(1), time, requireNonNullElse(row.getString(3), ""), info);
    }

    /** Lists the first {@code limit} snapshots above {@code id}, oldest first. */
    public List<Snapshot> listAfter(long id, int limit) throws SQLException {
        return listWhere("s.snapshot_id > ? ORDER BY s.snapshot_id LIMIT ?", id, limit);
    }

    /** Lists the last {@code limit} snapshots below {@code id}, newest first. */
    public List<Snapshot> listBefore(long id, int limit) throws SQLException {
        return listWhere("s.snapshot_id < ? ORDER BY s.snapshot_id DESC LIMIT ?", id, limit);
    }

    public Snapshot getLatest() throws SQLException {
        return listBefore(Long.MAX_VALUE, 1).get(0);
    }

    /** Returns the time of snapshot {@code id}, or of the next one if it has expired. */
    public Instant getCommitTime(long id) throws SQLException {
        return listAfter(id - 1, 1).get(0).time();
    }

    public long countAfter(long id) throws SQLException {
        return session.queryLong(
                "SELECT count(*) FROM ducklake_snapshot WHERE snapshot_id > ?", id);
    }

    /** Deletes snapshots. {@link ExpiredSnapshotChangeStore} deletes their change rows later. */
    public void delete(List<Long> ids) throws SQLException {
        IdLists.executeForIds(session, "DELETE FROM ducklake_snapshot WHERE snapshot_id IN ", ids);
    }

    public ExpiredSnapshotChangeStore getExpiredChanges() {
        return new ExpiredSnapshotChangeStore(session);
    }

    /** Returns the highest snapshot id, including this transaction's pending snapshot. */
    public long getLatestId() throws SQLException {
        return session.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot");
    }

    public long getLatestSchemaVersion() throws SQLException {
        return session.queryLong(
                "SELECT schema_version FROM ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1");
    }

    public boolean exists(long id) throws SQLException {
        return listAfter(id - 1, 1).stream().anyMatch(snapshot -> snapshot.id() == id);
    }

    /** Finds the last snapshot before {@code time} by binary search: SQLite cannot order times. */
    public Optional<Snapshot> findLastBefore(Instant time) throws SQLException {
        Snapshot found = null;
        long low = 0;
        long high = getLatest().id();
        while (low <= high) {
            long middle = (low + high) >>> 1;
            Snapshot next = listAfter(middle - 1, 1).get(0);
            if (next.time().isBefore(time)) {
                found = next;
                low = next.id() + 1;
            } else {
                high = middle - 1;
            }
        }
        return Optional.ofNullable(found);
    }

    /**
     * Returns whether a committed snapshot above {@code id} declares one of {@code types} for the
     * table, or has expired so that its changes are unknown.
     */
    public boolean mayHaveChangeSince(long id, long tableId, ChangeType... types)
            throws SQLException {
        String clauses = "s.snapshot_id > ? AND s.snapshot_time IS NOT NULL ORDER BY 1";
        long expectedId = id;
        for (Snapshot snapshot : listWhere(clauses, id)) {
            if (snapshot.id() != ++expectedId
                    || Stream.of(types).anyMatch(type -> type.isDeclaredIn(snapshot, tableId))) {
                return true;
            }
        }
        return false;
    }
}
