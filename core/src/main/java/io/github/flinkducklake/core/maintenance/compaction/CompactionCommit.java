package io.github.flinkducklake.core.maintenance.compaction;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.maintenance.action.ActionContext.CommitOutcome;
import io.github.flinkducklake.core.maintenance.action.DeleteRemapper;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Collects the outputs of a compaction, and commits those whose inputs are still live. Every row
 * keeps its id, by which concurrent deletes are remapped to the output.
 */
final class CompactionCommit {
    /** The file that replaces {@code group}, which is null if no row is left, and its deletes. */
    record Output(FileGroup group, @Nullable WrittenFile file, @Nullable WrittenFile deletes) {
        /** Adds the files, and returns the id of the data file, which must exist. */
        long addFiles(CatalogTransaction transaction, PendingSnapshot snapshot, Table table)
                throws SQLException {
            var writer = transaction.getFileWriter();
            long id = writer.addDataFile(snapshot, table, requireNonNull(file), null);
            if (deletes != null) {
                writer.addDeleteFile(snapshot, table.id(), id, deletes);
            }
            return id;
        }
    }

    private final CompactionAction action;
    private final CompactionPlan plan;
    private final Table table;
    private final List<Output> pending = new ArrayList<>();

    CompactionCommit(CompactionAction action, CompactionPlan plan) {
        this.action = action;
        this.plan = plan;
        this.table = plan.table();
    }

    void writeOutput(FileGroup group) throws IOException {
        WrittenFile file = plan.writeFile(action.context, group, action.internalColumns);
        pending.add(new Output(group, file, null));
    }

    boolean isFull(long targetSize) {
        return listInputs(pending).size() >= FileGroup.MAX_FILES
                || pending.stream().mapToLong(o -> o.group.getSizeBytes()).sum() >= targetSize;
    }

    void deletePendingFiles() throws IOException {
        action.context.lake().deleteFiles(table, listDataFiles(pending));
    }

    void commitPending() throws IOException {
        if (pending.isEmpty()) {
            return;
        }
        // If the commit's state is unknown, deletePendingFiles must not delete its files.
        List<Output> outputs = List.copyOf(pending);
        pending.clear();
        List<Output> committed =
                action.context.commit(
                        table, action.commitMessage, (t, s) -> register(t, s, outputs));
        var result = action.context.result();
        int replacedCount = listInputs(committed).size();
        result.recordRemovedFiles(replacedCount);
        listDataFiles(committed).forEach(file -> result.recordWrittenFile(file, file.rowCount()));
        int skippedCount = listInputs(outputs).size() - replacedCount;
        if (skippedCount > 0) {
            result.recordSkip(
                    table.name(),
                    skippedCount + " files are not compacted: a concurrent commit changed them");
        }
    }

    private CommitOutcome<Output> register(
            CatalogTransaction transaction, PendingSnapshot snapshot, List<Output> outputs)
            throws SQLException, IOException {
        var state = transaction.getTableStore().find(table.uuid());
        if (state.isEmpty()) {
            return new CommitOutcome<>(List.of(), listDataFiles(outputs));
        }
        var blockedIds = action.listBlockedFileIds(transaction, table);
        Map<String, List<DataFileEntry>> liveByLocation =
                transaction.getFileReader().listLive(table).stream()
                        .filter(file -> !blockedIds.contains(file.id()))
                        .collect(groupingBy(DataFileEntry::location));
        List<Output> valid = new ArrayList<>();
        List<Output> conflicted = new ArrayList<>();
        for (Output output : outputs) {
            try {
                valid.add(rebase(transaction, snapshot, output, liveByLocation));
            } catch (CommitConflictException e) {
                conflicted.add(output);
            }
        }
        if (!valid.isEmpty()) {
            transaction.getFileRemover().markDeleted(snapshot, listInputs(valid));
            action.register(transaction, snapshot, state.get(), valid);
        }
        return new CommitOutcome<>(valid, listDataFiles(conflicted));
    }

    /**
     * Returns {@code output} with the current entries of its inputs, and their new deletes.
     *
     * @throws CommitConflictException if an input was removed or changed in any other way
     */
    private Output rebase(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Output output,
            Map<String, List<DataFileEntry>> liveByLocation)
            throws SQLException, IOException {
        List<DataFileEntry> inputs = new ArrayList<>();
        Map<DataFileEntry, DataFileEntry> plannedByChanged = new HashMap<>();
        for (DataFileEntry planned : output.group.files()) {
            List<DataFileEntry> live = liveByLocation.getOrDefault(planned.location(), List.of());
            if (live.contains(planned)) {
                inputs.add(planned);
            } else if (live.size() == 1 && action.isEquivalent(live.get(0), planned)) {
                inputs.add(live.get(0));
                plannedByChanged.put(live.get(0), planned);
            } else {
                throw new CommitConflictException(
                        "%s was modified or removed.", planned.location());
            }
        }
        Map<Long, PositionDeletes> inlined =
                transaction.getInlinedDeleteStore(table.id()).readByFile(plannedByChanged.keySet());
        var remapper = new DeleteRemapper(action.context.lake());
        Map<Long, Long> endSnapshots = new HashMap<>();
        long deleteCount = 0;
        for (var entry : plannedByChanged.entrySet()) {
            DataFileEntry file = entry.getKey();
            var current = new FileScanTask(file, requireNonNull(inlined.get(file.id())));
            FileScanTask planned = plan.getScanTask(entry.getValue());
            deleteCount += remapper.collectNewDeletes(planned, current, endSnapshots);
        }
        // The inputs of a rewrite keep these deletes, so the change feed would report them twice.
        if (action instanceof RewriteDataFilesAction) {
            endSnapshots.replaceAll((rowId, end) -> snapshot.id());
        }
        WrittenFile deletes = null;
        if (deleteCount > 0) {
            WrittenFile file = requireNonNull(output.file);
            deletes = remapper.writeDeleteFile(table, file, (id, begin) -> endSnapshots.get(id));
            // DuckDB can leave two rows with one id.
            if (deletes == null || deletes.rowCount() != deleteCount) {
                throw new CommitConflictException("%s has duplicate row ids.", table.name());
            }
        }
        return new Output(new FileGroup(inputs, output.group.columns()), output.file, deletes);
    }

    private static List<DataFileEntry> listInputs(List<Output> outputs) {
        return outputs.stream().flatMap(output -> output.group.files().stream()).toList();
    }

    private static List<WrittenFile> listDataFiles(List<Output> outputs) {
        return outputs.stream().map(Output::file).filter(Objects::nonNull).toList();
    }
}
