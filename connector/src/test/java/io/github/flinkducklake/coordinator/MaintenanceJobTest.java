package io.github.flinkducklake.coordinator;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.cancelAndWait;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static io.github.flinkducklake.testing.LocalFlink.newCheckpointingConfig;
import static io.github.flinkducklake.testing.LocalFlink.newConfig;
import static io.github.flinkducklake.testing.LocalFlink.newEnvironment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.JobMetrics;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Maintenance inside whole jobs on a real cluster. */
class MaintenanceJobTest {
    private static final JobMetrics METRICS = new JobMetrics();

    private static final AtomicBoolean FAIL_NEXT = new AtomicBoolean();

    @RegisterExtension static final MiniClusterExtension CLUSTER = METRICS.newCluster();

    @AutoClose private final TestLake sqlite = new TestLake(CatalogKind.SQLITE);

    /** Returns -1 until the job has the metric. */
    private static long getMetric(JobID job, String name) {
        return METRICS.getValues(job, name).max().orElse(-1);
    }

    private static void awaitFirstCycle(JobClient job) {
        await().until(() -> getMetric(job.getJobID(), "mergeLastSuccessTime") > 0);
    }

    private static void awaitCycles(JobClient job, int count) {
        for (int cycle = 0; cycle < count; cycle++) {
            long last = Math.max(0, getMetric(job.getJobID(), "mergeLastSuccessTime"));
            await().until(() -> getMetric(job.getJobID(), "mergeLastSuccessTime") > last);
        }
    }

    /** Commits ids -10 to -1 as eight files, which are due for a merge, and two inlined rows. */
    private static void commitMaintenanceBacklog(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            for (long id = -10; id < -2; id++) {
                job.commit(List.of(id));
            }
        }
        commitOnce(newSink(lake), rangeIds(-2, 0));
    }

    private static List<String> listBackups(TestLake lake) {
        return lake.runCliSuccessfully("catalog", "list")
                .lines()
                .map(line -> line.split("\t", -1)[0])
                .toList();
    }

    /** Starts a job that checkpoints and has no rows. */
    private static JobClient startIdleJob(DuckLakeSinkBuilder<Long> sink) throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 100).filter(id -> false).sinkTo(sink.build());
        return env.executeAsync();
    }

    @OnEachCatalog
    void fullModeRunsEveryActionAndReportsMetrics(TestLake lake) throws Exception {
        lake.create();
        lake.newMaintenance().setOption("expire_older_than", "0 seconds");
        lake.newMaintenance().setOption("delete_older_than", "0 seconds");
        assertThat(lake.newMaintenance().getOption("Delete-Older-Than")).hasValue("0 seconds");
        assertThat(lake.newMaintenance().getOption("target_file_size")).isEmpty();
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 200)
                .sinkTo(
                        newSink(lake)
                                .setInlineMaxRows(0)
                                .setMaintenanceInterval(Duration.ZERO)
                                .build());
        JobClient job = env.executeAsync();
        JobID id = job.getJobID();

        await().until(() ->
                getMetric(id, "cleanupFilesRemoved") >= 32 && listBackups(lake).size() == 3);

        for (MaintenanceAction action : MaintenanceAction.values()) {
            assertThat(getMetric(id, action.getLabel() + "Failures")).as("%s", action).isZero();
            assertThat(getMetric(id, action.getLabel() + "LastSuccessTime"))
                    .as("%s", action)
                    .isPositive();
            assertThat(getMetric(id, action.getLabel() + "LastDurationMs"))
                    .as("%s", action)
                    .isNotNegative();
        }
        assertThat(
                        List.of(
                                "mergeRows",
                                "mergeFilesRemoved",
                                "smallFiles",
                                "snapshots",
                                "catalogSizeBytes"))
                .allMatch(name -> getMetric(id, name) > 0);
        cancelAndWait(job);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, lake.countCommittedRows()));
        assertThat(lake.countSnapshots()).isLessThan(getMetric(id, "commits"));
        assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
    }

    @Test
    void modeSelectsActionsAndFilesNameTheirSink() throws Exception {
        commitMaintenanceBacklog(sqlite);
        Map<MaintenanceMode, List<Long>> countsByMode = new EnumMap<>(MaintenanceMode.class);
        for (MaintenanceMode mode :
                List.of(MaintenanceMode.OFF, MaintenanceMode.FLUSH, MaintenanceMode.FULL)) {
            StreamExecutionEnvironment env = newEnvironment(newConfig(1));
            env.fromSequence(0, 0)
                    .sinkTo(
                            newSink(sqlite)
                                    .setInlineMaxRows(0)
                                    .setMaintenanceMode(mode)
                                    .setMaintenanceInterval(Duration.ZERO)
                                    .build());
            List<Path> before = sqlite.listFilesOnDisk();
            env.execute();
            countsByMode.put(
                    mode,
                    List.of(
                            sqlite.countInlinedRows(),
                            sqlite.countDataFiles(),
                            (long) listBackups(sqlite).size()));
            // Orphan deletion finds a file's commit marker by the id in its name.
            assertThat(sqlite.listFilesOnDisk())
                    .filteredOn(file -> !before.contains(file))
                    .flatMap(file ->
                            PendingFileName.parse(file.getFileName().toString()).stream().toList())
                    .singleElement()
                    .matches(name ->
                            sqlite.querySql("SELECT run_id FROM flink_ducklake_run")
                                    .contains(name.sinkInstanceId().toString()));
        }
        assertThat(countsByMode)
                .as("inlined rows, files and backups")
                .isEqualTo(
                        Map.of(
                                MaintenanceMode.OFF,
                                List.of(2L, 9L, 0L),
                                MaintenanceMode.FLUSH,
                                List.of(0L, 11L, 0L),
                                MaintenanceMode.FULL,
                                List.of(0L, 1L, 1L)));
    }

    @Test
    void idleJobBacksUpAndCompactsOnlyOnce() throws Exception {
        commitMaintenanceBacklog(sqlite);
        JobClient job = startIdleJob(newSink(sqlite).setMaintenanceInterval(Duration.ZERO));
        await().until(() -> sqlite.countInlinedRows() == 0 && sqlite.countDataFiles() <= 2);
        awaitCycles(job, 2);
        long snapshots = sqlite.countSnapshots();
        List<Path> files = sqlite.listFilesOnDisk();

        awaitCycles(job, 20);
        cancelAndWait(job);

        assertThat(sqlite.countSnapshots()).isEqualTo(snapshots);
        assertThat(sqlite.listFilesOnDisk()).hasSameElementsAs(files);
        assertThat(listBackups(sqlite)).hasSize(1);
        try (Connection backup = TestLake.connectToSqlite(Path.of(listBackups(sqlite).get(0)), 0);
                Statement statement = backup.createStatement();
                ResultSet merges =
                        statement.executeQuery(
                                "SELECT 1 FROM ducklake_snapshot_changes WHERE changes_made LIKE"
                                        + " 'merge%'")) {
            assertThat(merges.next()).as("the backup has the merge").isFalse();
        }
    }

    @Test
    void secondCycleWaitsForInterval() throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 200)
                .sinkTo(newSink(sqlite).setInlineMaxRows(0).build());
        JobClient job = env.executeAsync();
        awaitFirstCycle(job);
        long first = getMetric(job.getJobID(), "mergeLastSuccessTime");

        await().until(() -> sqlite.countDataFiles() > 16);
        cancelAndWait(job);

        assertThat(getMetric(job.getJobID(), "mergeLastSuccessTime")).isEqualTo(first);
    }

    /** {@code -Drestarts=100} runs more. */
    @Test
    void flushTriggersByAgeDespiteRepeatedRestarts() throws Exception {
        StreamExecutionEnvironment env =
                newEnvironment(
                        newCheckpointingConfig(1)
                                .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                                .set(
                                        RestartStrategyOptions
                                                .RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS,
                                        Integer.MAX_VALUE)
                                .set(
                                        RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY,
                                        Duration.ofMillis(1)));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 100)
                .map(id -> {
                    if (FAIL_NEXT.getAndSet(false)) {
                        throw new IllegalStateException("planned failure");
                    }
                    return id;
                })
                .sinkTo(newSink(sqlite).build());
        JobClient job = env.executeAsync();

        int restarts = Integer.getInteger("restarts", 10);
        for (int restart = 1; restart <= restarts; restart++) {
            long rows = sqlite.countCommittedRows();
            await().until(() -> sqlite.countCommittedRows() > rows);
            boolean isFlushDue = restart % 5 == 0;
            if (isFlushDue) {
                // An earlier snapshot time simulates the passing of the interval.
                sqlite.querySql(
                        "UPDATE ducklake_snapshot SET snapshot_time = '%s'"
                                .formatted(Instant.now().minusSeconds(301)));
            }
            FAIL_NEXT.set(true);
            int expected = restart;
            await().until(() -> getMetric(job.getJobID(), "numRestarts") >= expected);
            await().until(() ->
                    !isFlushDue
                            || sqlite.queryLong(
                                            "SELECT count(*) FROM ducklake_inlined_data_1_1 WHERE"
                                                    + " id <= "
                                                    + rows)
                                    == 0);
        }
        cancelAndWait(job);

        assertThat(sqlite.queryLong("SELECT max(schema_version) FROM ducklake_snapshot")).isOne();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, sqlite.countCommittedRows()));
    }

    @Test
    void mergeRequiresBackupUnlessDisabled() throws Exception {
        commitMaintenanceBacklog(sqlite);
        String invalidBackupPath =
                Files.createFile(sqlite.getDirectory().resolve("a file"))
                        .resolve("backups")
                        .toString();
        JobClient job = startIdleJob(newSink(sqlite).setBackupPath(invalidBackupPath));
        await().until(() ->
                getMetric(job.getJobID(), "mergeFailures") > 0
                        && getMetric(job.getJobID(), "rewriteLastSuccessTime") > 0);
        cancelAndWait(job);
        assertThatThrownBy(
                        sqlite.newMaintenance().setBackupPath(invalidBackupPath)
                                ::mergeAdjacentFiles)
                .hasMessageContaining("could not be backed up");
        assertThat(sqlite.countDataFiles()).isEqualTo(8);

        assertThat(
                        sqlite.newMaintenance()
                                .setBackupPath(invalidBackupPath)
                                .setBackupEnabled(false)
                                .mergeAdjacentFiles()
                                .filesRemoved())
                .isEqualTo(8);
    }

    @Tag("interop")
    @Test
    void slowMergeAllowsCheckpointsAndKeepsConcurrentDelete() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            commitMaintenanceBacklog(lake);
            // The delete must leave a row in its file: DuckDB 2.0 would drop the file, and the
            // merge abort.
            commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(-12, -10));
            Duration timeout = Duration.ofSeconds(2);
            StreamExecutionEnvironment env =
                    newEnvironment(
                            newCheckpointingConfig(1)

                                    // DuckDB's delete must fit between two commits.
                                    .set(
                                            CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                            Duration.ofMillis(500))
                                    .set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, timeout)
                                    .set(
                                            CheckpointingOptions.TOLERABLE_FAILURE_NUMBER,
                                            Integer.MAX_VALUE));
            LocalFlink.generateIds(env, Long.MAX_VALUE, 200)
                    .sinkTo(newSink(lake).setFlushRows(100).build());
            JobClient job;
            try (Connection other = lake.connect();
                    Statement statement = other.createStatement()) {
                // This blocks the merge after planning: only its backup reads that table.
                other.setAutoCommit(false);
                statement.execute("LOCK TABLE flink_ducklake_lease");
                job = env.executeAsync();
                await().until(() ->
                        lake.queryLong(
                                        "SELECT count(*) FROM pg_locks WHERE NOT"
                                                + " granted AND relation ="
                                                + " 'flink_ducklake_lease'::regclass")
                                > 0);
                long rows = lake.countCommittedRows();
                await().pollDelay(timeout)
                        .until(() ->
                                lake.countCommittedRows() > rows + 3 * 200
                                        && getMetric(job.getJobID(), "flushRows") > 0);
                await().pollInterval(Duration.ofMillis(1))
                        .until(() ->
                                lake.getDuckDb().execute("DELETE FROM t WHERE id = -12").error()
                                        == null);
                other.rollback();
            }
            awaitFirstCycle(job);
            cancelAndWait(job);

            assertThat(List.of("mergeFailures", "numRestarts"))
                    .map(name -> getMetric(job.getJobID(), name))
                    .containsOnly(0L);
            assertThat(getMetric(job.getJobID(), "mergeFilesRemoved")).isPositive();
            assertThat(getMetric(job.getJobID(), "mergeLastDurationMs"))
                    .isGreaterThan(timeout.toMillis());
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(-11, lake.countCommittedRows() - 12));
        }
    }

    @Test
    void attachToBoundedJobRunsOnceAndFinishes() throws Exception {
        commitMaintenanceBacklog(sqlite);
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        env.fromSequence(0, 9).sinkTo(new DiscardingSink<>());
        sqlite.newMaintenance().setCommitAuthor("maintainer").attachTo(env);
        env.execute();

        assertThat(sqlite.countDataFiles()).isOne();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(-10, 0));
        assertThat(
                        sqlite.querySql(
                                "SELECT commit_message FROM ducklake_snapshot_changes WHERE author"
                                        + " = 'maintainer' ORDER BY snapshot_id"))
                .containsExactly("Flush inlined rows", "Merge adjacent files");
    }

    @Test
    void standaloneJobRunsOnceAndPropagatesFailure() throws Exception {
        String[] arguments = {"--catalog", sqlite.getCatalogUri(), "--once"};
        assertThat(catchFailureMessages(() -> DuckLakeMaintenance.main(arguments)))
                .contains("no DuckLake");
        commitMaintenanceBacklog(sqlite);
        Path file = sqlite.listFilesOnDisk().get(0);
        Path movedFile = Files.move(file, sqlite.getDirectory().resolve("moved"));
        assertThat(catchFailureMessages(() -> DuckLakeMaintenance.main(arguments)))
                .contains("The merge failed on main.t");

        Files.move(movedFile, file);
        DuckLakeMaintenance.main(arguments);

        assertThat(sqlite.countDataFiles()).isOne();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(-10, 0));
    }

    @Tag("interop")
    @OnEachCatalog
    void attachToMaintainsEveryTableWrittenByDuckDb(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE SCHEMA s; CREATE TABLE s.parts (id BIGINT, k INT); ALTER TABLE s.parts SET PARTITIONED BY (k);
                CREATE TABLE deleted AS SELECT range AS id FROM range(100);
                CALL lake.set_option('expire_older_than', '5 seconds'); CALL lake.set_option('delete_older_than', '2 seconds')
                """);
        StreamExecutionEnvironment env = newEnvironment(newConfig(1));
        lake.newMaintenance().setMaintenanceInterval(Duration.ofMillis(500)).attachTo(env);
        JobClient job = env.executeAsync();
        awaitCycles(job, 1);

        List<String> writes =
                new ArrayList<>(
                        List.of(
                                "CREATE TABLE late (id BIGINT)",
                                "DELETE FROM deleted WHERE id > 1",
                                "DELETE FROM deleted WHERE id = 1"));
        for (int i = 0; i < 8; i++) {
            writes.add(
                    "INSERT INTO s.parts SELECT range + %s, range %% 2 FROM range(20)"
                            .formatted(i * 20));
            writes.add("INSERT INTO late VALUES (" + i + ")");
        }
        // DuckDB does not retry on lock contention.
        writes.forEach(sql -> await().until(() -> duckdb.execute(sql).error() == null));
        await().until(() ->
                lake.countInlinedRows() == 0
                        && lake.countSnapshots() == 1
                        && lake.countDataFiles() <= 6
                        && lake.querySql(
                                        "SELECT path FROM ducklake_delete_file"
                                                + " UNION ALL SELECT path FROM"
                                                + " ducklake_files_scheduled_for_deletion")
                                .isEmpty());
        cancelAndWait(job);

        assertThat(lake.listFilesOnDisk())
                .filteredOn(file -> file.toString().contains("/parts/"))
                .hasSize(2);
        assertThat(duckdb.queryLongs("SELECT id FROM s.parts ORDER BY id"))
                .isEqualTo(rangeIds(0, 160));
        assertThat(lake.readIds("late")).isEqualTo(rangeIds(0, 8));
        assertThat(lake.readIds("deleted")).containsExactly(0L);
        assertThat(MaintenanceAction.values())
                .allMatch(action -> getMetric(job.getJobID(), action.getLabel() + "Failures") == 0);
    }
}
