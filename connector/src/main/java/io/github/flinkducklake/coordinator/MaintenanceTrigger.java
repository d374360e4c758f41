package io.github.flinkducklake.coordinator;

import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Signals a committed checkpoint. Triggers may be repeated or lost, so the counts are estimates.
 *
 * @param tableUuid the table that received rows, if any did
 */
@Internal
public record MaintenanceTrigger(
        long checkpointId, @Nullable UUID tableUuid, long inlinedRows, long inlinedBytes) {
    /** The trigger of a {@link TriggerSource}, which has no checkpoint. */
    static final MaintenanceTrigger TIMER = new MaintenanceTrigger(-1, null, 0, 0);
}
