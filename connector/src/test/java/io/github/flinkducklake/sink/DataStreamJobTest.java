package io.github.flinkducklake.sink;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static io.github.flinkducklake.testing.LocalFlink.newCheckpointingConfig;
import static io.github.flinkducklake.testing.LocalFlink.newConfig;
import static io.github.flinkducklake.testing.LocalFlink.newEnvironment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.coordinator.MaintenanceMode;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.JobMetrics;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.test.junit5.InjectMiniCluster;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Complete DataStream jobs on a MiniCluster. */
class DataStreamJobTest {
    private static final JobMetrics METRICS = new JobMetrics();
    private static final AtomicInteger FAILURES = new AtomicInteger();

    @RegisterExtension static final MiniClusterExtension CLUSTER = METRICS.newCluster();

    @AutoClose private final TestLake sqlite = new TestLake(CatalogKind.SQLITE);

    /** Emits ten ids and then stays open. */
    @SuppressWarnings("deprecation")
    private static final class IdleAfterTenIdsSource implements SourceFunction<Long> {
        private static final long serialVersionUID = 1L;
        private volatile boolean running = true;

        @Override
        public void run(SourceContext<Long> context) throws InterruptedException {
            synchronized (context.getCheckpointLock()) {
                rangeIds(0, 10).forEach(context::collect);
            }
            while (running) {
                Thread.sleep(10);
            }
        }

        @Override
        public void cancel() {
            running = false;
        }
    }

    /** Fails the first attempt as it closes, which is after the sink has committed. */
    private static final class FailAfterCommitFunction extends RichMapFunction<Long, Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public Long map(Long id) {
            return id;
        }

        @Override
        public void close() {
            if (FAILURES.getAndIncrement() == 0) {
                await().until(() -> observedLake.countCommittedRows() > 0);
                throw new IllegalStateException("planned failure");
            }
        }
    }

    /**
     * The first subtask ends at once, and the second only after a checkpoint has been committed.
     */
    @SuppressWarnings("deprecation")
    private static final class StaggeredEndSource extends RichParallelSourceFunction<Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public void run(SourceContext<Long> context) {
            boolean first = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0;
            if (!first) {
                await().until(() -> observedLake.countCommittedRows() > 0);
            }
            synchronized (context.getCheckpointLock()) {
                (first ? rangeIds(0, 10) : rangeIds(10, 20)).forEach(context::collect);
            }
        }

        @Override
        public void cancel() {}
    }

    private static TestLake observedLake;

    /** Returns the sum over all operators, or -1 if none has the metric. */
    private static long sumMetric(JobID job, String name) {
        return METRICS.getValues(job, name).reduce(Long::sum).orElse(-1);
    }

    private static String stopWithSavepoint(JobClient job, TestLake lake, boolean drain)
            throws Exception {
        await().until(() -> job.getJobStatus().get() == JobStatus.RUNNING);
        return job.stopWithSavepoint(
                        drain,
                        lake.getDirectory().resolve("savepoints").toUri().toString(),
                        SavepointFormatType.CANONICAL)
                .get();
    }

    @OnEachCatalog
    void endOfInputCommitsInEveryExecutionMode(TestLake lake) throws Exception {
        List<Configuration> modes =
                List.of(
                        newConfig(3).set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH),
                        newConfig(3),
                        newCheckpointingConfig(3));
        for (int i = 0; i < modes.size(); i++) {
            StreamExecutionEnvironment env = newEnvironment(modes.get(i));
            env.fromSequence(0, 9).sinkTo(newSink(lake).setTableName("t" + i).build());
            env.execute();
            assertThat(lake.readIds("t" + i)).isEqualTo(rangeIds(0, 10));
        }

        StreamExecutionEnvironment env =
                newEnvironment(
                        newConfig(3)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofDays(100)));
        env.addSource(new IdleAfterTenIdsSource()).sinkTo(newSink(lake).build());
        JobClient job = env.executeAsync();
        // Whatever the interval, Flink may take a first checkpoint at once.
        await().until(() ->
                sumMetric(job.getJobID(), "oldestUncommittedRowAgeMs") > 0
                        || sumMetric(job.getJobID(), "rowsInlined") == 10);
        await().ignoreExceptions().until(() -> stopWithSavepoint(job, lake, true) != null);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void restartOfBoundedJobSkipsItsCommit(TestLake lake) throws Exception {
        observedLake = lake;

        FAILURES.set(0);
        StreamExecutionEnvironment env =
                newEnvironment(
                        newConfig(1).set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay"));
        env.fromSequence(0, 9).map(new FailAfterCommitFunction()).sinkTo(newSink(lake).build());
        env.execute();
        assertThat(FAILURES).hasValue(2);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 100})
    void commitIncludesWritersThatEndAtDifferentCheckpoints(int inlineLimit) throws Exception {
        observedLake = sqlite;
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(2));
        env.addSource(new StaggeredEndSource())
                .sinkTo(newSink(sqlite).setInlineMaxRows(inlineLimit).build());
        env.execute();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, 20));
    }

    @Test
    void savepointWithoutCheckpointingRequiresStop() throws Exception {
        StreamExecutionEnvironment first = newEnvironment(newConfig(1));
        LocalFlink.generateIds(first, 1_000, 20).sinkTo(newSink(sqlite).build());
        JobClient job = first.executeAsync();
        await().until(() -> sumMetric(job.getJobID(), "oldestUncommittedRowAgeMs") > 0);
        String savepointDirectory = sqlite.getDirectory().resolve("savepoints").toUri().toString();
        await().until(() ->
                catchFailureMessages(() ->
                                job.triggerSavepoint(
                                                savepointDirectory, SavepointFormatType.CANONICAL)
                                        .get())
                        .contains("could repeat rows"));
        String savepoint = stopWithSavepoint(job, sqlite, false);

        StreamExecutionEnvironment env =
                newEnvironment(newConfig(1).set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint));
        LocalFlink.generateIds(env, 1_000, 100_000).sinkTo(newSink(sqlite).build());
        env.execute();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, 1_000));
    }

    @Test
    void resubmittedJobGraphWritesAgain(@InjectMiniCluster MiniCluster cluster) throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newConfig(1));
        env.fromSequence(0, 9).sinkTo(newSink(sqlite).build());
        JobGraph graph = env.getStreamGraph().getJobGraph();
        cluster.executeJobBlocking(graph);
        graph.setJobID(new JobID());
        cluster.executeJobBlocking(graph);
        assertThat(sqlite.readIds("t")).hasSize(20);
    }

    @OnEachCatalog
    void restoreSupportsRescalingAndAddedSink(TestLake lake) throws Exception {
        StreamExecutionEnvironment first = newEnvironment(newCheckpointingConfig(2));
        LocalFlink.generateIds(first, 1_000, 20).sinkTo(newSink(lake).build());
        JobClient job = first.executeAsync();
        await().until(() -> lake.countCommittedRows() > 0);
        String savepoint = stopWithSavepoint(job, lake, false);
        long before = lake.countCommittedRows();

        for (int restore = 0; restore < 2; restore++) {
            StreamExecutionEnvironment env =
                    newEnvironment(
                            newCheckpointingConfig(3)
                                    .set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint));
            DataStream<Long> ids =
                    LocalFlink.generateIds(env, 1_000, 100_000).map(id -> id).uid("added");
            ids.sinkTo(newSink(lake).build());
            if (restore == 0) {
                ids.sinkTo(newSink(lake).setTableName("later").build());
                env.execute();
            } else {
                assertThat(catchFailureMessages(env::execute)).contains("is ahead", "flink stop");
            }
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 1_000));
        }
        assertThat(lake.readIds("later")).isEqualTo(rangeIds(before, 1_000));
    }

    @OnEachCatalog
    void flushRunsDuringJobAndUpdatesMetrics(TestLake lake) throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(2));
        env.addSource(new IdleAfterTenIdsSource())
                .sinkTo(
                        newSink(lake)
                                .setMaintenanceInterval(Duration.ofMillis(500))
                                .setCommitAuthor("ada")
                                .setCommitMessage("it's live")
                                .build());
        JobClient job = env.executeAsync("a \"quoted\" name");
        JobID id = job.getJobID();
        await().until(() ->
                sumMetric(id, "flushRows") == 10
                        && sumMetric(id, "inlinedBacklogRows") == 0
                        && lake.countInlinedRows() == 0);

        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
        assertThat(lake.listFilesOnDisk()).hasSize(1);
        assertThat(
                        List.of(
                                "numRecordsSend",
                                "rowsInlined",
                                "rowsFiled",
                                "commits",
                                "inlinedBacklogRows",
                                "flushFailures",
                                "oldestUncommittedRowAgeMs"))
                .map(name -> sumMetric(id, name))
                .containsExactly(10L, 10L, 0L, 1L, 0L, 0L, 0L);
        assertThat(sumMetric(id, "numBytesSend")).isPositive();
        assertThat(sumMetric(id, "lastCommitDurationMs")).isPositive();
        assertThat(
                        lake.querySql(
                                "SELECT author || '|' || commit_message || '|' || commit_extra_info"
                                        + " FROM ducklake_snapshot_changes WHERE changes_made LIKE"
                                        + " 'inlined_insert%'"))
                .singleElement()
                .asString()
                .startsWith(
                        "ada|it's live|{\"job_id\":\""
                                + id
                                + "\",\"job_name\":\"a \\\"quoted\\\" name\",\"checkpoint_id\":");
        LocalFlink.cancelAndWait(job);
    }

    @Test
    void flushFailureIsCountedAndRetried() throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        LocalFlink.generateIds(env, Long.MAX_VALUE, 100)
                .sinkTo(newSink(sqlite).setFlushRows(5).build());
        Files.createFile(Files.createDirectories(sqlite.getDataDirectory()).resolve("main"));
        JobClient job = env.executeAsync();
        await().until(() -> sumMetric(job.getJobID(), "flushFailures") > 0);
        long rows = sqlite.countCommittedRows();
        await().until(() -> sqlite.countCommittedRows() > rows);

        Files.delete(sqlite.getDataDirectory().resolve("main"));
        await().until(() -> sumMetric(job.getJobID(), "flushRows") > 0);
        stopWithSavepoint(job, sqlite, true);
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, sqlite.countCommittedRows()));
        assertThat(sqlite.queryLong("SELECT count(*) FROM flink_ducklake_staged_file")).isZero();
    }

    @Test
    void maintenanceOffOnlyMeasuresBacklog() throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newConfig(1));
        env.fromSequence(0, 9)
                .sinkTo(
                        newSink(sqlite)
                                .setMaintenanceMode(MaintenanceMode.OFF)
                                .setFlushRows(1)
                                .build());
        assertThat(sumMetric(env.execute().getJobID(), "inlinedBacklogRows")).isEqualTo(10);
        assertThat(sqlite.listFilesOnDisk()).isEmpty();
    }

    @Test
    void writeOfInvalidValueFailsWithoutRestart() throws Exception {
        StreamExecutionEnvironment env = newEnvironment(newCheckpointingConfig(1));
        env.fromSequence(0, 9)
                .sinkTo(
                        sqlite.configure(
                                        DuckLakeSink.<Long>forType(
                                                Events.TYPE, id -> Row.of(id, id)))
                                .build());
        assertThat(catchFailureMessages(env::execute)).contains("column 'name'", "main.t");
    }

    @Test
    void planningRejectsUnsafeCheckpointConfig() {
        assertThat(getUnboundedPlanningFailure(newConfig(1)))
                .contains("unbounded", "execution.checkpointing.interval");
        assertThat(
                        getUnboundedPlanningFailure(
                                newCheckpointingConfig(1)
                                        .set(
                                                CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE,
                                                CheckpointingMode.AT_LEAST_ONCE)))
                .contains("repeat rows", "EXACTLY_ONCE");
        assertThat(
                        getUnboundedPlanningFailure(
                                newCheckpointingConfig(1)
                                        .set(
                                                CheckpointingOptions
                                                        .ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH,
                                                false)))
                .contains("checkpoints-after-tasks-finish");
        assertThat(sqlite.getDirectory()).isEmptyDirectory();
    }

    @Test
    void buildRejectsLossyTypes() {
        for (DataType type :
                List.of(
                        DataTypes.INTERVAL(DataTypes.SECOND(3)),
                        DataTypes.TIMESTAMP_WITH_TIME_ZONE(3),
                        DataTypes.TIME(9),
                        DataTypes.VARIANT(),
                        DataTypes.ROW())) {
            assertThat(
                            catchFailureMessages(
                                    sqlite.configure(
                                                    DuckLakeSink.forRow(
                                                            DataTypes.ROW(
                                                                    DataTypes.FIELD("odd", type))))
                                            ::build))
                    .contains("'odd'");
        }
    }

    private String getUnboundedPlanningFailure(Configuration config) {
        StreamExecutionEnvironment env = newEnvironment(config);
        env.addSource(new IdleAfterTenIdsSource()).sinkTo(newSink(sqlite).build());
        return catchFailureMessages(env::getStreamGraph);
    }

    @Test
    void planningRejectsDuplicateSinkUid() throws Exception {
        StreamExecutionEnvironment duplicateUidEnv = newEnvironment(newConfig(1));
        duplicateUidEnv.fromSequence(0, 9).sinkTo(newSink(sqlite).build());
        duplicateUidEnv.fromSequence(10, 19).sinkTo(newSink(sqlite).build());
        assertThat(catchFailureMessages(duplicateUidEnv::execute))
                .contains("ducklake:main.t", "sink.uid");

        StreamExecutionEnvironment env = newEnvironment(newConfig(1));
        env.fromSequence(0, 9).sinkTo(newSink(sqlite).build());
        env.fromSequence(10, 19).sinkTo(newSink(sqlite).build()).uid("second");
        env.getExecutionPlan();
        env.execute();
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, 20));
    }
}
