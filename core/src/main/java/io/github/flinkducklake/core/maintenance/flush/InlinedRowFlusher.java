package io.github.flinkducklake.core.maintenance.flush;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore.Range;
import io.github.flinkducklake.core.catalog.store.InlinedTableStore.InlinedTable;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.action.ActionContext.CommitOutcome;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.LosslessCheck;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Selects ranges of a table's inlined rows, and writes them to Parquet without the write lock. */
record InlinedRowFlusher(LakeContext lake, Table table, ActionResult result) {
    static final String MESSAGE = "Flush inlined rows";

    /** Bounds the time for which removing the rows holds the write lock. */
    private static final long MAX_ROWS = 1_000_000;

    /** {@code hasMoreRows} is whether the range ends before rows that were already inlined. */
    record WrittenRange(FlushedRange flushed, boolean hasMoreRows) {}

    List<InlinedTable> listInlinedTables() throws IOException {
        return lake.catalog().read(t -> t.getInlinedTableStore().listTables(table.id()));
    }

    /** Flushes the rows that are inlined now, with one commit for each range. */
    void run(ActionContext context) throws IOException {
        for (InlinedTable inlined : listInlinedTables()) {
            result.tryRun(table.name(), () -> flushInlinedTable(context, inlined));
        }
    }

    private void flushInlinedTable(ActionContext context, InlinedTable inlined) throws IOException {
        for (boolean hasMoreRows = true; hasMoreRows; ) {
            WrittenRange written = lake.catalog().read(t -> writeRange(t, inlined)).orElse(null);
            if (written == null) {
                return;
            }
            FlushedRange flushed = written.flushed();
            if (context.commit(table, MESSAGE, (t, s) -> register(t, s, flushed)).isEmpty()) {
                result.recordSkip(table.name(), "a concurrent commit changed its inlined rows");
                return;
            }
            flushed.dataFiles().forEach(file -> result.recordWrittenFile(file, file.rowCount()));
            hasMoreRows = written.hasMoreRows();
            context.reportProgress("%s: flushed %s rows", table.name(), flushed.getRowCount());
        }
    }

    private CommitOutcome<FlushedRange> register(
            CatalogTransaction transaction, PendingSnapshot snapshot, FlushedRange flushed)
            throws SQLException, IOException {
        try {
            flushed.register(transaction, snapshot);
            return new CommitOutcome<>(List.of(flushed), List.of());
        } catch (CommitConflictException e) {
            return new CommitOutcome<>(List.of(), flushed.listFiles());
        }
    }

    /** Writes the oldest flushable range of {@code inlined}. Returns empty if there is none. */
    Optional<WrittenRange> writeRange(CatalogTransaction transaction, InlinedTable inlined)
            throws SQLException, IOException {
        if (!transaction.getInlinedTableStore().exists(table.id(), inlined.name())) {
            return Optional.empty();
        }
        InlinedDataStore store = transaction.getInlinedDataStore();
        long after = FlushedRange.findLastPendingSnapshot(transaction, table, inlined.name());
        Range oldest = store.findOldestRange(inlined.name(), after, MAX_ROWS).orElse(null);
        if (oldest == null) {
            return Optional.empty();
        }
        List<Column> columns = transaction.getInlinedTableStore().getColumns(inlined);
        Range range = findLosslessRange(store, columns, oldest).orElse(null);
        if (range == null) {
            return Optional.empty();
        }
        PartitionSpec spec = findPartitionSpec(transaction, columns, range).orElse(null);
        if (spec == null) {
            result.recordSkip(
                    table.name(),
                    "its bucket keys changed since some rows were inlined, and no file is valid in"
                        + " all their snapshots; they stay inlined until the older ones expire");
            return Optional.empty();
        }
        FlushedRange flushed = FlushedRange.write(lake, store, table, spec, columns, range);
        boolean hasMoreRows =
                flushed.getRowCount() >= MAX_ROWS || range.lastSnapshot() < oldest.lastSnapshot();
        return Optional.of(new WrittenRange(flushed, hasMoreRows));
    }

    /** Returns the first consecutive snapshots whose rows Parquet preserves, and reports others. */
    private Optional<Range> findLosslessRange(
            InlinedDataStore store, List<Column> columns, Range range)
            throws SQLException, IOException {
        Consumer<String> reportSkip =
                reason -> result.recordSkip(table.name(), "some rows stay inlined: " + reason);
        var check = new LosslessCheck(lake, table, columns);
        if (check.getUnwritableReason().isPresent()) {
            reportSkip.accept(check.getUnwritableReason().get());
            return Optional.empty();
        }
        if (!check.hasLossyColumns()) {
            return Optional.of(range);
        }
        Map<Long, Boolean> isLosslessBySnapshot = new TreeMap<>();
        List<Column> batchColumns = Column.concat(columns, Column.ROW_ID, Column.SNAPSHOT_ID);
        long current = DataFileScanner.CURRENT_SNAPSHOT;
        store.readRows(
                range,
                columns,
                (batch, ends) -> {
                    var rows = new InMemoryRows(batchColumns, batch);
                    var split = ScanSplit.ofRows(table.uuid(), current, rows);
                    check.classifySnapshots(split, isLosslessBySnapshot).ifPresent(reportSkip);
                });
        var snapshots =
                isLosslessBySnapshot.entrySet().stream()
                        .dropWhile(entry -> !entry.getValue())
                        .takeWhile(Map.Entry::getValue)
                        .mapToLong(Map.Entry::getKey)
                        .summaryStatistics();
        if (snapshots.getCount() == 0) {
            return Optional.empty();
        }
        return Optional.of(new Range(range.inlinedTable(), snapshots.getMin(), snapshots.getMax()));
    }

    /**
     * Returns the spec to write {@code range} with, if there is one. A file must have the buckets
     * of every snapshot that sees it, or filters skip it in that snapshot.
     */
    private Optional<PartitionSpec> findPartitionSpec(
            CatalogTransaction transaction, List<Column> columns, Range range) throws SQLException {
        List<PartitionSpec> bucketed = new ArrayList<>();
        var versions = transaction.getLayoutStore().listPartitionSpecs(table.id());
        if (!versions.isEmpty()) {
            var snapshots = transaction.getSnapshotStore();
            long firstId = snapshots.listAfter(range.firstSnapshot() - 1, 1).get(0).id();
            for (var version : versions) {
                if (version.lifetime().endsAfter(firstId) && version.partitioning().hasBuckets()) {
                    bucketed.add(version.partitioning());
                }
            }
        }
        if (bucketed.isEmpty()) {
            PartitionSpec current = table.getPartitionSpec();
            return Optional.of(current.appliesTo(columns) ? current : PartitionSpec.NONE);
        }
        PartitionSpec last = bucketed.get(bucketed.size() - 1);
        boolean allAgree = bucketed.stream().allMatch(spec -> spec.fields().equals(last.fields()));
        return allAgree && last.appliesTo(columns) ? Optional.of(last) : Optional.empty();
    }
}
