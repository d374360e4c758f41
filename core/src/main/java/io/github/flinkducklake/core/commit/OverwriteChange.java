package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.scan.DataFileScanner.CURRENT_SNAPSHOT;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.scan.ScanPlanner;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Deletes the rows of the written partitions, or of the whole table, and adds the new rows. */
final class OverwriteChange extends AppendChange {
    /** Identifies a file without its id, which is new in each attempt if this commit flushes it. */
    private record FileKey(String location, long deletedRowCount) {
        static FileKey of(DataFileEntry file) {
            return new FileKey(file.location(), file.getDeletedRowCount());
        }
    }

    /** The overwritten rows of a file. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Match(boolean isWholeFile, int[] positions) {}

    private final WriteMode.Overwrite mode;
    private final RowDeleter deleter;

    /** For files with unreliable partition values, the rows in {@link #scannedPartitions}. */
    private final Map<FileKey, Match> scannedFiles = new HashMap<>();

    private @Nullable OverwritePartitionSet scannedPartitions;
    private List<FileScanTask> pendingScans = List.of();

    OverwriteChange(
            LakeContext context,
            List<TableWriteResult> results,
            WriteMode.Overwrite mode,
            PendingFileName prefix) {
        super(context, results, prefix);
        this.mode = mode;
        this.deleter = new RowDeleter(context);
    }

    @Override
    public void prepare() throws IOException {
        super.prepare();
        deleter.writeRequiredFlush();
        for (FileScanTask task : pendingScans) {
            scannedFiles.put(
                    FileKey.of(task.file()), scanFile(task, requireNonNull(scannedPartitions)));
        }
        pendingScans = List.of();
    }

    private Match scanFile(FileScanTask task, OverwritePartitionSet partitions) throws IOException {
        List<Column> columns = partitions.getKeyColumnsAfter(Column.DELETE_POSITION);
        try (var scanner =
                new DataFileScanner(
                        context.duckDb(), context.fileIO(), columns, CURRENT_SNAPSHOT)) {
            IntStream.Builder found = IntStream.builder();
            scanner.addFile(task)
                    .openReader()
                    .forEachBatch(rows -> {
                        for (int row : partitions.findContainedRows(rows)) {
                            found.add((int) rows.getVector(0).getLong(row));
                        }
                    });
            int[] positions = found.build().toArray();
            return new Match(positions.length == scanner.getRowCount(), positions);
        }
    }

    @Override
    void beforeAppend(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        TableState state = getState(transaction, writtenTable);
        Table table = state.table();
        OverwriteValidator.validatePartitionKeys(
                table.name(), table.getPartitionSpec().fields(), table.columns(), mode);
        var partitions =
                OverwritePartitionSet.of(context.duckDb(), table, parts, mode.staticPartition());
        if (partitions.coversTable()) {
            ConflictValidator.validateNoChanges(transaction, table, mode.readSnapshotId());
            deleter.deleteAllRows(transaction, snapshot, state);
            return;
        }
        if (!partitions.equals(scannedPartitions)) {
            scannedPartitions = partitions;
            scannedFiles.clear();
        }
        deleter.registerFlush(transaction, snapshot, table);
        List<Long> rowIds = new ArrayList<>();
        long newestSnapshotId = findInlinedRows(transaction, partitions, rowIds);
        deleter.checkCanDeleteInlined(state, rowIds.size());
        List<DataFileEntry> wholeFiles = new ArrayList<>();
        Map<DataFileEntry, int[]> positions = new LinkedHashMap<>();
        for (var entry : matchFiles(transaction, partitions).entrySet()) {
            if (entry.getValue().isWholeFile) {
                wholeFiles.add(entry.getKey());
            } else {
                positions.put(entry.getKey(), entry.getValue().positions);
            }
            newestSnapshotId = Math.max(newestSnapshotId, entry.getKey().getLastSnapshotId());
        }
        if (newestSnapshotId > mode.readSnapshotId()) {
            ConflictValidator.validateNoChanges(transaction, table, mode.readSnapshotId());
        } else {
            ConflictValidator.validateNoDeletes(transaction, table, mode.readSnapshotId());
        }
        deleter.deleteInlinedRows(transaction, snapshot, state, rowIds);
        RowDeleter.deleteFiles(transaction, snapshot, table, wholeFiles);
        long maxInlinedDeletes = table.options().getInliningRowLimit().orElse(Long.MAX_VALUE);
        deleter.deletePositions(transaction, snapshot, table, positions, maxInlinedDeletes);
    }

    /** Returns the files that have overwritten rows, or throws if some must be scanned first. */
    private Map<DataFileEntry, Match> matchFiles(
            CatalogTransaction transaction, OverwritePartitionSet partitions)
            throws SQLException, IOException {
        Table table = partitions.table();
        var columnHistory = transaction.getTableStore().getColumnHistory(table);
        Predicate<DataFileEntry> isReliable = partitions.hasReliablePartitionValues(columnHistory);
        Map<DataFileEntry, Match> matches = new LinkedHashMap<>();
        List<DataFileEntry> unscanned = new ArrayList<>();
        for (DataFileEntry file : transaction.getFileReader().listLive(table)) {
            Match match =
                    isReliable.test(file)
                            ? new Match(partitions.contains(file.partition()), new int[0])
                            : scannedFiles.get(FileKey.of(file));
            if (match == null) {
                unscanned.add(file);
            } else if (match.isWholeFile || match.positions.length > 0) {
                matches.put(file, match);
            }
        }
        pendingScans = new ScanPlanner(transaction, table, CURRENT_SNAPSHOT).createTasks(unscanned);
        if (!pendingScans.isEmpty()) {
            throw new CommitConflictException(
                    "%s files of %s must be scanned first.", unscanned.size(), table.name());
        }
        return matches;
    }

    /** Adds the overwritten inlined rows to {@code rowIds}, and returns their newest snapshot. */
    private long findInlinedRows(
            CatalogTransaction transaction, OverwritePartitionSet partitions, List<Long> rowIds)
            throws SQLException, IOException {
        var planner = new ScanPlanner(transaction, partitions.table(), CURRENT_SNAPSHOT);
        List<Column> columns = partitions.getKeyColumnsAfter(Column.ROW_ID, Column.SNAPSHOT_ID);
        var snapshotIds = new LongSummaryStatistics();
        for (ScanSplit split : planner.planInlinedRows(columns)) {
            context.openReader(split, ScanSpec.of(columns))
                    .forEachBatch(rows -> {
                        for (int row : partitions.findContainedRows(rows)) {
                            rowIds.add(rows.getVector(0).getLong(row));
                            snapshotIds.accept(rows.getVector(1).getLong(row));
                        }
                    });
        }
        return snapshotIds.getMax();
    }
}
