package io.github.flinkducklake.examples;

import java.time.Duration;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;

/** The Flink settings that the examples share. */
final class LocalFlinkConfig {
    private LocalFlinkConfig() {}

    /** The sink commits on checkpoints, so their interval sets the table's latency. */
    static Configuration withCheckpoints() {
        return new Configuration()
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(500))
                .set(CoreOptions.DEFAULT_PARALLELISM, 2)
                .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                .set(JobManagerOptions.BIND_HOST, "127.0.0.1");
    }
}
