package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.Table;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/**
 * Completes the flushes and merges that wait for open readers of a SQLite catalog in format 1.0. It
 * polls on a timer, so it needs no checkpoint, and holds no thread between polls.
 */
final class SecondPhasePoller {
    private static final Duration MIN_DELAY = Duration.ofMillis(5);
    private static final Duration MAX_DELAY = Duration.ofMillis(200);

    /** The delay is the time waited so far, divided by this. */
    private static final int DELAY_DIVISOR = 10;

    private final MaintenanceExecutor executor;
    private final ActionMonitor monitor;
    private final Map<UUID, MaintenanceRequest> pendingTables = new HashMap<>();
    private MaintenanceExecutor.Task task = MaintenanceExecutor.Task.createFinished();
    private boolean polling;
    private volatile boolean cancelled;
    private long startNanos;

    SecondPhasePoller(MaintenanceExecutor executor, ActionMonitor monitor) {
        this.executor = executor;
        this.monitor = monitor;
    }

    /** Polls until {@code table} has no pending second phase. */
    synchronized void addTable(Table table, MaintenanceRequest request) {
        pendingTables.put(table.uuid(), request);
        if (!polling && !cancelled) {
            polling = true;
            startNanos = System.nanoTime();
            task = executor.submit(Duration.ZERO, this::poll);
        }
    }

    private synchronized Map<UUID, MaintenanceRequest> takePendingTables() {
        Map<UUID, MaintenanceRequest> tables = Map.copyOf(pendingTables);
        pendingTables.clear();
        return tables;
    }

    /** After a failure, the next poll of the table's backlog adds the table again. */
    private void poll(MaintainableLake lake) {
        for (Map.Entry<UUID, MaintenanceRequest> entry : takePendingTables().entrySet()) {
            try {
                Table table = lake.findTable(entry.getKey()).map(TableState::table).orElse(null);
                if (table != null
                        && !lake.getFlushAction().completeSecondPhase(table, entry.getValue())) {
                    addTable(table, entry.getValue());
                }
            } catch (Throwable e) {
                if (cancelled) {
                    break;
                }
                monitor.reportFailure(MaintenanceAction.FLUSH, e);
                MaintenanceExecutor.closeQuietly(lake);
            }
        }
        scheduleNextPoll();
    }

    private synchronized void scheduleNextPoll() {
        polling = !pendingTables.isEmpty() && !cancelled;
        if (polling) {
            long delayNanos = (System.nanoTime() - startNanos) / DELAY_DIVISOR;
            delayNanos = Math.max(MIN_DELAY.toNanos(), Math.min(delayNanos, MAX_DELAY.toNanos()));
            task = executor.submit(Duration.ofNanos(delayNanos), this::poll);
        }
        notifyAll();
    }

    /** Waits until no table is pending, at most until {@code deadline}. */
    synchronized void awaitCompletion(Instant deadline) throws InterruptedException {
        while (polling && Instant.now().isBefore(deadline)) {
            TimeUnit.NANOSECONDS.timedWait(
                    this, Duration.between(Instant.now(), deadline).toNanos());
        }
    }

    /** Returns the last poll, which may still be running. */
    synchronized MaintenanceExecutor.Task cancel() {
        cancelled = true;
        task.cancel();
        return task;
    }
}
