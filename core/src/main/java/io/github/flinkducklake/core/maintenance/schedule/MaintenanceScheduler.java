package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.CommitInfo;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Starts the maintenance that is due after each trigger, on threads that a lake's schedulers share,
 * so that commits never wait for it. It has no durable state: the catalog determines what is due.
 * All shards merge and rewrite, and the leader also runs the other actions. Not thread-safe.
 */
public final class MaintenanceScheduler {
    /** How long {@link #finish} waits for SQLite readers that keep a second phase pending. */
    private static final Duration SECOND_PHASE_TIMEOUT = Duration.ofSeconds(2);

    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final ScheduledTask.Context context;
    private final FlushTask flushTask;
    private final MaintenanceCycleTask cycleTask;
    private @Nullable UUID tableUuid;

    /**
     * @param shared is released by {@link #close}
     * @param leaseLake holds the writer lease until {@link #close}
     */
    public MaintenanceScheduler(
            ScheduleConfig config,
            ShardAssignment shard,
            SharedExecutors shared,
            MaintainableLake leaseLake,
            MetricRegistry metrics) {
        var monitor = new ActionMonitor(metrics, config);
        var poller = new SecondPhasePoller(shared.secondPhaseExecutor, monitor);
        var lease = new WriterLeaseHolder(leaseLake);
        context = new ScheduledTask.Context(config, shard, shared, monitor, poller, lease);
        flushTask = new FlushTask(context);
        cycleTask = new MaintenanceCycleTask(context);
        if (shard.isLeader()) {
            flushTask.registerMetrics(metrics);
            cycleTask.registerMetrics(metrics);
        }
    }

    /** Acquires the writer lease, so that a restore sees the job before its first trigger. */
    public void start(CommitInfo commitInfo) throws InterruptedException {
        if (context.shard().isLeader()) {
            flushTask.submit((lake, request) -> {}, null, commitInfo);
            flushTask.awaitCompletion(Instant.now().plusSeconds(1));
        }
    }

    /** Records a commit to the table {@code uuid}, if not null. The counts are only estimates. */
    public void recordCommit(@Nullable UUID uuid, long inlinedRows, long inlinedBytes) {
        tableUuid = uuid == null ? tableUuid : uuid;
        flushTask.policy.recordCommit(inlinedRows, inlinedBytes);
    }

    /** Submits the tasks that are due and not running, without waiting for them. */
    public void trigger(Supplier<CommitInfo> commitInfo) {
        if (!context.config().runOnce()) {
            if (context.shard().isLeader()) {
                flushTask.submitIfDue(tableUuid, commitInfo);
            }
            cycleTask.submitIfDue(tableUuid, commitInfo);
        }
    }

    /** Runs the flush and then the cycle if they are due, and waits up to {@code timeout}. */
    public void finish(Duration timeout, Supplier<CommitInfo> commitInfo)
            throws InterruptedException {
        if (!context.config().isFlushEnabled()) {
            return;
        }
        Instant deadline = Instant.now().plus(timeout);
        if (context.shard().isLeader() && flushTask.awaitCompletion(deadline)) {
            flushTask.submitIfDue(tableUuid, commitInfo);
            if (flushTask.awaitCompletion(deadline)) {
                awaitSecondPhases(deadline);
            }
        }
        if (flushTask.awaitCompletion(deadline) && cycleTask.awaitCompletion(deadline)) {
            cycleTask.submitIfDue(tableUuid, commitInfo);
        }
        cycleTask.awaitCompletion(deadline);
        awaitSecondPhases(deadline);
    }

    private void awaitSecondPhases(Instant deadline) throws InterruptedException {
        Instant limit = Instant.now().plus(SECOND_PHASE_TIMEOUT);
        context.poller().awaitCompletion(Collections.min(List.of(deadline, limit)));
    }

    /** Throws the most recent failure of any action, if there was one. */
    public void throwIfAnyFailed() throws IOException {
        context.monitor().throwIfAnyFailed();
    }

    /** Cancels the tasks, waits for them to stop, and releases the executors and the lease. */
    public void close() throws IOException, InterruptedException {
        Instant deadline = Instant.now().plus(CLOSE_TIMEOUT);
        var tasks = List.of(flushTask.cancel(), cycleTask.cancel(), context.poller().cancel());
        try {
            for (MaintenanceExecutor.Task task : tasks) {
                task.awaitCompletion(deadline);
            }
        } finally {
            try {
                context.shared().release(CLOSE_TIMEOUT);
            } finally {
                context.lease().close();
            }
        }
    }
}
