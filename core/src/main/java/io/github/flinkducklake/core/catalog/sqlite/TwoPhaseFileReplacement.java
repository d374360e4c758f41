package io.github.flinkducklake.core.catalog.sqlite;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.FileReplacementStrategy;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.PendingDeleteFlushStore.PendingDeleteFlush;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.PendingReplacement;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import java.sql.SQLException;
import java.util.List;

/**
 * Replaces files in two phases in a SQLite catalog of format 1.0. DuckDB 1.5 reads each table of
 * such a catalog at a different time, so a replacement in one commit makes running queries miss
 * rows. DuckDB 2.0, the only reader of format 1.1, does not.
 *
 * <p>The first phase sets the new files' {@code begin_snapshot} and the inputs' {@code
 * end_snapshot} to its own snapshot, which leaves older snapshots unchanged. The second phase runs
 * once all transactions that began before the first have ended, and extends the new files to the
 * older snapshots. A replacement that began in format 1.0 may complete after a migration to format
 * 1.1.
 */
public final class TwoPhaseFileReplacement extends FileReplacementStrategy {
    public static final TwoPhaseFileReplacement INSTANCE = new TwoPhaseFileReplacement();

    /** While a file has two entries, no expiry may schedule it for deletion with the first. */
    private static final String CREATE_GUARD_TRIGGER =
            """
            CREATE TRIGGER IF NOT EXISTS flink_ducklake_fold_guard BEFORE INSERT ON ducklake_files_scheduled_for_deletion
            WHEN EXISTS (SELECT 1 FROM flink_ducklake_staged_fold WHERE NEW.data_file_id IN (old_file_id, new_file_id)
              AND EXISTS (SELECT 1 FROM ducklake_data_file WHERE data_file_id IN (old_file_id, new_file_id)))
            BEGIN SELECT RAISE(IGNORE); END
            """;

    @Override
    public boolean isTwoPhase(FormatVersion format) {
        return format == FormatVersion.V1_0;
    }

    @Override
    public void replace(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            PendingReplacement replacement)
            throws SQLException {
        var range = replacement.range();
        if (transaction.isolatesReaders() || (range != null && !state.canDeleteInlinedRows())) {
            super.replace(transaction, snapshot, state, replacement);
            return;
        }
        if (range != null) {
            transaction.getInlinedDataStore().markDeleted(snapshot, range);
        }
        transaction.getPendingReplacementStore().add(state.table().id(), replacement);
    }

    @Override
    public void replaceInlinedDeletes(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Table table,
            List<PendingDeleteFlush> flushes)
            throws SQLException {
        if (transaction.isolatesReaders()) {
            super.replaceInlinedDeletes(transaction, snapshot, table, flushes);
            dropUnusedGuardTrigger(transaction.getSession());
        }
    }

    @Override
    public List<PendingReplacement> listPendingReplacements(
            CatalogTransaction transaction, Table table) throws SQLException {
        return transaction.getPendingReplacementStore().list(table.id());
    }

    @Override
    public List<PendingDeleteFlush> listPendingDeleteFlushes(
            CatalogTransaction transaction, Table table) throws SQLException {
        return transaction.getPendingDeleteFlushStore().list(table.id());
    }

    @Override
    public SecondPhase newSecondPhase(MetadataCatalog catalog) {
        var readers = new WalReaderTracker(catalog);
        return (table, commitInfo) -> {
            var replacements = catalog.read(t -> listPendingReplacements(t, table));
            var completable =
                    readers.filterCompletable(replacements, PendingReplacement::commitTime);
            for (PendingReplacement replacement : completable) {
                catalog.write(t -> completeReplacement(t, table, replacement));
            }
            var flushes = catalog.read(t -> listPendingDeleteFlushes(t, table));
            var ready = readers.filterCompletable(flushes, PendingDeleteFlush::commitTime);
            if (!ready.isEmpty()) {
                flushes = catalog.write(t -> advanceDeleteFlushes(t, table, ready, commitInfo));
            }
            return flushes.isEmpty() && completable.size() == replacements.size();
        };
    }

    /** Removes the inputs unless DuckDB has flushed them: its file then holds their history. */
    private static boolean completeReplacement(
            CatalogTransaction transaction, Table table, PendingReplacement replacement)
            throws SQLException {
        transaction.getMetadata(); // Validates the format version.
        boolean isIntact = transaction.getPendingReplacementStore().remove(replacement);
        var range = replacement.range();
        if (isIntact && range != null) {
            var rows = transaction.getInlinedDataStore();
            isIntact =
                    transaction.getInlinedTableStore().exists(table.id(), range.inlinedTable())
                            && rows.countRows(range).rowCount() == replacement.rowCount();
        }
        if (isIntact) {
            removeInputs(transaction, table, replacement);
        }
        return isIntact;
    }

    /** Runs the next phase of each of {@code ready}, and returns the flushes still pending. */
    private static List<PendingDeleteFlush> advanceDeleteFlushes(
            CatalogTransaction transaction,
            Table table,
            List<PendingDeleteFlush> ready,
            CommitInfo commitInfo)
            throws SQLException {
        var store = transaction.getPendingDeleteFlushStore();
        var current = store.list(table.id()).stream().filter(ready::contains).toList();
        var prepared = current.stream().filter(flush -> !flush.switched()).toList();
        if (!prepared.isEmpty()) {
            PendingSnapshot snapshot = transaction.beginSnapshot(commitInfo);
            transaction.getSession().execute(CREATE_GUARD_TRIGGER);
            store.switchFileIds(snapshot, table, prepared);
        }
        store.retireOldFileIds(table, current.stream().filter(flush -> flush.switched()).toList());
        dropUnusedGuardTrigger(transaction.getSession());
        return store.list(table.id());
    }

    private static void dropUnusedGuardTrigger(JdbcSession session) throws SQLException {
        if (session.queryLong("SELECT count(*) FROM flink_ducklake_staged_fold") == 0) {
            session.execute("DROP TRIGGER IF EXISTS flink_ducklake_fold_guard");
        }
    }
}
