package io.github.flinkducklake.coordinator;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.maintenance.schedule.MaintenanceScheduler;
import io.github.flinkducklake.core.maintenance.schedule.MetricRegistry;
import io.github.flinkducklake.core.maintenance.schedule.SharedExecutors;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.runtime.BoundednessUtil;
import io.github.flinkducklake.runtime.CommitExtraInfo;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.runtime.TimeLimitedCloser;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.InstantiationUtil;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Passes triggers to a {@link MaintenanceScheduler}, one shard per subtask, and publishes its
 * metrics. It keeps no Flink state.
 *
 * @param <T> the records that triggers are extracted from
 */
@Internal
public final class MaintenanceOperator<T> extends AbstractStreamOperator<Void>
        implements OneInputStreamOperator<T, Void> {
    static final String NAME = "Coordinator";
    private static final long serialVersionUID = 1L;

    /** A job's last checkpoint waits for its operators to finish, and must not time out. */
    private static final Duration FINISH_TIMEOUT = Duration.ofSeconds(10);

    private record FlinkMetrics(MetricGroup group) implements MetricRegistry {
        @Override
        public LongConsumer registerCounter(String name) {
            return group.counter(name, new ThreadSafeSimpleCounter())::inc;
        }

        @Override
        public void registerGauge(String name, LongSupplier value) {
            group.gauge(name, value::getAsLong);
        }
    }

    private final MaintenanceJobConfig jobConfig;
    private final Duration finishTimeout;
    private final boolean failsJob;
    private final SerializableFunction<T, Optional<MaintenanceTrigger>> triggerExtractor;
    private transient MaintenanceScheduler scheduler;
    private transient @Nullable MaintenanceTrigger lastTrigger;

    /** {@code failsJob} makes a failed action fail the job, for a job that has no other work. */
    MaintenanceOperator(
            StreamExecutionEnvironment env,
            MaintenanceJobConfig jobConfig,
            boolean failsJob,
            SerializableFunction<T, Optional<MaintenanceTrigger>> triggerExtractor) {
        boolean checkpointing =
                env.getCheckpointConfig().isCheckpointingEnabled()
                        && !BoundednessUtil.isBatchMode(env);
        this.finishTimeout = checkpointing ? FINISH_TIMEOUT : Duration.ofDays(365);
        this.jobConfig = jobConfig;
        this.failsJob = failsJob;
        this.triggerExtractor = triggerExtractor;
    }

    /** Adds the operator after a sink's committer. Flink prefixes its name with the sink's. */
    public static <T> void attach(
            DataStream<T> input,
            String uid,
            MaintenanceJobConfig jobConfig,
            SerializableFunction<T, Optional<MaintenanceTrigger>> triggerExtractor) {
        new MaintenanceOperator<>(
                        input.getExecutionEnvironment(), jobConfig, false, triggerExtractor)
                .addTo(input, NAME, uid);
    }

    /** Returns the prefix of the names of the operators that write or maintain {@code table}. */
    public static String getNamePrefix(TableName table) {
        return "DuckLake " + table;
    }

    void addTo(DataStream<T> input, String name, String uid) {
        int parallelism = jobConfig.maintenance().parallelism();
        if (parallelism == 1) {
            input.global().transform(name, Types.VOID, this).forceNonParallel().uid(uid);
        } else {
            // A savepoint records even a stateless operator's max parallelism, and rejects another.
            input.broadcast()
                    .transform(name, Types.VOID, this)
                    .setParallelism(parallelism)
                    .setMaxParallelism(parallelism)
                    .uid(uid + "-of-" + parallelism);
        }
    }

    @Override
    public void open() throws Exception {
        super.open();
        var task = getRuntimeContext().getTaskInfo();
        var job = getRuntimeContext().getJobInfo();
        var connection = jobConfig.connection();
        FlinkFileIO fileIO = FlinkFileIO.forTask(getRuntimeContext());
        // The serialized form includes the credentials, so different users share nothing.
        ByteBuffer key = ByteBuffer.wrap(InstantiationUtil.serializeObject(connection));
        int parallelism = task.getNumberOfParallelSubtasks();
        var shard = new ShardAssignment(task.getIndexOfThisSubtask(), parallelism);
        var metrics = new FlinkMetrics(getMetricGroup().addGroup("ducklake"));
        Lake lake = Lake.open(connection, fileIO);
        lake.setJob(job.getJobId().toHexString(), job.getJobName());
        var shared = SharedExecutors.acquire(key, () -> Lake.open(connection, fileIO), parallelism);
        scheduler =
                new MaintenanceScheduler(
                        jobConfig.toScheduleConfig(), shard, shared, lake, metrics);
        scheduler.start(createCommitInfo());
    }

    private CommitInfo createCommitInfo() {
        var job = getRuntimeContext().getJobInfo();
        long id = lastTrigger == null ? -1 : lastTrigger.checkpointId();
        String extraInfo = id < 0 ? CommitExtraInfo.toJson(job) : CommitExtraInfo.toJson(job, id);
        return new CommitInfo(jobConfig.author(), null, extraInfo);
    }

    @Override
    public void processElement(StreamRecord<T> element) {
        MaintenanceTrigger trigger = triggerExtractor.apply(element.getValue()).orElse(null);
        if (trigger != null) {
            lastTrigger = trigger;
            scheduler.recordCommit(
                    trigger.tableUuid(), trigger.inlinedRows(), trigger.inlinedBytes());
            scheduler.trigger(this::createCommitInfo);
        }
    }

    @Override
    public void finish() throws Exception {
        // Before the first trigger, the writers may not have created the table.
        if (lastTrigger != null) {
            scheduler.finish(finishTimeout, this::createCommitInfo);
        }
        if (failsJob) {
            scheduler.throwIfAnyFailed();
        }
        super.finish();
    }

    @Override
    public void close() throws Exception {
        if (scheduler != null) {
            TimeLimitedCloser.closeAll(scheduler::close);
        }
        super.close();
    }
}
