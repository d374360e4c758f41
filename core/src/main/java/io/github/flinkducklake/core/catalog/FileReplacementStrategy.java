package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.store.PendingDeleteFlushStore.PendingDeleteFlush;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.PendingReplacement;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * Makes the files of a flush or a merge replace their inputs in every snapshot. This class does so
 * in the commit that adds the files, so nothing is ever pending. A dialect whose readers can
 * observe part of a commit supplies a subclass with a second phase.
 */
public class FileReplacementStrategy {
    public static final FileReplacementStrategy SINGLE_PHASE = new FileReplacementStrategy();

    /** Completes the pending replacements of one catalog. */
    public interface SecondPhase {
        /** Returns false if an open reader keeps a replacement of {@code table} pending. */
        boolean complete(Table table, CommitInfo commitInfo) throws IOException;
    }

    /** Returns whether a replacement that starts in a lake of {@code format} has a second phase. */
    public boolean isTwoPhase(FormatVersion format) {
        return false;
    }

    /** Replaces the inputs with the files of {@code replacement}, which {@code snapshot} adds. */
    public void replace(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            PendingReplacement replacement)
            throws SQLException {
        removeInputs(transaction, state.table(), replacement);
    }

    /** Replaces inlined deletes with the files of {@code flushes}, which {@code snapshot} adds. */
    public void replaceInlinedDeletes(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Table table,
            List<PendingDeleteFlush> flushes)
            throws SQLException {
        var store = transaction.getPendingDeleteFlushStore();
        store.retireOldFileIds(table, store.switchFileIds(snapshot, table, flushes));
    }

    public List<PendingReplacement> listPendingReplacements(
            CatalogTransaction transaction, Table table) throws SQLException {
        return List.of();
    }

    public List<PendingDeleteFlush> listPendingDeleteFlushes(
            CatalogTransaction transaction, Table table) throws SQLException {
        return List.of();
    }

    /** Returns the ids of the data files of all pending flushes and merges of {@code table}. */
    public final Set<Long> listPendingFileIds(CatalogTransaction transaction, Table table)
            throws SQLException {
        var ids = PendingReplacement.collectFileIds(listPendingReplacements(transaction, table));
        for (PendingDeleteFlush flush : listPendingDeleteFlushes(transaction, table)) {
            Collections.addAll(ids, flush.oldFileId(), flush.newFileId());
        }
        return ids;
    }

    public SecondPhase newSecondPhase(MetadataCatalog catalog) {
        return (table, commitInfo) -> true;
    }

    /** Extends the new files to the snapshots of their inputs, and removes the inputs. */
    protected static void removeInputs(
            CatalogTransaction transaction, Table table, PendingReplacement replacement)
            throws SQLException {
        transaction.getPendingReplacementStore().extendToEarlierSnapshots(replacement);
        var range = replacement.range();
        if (range != null) {
            transaction.getInlinedDataStore().removeRows(range, replacement.rowCount());
        } else {
            var remover = transaction.getFileRemover();
            List<Long> inputIds = remover.listDeletedAt(table.id(), replacement.snapshot());
            remover.removeDataFiles(table.id(), table.location(), inputIds);
        }
    }
}
