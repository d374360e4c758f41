package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.inspect.LakeInspector;
import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Runs the actions other than the flush once per interval, and measures the lake. The first cycle
 * is due at once, so that a job that keeps restarting is maintained too.
 */
final class MaintenanceCycleTask extends ScheduledTask {
    /** Orphan deletion lists every file, so it waits this many times its last duration. */
    private static final int ORPHAN_DELAY_FACTOR = 100;

    private volatile Instant nextCycleTime = Instant.MIN;
    private volatile Instant nextOrphanTime = Instant.MIN;
    private volatile long smallFileCount;
    private volatile LakeMonitor.Statistics statistics = LakeMonitor.Statistics.UNKNOWN;

    MaintenanceCycleTask(Context context) {
        super(context, context.shared().cycleExecutor);
    }

    void registerMetrics(MetricRegistry metrics) {
        metrics.registerGauge("smallFiles", () -> smallFileCount);
        metrics.registerGauge("snapshots", () -> statistics.snapshotCount());
        metrics.registerGauge("catalogSizeBytes", () -> statistics.catalogBytes());
        metrics.registerGauge("hasRetentionPolicy", () -> statistics.hasRetentionPolicy() ? 1 : 0);
    }

    @Override
    boolean isDue(Instant now) {
        return config.isFlushEnabled() && !now.isBefore(nextCycleTime);
    }

    @Override
    void run(MaintainableLake lake, MaintenanceRequest request) throws IOException {
        Instant start = Instant.now();
        var cycle = newCycle(lake, request);
        List<ActionResult> results = new ArrayList<>();
        for (MaintenanceAction action : MaintenanceAction.values()) {
            Instant now = Instant.now();
            if (isActionDue(action, now)) {
                results.add(context.monitor().runAction(cycle, action));
                if (action == MaintenanceAction.ORPHANS) {
                    Duration elapsed = Duration.between(now, Instant.now());
                    nextOrphanTime = now.plus(elapsed.multipliedBy(ORPHAN_DELAY_FACTOR));
                }
            }
        }
        if (context.shard().isLeader()) {
            long count = 0;
            for (var table : cycle.listTables()) {
                var files = lake.newInspector().findTableFiles(table.uuid());
                count += files.map(LakeInspector.TableFiles::countSmallFiles).orElse(0L);
            }
            smallFileCount = count;
            statistics = context.shared().lakeMonitor.getStatistics(lake, config);
        }
        boolean isUnfinished = results.stream().anyMatch(ActionResult::isUnfinished);
        nextCycleTime = isUnfinished ? start : start.plus(config.interval());
        if (results.stream().anyMatch(ActionResult::hasFailures)) {
            startBackoff();
            MaintenanceExecutor.closeQuietly(lake);
        }
    }

    private boolean isActionDue(MaintenanceAction action, Instant now) {
        return action != MaintenanceAction.FLUSH
                && config.actions().contains(action)
                && (context.shard().isLeader() || !action.isRetention())
                && (action != MaintenanceAction.ORPHANS || !now.isBefore(nextOrphanTime));
    }

    private void startBackoff() {
        Instant backoffEnd = Instant.now().plus(FAILURE_BACKOFF);
        nextCycleTime = Collections.max(List.of(nextCycleTime, backoffEnd));
    }

    @Override
    void onFailure(Throwable failure) {
        startBackoff();
        context.monitor().reportFailure(MaintenanceAction.MERGE, failure);
    }
}
