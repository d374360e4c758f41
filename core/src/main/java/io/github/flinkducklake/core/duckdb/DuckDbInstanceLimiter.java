package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Iterator;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Bounds the number of running embedded DuckDB instances, each of which takes about 4 MiB of native
 * memory even when idle. At the limit, a new one waits to replace an idle one.
 *
 * <p>Streaming instances do not count: waiting for one could stall the thread that it depends on.
 */
final class DuckDbInstanceLimiter {
    static final DuckDbInstanceLimiter SHARED =
            new DuckDbInstanceLimiter(
                    Math.max(16, 4 * Runtime.getRuntime().availableProcessors()),
                    Duration.ofMinutes(2));

    /** An instance between two statements of one operation is not idle. */
    private static final Duration MIN_IDLE_TIME = Duration.ofMillis(100);

    private static final RetryPolicy POLLING = RetryPolicy.fixedDelay(Duration.ofMillis(5));

    private final int limit;
    private final Duration timeout;
    private final Queue<DuckDbInstance> running = new ConcurrentLinkedQueue<>();
    private final ReentrantLock admissionLock = new ReentrantLock(true);

    /** After {@code timeout}, an instance starts in spite of {@code limit}. */
    DuckDbInstanceLimiter(int limit, Duration timeout) {
        this.limit = limit;
        this.timeout = timeout;
    }

    /** Waits, in the order of the calls, until {@code instance} may start. */
    void admit(DuckDbInstance instance) throws SQLException {
        long start = System.nanoTime();
        try {
            admissionLock.lockInterruptibly();
            try {
                POLLING.withTimeout(timeout.minusNanos(System.nanoTime() - start))
                        .waitUntil("start embedded DuckDB", this::tryToFreeCapacity);
                running.add(instance);
            } finally {
                admissionLock.unlock();
            }
        } catch (InterruptedException | IOException e) {
            Thread.currentThread().interrupt();
            throw new SQLException("Interrupted while waiting to start embedded DuckDB", e);
        }
    }

    private boolean hasCapacity() {
        return running.stream().filter(instance -> !instance.isStreaming()).count() < limit;
    }

    /** Returns false if the limit is reached and no instance is idle. */
    private boolean tryToFreeCapacity() {
        Iterator<DuckDbInstance> candidates = running.iterator();
        while (!hasCapacity() && candidates.hasNext()) {
            candidates.next().stopIfIdle(MIN_IDLE_TIME);
        }
        return hasCapacity();
    }

    void remove(DuckDbInstance instance) {
        running.remove(instance);
    }
}
