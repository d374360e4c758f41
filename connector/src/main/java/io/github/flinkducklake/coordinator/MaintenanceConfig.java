package io.github.flinkducklake.coordinator;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.exception.ValidationException;
import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/** The validated {@code maintenance.*} and {@code backup.*} options of a job. */
@Internal
public record MaintenanceConfig(
        MaintenanceMode mode,
        Duration interval,
        long flushRows,
        int parallelism,
        BackupSettings backup)
        implements Serializable {
    public static final MaintenanceConfig DEFAULTS =
            new MaintenanceConfig(
                    MaintenanceMode.FULL,
                    Duration.ofMinutes(5),
                    100_000,
                    1,
                    BackupSettings.DEFAULTS);

    public MaintenanceConfig {
        if (interval.isNegative()) {
            throw new ValidationException("'maintenance.interval' is negative. Use 0s or more.");
        }
        if (parallelism < 1) {
            throw new ValidationException(
                    "'maintenance.parallelism' is %d. Use 1 or more.", parallelism);
        }
        if (flushRows < 1) {
            throw new ValidationException(
                    "'maintenance.flush.rows' is %d. Use 1 or more; to stop flushing, set"
                            + " 'maintenance.mode' to off.",
                    flushRows);
        }
    }

    public boolean isFlushEnabled() {
        return mode != MaintenanceMode.OFF;
    }
}
