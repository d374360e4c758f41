package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore.CommitMarkerUpdate;
import io.github.flinkducklake.core.commit.ApplyResult.Applied;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Commits {@link TableChange}s of any number of tables in one snapshot, or none of them. After a
 * conflict it releases the write lock, prepares the changes again and retries.
 *
 * @param changes at most one per table, since each is prepared independently
 */
public record LakeCommit(
        MetadataCatalog catalog, CommitInfo commitInfo, List<TableChange> changes) {
    private static final int MAX_ATTEMPTS = 31;

    /**
     * The first retries have no delay, because they occur even without a concurrent commit: a
     * change finds out only under the lock that it must flush or scan files, and does that in the
     * next attempt.
     */
    private static final RetryPolicy CONFLICT_RETRY =
            RetryPolicy.linearBackoff(Duration.ofMillis(10), 3).withMaxAttempts(MAX_ATTEMPTS);

    public LakeCommit {
        List<TableName> names = changes.stream().map(TableChange::getTableName).toList();
        if (Set.copyOf(names).size() < names.size()) {
            throw new IllegalArgumentException("Several changes name one table: " + names);
        }
    }

    /**
     * Commits the changes and advances the writer's marker in the same transaction. The marker
     * keeps a repeated call, or a retry after an unknown commit state, from committing twice.
     *
     * @throws CommitConflictException if every attempt conflicted; a later call may succeed
     */
    public CommitResult commit(CommitMarkerUpdate marker) throws IOException {
        return commitWithRetries(() ->
                catalog.write(transaction -> {
                    PendingSnapshot snapshot = transaction.beginSnapshot(commitInfo);
                    CommitMarkerStore markers = transaction.getMarkerStore();
                    if (markers.tryAdvance(marker)) {
                        return applyChanges(transaction, snapshot);
                    }
                    transaction.discard();
                    return new CommitResult.SequenceMismatch(markers.find(marker.writerId()));
                }));
    }

    /** Commits the changes of a DDL statement, as an {@link IdempotentCommit}. */
    public CommitResult commitWithoutMarker() throws IOException {
        return commitWithRetries(
                () -> IdempotentCommit.run(catalog, commitInfo, this::applyChanges));
    }

    private CommitResult commitWithRetries(RetryPolicy.Attempt<CommitResult, IOException> write)
            throws IOException {
        try {
            CommitResult result = retryOnConflict(write);
            if (result instanceof CommitResult.Committed committed) {
                for (TableChange change : changes) {
                    change.onCommitted(committed.snapshotId());
                }
            }
            return result;
        } catch (Throwable e) {
            changes.forEach(change -> CloseableUtil.closeAfterFailure(e, change::onFailed));
            throw e;
        }
    }

    private CommitResult retryOnConflict(RetryPolicy.Attempt<CommitResult, IOException> write)
            throws IOException {
        var names = changes.stream().map(change -> change.getTableName().toString()).toList();
        String tableNames = String.join(", ", names);
        try {
            return CONFLICT_RETRY.call(
                    "commit to " + tableNames,
                    CommitConflictException.class::isInstance,
                    () -> {
                        for (TableChange change : changes) {
                            change.prepare();
                        }
                        return write.run();
                    });
        } catch (CommitConflictException e) {
            throw new CommitConflictException(
                            "Cannot commit to DuckLake table %s: concurrent changes invalidated %s"
                                + " attempts in a row. Nothing was committed. Pause whatever keeps"
                                + " altering or rewriting the table.",
                            tableNames, MAX_ATTEMPTS)
                    .withCause(e);
        }
    }

    private CommitResult applyChanges(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        List<Applied> applied = new ArrayList<>();
        List<CommitConflictException> conflicts = new ArrayList<>();
        for (TableChange change : changes) {
            try {
                ApplyResult result = change.apply(transaction, snapshot);
                if (result instanceof CommitResult.TableNotFound notFound) {
                    transaction.discard();
                    return notFound;
                }
                if (result instanceof Applied counts) {
                    applied.add(counts);
                }
            } catch (CommitConflictException e) {
                // The other changes still run, so that one retry can prepare all of them.
                conflicts.add(e);
            }
        }
        if (!conflicts.isEmpty()) {
            throw conflicts.get(0);
        }
        if (applied.isEmpty()) {
            transaction.cancelSnapshot();
            return new CommitResult.Committed(snapshot.id() - 1, 0, 0, 0);
        }
        return new CommitResult.Committed(
                snapshot.id(),
                applied.stream().mapToLong(Applied::inlinedRowCount).sum(),
                applied.stream().mapToLong(Applied::fileRowCount).sum(),
                applied.stream().mapToLong(Applied::deletedRowCount).sum());
    }
}
