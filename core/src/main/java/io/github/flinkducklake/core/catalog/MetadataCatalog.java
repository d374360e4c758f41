package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.SessionSource.Purpose;
import io.github.flinkducklake.core.catalog.store.TableCache;
import io.github.flinkducklake.core.exception.CatalogRestoredException;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.exception.CommitStateUnknownException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs transactions on a lake's catalog, from one thread at a time. It connects on first use, and
 * retries a transaction while the database is locked or unavailable.
 *
 * <p>A commit can succeed although the connection fails before it is acknowledged. A callback that
 * is retried must therefore first check whether its change is already committed.
 *
 * <p>A catalog for writing holds a {@link WriterLease} from its first use until it is closed. If it
 * is restored nevertheless, its transactions fail with {@link CatalogRestoredException}.
 */
public final class MetadataCatalog implements AutoCloseable {
    private static final Duration WRITER_TIMEOUT = Duration.ofMinutes(5);
    private static final Duration INSPECTION_TIMEOUT = Duration.ofSeconds(3);
    private static final RetryPolicy BACKOFF =
            RetryPolicy.exponentialBackoff(Duration.ofMillis(2), Duration.ofSeconds(1));

    /** The body of a transaction, which may be run more than once. */
    public interface TransactionCallback<T> {
        T run(CatalogTransaction transaction) throws SQLException, IOException;
    }

    final CatalogDialect dialect;
    final DataPathResolver dataPathResolver;
    final TableCache cache = new TableCache();
    private final CatalogUri uri;
    private final boolean readOnly;
    private String job = "";
    private Purpose readPurpose;
    private @Nullable SessionSource sessions;
    private @Nullable WriterLease lease;

    /** Null until the catalog has an epoch, and always for inspection. */
    private @Nullable UUID epoch;

    MetadataCatalog(
            CatalogUri uri, CatalogDialect dialect, DataPathResolver resolver, boolean readOnly) {
        this.uri = uri;
        this.dialect = dialect;
        this.dataPathResolver = resolver;
        this.readOnly = readOnly;
        this.readPurpose = readOnly ? Purpose.INSPECT : Purpose.READ;
    }

    public static MetadataCatalog forWriting(CatalogUri uri, DataPathResolver dataPathResolver) {
        return new MetadataCatalog(uri, uri.createDialect(), dataPathResolver, false);
    }

    /** Returns a catalog for planning, which creates nothing and has a short retry timeout. */
    public static MetadataCatalog forInspection(CatalogUri uri, DataPathResolver dataPathResolver) {
        return new MetadataCatalog(uri, uri.createDialect(), dataPathResolver, true);
    }

    /** Opens an existing backup of this catalog for inspection. The caller closes the result. */
    public MetadataCatalog openBackup(Path file) {
        return new MetadataCatalog(uri, uri.createBackupDialect(file), dataPathResolver, true);
    }

    public FileReplacementStrategy getReplacementStrategy() {
        return dialect.getReplacementStrategy();
    }

    public CatalogUri getUri() {
        return uri;
    }

    /** Names the job in the error of a restore that this catalog blocks. Call it before any use. */
    public void setJob(String jobId, String jobName) {
        close();
        job = "job '%s' (%s)".formatted(jobName, jobId);
    }

    /** Runs reads on the connections reserved for sinks, which maintenance cannot occupy. */
    public void prioritizeReads() {
        readPurpose = Purpose.SINK_READ;
    }

    /** Throws a {@link LakeException} if a server cannot store every commit. Creates nothing. */
    public void checkWritable() throws IOException {
        if (!dialect.isEmbedded()) {
            read(transaction -> {
                dialect.checkWritable(transaction.getSession());
                return true;
            });
        }
    }

    /**
     * Renews the lease, so that no restore can start for {@link WriterLease#DURATION}. Call it
     * before deleting a file that an earlier transaction found unused.
     *
     * @throws CatalogRestoredException if the catalog was restored since its first use
     */
    public void checkEpoch() throws IOException {
        UUID current = runWithRetries(this::renewLease).orElse(null);
        if (epoch != null && !epoch.equals(current)) {
            throw new CatalogRestoredException(uri.toString());
        }
    }

    /** Returns the lake's data path, or the one that it would get if it were created now. */
    public String getDataPath() throws IOException {
        // A restore searches that path for backups, so a missing table must not fail.
        return dialect.databaseExists() && read(t -> t.getInitializer().hasMetadataTable())
                ? read(transaction -> transaction.getMetadata().getDataPath())
                : dataPathResolver.resolveForNewLake(uri);
    }

    /** Writes a consistent backup to {@code target}. Writers may run concurrently. */
    public void copyTo(Path target) throws IOException {
        readOutsideTransaction(session -> {
            // An earlier attempt may have written part of the file.
            Files.write(target, new byte[0]);
            dialect.writeBackup(session, target);
            return true;
        });
    }

    /** Restores a backup. It is never retried, which would back up the restored state instead. */
    public void replace(RestoreContext context) throws IOException {
        close();
        try {
            dialect.replaceCatalog(context);
        } catch (SQLException e) {
            throw new IOException("Cannot replace the catalog " + uri + ": " + e.getMessage(), e);
        }
    }

    /** Returns whether the database contains a lake. Creates nothing. */
    public boolean exists() throws IOException {
        return dialect.databaseExists() && read(t -> t.getInitializer().hasLake());
    }

    /** Runs {@code callback} in a transaction that sees one consistent state of the catalog. */
    public <T> T read(TransactionCallback<T> callback) throws IOException {
        return readOutsideTransaction(session -> {
            dialect.beginRead(session, epoch);
            T result = callback.run(new CatalogTransaction(this, session));
            dialect.rollback(session);
            return result;
        });
    }

    public <T> T readOutsideTransaction(SessionSource.Action<T> action) throws IOException {
        return runInSession(readPurpose, action);
    }

    /**
     * Runs {@code callback} under the write lock, and commits unless it discards the transaction.
     *
     * @throws CommitConflictException if {@code callback} throws it; the transaction is rolled back
     * @throws CommitStateUnknownException if a commit failed and no later attempt succeeded
     */
    public <T> T write(TransactionCallback<T> callback) throws IOException {
        var commitSent = new AtomicBoolean();
        try {
            return runInSession(Purpose.WRITE, session -> runWrite(session, callback, commitSent))
                    .get();
        } catch (IOException e) {
            if (commitSent.get() && e.getCause() instanceof SQLException) {
                String format = "The commit state is unknown. %s";
                throw new CommitStateUnknownException(format, e.getMessage()).withCause(e);
            }
            throw e;
        }
    }

    /** Defers a conflict to the returned supplier: throwing it here would close the connection. */
    private <T> Supplier<T> runWrite(
            JdbcSession session, TransactionCallback<T> callback, AtomicBoolean commitSent)
            throws SQLException, IOException {
        dialect.beginWrite(session, epoch);
        var transaction = new CatalogTransaction(this, session);
        Supplier<T> outcome;
        try {
            T result = callback.run(transaction);
            outcome = () -> result;
        } catch (CommitConflictException e) {
            transaction.discard();
            outcome =
                    () -> {
                        throw e;
                    };
        }
        if (transaction.prepareCommit()) {
            commitSent.set(true);
            dialect.commit(session);
        } else {
            cache.clear();
            dialect.rollback(session);
        }
        return outcome;
    }

    private <T> T runInSession(Purpose purpose, SessionSource.Action<T> action) throws IOException {
        return runWithRetries(() -> {
            if (!readOnly && epoch == null) {
                epoch = renewLease().orElse(null);
            }
            try {
                return runOnce(purpose, action);
            } catch (SQLException e) {
                if (purpose != Purpose.WRITE || !dialect.isReplicaIdentityMissing(e)) {
                    throw e;
                }
                // DuckDB and earlier releases create tables without a replica identity.
                runOnce(
                        purpose,
                        session -> {
                            dialect.setReplicaIdentities(session);
                            return true;
                        });
                return runOnce(purpose, action);
            }
        });
    }

    private Optional<UUID> renewLease() throws SQLException, IOException {
        if (lease == null) {
            lease = WriterLease.acquire(dialect, job);
        }
        return lease.renew();
    }

    private <T> T runWithRetries(RetryPolicy.Attempt<T, SQLException> attempt) throws IOException {
        Duration timeout = readOnly ? INSPECTION_TIMEOUT : WRITER_TIMEOUT;
        // An embedded database's first attempt may spend seconds on loading native code.
        RetryPolicy policy =
                dialect.isEmbedded()
                        ? BACKOFF.withTimeoutAfterFirstAttempt(timeout)
                        : BACKOFF.withTimeout(timeout);
        try {
            return policy.call("access catalog " + uri, this::isTransient, attempt);
        } catch (SQLException e) {
            throw translateFailure(e);
        }
    }

    private boolean isTransient(Exception e) {
        return e instanceof SQLException sqlFailure && dialect.isTransient(sqlFailure);
    }

    private <T> T runOnce(Purpose purpose, SessionSource.Action<T> action)
            throws SQLException, IOException {
        if (sessions == null) {
            CatalogDialect.ConnectionFactory factory =
                    readOnly ? dialect::connectToInspect : dialect::connectToWrite;
            sessions =
                    dialect.getPoolKey(!readOnly)
                            .<SessionSource>map(key -> new ConnectionPool(key, dialect, factory))
                            .orElseGet(() -> new DedicatedSessionSource(factory));
        }
        try {
            return sessions.withSession(purpose, action);
        } catch (Throwable e) {
            cache.clear();
            throw e;
        }
    }

    /** Returns whether an inspection failed because the database is corrupt, and not only busy. */
    public boolean isCorruption(LakeException e) {
        return e.getCause() instanceof SQLException cause && !dialect.isTransient(cause);
    }

    /** Throws a {@link LakeException} for an inspection, and returns a writer's failure. */
    private IOException translateFailure(SQLException e) {
        if (!readOnly) {
            String message = "The DuckLake catalog " + uri + " failed: " + e.getMessage();
            return new IOException(message + findRemedy(e).map(". "::concat).orElse(""), e);
        }
        if (dialect.isEmbedded() && dialect.isTransient(e)) {
            throw new LakeException("The DuckLake catalog %s is busy: %s.", uri, e.getMessage())
                    .withCause(e);
        }
        String checklist =
                "Check that 'catalog' names the right database, that it is reachable from this"
                        + " host, and that this user may read it.";
        throw new LakeException(
                        "Cannot read the DuckLake catalog %s: %s. %s",
                        uri, e.getMessage(), findRemedy(e).orElse(checklist))
                .withCause(e);
    }

    private Optional<String> findRemedy(SQLException e) {
        if (JdbcSession.DATA_CORRUPTED.equals(e.getSQLState()) || dialect.isCorruption(e)) {
            return Optional.of(
                    "It is damaged, or is not a DuckLake catalog. If it is damaged, cancel its jobs"
                            + " and run 'catalog restore'.");
        }
        if (dialect.isReplicaIdentityMissing(e)) {
            return Optional.of(
                    "If a publication includes the catalog's tables, run ALTER TABLE ... REPLICA"
                        + " IDENTITY FULL on that table as its owner, or make this role a member of"
                        + " the owner's.");
        }
        return Optional.empty();
    }

    /** Releases the connections and the lease. A later use reconnects with the current epoch. */
    @Override
    public void close() {
        cache.clear();
        epoch = null;
        if (sessions != null) {
            sessions.close();
            sessions = null;
        }
        if (lease != null) {
            lease.release(job);
            lease = null;
        }
    }
}
