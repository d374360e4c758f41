package io.github.flinkducklake.core.catalog.sqlite;

import io.github.flinkducklake.core.catalog.JdbcSession.RowMapper;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Detects when the read transactions that were open at a commit have ended. DuckDB holds its
 * position in the write-ahead log from before it reads the snapshot id until its transaction ends.
 */
final class WalReaderTracker {
    private static final int MAX_TRACKED_COMMITS = 10_000;

    /** A passive checkpoint stops at the oldest reader, which reveals that reader's position. */
    private static final String CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)";

    /** Frame numbers in the log. {@code end} is negative if another checkpoint is running. */
    private record WalPosition(long end, long oldestReader) {
        /** The log restarts, and so becomes shorter, only after all its readers have ended. */
        boolean hasPassed(WalPosition earlier) {
            return oldestReader >= earlier.end || end < earlier.end;
        }
    }

    private final MetadataCatalog catalog;

    /** The first position seen after each commit. Overlapping readers never pass the latest. */
    private final Map<Instant, WalPosition> positions = new HashMap<>();

    WalReaderTracker(MetadataCatalog catalog) {
        this.catalog = catalog;
    }

    /** Returns the {@code entries} committed before the oldest open read transaction began. */
    <T> List<T> filterCompletable(List<T> entries, Function<T, Instant> commitTime)
            throws IOException {
        if (entries.isEmpty()) {
            return entries;
        }
        RowMapper<WalPosition> mapper = row -> new WalPosition(row.getLong(2), row.getLong(3));
        WalPosition now =
                catalog.readOutsideTransaction(s -> s.queryOptional(CHECKPOINT, mapper))
                        .orElse(null);
        if (now == null || now.end < 0) {
            return List.of();
        }
        if (positions.size() > MAX_TRACKED_COMMITS) {
            positions.values().removeIf(now::hasPassed);
        }
        return entries.stream()
                .filter(e ->
                        now.hasPassed(positions.computeIfAbsent(commitTime.apply(e), t -> now)))
                .toList();
    }
}
