package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.MaintenanceCycle;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.CommitInfo;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A recurring task that has at most one run queued or active on a shared executor. A failure is
 * reported and delays the next run, but does not stop ingestion.
 */
abstract class ScheduledTask {
    static final Duration FAILURE_BACKOFF = Duration.ofSeconds(5);

    /** What the tasks of one scheduler share. */
    record Context(
            ScheduleConfig config,
            ShardAssignment shard,
            SharedExecutors shared,
            ActionMonitor monitor,
            SecondPhasePoller poller,
            WriterLeaseHolder lease) {}

    /** The body of one run. */
    interface Body {
        void run(MaintainableLake lake, MaintenanceRequest request) throws IOException;
    }

    final Context context;
    final ScheduleConfig config;
    private final MaintenanceExecutor executor;
    private MaintenanceExecutor.Task task = MaintenanceExecutor.Task.createFinished();
    private volatile boolean cancelled;

    ScheduledTask(Context context, MaintenanceExecutor executor) {
        this.context = context;
        this.config = context.config;
        this.executor = executor;
    }

    abstract boolean isDue(Instant now);

    abstract void run(MaintainableLake lake, MaintenanceRequest request) throws IOException;

    /** Reports a {@code failure} outside any action, and delays the next run. */
    abstract void onFailure(Throwable failure);

    final void submitIfDue(@Nullable UUID tableUuid, Supplier<CommitInfo> commitInfo) {
        if (task.isFinished() && isDue(Instant.now())) {
            submit(this::run, tableUuid, commitInfo.get());
        }
    }

    /** Runs {@code body} if the lake and the table exist. {@code tableUuid} survives a rename. */
    final void submit(Body body, @Nullable UUID tableUuid, CommitInfo commitInfo) {
        Duration interval = config.runOnce() ? null : config.interval();
        var request =
                new MaintenanceRequest(
                        null, false, null, interval, commitInfo, text -> {}, context.shard);
        task = executor.submit(Duration.ZERO, lake -> execute(body, lake, tableUuid, request));
    }

    private void execute(
            Body body, MaintainableLake lake, @Nullable UUID uuid, MaintenanceRequest request) {
        try {
            context.lease.acquire();
            var name = config.table();
            if (name == null) {
                if (lake.exists()) {
                    body.run(lake, request);
                }
                return;
            }
            var state = uuid == null ? lake.findTable(name) : lake.findTable(uuid);
            if (uuid != null && state.isEmpty()) {
                state = lake.findReplacementTable(uuid, name);
            }
            if (state.isPresent()) {
                body.run(lake, request.withTable(state.get().table().uuid()));
            }
        } catch (Throwable e) {
            if (!cancelled) {
                onFailure(e);
                MaintenanceExecutor.closeQuietly(lake);
            }
        }
    }

    final MaintenanceCycle newCycle(MaintainableLake lake, MaintenanceRequest request)
            throws IOException {
        return lake.newMaintenanceCycle(request, config.backup())
                .setPendingListener(table -> context.poller.addTable(table, request));
    }

    /** Returns false if a run is still queued or active at {@code deadline}. */
    final boolean awaitCompletion(Instant deadline) throws InterruptedException {
        return task.awaitCompletion(deadline);
    }

    /** Cancels and returns the last run, which may still be active. */
    final MaintenanceExecutor.Task cancel() {
        cancelled = true;
        task.cancel();
        return task;
    }
}
