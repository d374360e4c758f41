package io.github.flinkducklake.core.maintenance.schedule;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.maintenance.MaintenanceCycle;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs actions, and reports their results in the log and in metrics. */
final class ActionMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(ActionMonitor.class);

    private static final class ActionMetrics {
        final LongConsumer failures;
        final LongConsumer rows;
        final LongConsumer filesRemoved;
        volatile long durationMillis;
        volatile long successMillis;
        Set<String> loggedSkips = Set.of();

        ActionMetrics(MetricRegistry registry, String prefix) {
            failures = registry.registerCounter(prefix + "Failures");
            rows = registry.registerCounter(prefix + "Rows");
            filesRemoved = registry.registerCounter(prefix + "FilesRemoved");
            registry.registerGauge(prefix + "LastDurationMs", () -> durationMillis);
            registry.registerGauge(prefix + "LastSuccessTime", () -> successMillis);
        }
    }

    private final Map<MaintenanceAction, ActionMetrics> metricsByAction =
            new EnumMap<>(MaintenanceAction.class);
    private final String target;
    private volatile @Nullable ActionResult lastFailedResult;

    ActionMonitor(MetricRegistry registry, ScheduleConfig config) {
        target = (config.table() == null ? "" : config.table() + " in ") + config.catalog();
        for (MaintenanceAction action : MaintenanceAction.values()) {
            metricsByAction.put(action, new ActionMetrics(registry, action.getLabel()));
        }
    }

    /** Records even an {@link Error} in the result, so that the cycle's later actions run. */
    ActionResult runAction(MaintenanceCycle cycle, MaintenanceAction action) throws IOException {
        long start = System.nanoTime();
        ActionResult result;
        try {
            result = cycle.runAction(action);
        } catch (RuntimeException | Error e) {
            if (Thread.currentThread().isInterrupted()) {
                throw e;
            }
            result = ActionResult.ofFailure(action, e);
        }
        ActionMetrics metrics = requireNonNull(metricsByAction.get(action));
        metrics.durationMillis = (System.nanoTime() - start) / 1_000_000;
        metrics.rows.accept(result.getRowCount());
        metrics.filesRemoved.accept(result.getFilesRemoved());
        if (result.hasChanges()) {
            LOG.info("{} in {} ms, for {}", result, metrics.durationMillis, target);
        }
        result.getSkipped().stream()
                .filter(reason -> !metrics.loggedSkips.contains(reason))
                .forEach(reason -> LOG.info("{} skipped {}", action.getLabel(), reason));
        metrics.loggedSkips = Set.copyOf(result.getSkipped());
        if (result.hasFailures()) {
            reportFailures(result);
        } else {
            reportSuccess(action);
        }
        return result;
    }

    void reportSuccess(MaintenanceAction action) {
        requireNonNull(metricsByAction.get(action)).successMillis = System.currentTimeMillis();
    }

    /** Counts and logs a {@code failure} that happened outside {@link #runAction}. */
    void reportFailure(MaintenanceAction action, Throwable failure) {
        reportFailures(ActionResult.ofFailure(action, failure));
    }

    private void reportFailures(ActionResult result) {
        requireNonNull(metricsByAction.get(result.getAction())).failures.accept(1);
        lastFailedResult = result;
        LOG.warn(
                "{} failed {} times for {}, and will be tried again: {}",
                result.getAction().getLabel(),
                result.getFailures().size(),
                target,
                result.getFailures().get(0),
                result.getFirstFailure());
    }

    void throwIfAnyFailed() throws IOException {
        ActionResult result = lastFailedResult;
        if (result != null) {
            result.throwIfFailed();
        }
    }
}
