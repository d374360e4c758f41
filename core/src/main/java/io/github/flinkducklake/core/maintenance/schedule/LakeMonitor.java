package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.metadata.LakeOption;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Measures a lake for all its schedulers, and warns if it grows without a retention policy. */
final class LakeMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(LakeMonitor.class);
    private static final long WARNING_SNAPSHOT_COUNT = 100_000;
    private static final Duration WARNING_INTERVAL = Duration.ofDays(1);

    /** The queries scan the catalog, so the cycles of many tables reuse a result for this long. */
    private static final Duration MAX_AGE = Duration.ofSeconds(10);

    /** The measurements at {@code time}. */
    record Statistics(
            long snapshotCount, long catalogBytes, boolean hasRetentionPolicy, Instant time) {
        static final Statistics UNKNOWN = new Statistics(0, 0, false, Instant.MIN);
    }

    private volatile Statistics latest = Statistics.UNKNOWN;
    private Instant nextWarningTime = Instant.MIN;

    /** Returns statistics that are newer than the caller's previous cycle. */
    Statistics getStatistics(MaintainableLake lake, ScheduleConfig config) throws IOException {
        Instant now = Instant.now();
        Duration maxAge = Collections.min(List.of(MAX_AGE, config.interval().dividedBy(2)));
        Statistics cached = latest;
        if (cached.time.isAfter(now.minus(maxAge))) {
            return cached;
        }
        var options = lake.getGlobalOptions();
        List<String> unset =
                Stream.of(LakeOption.EXPIRE_OLDER_THAN, LakeOption.DELETE_OLDER_THAN)
                        .filter(option -> options.getString(option).isEmpty())
                        .map(LakeOption::getKey)
                        .toList();
        long snapshotCount = lake.newInspector().countSnapshots();
        long catalogBytes = lake.newInspector().getCatalogSizeBytes();
        var statistics = new Statistics(snapshotCount, catalogBytes, unset.isEmpty(), now);
        latest = statistics;
        if (!unset.isEmpty()
                && snapshotCount > WARNING_SNAPSHOT_COUNT
                && tryStartWarningInterval(now)) {
            LOG.warn(
                    "The lake {} has {} snapshots and grows without bound, because it has no value"
                        + " for {}. Use set_option to set each to an interval, such as '7 days'.",
                    config.catalog(),
                    snapshotCount,
                    String.join(" and ", unset));
        }
        return statistics;
    }

    private synchronized boolean tryStartWarningInterval(Instant now) {
        if (now.isBefore(nextWarningTime)) {
            return false;
        }
        nextWarningTime = now.plus(WARNING_INTERVAL);
        return true;
    }
}
