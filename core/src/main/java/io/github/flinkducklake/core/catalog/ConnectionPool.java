package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.CatalogDialect.ConnectionFactory;
import io.github.flinkducklake.core.driver.JvmSingletonRegistry;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One user's handle on the connections to a catalog that all jobs in a JVM share. A connection is
 * borrowed for one transaction, and all are closed with the last handle.
 *
 * <p>Jobs have class loaders of their own, so the shared state consists of JDK types only.
 */
public final class ConnectionPool implements SessionSource {
    private static final Duration BORROW_TIMEOUT = Duration.ofMinutes(5);

    /** PostgreSQL releases the write lock of a transaction that is idle for this long. */
    private static final Duration STALLED_WRITE_AGE = Duration.ofSeconds(30);

    private final Object key;
    private final CatalogDialect dialect;
    private final ConnectionFactory connectionFactory;
    private final Map<String, Object> state;
    private final JdbcSession.ColumnCache columnCache = new JdbcSession.ColumnCache();

    /** Connections with their prepared statements, most recently used first. */
    private final Deque<Map.Entry<Connection, Map<String, PreparedStatement>>> idleConnections;

    /** Handles with an equal {@code key} share connections. */
    public ConnectionPool(Object key, CatalogDialect dialect, ConnectionFactory connectionFactory) {
        this.key = key;
        this.dialect = dialect;
        this.connectionFactory = connectionFactory;
        this.state = getPools().compute(key, (unused, pool) -> addHandle(pool));
        this.idleConnections = getOrCreate(state, "idle", ConcurrentLinkedDeque::new);
    }

    private static Map<String, Object> addHandle(@Nullable Map<String, Object> existing) {
        Map<String, Object> pool = existing == null ? new ConcurrentHashMap<>() : existing;
        getHandleCount(pool).incrementAndGet();
        return pool;
    }

    /** The name has a version, because other releases of the connector may run in this JVM. */
    private static ConcurrentMap<Object, Map<String, Object>> getPools() {
        return JvmSingletonRegistry.getOrCreate("connection-pools-v1", ConcurrentHashMap::new);
    }

    private static AtomicInteger getHandleCount(Map<String, Object> pool) {
        return getOrCreate(pool, "handleCount", AtomicInteger::new);
    }

    @SuppressWarnings("unchecked")
    private static <T> T getOrCreate(Map<String, Object> pool, String name, Supplier<T> factory) {
        return (T) pool.computeIfAbsent(name, unused -> factory.get());
    }

    @Override
    public <T> T withSession(Purpose purpose, Action<T> action) throws SQLException, IOException {
        if (purpose != Purpose.WRITE) {
            return runWithinQuota(purpose, action);
        }
        // The start time of the write that holds the permit; null if none does.
        AtomicReference<@Nullable Long> startNanos =
                getOrCreate(state, "writeStartNanos", AtomicReference::new);
        Long start = startNanos.get();
        boolean isStalled =
                start != null && System.nanoTime() - start > STALLED_WRITE_AGE.toNanos();
        if (isStalled || !tryAcquirePermit(purpose, STALLED_WRITE_AGE)) {
            return runWithinQuota(Purpose.OVERDUE_WRITE, action);
        }
        try {
            startNanos.set(System.nanoTime());
            return runOnConnection(action);
        } finally {
            startNanos.set(null);
            getQuota(purpose).release();
        }
    }

    private <T> T runWithinQuota(Purpose purpose, Action<T> action)
            throws SQLException, IOException {
        if (!tryAcquirePermit(purpose, BORROW_TIMEOUT)) {
            throw new SQLException(
                    "this process's %s connections were all in use for %s seconds"
                            .formatted(purpose, BORROW_TIMEOUT.toSeconds()));
        }
        try {
            return runOnConnection(action);
        } finally {
            getQuota(purpose).release();
        }
    }

    private Semaphore getQuota(Purpose purpose) {
        return getOrCreate(
                state, purpose.name(), () -> new Semaphore(purpose.maxConnections, true));
    }

    private boolean tryAcquirePermit(Purpose purpose, Duration timeout)
            throws InterruptedIOException {
        try {
            return getQuota(purpose).tryAcquire(timeout.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for a catalog connection");
        }
    }

    private <T> T runOnConnection(Action<T> action) throws SQLException, IOException {
        var entry = idleConnections.pollFirst();
        if (entry == null) {
            entry = Map.entry(connectionFactory.connect().getConnection(), new HashMap<>());
        }
        var session = new JdbcSession(entry.getKey(), entry.getValue(), columnCache);
        boolean succeeded = false;
        try {
            session.reset();
            T result = action.run(session);
            succeeded = true;
            return result;
        } catch (SQLException e) {
            // Otherwise each idle connection could take a full socket timeout to fail.
            if (dialect.isServerLost(e)) {
                closeIdleConnections();
            }
            throw e;
        } finally {
            if (succeeded) {
                idleConnections.addFirst(entry);
            } else {
                columnCache.clear();
                session.close();
            }
            // A cancelled task can close its handle while a transaction is still running.
            if (getHandleCount(state).get() == 0) {
                closeIdleConnections();
            }
        }
    }

    private void closeIdleConnections() {
        for (var entry = idleConnections.poll(); entry != null; entry = idleConnections.poll()) {
            new JdbcSession(entry.getKey()).close();
        }
    }

    /** Releases this handle. It must be called only once. */
    @Override
    public void close() {
        AtomicInteger handleCount = getHandleCount(state);
        var pool = getPools().compute(key, (k, p) -> handleCount.decrementAndGet() == 0 ? null : p);
        if (pool == null) {
            closeIdleConnections();
        }
    }
}
