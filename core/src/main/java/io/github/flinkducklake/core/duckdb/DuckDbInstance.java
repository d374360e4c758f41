package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.util.CloseableUtil;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An in-memory DuckDB that starts on demand. While it is idle, its {@link DuckDbInstanceLimiter}
 * may stop it, so it must hold no state that its {@code starter} does not restore.
 */
final class DuckDbInstance {
    private static final Logger LOG = LoggerFactory.getLogger(DuckDbInstance.class);

    /** Opens a connection. */
    interface Connector {
        Connection connect() throws SQLException;
    }

    /** Uses the connection that keeps the instance alive. */
    interface Action<T> {
        T run(Connection keepAlive) throws SQLException;
    }

    private record Client(Connection connection, BooleanSupplier isStreaming) {
        boolean isClosed() {
            try {
                return connection.isClosed();
            } catch (SQLException e) {
                return true;
            }
        }
    }

    private final DuckDbInstanceLimiter limiter;
    private final Connector starter;
    private final ReentrantLock lock = new ReentrantLock();
    private final List<Client> clients = new CopyOnWriteArrayList<>();
    private @Nullable Connection keepAlive;
    private long lastUseNanos;

    /** {@code starter} starts and configures the instance, and returns its first connection. */
    DuckDbInstance(DuckDbInstanceLimiter limiter, Connector starter) {
        this.limiter = limiter;
        this.starter = starter;
    }

    /** Sets the time zone and calendar, then runs {@code statements}. A failure closes it. */
    static Connection configure(Connection connection, Collection<String> statements)
            throws SQLException {
        try (var statement = connection.createStatement()) {
            statement.execute("SET GLOBAL TimeZone = 'UTC'");
            statement.execute("SET GLOBAL Calendar = 'gregorian'");
            for (String sql : statements) {
                statement.execute(sql);
            }
            return connection;
        } catch (Throwable e) {
            CloseableUtil.closeAfterFailure(e, connection);
            throw e;
        }
    }

    /** Runs {@code action}, after starting the instance if it is stopped. */
    <T> T run(Action<T> action) throws SQLException {
        lock.lock();
        try {
            if (keepAlive == null) {
                keepAlive = start();
            }
            return action.run(keepAlive);
        } finally {
            lastUseNanos = System.nanoTime();
            lock.unlock();
        }
    }

    private Connection start() throws SQLException {
        limiter.admit(this);
        try {
            return starter.connect();
        } catch (Throwable e) {
            limiter.remove(this);
            throw e;
        }
    }

    /** Executes {@code sql} if the instance is running. */
    void executeIfRunning(String sql) throws SQLException {
        lock.lock();
        try {
            if (keepAlive != null) {
                try (var statement = keepAlive.createStatement()) {
                    statement.execute(sql);
                }
            }
        } finally {
            lock.unlock();
        }
    }

    /**
     * Returns a connection from {@code connector}. The instance is not idle until the caller closes
     * it.
     *
     * @param isStreaming true while the connection's work depends on another thread to supply or
     *     consume rows
     */
    Connection connect(Connector connector, BooleanSupplier isStreaming) throws SQLException {
        return run(unused -> {
            clients.removeIf(Client::isClosed);
            Connection connection = connector.connect();
            clients.add(new Client(connection, isStreaming));
            return connection;
        });
    }

    /** Returns true if the instance may stay busy for any length of time. */
    boolean isStreaming() {
        return clients.stream()
                .anyMatch(client -> client.isStreaming().getAsBoolean() && !client.isClosed());
    }

    /**
     * Stops the instance if it has no open connection and was last used at least {@code
     * minIdleTime} ago. Never waits for it.
     */
    void stopIfIdle(Duration minIdleTime) {
        if (lock.isHeldByCurrentThread() || !lock.tryLock()) {
            return;
        }
        try {
            clients.removeIf(Client::isClosed);
            if (clients.isEmpty() && System.nanoTime() - lastUseNanos >= minIdleTime.toNanos()) {
                CloseableUtil.closeAll(detach());
            }
        } catch (IOException e) {
            LOG.warn("Cannot stop an idle embedded DuckDB", e);
        } finally {
            lock.unlock();
        }
    }

    /**
     * Marks the instance as stopped. Returns its keep-alive connection, which the caller closes or
     * reuses, or null if it was not running.
     */
    @Nullable Connection detach() {
        lock.lock();
        try {
            Connection detached = keepAlive;
            keepAlive = null;
            clients.clear();
            limiter.remove(this);
            return detached;
        } finally {
            lock.unlock();
        }
    }
}
