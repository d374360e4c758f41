package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * Elects one of several jobs to run a lake-wide maintenance action, in {@code
 * flink_ducklake_lease}. A lease only avoids redundant work: running the action twice is safe.
 */
public record MaintenanceLeaseStore(JdbcSession session) {
    /** Returns false if the lease {@code name} was acquired less than {@code duration} ago. */
    public boolean tryAcquire(String name, Duration duration) throws SQLException {
        Instant now = Instant.now();
        var age = findAcquisitionTime(name).map(time -> Duration.between(time, now).abs());
        if (age.isPresent() && age.get().compareTo(duration) < 0) {
            return false;
        }
        String sql =
                "INSERT INTO flink_ducklake_lease (work, taken_at) VALUES (?, ?) ON CONFLICT (work)"
                        + " DO UPDATE SET taken_at = excluded.taken_at";
        session.update(sql, name, now);
        return true;
    }

    /** Returns when the lease {@code name} was last acquired, even if it has expired. */
    public Optional<Instant> findAcquisitionTime(String name) throws SQLException {
        String sql = "SELECT CAST(taken_at AS VARCHAR) FROM flink_ducklake_lease WHERE work = ?";
        return session.queryOptional(sql, row -> JdbcSession.parseTime(row.getString(1)), name);
    }

    /** Releases the lease {@code name}, so that the next {@link #tryAcquire} succeeds. */
    public void release(String name) throws SQLException {
        session.update("DELETE FROM flink_ducklake_lease WHERE work = ?", name);
    }
}
