package io.github.flinkducklake.core.catalog.duckdb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.file.CatalogLockFile;
import io.github.flinkducklake.core.catalog.file.LockContentionErrors;
import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.driver.JvmSingletonRegistry;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.util.RetryPolicy;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One session's handle on a DuckDB catalog file. Only one process can have the file open, so it is
 * attached for the duration of a transaction, to an in-memory instance that all handles in this JVM
 * share. Java I/O may open the file only while it is detached, because closing any file descriptor
 * releases the process's lock.
 */
final class DuckDbCatalogFile implements AutoCloseable {
    static final String WAL_SUFFIX = ".wal";

    private static final Logger LOG = LoggerFactory.getLogger(DuckDbCatalogFile.class);
    private static final long LOCK_TIMEOUT_MILLIS = 500;
    private static final RetryPolicy LOCK_RETRY =
            RetryPolicy.fixedDelay(Duration.ofMillis(10))
                    .withTimeout(Duration.ofMillis(LOCK_TIMEOUT_MILLIS));

    /** The storage version of a new file, which both DuckDB 1.5 and 2.0 can open. */
    private static final String STORAGE_VERSION = "v1.5.0";

    /** An operation that throws a lock contention error while the file is in use. */
    interface FileOperation {
        void run() throws SQLException, IOException;
    }

    /** Receives the locked file. */
    interface ChannelCallback {
        void run(FileChannel channel) throws IOException;
    }

    private final Path path;
    private final String accessModeOption;
    private final Connection keepAliveConnection;

    /** The number of this JVM's handles that attached the file. Its monitor guards the file. */
    private final AtomicInteger attachCount;

    private final Semaphore writePermit;
    private boolean attached;
    private boolean holdsWritePermit;

    DuckDbCatalogFile(Path path, boolean readOnly) throws SQLException {
        this.path = PathUtil.resolveSymbolicLinks(path);
        this.accessModeOption =
                readOnly || (Files.exists(path) && !Files.isWritable(path)) ? ", READ_ONLY" : "";
        Map<Path, Map.Entry<AtomicInteger, Semaphore>> files =
                JvmSingletonRegistry.getOrCreate("duckdb-files", ConcurrentHashMap::new);
        var shared =
                files.computeIfAbsent(
                        this.path, key -> Map.entry(new AtomicInteger(), new Semaphore(1, true)));
        this.attachCount = shared.getKey();
        this.writePermit = shared.getValue();
        this.keepAliveConnection = connect();
    }

    /** Connects to the shared instance, where the attached file is the database {@code lake}. */
    Connection connect() throws SQLException {
        var settings = JdbcDriverLoader.createDuckDbSettings();
        settings.setProperty("temp_directory", "");
        UUID instance = UUID.nameUUIDFromBytes(path.toString().getBytes(UTF_8));
        // If two threads connect while the last connection closes, DuckDB can create two instances.
        synchronized (attachCount) {
            return JdbcDriverLoader.getDuckDbCatalogDriver()
                    .connect("jdbc:duckdb::memory:" + instance, settings);
        }
    }

    /** Excludes the other writers in this JVM until {@link #detachAndReleaseWritePermit}. */
    void acquireWritePermit() throws SQLException {
        try {
            holdsWritePermit = writePermit.tryAcquire(LOCK_TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        if (!holdsWritePermit) {
            throw LockContentionErrors.createException("another commit is in progress", null);
        }
    }

    /**
     * Retries {@code operation} on lock contention, while blocking the connector's other users of
     * the file in all processes. A job that commits frequently would otherwise starve it.
     */
    @SuppressWarnings("try")
    void runWithMutex(FileOperation operation) throws SQLException, IOException {
        try (JdbcSession mutex = acquireMutex()) {
            LOCK_RETRY.call(
                    "lock " + path,
                    LockContentionErrors::isLockContention,
                    () -> {
                        operation.run();
                        return true;
                    });
        }
    }

    private @Nullable JdbcSession acquireMutex() throws SQLException {
        try {
            return CatalogLockFile.acquireMutex(path);
        } catch (SQLException e) {
            // A corrupt lock file does not imply a corrupt catalog. And while a transaction of this
            // JVM has the file attached, waiting for the mutex would not help other processes.
            if (!LockContentionErrors.isLockContention(e) || attachCount.get() > 0) {
                return null;
            }
            throw createFileInUseException(e);
        }
    }

    /** Keeps the file attached until {@link #detachAndReleaseWritePermit}. */
    void attach(boolean mayCreate) throws SQLException {
        synchronized (attachCount) {
            if (attachCount.get() == 0) {
                executeAttach(mayCreate);
            }
            attachCount.incrementAndGet();
            attached = true;
        }
    }

    private void executeAttach(boolean mayCreate) throws SQLException {
        boolean isNew = !Files.exists(path);
        if (isNew && !mayCreate) {
            throw new SQLException("there is no such file");
        }
        String option = isNew ? ", STORAGE_VERSION '" + STORAGE_VERSION + "'" : accessModeOption;
        String file = SqlQuoting.quoteLiteral(path.toString());
        try {
            execute("ATTACH IF NOT EXISTS " + file + " AS lake (TYPE duckdb" + option + ")");
        } catch (SQLException e) {
            String message = String.valueOf(e.getMessage());
            if (message.contains("Could not set lock") || message.contains("already open in")) {
                throw createFileInUseException(e);
            }
            throw e;
        }
    }

    private static SQLException createFileInUseException(@Nullable SQLException cause) {
        var holder = Pattern.compile("PID \\d+").matcher(String.valueOf(cause));
        return LockContentionErrors.createException(
                "another process%s has it open, and a DuckDB file serves one at a time. DETACH it there, or use a SQLite or PostgreSQL catalog"
                        .formatted(holder.find() ? " (" + holder.group() + ")" : ""),
                cause);
    }

    /** Releases the write permit, and detaches the file unless another handle has it attached. */
    void detachAndReleaseWritePermit() throws SQLException {
        try {
            synchronized (attachCount) {
                boolean isLastUser = attached && attachCount.decrementAndGet() == 0;
                attached = false;
                if (isLastUser) {
                    execute("DETACH DATABASE IF EXISTS lake");
                }
            }
        } finally {
            if (holdsWritePermit) {
                holdsWritePermit = false;
                writePermit.release();
            }
        }
    }

    /** Copies the file byte for byte, which preserves its storage version. */
    void copyTo(Path target) throws SQLException, IOException {
        checkpointWal();
        runWithFileLock(
                false,
                channel -> {
                    try (var out = Files.newOutputStream(target)) {
                        Channels.newInputStream(channel).transferTo(out);
                    }
                });
    }

    /** Applies a WAL that a crashed process left behind. */
    void checkpointWal() throws SQLException {
        if (Files.exists(Path.of(path + WAL_SUFFIX))) {
            attach(false);
            detachAndReleaseWritePermit();
        }
    }

    /** Runs {@code callback} under a lock that excludes writers, and if exclusive also readers. */
    void runWithFileLock(boolean exclusive, ChannelCallback callback)
            throws SQLException, IOException {
        synchronized (attachCount) {
            if (attachCount.get() > 0) {
                throw LockContentionErrors.createException("a transaction is in progress", null);
            }
            try (var file = FileChannel.open(path, exclusive ? Set.of(CREATE, WRITE) : Set.of())) {
                if (file.tryLock(0, Long.MAX_VALUE, !exclusive) == null) {
                    throw createFileInUseException(null);
                }
                if (!exclusive && Path.of(path + WAL_SUFFIX).toFile().length() > 0) {
                    throw LockContentionErrors.createException("its WAL is not checkpointed", null);
                }
                callback.run(file);
            }
        }
    }

    private void execute(String sql) throws SQLException {
        try (var statement = keepAliveConnection.createStatement()) {
            statement.execute(sql);
        }
    }

    @Override
    public void close() {
        try (keepAliveConnection) {
            detachAndReleaseWritePermit();
        } catch (SQLException e) {
            LOG.warn("Cannot close the catalog {}", path, e);
        }
    }
}
