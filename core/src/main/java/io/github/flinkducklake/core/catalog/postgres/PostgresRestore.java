package io.github.flinkducklake.core.catalog.postgres;

import io.github.flinkducklake.core.catalog.CatalogInitializer;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.RestoreContext;
import io.github.flinkducklake.core.catalog.WriterLease;
import io.github.flinkducklake.core.catalog.postgres.PostgresLeaseStore.Lease;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.util.RetryPolicy;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** Replaces the tables of a PostgreSQL catalog in one transaction, unless a writer is alive. */
record PostgresRestore(PostgresDialect dialect, String schema, JdbcSession session) {
    private static final RetryPolicy LEASE_POLLING = RetryPolicy.fixedDelay(Duration.ofMillis(100));

    void replaceTables(RestoreContext context) throws SQLException, IOException {
        Path source = context.getSourceBackup().orElseThrow();
        var definitions = PostgresBackup.readBackupDefinitions(source);
        awaitLeaseExpiry();
        lockCatalog();
        if (!PostgresBackup.readTableDefinitions(session).isEmpty()) {
            Path preRestoreFile = context.createTemporaryFile();
            try {
                PostgresBackup.write(session, preRestoreFile);
                context.publishPreRestoreBackup(preRestoreFile);
            } finally {
                Files.deleteIfExists(preRestoreFile);
            }
        }
        PostgresBackup.restore(source, definitions, session);
        // An older backup has no epoch, which also fences old writers. Migration creates one.
        if (definitions.containsKey(PostgresLeaseStore.TABLE)) {
            session.update("DELETE FROM " + PostgresLeaseStore.TABLE);
            new CatalogInitializer(session, dialect).replaceEpoch();
        }
        dialect.commit(session);
    }

    /** Waits until all leases expire. Fails on a renewal, which proves that its writer is alive. */
    private void awaitLeaseExpiry() throws SQLException, IOException {
        List<Lease> initial = readLeases();
        if (!initial.isEmpty()) {
            LEASE_POLLING.waitUntil("wait for leases to expire", () -> checkLeasesExpired(initial));
        }
    }

    private boolean checkLeasesExpired(List<Lease> initial) throws SQLException {
        List<Lease> current = readLeases();
        if (!initial.containsAll(current)) {
            throw createLeaseConflict(current);
        }
        return current.isEmpty();
    }

    private List<Lease> readLeases() throws SQLException {
        dialect.beginWithoutWriteLock(session);
        List<Lease> leases = PostgresLeaseStore.listLeases(session, dialect);
        dialect.rollback(session);
        return leases;
    }

    private void lockCatalog() throws SQLException {
        dialect.beginWithoutWriteLock(session);
        session.execute("SET LOCAL idle_in_transaction_session_timeout = 0");
        String writerConflict = WriterLease.describeConflict(List.of());
        acquireLock(
                dialect.getAdvisoryLockSql(PostgresDialect.LEGACY_PRESENCE_LOCK_SPACE),
                WriterLease.describeConflict(listLegacyWriters()));
        acquireLock(dialect.getAdvisoryLockSql(PostgresDialect.WRITE_LOCK_SPACE), writerConflict);
        dialect.prepareNewLake(session);
        var tables = PostgresBackup.readTableDefinitions(session).keySet();
        if (tables.contains(PostgresLeaseStore.TABLE)) {
            lockTable(PostgresLeaseStore.TABLE);
            List<Lease> leases = PostgresLeaseStore.listLeases(session, dialect);
            if (!leases.isEmpty()) {
                throw createLeaseConflict(leases);
            }
        }
        for (String table : tables) {
            lockTable(table);
        }
    }

    private void lockTable(String table) throws SQLException {
        String sql = "LOCK TABLE " + SqlQuoting.quoteIdentifier(table);
        String conflict = "a reader has it open and holds a lock on " + table;
        acquireLock(sql, conflict + ". End its transaction first");
    }

    /** Writers that support only version 1 of the connector's tables hold a lock, not a lease. */
    private List<String> listLegacyWriters() throws SQLException {
        return session.queryList(
                "SELECT 'an older connector on server process ' || l.pid || coalesce(', connected"
                    + " from ' || host(a.client_addr), '') FROM pg_locks l LEFT JOIN"
                    + " pg_stat_activity a ON a.pid = l.pid WHERE l.locktype = 'advisory' AND"
                    + " l.granted AND l.database = (SELECT oid FROM pg_database WHERE datname ="
                    + " current_database()) AND CAST(l.classid AS BIGINT) = ? AND CAST(l.objid AS"
                    + " BIGINT) = ? ORDER BY l.pid LIMIT 10",
                row -> row.getString(1),
                PostgresDialect.LEGACY_PRESENCE_LOCK_SPACE,
                Integer.toUnsignedLong(schema.hashCode()));
    }

    private void acquireLock(String sql, String conflict) throws SQLException {
        try {
            session.execute(sql);
        } catch (SQLException e) {
            if (PostgresErrors.LOCK_NOT_AVAILABLE.equals(e.getSQLState())) {
                throw createConflict(conflict).withCause(e);
            }
            throw e;
        }
    }

    private LakeException createLeaseConflict(List<Lease> leases) {
        List<String> holders = leases.stream().map(Lease::holder).distinct().toList();
        return createConflict(WriterLease.describeConflict(holders));
    }

    private LakeException createConflict(String conflict) {
        return new LakeException("Cannot replace the catalog in schema %s: %s.", schema, conflict);
    }
}
