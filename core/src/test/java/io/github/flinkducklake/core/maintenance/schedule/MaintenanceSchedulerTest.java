package io.github.flinkducklake.core.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Tag;

/** Scheduled maintenance without an engine. */
@Tag("interop")
class MaintenanceSchedulerTest {
    private final InMemoryMetrics metrics = new InMemoryMetrics();

    /** Creates a table with eight files and two inlined rows, and a scheduler for it. */
    private MaintenanceScheduler createScheduler(LakeFixture lake, boolean runOnce) {
        lake.getDuckDb().query("CREATE TABLE t (id BIGINT)");
        lake.getDuckDb()
                .query("INSERT INTO t FROM range(20);".repeat(8) + "INSERT INTO t FROM range(2)");
        var config =
                new ScheduleConfig(
                        lake.getConnectionConfig().catalog(),
                        TableName.parse("t"),
                        Set.of(MaintenanceAction.values()),
                        Duration.ofHours(1),
                        2,
                        BackupSettings.DEFAULTS,
                        runOnce);
        return new MaintenanceScheduler(
                config,
                ShardAssignment.ALL,
                SharedExecutors.acquire(lake, lake::open, 1),
                lake.open(),
                metrics);
    }

    @OnEachCatalog(withTwoPhases = true)
    void triggerFlushesAndMergesInBackground(LakeFixture lake) throws Exception {
        MaintenanceScheduler scheduler = createScheduler(lake, false);
        try {
            scheduler.trigger(() -> LakeFixture.COMMIT_INFO);

            await().until(() ->
                    metrics.counters.get("flushRows").get() == 2
                            && metrics.gauges.get("snapshots").getAsLong() > 0
                            && lake.countInlinedRows() == 0);
            scheduler.throwIfAnyFailed();
        } finally {
            scheduler.close();
        }

        assertThat(metrics.counters.get("mergeFilesRemoved")).hasValueGreaterThanOrEqualTo(8);
        assertThat(lake.readIds("t")).hasSize(162);
    }

    @OnEachCatalog
    void finishRunsManualCycleWhenRunOnce(LakeFixture lake) throws Exception {
        MaintenanceScheduler scheduler = createScheduler(lake, true);
        try {
            scheduler.finish(Duration.ofMinutes(1), () -> LakeFixture.COMMIT_INFO);
            scheduler.throwIfAnyFailed();
        } finally {
            scheduler.close();
        }

        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.countDataFiles()).isOne();
        assertThat(lake.readIds("t")).hasSize(162);
    }
}
