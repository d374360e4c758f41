package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The scheduled merges of all sinks of a lake share one backup per interval. */
class SharedBackupTest {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER = LocalFlink.newCluster(2, LocalFlink.newConfig(1));

    private static final Duration INTERVAL = Duration.ofHours(1);
    private static final int FILES_PER_MERGE = 8;

    /** Commits enough one-row files for a scheduled merge, with ids from {@code firstId}. */
    private static void commitFiles(TestLake lake, String table, long firstId) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setTableName(table).setInlineMaxRows(0))) {
            for (long id : rangeIds(firstId, firstId + FILES_PER_MERGE)) {
                job.commit(List.of(id));
            }
        }
    }

    private static ActionResult runScheduledMerge(Lake lake, String table) throws IOException {
        MaintenanceRequest request =
                TestLake.newScheduledRequest(TestLake.getTable(lake, table).uuid(), INTERVAL);
        return lake.newMaintenanceCycle(request, BackupSettings.DEFAULTS)
                .runAction(MaintenanceAction.MERGE)
                .throwIfFailed();
    }

    @OnEachCatalog
    void scheduledMergesShareBackupAndMergeOnlyItsFiles(TestLake lake) throws Exception {
        commitFiles(lake, "a", 0);
        commitFiles(lake, "b", 0);
        try (Lake first = lake.open();
                Lake second = lake.open()) {
            assertThat(runScheduledMerge(first, "a").getFilesRemoved()).isEqualTo(FILES_PER_MERGE);
            commitFiles(lake, "b", FILES_PER_MERGE);

            assertThat(runScheduledMerge(second, "b").getFilesRemoved()).isEqualTo(FILES_PER_MERGE);
            assertThat(runScheduledMerge(second, "b").getFilesRemoved()).isZero();
            assertThat(BackupTestUtil.listBackups(lake)).hasSize(1);

            lake.querySql(
                    "UPDATE flink_ducklake_lease SET taken_at = '2001-01-01 00:00:00+00' WHERE work"
                            + " LIKE 'backup%'");
            assertThat(runScheduledMerge(second, "b").getFilesRemoved())
                    .isGreaterThanOrEqualTo(FILES_PER_MERGE);
            assertThat(BackupTestUtil.listBackups(lake)).hasSize(2);
        }

        commitFiles(lake, "a", FILES_PER_MERGE);
        assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesRemoved())
                .isGreaterThan(FILES_PER_MERGE);
        assertThat(BackupTestUtil.listBackups(lake)).hasSize(3);
        assertThat(lake.readIds("a")).isEqualTo(rangeIds(0, 2 * FILES_PER_MERGE));
        assertThat(lake.readIds("b")).isEqualTo(rangeIds(0, 2 * FILES_PER_MERGE));
    }

    @OnEachCatalog
    void scheduledMergeIsDeferredWhileAnotherSinkCreatesTheBackup(TestLake lake) throws Exception {
        commitFiles(lake, "a", 0);
        commitFiles(lake, "b", 0);
        List<ActionResult> concurrentReports = new ArrayList<>();
        try (Lake second = lake.open();
                Lake first =
                        lake.open(
                                new InterceptingFileIO((call, location) -> {
                                    if (call.matches("move|upload") && location.contains(".bak-")) {
                                        concurrentReports.add(runScheduledMerge(second, "b"));
                                    }
                                }))) {
            runScheduledMerge(first, "a");

            assertThat(concurrentReports)
                    .singleElement()
                    .matches(report -> report.isUnfinished() && report.getFilesRemoved() == 0);
            assertThat(runScheduledMerge(second, "b").getFilesRemoved()).isEqualTo(FILES_PER_MERGE);
        }
        assertThat(BackupTestUtil.listBackups(lake)).hasSize(1);
    }

    @Test
    void scheduledMergesOfSixSinksInOneJobCreateOneBackup() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            List<String> tables = List.of("a", "b", "c", "d", "e", "f");
            StreamExecutionEnvironment env =
                    LocalFlink.newEnvironment(LocalFlink.newCheckpointingConfig(1));
            DataStream<Long> noRows =
                    LocalFlink.generateIds(env, Long.MAX_VALUE, 10).filter(id -> false);
            for (String table : tables) {
                commitFiles(lake, table, 0);
                noRows.sinkTo(newSink(lake).setTableName(table).build());
            }

            JobClient job = env.executeAsync();
            await().until(() -> lake.countDataFiles() == tables.size());
            LocalFlink.cancelAndWait(job);

            assertThat(BackupTestUtil.listBackups(lake)).hasSize(1);
            assertThat(
                            BackupTestUtil.query(
                                    BackupTestUtil.listBackups(lake).get(0),
                                    "SELECT count(*) FROM ducklake_data_file"))
                    .isEqualTo("48");
        }
    }
}
