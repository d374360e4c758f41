package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs tasks on one lake in the order of their submission, on a bounded number of threads. Each
 * task borrows a lake, so there are no more catalog clients and embedded DuckDB instances than
 * tasks have run at once. A thread that has been idle for {@link #IDLE_TIMEOUT} ends, and closes
 * the idle lakes.
 */
final class MaintenanceExecutor {
    private static final Logger LOG = LoggerFactory.getLogger(MaintenanceExecutor.class);
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(10);

    /** A submitted task. */
    static final class Task {
        private final AtomicBoolean claimed = new AtomicBoolean();
        private final CountDownLatch finished = new CountDownLatch(1);
        private volatile Future<?> future = CompletableFuture.completedFuture(null);

        static Task createFinished() {
            Task task = new Task();
            task.cancel();
            return task;
        }

        private void run(Runnable body) {
            if (claimed.compareAndSet(false, true)) {
                try {
                    body.run();
                } finally {
                    finished.countDown();
                }
            }
        }

        boolean isFinished() {
            return finished.getCount() == 0;
        }

        /** Returns false if it is queued or running at {@code deadline}, even if cancelled. */
        boolean awaitCompletion(Instant deadline) throws InterruptedException {
            long millis = Duration.between(Instant.now(), deadline).toMillis();
            return finished.await(millis, TimeUnit.MILLISECONDS);
        }

        /** Removes the task from the queue, or interrupts it if it has started. */
        void cancel() {
            if (claimed.compareAndSet(false, true)) {
                finished.countDown();
            }
            future.cancel(true);
        }
    }

    private final String name;
    private final AtomicInteger threadNumber = new AtomicInteger();
    private final Supplier<MaintainableLake> lakeFactory;
    private final Deque<MaintainableLake> idleLakes = new ConcurrentLinkedDeque<>();
    private final ScheduledThreadPoolExecutor threads;

    MaintenanceExecutor(String name, int threadCount, Supplier<MaintainableLake> lakeFactory) {
        this.lakeFactory = lakeFactory;
        this.name = name;
        this.threads =
                new ScheduledThreadPoolExecutor(threadCount, this::createThread) {
                    @Override
                    protected void terminated() {
                        // The interrupt of shutdownNow must not abort the closing.
                        Thread.interrupted();
                        closeIdleLakes();
                    }
                };
        threads.setKeepAliveTime(IDLE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        threads.allowCoreThreadTimeOut(true);
        threads.setRemoveOnCancelPolicy(true);
    }

    private Thread createThread(Runnable worker) {
        var thread =
                new Thread(() -> {
                    worker.run();
                    closeIdleLakes();
                });
        thread.setName("ducklake-" + name + "-thread-" + threadNumber.incrementAndGet());
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((t, e) -> LOG.error("Thread {} failed", t.getName(), e));
        // It may outlive the job that started it, and must not keep that job's class loader.
        thread.setContextClassLoader(MaintenanceExecutor.class.getClassLoader());
        return thread;
    }

    void ensureThreadCount(int threadCount) {
        threads.setCorePoolSize(Math.max(threadCount, threads.getCorePoolSize()));
    }

    /** Runs {@code body} after {@code delay}. It must report its own failures. */
    Task submit(Duration delay, Consumer<MaintainableLake> body) {
        Task task = new Task();
        Runnable runnable = () -> task.run(() -> runWithLake(body));
        task.future = threads.schedule(runnable, delay.toNanos(), TimeUnit.NANOSECONDS);
        return task;
    }

    private void runWithLake(Consumer<MaintainableLake> body) {
        MaintainableLake lake = Objects.requireNonNullElseGet(idleLakes.pollFirst(), lakeFactory);
        try {
            body.accept(lake);
        } finally {
            idleLakes.addFirst(lake);
        }
    }

    private void closeIdleLakes() {
        for (var lake = idleLakes.pollFirst(); lake != null; lake = idleLakes.pollFirst()) {
            closeQuietly(lake);
        }
    }

    /**
     * Closes {@code lake} after a failure, so that the next task, which reopens it, inherits
     * neither an invalidated embedded DuckDB nor the epoch from before a restore.
     */
    static void closeQuietly(MaintainableLake lake) {
        try {
            lake.close();
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot close a lake that maintenance has used", e);
        }
    }

    /** Stops the threads. The lakes are closed once no task is running. */
    void shutDown() {
        threads.shutdownNow();
    }

    void awaitTermination(Duration timeout) throws InterruptedException {
        threads.awaitTermination(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }
}
