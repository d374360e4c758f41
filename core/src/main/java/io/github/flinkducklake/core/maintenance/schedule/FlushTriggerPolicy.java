package io.github.flinkducklake.core.maintenance.schedule;

import static java.util.Collections.max;
import static java.util.Collections.min;

import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction.Backlog;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Decides when to flush. The backlog in the catalog determines that, so a restart loses nothing.
 * The counts of commits only avoid polling the catalog at every checkpoint. Thread-safe.
 */
final class FlushTriggerPolicy {
    private static final long MAX_INLINED_BYTES = 64L << 20;

    /** Bounds the time until other writers' rows are noticed and the metric is corrected. */
    private static final Duration MAX_POLL_INTERVAL = Duration.ofSeconds(10);

    private final ScheduleConfig config;
    private long backlogRows;
    private long bytesSinceFlush;
    private Instant nextPollTime = Instant.MIN;
    private Instant backoffEndTime = Instant.MIN;

    /** Cached, because a row appears newer once its snapshot has expired. */
    private Instant oldestCommitTime = Instant.MAX;

    /** Older rows could not be flushed, and must not make the next flush due early. */
    private Instant lastFlushTime = Instant.MIN;

    FlushTriggerPolicy(ScheduleConfig config) {
        this.config = config;
    }

    synchronized long getBacklogRows() {
        return backlogRows;
    }

    synchronized void recordCommit(long inlinedRows, long inlinedBytes) {
        backlogRows += inlinedRows;
        bytesSinceFlush += inlinedBytes;
    }

    synchronized boolean isPollDue(Instant now) {
        return !now.isBefore(backoffEndTime) && (!now.isBefore(nextPollTime) || exceedsSizeLimit());
    }

    private boolean exceedsSizeLimit() {
        return config.isFlushEnabled()
                && (backlogRows >= config.flushRows() || bytesSinceFlush >= MAX_INLINED_BYTES);
    }

    /** Records the {@code backlog} of a poll, and returns whether a flush is due. */
    synchronized boolean updateAndCheckFlushDue(Backlog backlog, Instant now) {
        backlogRows = backlog.rowCount();
        bytesSinceFlush = backlogRows == 0 ? 0 : bytesSinceFlush;
        if (!config.isFlushEnabled()) {
            nextPollTime = now.plus(MAX_POLL_INTERVAL);
            return false;
        }
        // A commit time in the future, from a skewed clock, counts as now.
        Instant polled = backlog.oldestCommitTime();
        oldestCommitTime =
                polled == null ? Instant.MAX : min(List.of(oldestCommitTime, polled, now));
        Instant oldest = min(List.of(now, max(List.of(oldestCommitTime, lastFlushTime))));
        Duration remaining = config.interval().minus(Duration.between(oldest, now));
        nextPollTime = now.plus(min(List.of(remaining, MAX_POLL_INTERVAL)));
        return backlogRows > 0 && (exceedsSizeLimit() || !nextPollTime.isAfter(now));
    }

    synchronized void recordFlush(Instant start) {
        bytesSinceFlush = 0;
        oldestCommitTime = Instant.MAX;
        lastFlushTime = start;
    }

    /** Keeps a flush that failed or moved no row from being repeated at every checkpoint. */
    synchronized void startBackoff(Instant now) {
        backoffEndTime = now.plus(ScheduledTask.FAILURE_BACKOFF);
    }
}
