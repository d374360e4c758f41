package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction.Backlog;
import io.github.flinkducklake.core.metadata.Table;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Flushes when the backlog is old or large. It has its own threads, so no merge delays it. */
final class FlushTask extends ScheduledTask {
    final FlushTriggerPolicy policy = new FlushTriggerPolicy(config);

    /** The backlog of tables with {@code auto_compact} off, which only the metric includes. */
    private volatile long exemptRows;

    FlushTask(Context context) {
        super(context, context.shared().flushExecutor);
    }

    void registerMetrics(MetricRegistry metrics) {
        metrics.registerGauge("inlinedBacklogRows", () -> policy.getBacklogRows() + exemptRows);
    }

    @Override
    boolean isDue(Instant now) {
        return policy.isPollDue(now);
    }

    @Override
    void run(MaintainableLake lake, MaintenanceRequest request) throws IOException {
        var cycle = newCycle(lake, request);
        List<Table> tables = new ArrayList<>();
        List<Table> exemptTables = new ArrayList<>();
        for (Table table : cycle.listTables()) {
            cycle.awaitSecondPhase(table, Duration.ZERO);
            (table.options().isAutoCompactEnabled() ? tables : exemptTables).add(table);
        }
        exemptRows = sumBacklogs(lake, exemptTables).rowCount();
        Backlog backlog = sumBacklogs(lake, tables);
        Instant start = Instant.now();
        if (policy.updateAndCheckFlushDue(backlog, start)
                || (request.isManual() && config.isFlushEnabled())) {
            var result = context.monitor().runAction(cycle, MaintenanceAction.FLUSH);
            if (result.getRowCount() > 0) {
                policy.recordFlush(start);
            }
            if (result.getRowCount() == 0 || result.hasFailures()) {
                policy.startBackoff(Instant.now());
            }
            if (result.hasFailures()) {
                MaintenanceExecutor.closeQuietly(lake);
            }
            policy.updateAndCheckFlushDue(sumBacklogs(lake, tables), Instant.now());
        } else if (backlog.rowCount() == 0) {
            context.monitor().reportSuccess(MaintenanceAction.FLUSH);
        }
    }

    private static Backlog sumBacklogs(MaintainableLake lake, List<Table> tables)
            throws IOException {
        Backlog sum = Backlog.NONE;
        for (Table table : tables) {
            sum = sum.plus(lake.getFlushAction().getBacklog(table));
        }
        return sum;
    }

    @Override
    void onFailure(Throwable failure) {
        policy.startBackoff(Instant.now());
        context.monitor().reportFailure(MaintenanceAction.FLUSH, failure);
    }
}
