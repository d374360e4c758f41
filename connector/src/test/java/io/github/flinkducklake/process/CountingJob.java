package io.github.flinkducklake.process;

import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import java.nio.file.Path;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A program that streams ids, in checkpoints on both sides of the inline limit, with flushes. */
final class CountingJob {
    static final int ROW_COUNT = 100_000;

    private CountingJob() {}

    /**
     * Takes catalog, metadata schema, parallelism, rows for each checkpoint, and a checkpoint; ""
     * is none.
     */
    public static void main(String[] args) throws Exception {
        Configuration config =
                LocalFlink.newCheckpointingConfig(Integer.parseInt(args[2]))
                        .set(RestartStrategyOptions.RESTART_STRATEGY, "none")
                        .set(
                                CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                                Path.of("checkpoints").toUri().toString())
                        .set(
                                CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                                ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
        if (!args[4].isEmpty()) {
            config.set(StateRecoveryOptions.SAVEPOINT_PATH, args[4]);
        }
        DuckLakeSinkBuilder<Long> sink =
                Events.newSinkBuilder()
                        .setCatalog(args[0])
                        .setDataPath("data")
                        .setTableName("t")
                        .setInlineMaxRows(300)
                        .setFlushRows(500);
        if (!args[1].isEmpty()) {
            sink.setMetadataSchema(args[1]);
        }
        StreamExecutionEnvironment env = LocalFlink.newEnvironment(config);
        DataStream<Long> ids =
                LocalFlink.generateIds(
                        env,
                        ROW_COUNT,
                        RateLimiterStrategy.perCheckpoint(Integer.parseInt(args[3])));
        // Every other run has one more operator, so the sink's state must be found by its uid.
        (env.getParallelism() % 2 == 0 ? ids.map(id -> id) : ids).sinkTo(sink.build());
        env.execute();
    }
}
