package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The executors and statistics that all schedulers of one lake share within a class loader.
 * Flushes, cycles and second phases each have their own threads, so none waits for another. A
 * scheduler queues at most one task per executor, so one blocked table leaves a thread for others.
 */
public final class SharedExecutors {
    private static final int FLUSH_THREAD_COUNT = 2;
    private static final Map<Object, SharedExecutors> INSTANCES = new HashMap<>();

    final MaintenanceExecutor flushExecutor;
    final MaintenanceExecutor cycleExecutor;
    final MaintenanceExecutor secondPhaseExecutor;
    final LakeMonitor lakeMonitor = new LakeMonitor();
    private final Object key;

    /** Guarded by {@link #INSTANCES}. */
    private int referenceCount;

    private SharedExecutors(Object key, Supplier<MaintainableLake> lakeFactory) {
        this.key = key;
        flushExecutor = new MaintenanceExecutor("flush", FLUSH_THREAD_COUNT, lakeFactory);
        cycleExecutor = new MaintenanceExecutor("maintenance", 1, lakeFactory);
        secondPhaseExecutor = new MaintenanceExecutor("second-phase", 1, lakeFactory);
    }

    /**
     * Returns the instance for {@code key}, for one {@link MaintenanceScheduler}.
     *
     * @param key equal only for the same lake and credentials
     * @param parallelism the number of cycles that the caller's table can run at once
     */
    public static SharedExecutors acquire(
            Object key, Supplier<MaintainableLake> lakeFactory, int parallelism) {
        synchronized (INSTANCES) {
            var shared = INSTANCES.computeIfAbsent(key, k -> new SharedExecutors(k, lakeFactory));
            shared.referenceCount++;
            shared.cycleExecutor.ensureThreadCount(parallelism + 1);
            return shared;
        }
    }

    /** The last release stops the executors, and waits up to {@code timeout} for each. */
    void release(Duration timeout) throws InterruptedException {
        synchronized (INSTANCES) {
            if (--referenceCount > 0) {
                return;
            }
            INSTANCES.remove(key);
        }
        var executors = List.of(flushExecutor, cycleExecutor, secondPhaseExecutor);
        executors.forEach(MaintenanceExecutor::shutDown);
        for (MaintenanceExecutor executor : executors) {
            executor.awaitTermination(timeout);
        }
    }
}
