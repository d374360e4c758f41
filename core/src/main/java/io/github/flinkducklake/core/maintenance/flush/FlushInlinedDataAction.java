package io.github.flinkducklake.core.maintenance.flush;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.FileReplacementStrategy;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore.Range;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Moves inlined rows and inlined deletes to files. One instance serves all cycles of a lake. */
public final class FlushInlinedDataAction {
    /**
     * The inlined rows and deletes that are not yet flushed.
     *
     * @param oldestCommitTime null if {@code rowCount} is 0
     * @param pendingRowCount flushed ones, which {@link #completeSecondPhase} has yet to remove
     */
    public record Backlog(long rowCount, @Nullable Instant oldestCommitTime, long pendingRowCount) {
        public static final Backlog NONE = new Backlog(0, null, 0);

        public Backlog plus(Backlog other) {
            Instant oldest = oldestCommitTime;
            if (oldest == null
                    || (other.oldestCommitTime != null
                            && other.oldestCommitTime.isBefore(oldest))) {
                oldest = other.oldestCommitTime;
            }
            return new Backlog(
                    rowCount + other.rowCount, oldest, pendingRowCount + other.pendingRowCount);
        }
    }

    private final MetadataCatalog catalog;
    private final FileReplacementStrategy.SecondPhase secondPhase;

    public FlushInlinedDataAction(LakeContext lake) {
        this.catalog = lake.catalog();
        this.secondPhase = catalog.getReplacementStrategy().newSecondPhase(catalog);
    }

    /** Flushes what is inlined now. A conflict with another writer is a skip, not a failure. */
    public void run(ActionContext context, Table table) throws IOException {
        completeSecondPhase(table, context.request());
        new InlinedRowFlusher(context.lake(), table, context.result()).run(context);
        new InlinedDeleteFlusher(context, table).run();
        context.completeSecondPhase(table);
    }

    /**
     * Advances the pending flushes and merges of {@code table} that no open reader depends on,
     * without waiting. Returns whether none is left.
     */
    public boolean completeSecondPhase(Table table, MaintenanceRequest request) throws IOException {
        return secondPhase.complete(table, request.createCommitInfo(InlinedDeleteFlusher.MESSAGE));
    }

    public Backlog getBacklog(Table table) throws IOException {
        return catalog.read(transaction -> readBacklog(transaction, table));
    }

    private static Backlog readBacklog(CatalogTransaction transaction, Table table)
            throws SQLException {
        var deletes = transaction.getInlinedDeleteStore(table.id()).countFlushable();
        long rowCount = deletes.rowCount();
        long firstSnapshot = rowCount == 0 ? Long.MAX_VALUE : deletes.firstSnapshot();
        for (var inlined : transaction.getInlinedTableStore().listTables(table.id())) {
            long flushed = FlushedRange.findLastPendingSnapshot(transaction, table, inlined.name());
            var range = new Range(inlined.name(), flushed + 1, Long.MAX_VALUE);
            var count = transaction.getInlinedDataStore().countRows(range);
            if (count.rowCount() > 0) {
                rowCount += count.rowCount();
                firstSnapshot = Math.min(firstSnapshot, count.firstSnapshot());
            }
        }
        var strategy = transaction.getReplacementStrategy();
        long pendingCount = strategy.listPendingDeleteFlushes(transaction, table).size();
        for (var replacement : strategy.listPendingReplacements(transaction, table)) {
            pendingCount += Math.max(1, replacement.rowCount());
        }
        Instant oldest =
                rowCount == 0 ? null : transaction.getSnapshotStore().getCommitTime(firstSnapshot);
        return new Backlog(rowCount, oldest, pendingCount);
    }
}
