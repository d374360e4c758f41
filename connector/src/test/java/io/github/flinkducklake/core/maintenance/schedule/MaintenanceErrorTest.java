package io.github.flinkducklake.core.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.CapturedLog;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An {@link Error} on a maintenance thread is counted and logged, and maintenance continues. */
class MaintenanceErrorTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);
    @AutoClose private final CapturedLog log = new CapturedLog();
    private final InMemoryMetrics metrics = new InMemoryMetrics();
    private final ScheduleConfig config =
            new ScheduleConfig(
                    lake.getConnectionConfig().catalog(),
                    TableName.parse("t"),
                    Set.of(MaintenanceAction.values()),
                    Duration.ofMinutes(5),
                    100_000,
                    BackupSettings.DEFAULTS,
                    true);
    private final ActionMonitor monitor = new ActionMonitor(metrics, config);
    private final InterceptingFileIO fileIO =
            new InterceptingFileIO((call, location) -> {
                if (call.equals("delete")) {
                    throw new StackOverflowError("in the file system");
                }
            });
    private final SharedExecutors shared =
            SharedExecutors.acquire(lake, () -> lake.open(fileIO), 1);
    @AutoClose private final WriterLeaseHolder lease = new WriterLeaseHolder(lake.open());
    private final MaintenanceCycleTask task =
            new MaintenanceCycleTask(
                    new ScheduledTask.Context(
                            config,
                            ShardAssignment.ALL,
                            shared,
                            monitor,
                            new SecondPhasePoller(shared.secondPhaseExecutor, monitor),
                            lease));

    @BeforeEach
    void commitTwoFiles() throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), Events.rangeIds(0, 1));
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), Events.rangeIds(1, 2));
    }

    @AfterEach
    void releaseExecutors() throws InterruptedException {
        shared.release(Duration.ofMinutes(1));
    }

    private void runToCompletion(ScheduledTask.Body body) throws InterruptedException {
        task.submit(body, null, TestLake.COMMIT_INFO);
        assertThat(task.awaitCompletion(Instant.now().plusSeconds(60))).isTrue();
    }

    @Test
    void cycleReportsErrorOutsideActionAndRunsAgain() throws Exception {
        runToCompletion((connector, request) -> {
            throw new InternalError("outside an action");
        });

        assertThat(metrics.counters.get("mergeFailures").get()).isOne();
        assertThat(log.getLinesContaining("WARN"))
                .singleElement()
                .asString()
                .contains("main.t", "InternalError: outside an action");
        assertThatThrownBy(monitor::throwIfAnyFailed).hasCauseInstanceOf(InternalError.class);
        runToCompletion(task::run);
        assertThat(lake.countDataFiles()).isOne();
    }

    @Test
    void cycleCountsErrorForActionThatThrewIt() throws Exception {
        lake.runAction(MaintenanceAction.MERGE);
        lake.newMaintenance().setOption("delete_older_than", "0 seconds");

        runToCompletion(task::run);

        assertThat(metrics.counters)
                .allSatisfy((name, counter) ->
                        assertThat(counter.get())
                                .as(name)
                                .isEqualTo(name.equals("cleanupFailures") ? 1 : 0));
        assertThat(log.getLinesContaining("WARN"))
                .singleElement()
                .asString()
                .contains("cleanup", "StackOverflowError");
    }
}
