package io.github.flinkducklake.benchmarks;

import io.github.flinkducklake.testing.LocalFlink;
import java.time.Duration;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.table.api.TableResult;

/** Configures and times the SQL jobs of all formats. */
final class BenchmarkJobs {

    private BenchmarkJobs() {}

    /** Without a minimum pause, Flink triggers the first checkpoint at a random time. */
    static Configuration createStreamingConfig(Duration checkpointInterval) {
        return createCommonConfig()
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, checkpointInterval)
                .set(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS, checkpointInterval);
    }

    static Configuration createBatchConfig() {
        return createCommonConfig().set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
    }

    private static Configuration createCommonConfig() {
        Configuration config =
                LocalFlink.newConfig(2)
                        .set(PipelineOptions.OBJECT_REUSE, true)
                        .set(RestartStrategyOptions.RESTART_STRATEGY, "none");
        config.setString("table.exec.iceberg.infer-source-parallelism", "false");
        config.setString("table.exec.sink.upsert-materialize", "NONE");
        return config;
    }

    /** Waits for {@code job}, and returns Flink's net runtime from submission to completion. */
    static double awaitRuntimeSeconds(TableResult job) throws Exception {
        return job.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime() / 1e3;
    }
}
