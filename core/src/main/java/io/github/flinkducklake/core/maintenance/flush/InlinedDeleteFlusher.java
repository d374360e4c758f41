package io.github.flinkducklake.core.maintenance.flush;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.PendingDeleteFlushStore.FlushedDeleteFile;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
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
import java.util.LongSummaryStatistics;
import java.util.Map;

/** Moves a table's inlined deletes to delete files, which it writes without the write lock. */
record InlinedDeleteFlusher(ActionContext context, Table table) {
    static final String MESSAGE = "Flush inlined deletes";
    private static final int MAX_FILES_PER_COMMIT = 200;

    void run() throws IOException {
        var result = context.result();
        List<FileScanTask> tasks = context.catalog().read(this::plan);
        for (int from = 0; from < tasks.size(); from += MAX_FILES_PER_COMMIT) {
            List<FlushedDeleteFile> written = new ArrayList<>();
            int to = Math.min(tasks.size(), from + MAX_FILES_PER_COMMIT);
            for (FileScanTask task : tasks.subList(from, to)) {
                result.tryRun(table.name(), () -> written.add(writeDeleteFile(task)));
            }
            if (!written.isEmpty()) {
                for (var file : context.commit(table, MESSAGE, (t, s) -> register(t, s, written))) {
                    result.recordWrittenFile(file.deletes(), file.dataFile().inlinedDeleteCount());
                }
            }
        }
    }

    private List<FileScanTask> plan(CatalogTransaction transaction) throws SQLException {
        var store = transaction.getInlinedDeleteStore(table.id());
        if (store.countFlushable().rowCount() == 0) {
            return List.of();
        }
        var pendingIds = transaction.listPendingFileIds(table);
        List<DataFileEntry> files = new ArrayList<>(transaction.getFileReader().listAll(table));
        files.removeIf(file -> file.inlinedDeleteCount() == 0 || pendingIds.contains(file.id()));
        Map<Long, PositionDeletes> deletes = store.readByFile(files);
        return files.stream()
                .map(file -> new FileScanTask(file, requireNonNull(deletes.get(file.id()))))
                .toList();
    }

    private FlushedDeleteFile writeDeleteFile(FileScanTask task) throws IOException {
        var remapper = new DeleteRemapper(context.lake());
        PositionDeletes deletes = remapper.readAllDeletes(task);
        WrittenFile file = remapper.writeDeleteFile(table, task.file().location(), deletes);
        var snapshots = new LongSummaryStatistics();
        task.inlinedDeletes().forEach((position, snapshot) -> snapshots.accept(snapshot));
        return new FlushedDeleteFile(task.file(), file, snapshots.getMax());
    }

    private CommitOutcome<FlushedDeleteFile> register(
            CatalogTransaction transaction, PendingSnapshot snapshot, List<FlushedDeleteFile> files)
            throws SQLException {
        Map<Long, List<DataFileEntry.DeleteFile>> currentDeleteFiles = new HashMap<>();
        for (DataFileEntry file : transaction.getFileReader().listWithoutInlinedDeletes(table)) {
            currentDeleteFiles.put(file.id(), file.deleteFiles());
        }
        currentDeleteFiles.keySet().removeAll(transaction.listPendingFileIds(table));
        List<FlushedDeleteFile> valid = new ArrayList<>();
        List<WrittenFile> conflicted = new ArrayList<>();
        for (FlushedDeleteFile file : files) {
            // Newer inlined deletes are no conflict: they are copied to the new file id.
            DataFileEntry planned = file.dataFile();
            if (planned.deleteFiles().equals(currentDeleteFiles.get(planned.id()))) {
                valid.add(file);
            } else {
                conflicted.add(file.deletes());
            }
        }
        if (!valid.isEmpty()) {
            var flushes = transaction.getPendingDeleteFlushStore().prepare(snapshot, table, valid);
            var strategy = transaction.getReplacementStrategy();
            strategy.replaceInlinedDeletes(transaction, snapshot, table, flushes);
        }
        return new CommitOutcome<>(valid, conflicted);
    }
}
