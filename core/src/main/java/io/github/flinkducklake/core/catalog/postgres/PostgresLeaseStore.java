package io.github.flinkducklake.core.catalog.postgres;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.SessionSource;
import io.github.flinkducklake.core.catalog.SessionSource.Purpose;
import io.github.flinkducklake.core.catalog.WriterLease;
import io.github.flinkducklake.core.catalog.WriterLeaseStore;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stores a writer lease as a row of {@link #TABLE}. The server's clock decides its expiry. */
final class PostgresLeaseStore implements WriterLeaseStore {
    static final String TABLE = "flink_ducklake_writer_lease";

    private static final Logger LOG = LoggerFactory.getLogger(PostgresLeaseStore.class);

    /** Waits for a running restore, which locks the table, and then returns the new epoch. */
    private static final String UPSERT_LEASE =
            """
            INSERT INTO flink_ducklake_writer_lease (lease_id, holder, expires_at)
            VALUES (?, ?, clock_timestamp() + CAST(? AS INTERVAL))
            ON CONFLICT (lease_id) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
            RETURNING (SELECT coalesce(min(CAST(epoch AS VARCHAR)), '') FROM flink_ducklake_epoch)
            """;

    /** An unexpired lease. Each renewal changes {@code expiresAt}. */
    record Lease(String id, String holder, String expiresAt) {}

    private final UUID id = UUID.randomUUID();
    private final PostgresDialect dialect;
    private final SessionSource sessions;
    private volatile boolean isRecorded;

    PostgresLeaseStore(PostgresDialect dialect, SessionSource sessions) {
        this.dialect = dialect;
        this.sessions = sessions;
    }

    @Override
    public Optional<UUID> renew(String holder) throws SQLException, IOException {
        return sessions.withSession(Purpose.LEASE, session -> renew(session, holder));
    }

    private Optional<UUID> renew(JdbcSession session, String holder) throws SQLException {
        dialect.beginWithoutWriteLock(session);
        if (!dialect.hasTable(session, TABLE)) {
            dialect.rollback(session);
            return Optional.empty();
        }
        if (!isRecorded) {
            // A killed process leaves its row behind.
            session.update("DELETE FROM " + TABLE + " WHERE expires_at < clock_timestamp()");
        }
        var duration = WriterLease.DURATION;
        String epoch = session.queryOne(UPSERT_LEASE, r -> r.getString(1), id, holder, duration);
        if (epoch.isEmpty()) {
            throw JdbcSession.createDamageException("flink_ducklake_epoch has no row");
        }
        isRecorded = true;
        dialect.commit(session);
        return Optional.of(UUID.fromString(epoch));
    }

    /** Returns the unexpired leases. Runs in the caller's transaction. */
    static List<Lease> listLeases(JdbcSession session, CatalogDialect dialect) throws SQLException {
        if (!dialect.hasTable(session, TABLE)) {
            return List.of();
        }
        return session.queryList(
                "SELECT lease_id, holder, expires_at FROM "
                        + TABLE
                        + " WHERE expires_at > clock_timestamp() ORDER BY holder",
                row -> new Lease(row.getString(1), row.getString(2), row.getString(3)));
    }

    @Override
    public void close() {
        try (sessions) {
            try {
                deleteLease();
            } catch (SQLException e) {
                // The server may have closed an idle connection.
                deleteLease();
            }
        } catch (SQLException | IOException e) {
            LOG.warn(
                    "Cannot remove the writer lease, which expires within {} seconds: {}",
                    WriterLease.DURATION.toSeconds(),
                    e.getMessage());
        }
    }

    private void deleteLease() throws SQLException, IOException {
        if (!isRecorded) {
            return;
        }
        sessions.withSession(
                Purpose.LEASE,
                session -> {
                    dialect.beginWithoutWriteLock(session);
                    session.update("DELETE FROM " + TABLE + " WHERE lease_id = ?", id);
                    dialect.commit(session);
                    return true;
                });
    }
}
