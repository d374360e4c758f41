package io.github.flinkducklake.core.maintenance.action;

import io.github.flinkducklake.core.metadata.CommitInfo;
import java.time.Duration;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of a maintenance cycle.
 *
 * @param tableUuid null for the whole lake
 * @param olderThan an interval that overrides the lake's retention options
 * @param interval the time between scheduled cycles, which are bounded and merge in size tiers;
 *     null for a manual cycle, whose actions run until no work is left
 */
public record MaintenanceRequest(
        @Nullable UUID tableUuid,
        boolean dryRun,
        @Nullable String olderThan,
        @Nullable Duration interval,
        CommitInfo commitInfo,
        Consumer<String> progressListener,
        ShardAssignment shard) {
    public static MaintenanceRequest ofManualRun(CommitInfo info) {
        return new MaintenanceRequest(
                null, false, null, null, info, text -> {}, ShardAssignment.ALL);
    }

    public MaintenanceRequest withTable(@Nullable UUID uuid) {
        return new MaintenanceRequest(
                uuid, dryRun, olderThan, interval, commitInfo, progressListener, shard);
    }

    public boolean isManual() {
        return interval == null;
    }

    /** Returns 90% of the interval, so that a job's own lease expires before its next cycle. */
    public Duration getLeaseDuration() {
        return interval == null ? Duration.ZERO : interval.minus(interval.dividedBy(10));
    }

    public CommitInfo createCommitInfo(String message) {
        return new CommitInfo(commitInfo.author(), message, commitInfo.extraInfo());
    }
}
