package io.github.flinkducklake.coordinator;

import static org.apache.flink.configuration.ConfigOptions.key;

import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** The options that SQL tables and the maintenance job share. */
@Internal
public final class MaintenanceOptions {
    public static final ConfigOption<MaintenanceMode> MODE =
            key("maintenance.mode")
                    .enumType(MaintenanceMode.class)
                    .defaultValue(MaintenanceConfig.DEFAULTS.mode())
                    .withDescription(
                            "`full` runs every action, `flush` runs only the flush, and `off` runs"
                                    + " none.");

    public static final ConfigOption<Duration> INTERVAL =
            key("maintenance.interval")
                    .durationType()
                    .defaultValue(MaintenanceConfig.DEFAULTS.interval())
                    .withDescription(
                            "The time between maintenance cycles, and how long rows stay inlined."
                                    + " `0s` runs a cycle on every checkpoint.");

    public static final ConfigOption<Long> FLUSH_ROWS =
            key("maintenance.flush.rows")
                    .longType()
                    .defaultValue(MaintenanceConfig.DEFAULTS.flushRows())
                    .withDescription("The number of inlined rows that triggers an early flush.");

    public static final ConfigOption<Integer> PARALLELISM =
            key("maintenance.parallelism")
                    .intType()
                    .defaultValue(MaintenanceConfig.DEFAULTS.parallelism())
                    .withDescription("The number of subtasks that share merges and rewrites.");

    private MaintenanceOptions() {}
}
