package io.github.flinkducklake.core.maintenance.action;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** What one run of an action works on, and how it commits the files that it has written. */
public record ActionContext(
        LakeContext lake,
        MaintenanceRequest request,
        ActionResult result,
        SecondPhaseWaiter secondPhase) {
    /** Completes a table's pending replacements. Returns false if an open reader prevents it. */
    public interface SecondPhaseWaiter {
        boolean await(Table table) throws IOException;
    }

    /** The outputs that a commit has added, and the files of those that had a conflict. */
    public record CommitOutcome<T>(List<T> committed, List<WrittenFile> conflictedFiles) {}

    /** Validates outputs under the write lock, and adds the valid ones to {@code snapshot}. */
    public interface Registration<T> {
        CommitOutcome<T> register(CatalogTransaction transaction, PendingSnapshot snapshot)
                throws SQLException, IOException;
    }

    public MetadataCatalog catalog() {
        return lake.catalog();
    }

    @SuppressWarnings("AnnotateFormatMethod") // would need Error Prone's annotations at run time
    public void reportProgress(String format, Object... arguments) {
        request.progressListener().accept(format.formatted(arguments));
    }

    /** Commits the valid outputs, if any, in one snapshot, and deletes the conflicted files. */
    public <T> List<T> commit(Table table, String message, Registration<T> registration)
            throws IOException {
        var attemptCount = new AtomicInteger();
        MetadataCatalog catalog = catalog();
        CommitOutcome<T> outcome =
                catalog.write(transaction -> {
                    attemptCount.incrementAndGet();
                    var snapshot = transaction.beginSnapshot(request.createCommitInfo(message));
                    CommitOutcome<T> attempt = registration.register(transaction, snapshot);
                    if (attempt.committed.isEmpty()) {
                        transaction.discard();
                    }
                    return attempt;
                });
        // A retry may conflict with its own first attempt, whose files are then in use.
        if (attemptCount.get() == 1) {
            lake.deleteFiles(table, outcome.conflictedFiles);
        }
        // The change feed of DuckDB 1.5 is wrong between two phases, so keep that time short.
        secondPhase.await(table);
        return outcome.committed;
    }

    /** Completes the pending replacements of {@code table}. A manual run reports what remains. */
    public void completeSecondPhase(Table table) throws IOException {
        if (!secondPhase.await(table) && request.isManual()) {
            result.recordSkip(
                    table.name(),
                    "an older read transaction is open, so the next run removes the replaced rows"
                            + " and files");
        }
    }
}
