package io.github.flinkducklake.core.scan;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Plans the scan of a table at one snapshot, in one transaction so that no flush interleaves. */
public record ScanPlanner(CatalogTransaction transaction, Table table, long snapshotId) {

    /** At this size, the cost of starting a query is negligible. */
    private static final long MIN_SPLIT_BYTES = 8L << 20;

    private static final long MAX_SPLIT_BYTES = 128L << 20;
    private static final int SPLITS_PER_READER = 2;
    private static final int MAX_FILES_PER_SPLIT = 64;
    private static final long MAX_ROWS_PER_SPLIT = 1L << 28;

    /** The connector's row group size, which is twice DuckDB's. */
    private static final long ROW_GROUP_ROWS = 245_760;

    /** Splits hold inlined rows in memory, in at most the heap size divided by this. */
    private static final int HEAP_DIVISOR = 4;

    /** Returns splits of inlined rows, then of groups of small files or parts of large ones. */
    public List<ScanSplit> planSplits(ScanSpec spec, int readerCount)
            throws SQLException, IOException {
        List<ScanSplit> splits = new ArrayList<>(planInlinedRows(spec.storedColumns()));
        List<FileScanTask> tasks = planFiles(spec.filter());
        long totalBytes = tasks.stream().mapToLong(task -> task.file().sizeBytes()).sum();
        long evenBytes = totalBytes / ((long) readerCount * SPLITS_PER_READER);
        long splitBytes = Math.max(MIN_SPLIT_BYTES, Math.min(MAX_SPLIT_BYTES, evenBytes));
        List<FileScanTask> group = new ArrayList<>();
        long groupBytes = splitBytes;
        long groupRows = 0;
        for (FileScanTask task : tasks) {
            DataFileEntry file = task.file();
            // A remote file is downloaded in full, so it is not divided among readers.
            if (file.sizeBytes() > splitBytes && !PathUtil.isRemote(file.location())) {
                long rows = file.rowCount() / (file.sizeBytes() / splitBytes + 1);
                long step = (rows / ROW_GROUP_ROWS + 1) * ROW_GROUP_ROWS;
                List<FileScanTask> one = List.of(task);
                for (long row = 0; row < file.rowCount(); row += step) {
                    splits.add(new ScanSplit(table.uuid(), snapshotId, one, row, row + step, null));
                }
                continue;
            }
            if (groupBytes >= splitBytes
                    || groupRows + file.rowCount() > MAX_ROWS_PER_SPLIT
                    || group.size() == MAX_FILES_PER_SPLIT) {
                group = new ArrayList<>();
                splits.add(ScanSplit.ofFiles(table.uuid(), snapshotId, group));
                groupBytes = 0;
                groupRows = 0;
            }
            group.add(task);
            groupBytes += file.sizeBytes();
            groupRows += file.rowCount();
        }
        return splits;
    }

    /** Returns the files of the snapshot that may match {@code filter} by their statistics. */
    public List<FileScanTask> planFiles(Filter filter) throws SQLException {
        Map<Long, DataFileEntry> filesById = new LinkedHashMap<>();
        transaction.getFileReader().listAll(table).stream()
                .filter(file -> file.snapshotRange().contains(snapshotId))
                .forEach(file -> filesById.put(file.id(), file));
        Map<Long, Map<Long, ColumnStats>> statsByFile = new HashMap<>();
        for (Column column : filter.getColumns().distinct().toList()) {
            if (wasPromotedFromFloat(column)) {
                continue;
            }
            for (var stored : transaction.getFileReader().listStatistics(table, column)) {
                DataFileEntry file = filesById.get(stored.fileId());
                if (file != null) {
                    var stats = statsByFile.computeIfAbsent(file.id(), id -> new HashMap<>());
                    stored.toPruningStats(file, column).ifPresent(s -> stats.put(column.id(), s));
                }
            }
        }
        List<DataFileEntry> files = new ArrayList<>(filesById.values());
        files.removeIf(file -> !filter.mayMatch(statsByFile.getOrDefault(file.id(), Map.of())));
        return createTasks(files);
    }

    /** Pairs each of {@code files} with its inlined deletes. */
    public List<FileScanTask> createTasks(List<DataFileEntry> files) throws SQLException {
        var deletes = transaction.getInlinedDeleteStore(table.id()).readByFile(files);
        return files.stream()
                .map(file -> new FileScanTask(file, requireNonNull(deletes.get(file.id()))))
                .toList();
    }

    /** DuckDB 1.5.5 keeps a float's bounds when it widens the column; as doubles they are wrong. */
    private boolean wasPromotedFromFloat(Column column) throws SQLException {
        return column.getTypeId() == TypeId.FLOAT64
                && transaction.getTableStore().getColumnHistory(table).values().stream()
                        .flatMap(columns -> Column.find(columns, column.id()).stream())
                        .anyMatch(old -> old.getTypeId() == TypeId.FLOAT32);
    }

    /** Returns the snapshot's inlined rows, with those of {@code projection} that they have. */
    public List<ScanSplit> planInlinedRows(List<Column> projection)
            throws SQLException, IOException {
        List<ScanSplit> splits = new ArrayList<>();
        var remainingBytes = new AtomicLong(Runtime.getRuntime().maxMemory() / HEAP_DIVISOR);
        for (var inlined : transaction.getInlinedTableStore().listTables(table.id())) {
            List<Column> stored = transaction.getInlinedTableStore().getColumns(inlined);
            List<Column> all = Column.concat(stored, Column.ROW_ID, Column.SNAPSHOT_ID);
            List<Integer> indexes = new ArrayList<>();
            for (int i = 0; i < all.size(); i++) {
                // The row id is always kept, so that a batch has at least one column.
                if (i == stored.size() || Column.indexOf(projection, all.get(i).id()) >= 0) {
                    indexes.add(i);
                }
            }
            List<Column> columns = indexes.stream().map(all::get).toList();
            InlinedDataStore.BatchConsumer addSplit =
                    (rows, endSnapshots) -> {
                        var projected =
                                new RowBatch(indexes.stream().map(rows::getVector).toList());
                        RowBatch live = selectLiveRows(projected, endSnapshots);
                        if (remainingBytes.addAndGet(-live.getByteSize()) < 0) {
                            throw newTooManyInlinedRowsException();
                        }
                        if (live.getRowCount() > 0) {
                            var liveRows = new InMemoryRows(columns, live);
                            splits.add(ScanSplit.ofRows(table.uuid(), snapshotId, liveRows));
                        }
                    };
            var range = new InlinedDataStore.Range(inlined.name(), 0, snapshotId);
            transaction.getInlinedDataStore().readRows(range, stored, addSplit);
        }
        return splits;
    }

    private RowBatch selectLiveRows(RowBatch rows, ColumnVector endSnapshots) {
        IntPredicate isLive = i -> endSnapshots.isNull(i) || endSnapshots.getLong(i) > snapshotId;
        RowBatch live = RowBatch.empty(rows.getColumns());
        live.addAll(rows, IntStream.range(0, endSnapshots.size()).filter(isLive).toArray());
        return live;
    }

    private LakeException newTooManyInlinedRowsException() {
        String message = "The inlined rows of %s exceed a quarter of the heap. Flush them first.";
        return new LakeException(message, table.name()).withCode(ErrorCode.TOO_MANY_INLINED_ROWS);
    }
}
