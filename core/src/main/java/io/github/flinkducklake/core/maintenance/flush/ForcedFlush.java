package io.github.flinkducklake.core.maintenance.flush;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.PreCommitFlush;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link PreCommitFlush} for tables whose inlined rows must not be marked as deleted. It
 * flushes those rows to files, so that a commit can delete them by position.
 */
public final class ForcedFlush implements PreCommitFlush {
    private static final Logger LOG = LoggerFactory.getLogger(ForcedFlush.class);
    private static final int MAX_ATTEMPTS = 20;

    private final LakeContext lake;
    private final List<FlushedRange> ranges = new ArrayList<>();
    private int attemptCount;
    private List<String> skipReasons = List.of();

    public ForcedFlush(LakeContext lake) {
        this.lake = lake;
    }

    @Override
    public void writeFiles(Table table) throws IOException {
        boolean isUnflushable = ranges.isEmpty() && !skipReasons.isEmpty();
        lake.deleteFiles(table, ranges.stream().flatMap(r -> r.listFiles().stream()).toList());
        ranges.clear();
        if (++attemptCount > MAX_ATTEMPTS) {
            if (isUnflushable) {
                throw new LakeException(
                        "Cannot change rows of %s before its inlined rows are flushed (%s). Flush"
                                + " the table in DuckDB, or replace it.",
                        table.name(), String.join("; ", skipReasons));
            }
            throw new IOException(
                    "Cannot flush the inlined rows of %s: %s attempts conflicted with concurrent commits. Pause the table's other writers if this repeats."
                            .formatted(table.name(), MAX_ATTEMPTS));
        }
        var flusher = new InlinedRowFlusher(lake, table, new ActionResult(MaintenanceAction.FLUSH));
        for (var inlined : flusher.listInlinedTables()) {
            var written = lake.catalog().read(t -> flusher.writeRange(t, inlined));
            written.ifPresent(range -> ranges.add(range.flushed()));
        }
        skipReasons = flusher.result().getSkipped();
    }

    @Override
    public void register(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        for (FlushedRange range : ranges) {
            range.register(transaction, snapshot);
        }
    }

    @Override
    public void flushNow(Table table, CommitInfo commitInfo) throws IOException {
        writeFiles(table);
        if (ranges.isEmpty()) {
            return;
        }
        var request = MaintenanceRequest.ofManualRun(commitInfo);
        CommitInfo flushInfo = request.createCommitInfo(InlinedRowFlusher.MESSAGE);
        var catalog = lake.catalog();
        try {
            catalog.write(transaction -> {
                register(transaction, transaction.beginSnapshot(flushInfo));
                return true;
            });
        } catch (CommitConflictException e) {
            LOG.info("{} The commit that needs the flush checks the table again.", e.getMessage());
        }
        ranges.clear();
        new FlushInlinedDataAction(lake).completeSecondPhase(table, request);
    }
}
