package io.github.flinkducklake.core.upsert;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.commit.ApplyResult;
import io.github.flinkducklake.core.commit.CommitResult;
import io.github.flinkducklake.core.commit.RowDeleter;
import io.github.flinkducklake.core.commit.TableChange;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Applies upserts and deletes by primary key. The new rows are written without the write lock.
 * Under the lock, the key index is refreshed once more before it locates the rows to delete, so
 * concurrent appends, deletes and compactions rarely cause a retry.
 */
final class UpsertChange implements TableChange {
    /** An index that lacks more rows than this is refreshed without the write lock. */
    private static final long MAX_ROWS_READ_UNDER_LOCK = 200_000;

    /** After this many, rows get new ids, so that another writer cannot block the commit. */
    private static final int MAX_ROW_ID_CONFLICTS = 3;

    private final LakeContext context;
    private final UpsertCommitter committer;
    private final ChangelogReader changes;
    private final long maxInlinedRows;
    private final CommitInfo commitInfo;
    private final PendingFileName prefix;
    private final RowDeleter deleter;
    private @Nullable UpsertRowWriter writer;
    private boolean hasStaleRowIds;
    private int rowIdConflictCount;

    UpsertChange(
            ChangelogReader changes,
            UpsertCommitter committer,
            long maxInlinedRows,
            CommitInfo commitInfo,
            PendingFileName prefix) {
        this.context = changes.context();
        this.committer = committer;
        this.changes = changes;
        this.maxInlinedRows = maxInlinedRows;
        this.commitInfo = commitInfo;
        this.prefix = prefix;
        this.deleter = new RowDeleter(context);
    }

    @Override
    public TableName getTableName() {
        return changes.results().get(0).table().name();
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void prepare() throws IOException {
        deleter.commitRequiredFlush(commitInfo);
        KeyIndexRefresh refresh = committer.refreshIndex(changes.results()).orElse(null);
        if (refresh == null) {
            // apply reports the missing table.
            writer = null;
            return;
        }
        TableState state = refresh.state;
        if (writer != null) {
            boolean isLookupValid = !hasStaleRowIds && writer.index == refresh.index;
            if (isLookupValid && writer.isCompatibleWith(state)) {
                return;
            }
            context.deleteFiles(state.table(), writer.getFiles());
        }
        hasStaleRowIds = false;
        var lookup = KeyLookupResult.of(changes, refresh.index);
        if (rowIdConflictCount >= MAX_ROW_ID_CONFLICTS) {
            lookup.clearRowIds();
        }
        writer = new UpsertRowWriter(changes, refresh.index, lookup, state.table());
        // Changes that came in files were too many, or too large, to be buffered in memory.
        boolean canInline =
                state.inlinable()
                        && state.canDeleteInlinedRows()
                        && lookup.upsertCount() <= maxInlinedRows
                        && changes.results().stream().allMatch(result -> result.files().isEmpty());
        if (!canInline || !writer.tryInline()) {
            writer.writeFiles(prefix);
        }
    }

    @Override
    public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        TableState state = null;
        for (TableWriteResult result : changes.results()) {
            state = transaction.getTableStore().find(result.table().uuid()).orElse(null);
            if (state == null) {
                return new CommitResult.TableNotFound(result.table());
            }
        }
        if (state == null || writer == null || !writer.isCompatibleWith(state)) {
            throw new CommitConflictException(
                    "The columns or layout of %s have changed.", getTableName());
        }
        var refresh = new KeyIndexRefresh(transaction, state, writer.index, snapshot.id() - 1);
        if (refresh.requiresRebuild() || refresh.countRowsToRead() > MAX_ROWS_READ_UNDER_LOCK) {
            throw new CommitConflictException("The key index of %s is outdated.", getTableName());
        }
        refresh.apply(context);
        if (!writer.lookup.hasValidRowIds(writer.index)) {
            hasStaleRowIds = true;
            rowIdConflictCount++;
            throw new CommitConflictException("Row ids in %s have changed.", getTableName());
        }
        KeyIndex.RowLocations oldRows = writer.index.locateRows(writer.lookup.getAffectedSlots());
        deleter.deleteInlinedRows(transaction, snapshot, state, oldRows.inlinedRowIds());
        deleter.deletePositions(
                transaction, snapshot, state.table(), oldRows.positionsByFile(), maxInlinedRows);
        long fileRowCount = writer.register(transaction, snapshot, state);
        if (oldRows.count() + writer.getInlinedRowCount() + fileRowCount == 0) {
            return new ApplyResult.Unchanged();
        }
        return new ApplyResult.Applied(writer.getInlinedRowCount(), fileRowCount, oldRows.count());
    }

    @Override
    public void onCommitted(long snapshotId) throws IOException {
        requireNonNull(writer).updateIndex(snapshotId);
        committer.updateMetrics();
    }

    /** Drops the index, which may be partly updated. */
    @Override
    public void onFailed() throws IOException {
        committer.close();
    }
}
