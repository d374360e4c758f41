package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;

/** Stops inlining into a table whose flushes lag behind, to bound the size of the catalog. */
public final class InliningBacklogLimiter {
    /** The maximum backlog, as a multiple of the row count of one flush. */
    private static final long MAX_BACKLOG_FACTOR = 10;

    /** Counts the inlined rows and deletes that no flush has removed yet. */
    public interface BacklogCounter {
        long countRows(Table table) throws IOException;
    }

    private final SinkConfig config;
    private final BacklogCounter backlog;

    /** The number of rows that may be inlined before the backlog is counted again. */
    private long remainingRowCount;

    public InliningBacklogLimiter(SinkConfig config, BacklogCounter backlog) {
        this.config = config;
        this.backlog = backlog;
    }

    /** Returns whether the in-memory rows of {@code result} may be inlined, and counts them. */
    public boolean tryReserve(TableWriteResult result) throws IOException {
        if (result.rows().isEmpty() || config.flushRowCount() == 0) {
            return true;
        }
        long rowCount = result.getInMemoryRowCount();
        if (rowCount > remainingRowCount) {
            long flushSize =
                    Math.max(config.flushRowCount(), config.getInliningLimit(result.table()));
            long limit =
                    Math.min(flushSize, Long.MAX_VALUE / MAX_BACKLOG_FACTOR) * MAX_BACKLOG_FACTOR;
            remainingRowCount = limit - backlog.countRows(result.table());
        }
        if (rowCount > remainingRowCount) {
            return false;
        }
        remainingRowCount -= rowCount;
        return true;
    }
}
