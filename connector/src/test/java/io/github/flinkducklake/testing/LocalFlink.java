package io.github.flinkducklake.testing;

import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.assertj.core.util.Throwables;

/** Settings and sources for jobs on a cluster inside the test's own process. */
public final class LocalFlink {
    private LocalFlink() {}

    /** Checkpoints are off, and all ports are on the loopback address. */
    public static Configuration newConfig(int parallelism) {
        return new Configuration()
                .set(CoreOptions.DEFAULT_PARALLELISM, parallelism)
                .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                .set(RestOptions.BIND_PORT, "0")
                .set(JobManagerOptions.BIND_HOST, "127.0.0.1")
                .set(TaskManagerOptions.BIND_HOST, "127.0.0.1");
    }

    /** Restarts are on, as they are by default with checkpoints. */
    public static Configuration newCheckpointingConfig(int parallelism) {
        return newConfig(parallelism)
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(50))
                .set(
                        RestartStrategyOptions.RESTART_STRATEGY_EXPONENTIAL_DELAY_INITIAL_BACKOFF,
                        Duration.ofMillis(50));
    }

    public static StreamExecutionEnvironment newEnvironment(Configuration config) {
        return StreamExecutionEnvironment.getExecutionEnvironment(config);
    }

    /** One cluster for all jobs of a test class. */
    public static MiniClusterExtension newCluster(int slots, Configuration config) {
        return new MiniClusterExtension(
                new MiniClusterResourceConfiguration.Builder()
                        .setNumberSlotsPerTaskManager(slots)
                        .setConfiguration(config)
                        .build());
    }

    /** Cancels {@code job} and waits until it has terminated, so that the lake can be deleted. */
    public static void cancelAndWait(JobClient job) throws Exception {
        job.cancel().get();
        await().until(() -> job.getJobStatus().get().isTerminalState());
    }

    /** The ids from 0 up, in order, from a source that resumes where a checkpoint left it. */
    public static DataStream<Long> generateIds(
            StreamExecutionEnvironment env, long count, int perSecond) {
        return generateIds(env, count, RateLimiterStrategy.perSecond(perSecond));
    }

    public static DataStream<Long> generateIds(
            StreamExecutionEnvironment env,
            long count,
            RateLimiterStrategy<NumberSequenceSplit> rate) {
        return env.fromSource(
                        new DataGeneratorSource<>(id -> id, count, rate, Types.LONG),
                        WatermarkStrategy.noWatermarks(),
                        "ids")
                .uid("ids")
                .setParallelism(1);
    }

    /** The messages of a failure and of its causes, which Flink wraps many times. */
    public static String catchFailureMessages(ThrowingCallable action) {
        Throwable failure = catchThrowable(action);
        return failure == null
                ? "no failure"
                : Throwables.getStackTrace(failure)
                        .lines()
                        .filter(line -> !line.startsWith("\t"))
                        .collect(Collectors.joining("\n"));
    }
}
