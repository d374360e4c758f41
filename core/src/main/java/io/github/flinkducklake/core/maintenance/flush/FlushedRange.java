package io.github.flinkducklake.core.maintenance.flush;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore.Range;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore.RowVersion;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.PendingReplacement;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.ReplacementFile;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.maintenance.action.DeleteRemapper;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.PartitionedFanoutWriter;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A range of inlined rows in Parquet files that are not yet in the catalog. For time travel, each
 * row keeps its id and snapshot, and deleted rows are included and listed in delete files.
 *
 * @param deleteFiles by the path of their data file
 */
record FlushedRange(
        LakeContext lake,
        Table table,
        Range range,
        List<WrittenFile> dataFiles,
        Map<String, WrittenFile> deleteFiles) {

    /** Writes the rows of {@code range}, which have {@code columns}, to files of {@code spec}. */
    static FlushedRange write(
            LakeContext lake,
            InlinedDataStore store,
            Table table,
            PartitionSpec spec,
            List<Column> columns,
            Range range)
            throws SQLException, IOException {
        List<WrittenFile> uncommitted = new ArrayList<>();
        Table target = table.withLayout(table.layout().withPartitionSpec(spec));
        List<Column> fileColumns = Column.concat(columns, Column.ROW_ID, Column.SNAPSHOT_ID);
        Supplier<String> names = OutputFileSpec::generateFileName;
        try (var writer =
                new PartitionedFanoutWriter(
                                lake.duckDb(), lake.fileIO(), target, fileColumns, names)
                        .withSmallRowGroups()) {
            Map<RowVersion, Long> endSnapshots = new HashMap<>();
            store.readForFlush(
                    range,
                    columns,
                    (rows, ends) -> {
                        writer.write(rows);
                        collectEndSnapshots(rows, ends, endSnapshots);
                    });
            uncommitted.addAll(writer.finish());
            var written = new FlushedRange(lake, table, range, List.copyOf(uncommitted), Map.of());
            FlushedRange flushed = written.withDeletes(endSnapshots);
            uncommitted.clear();
            return flushed;
        } finally {
            lake.deleteFiles(table, uncommitted);
        }
    }

    private static void collectEndSnapshots(
            RowBatch rows, ColumnVector ends, Map<RowVersion, Long> endSnapshots) {
        List<ColumnVector> ids = rows.selectVectors(List.of(Column.ROW_ID, Column.SNAPSHOT_ID));
        for (int row = 0; row < ends.size(); row++) {
            if (!ends.isNull(row)) {
                var version = new RowVersion(ids.get(0).getLong(row), ids.get(1).getLong(row));
                endSnapshots.put(version, ends.getLong(row));
            }
        }
    }

    /** Returns the same data files with new delete files for {@code endSnapshots}. */
    private FlushedRange withDeletes(Map<RowVersion, Long> endSnapshots) throws IOException {
        DeleteRemapper.DeleteLookup lookup =
                (rowId, begin) -> endSnapshots.get(new RowVersion(rowId, begin));
        Map<String, WrittenFile> written = new HashMap<>();
        try {
            for (WrittenFile data : endSnapshots.isEmpty() ? List.<WrittenFile>of() : dataFiles) {
                WrittenFile deletes = new DeleteRemapper(lake).writeDeleteFile(table, data, lookup);
                if (deletes != null) {
                    written.put(data.path(), deletes);
                }
            }
        } catch (IOException e) {
            lake.deleteFiles(table, written.values());
            throw e;
        }
        return new FlushedRange(lake, table, range, dataFiles, written);
    }

    long getRowCount() {
        return dataFiles.stream().mapToLong(WrittenFile::rowCount).sum();
    }

    private long getDeletedCount() {
        return deleteFiles.values().stream().mapToLong(WrittenFile::rowCount).sum();
    }

    List<WrittenFile> listFiles() {
        return Stream.concat(dataFiles.stream(), deleteFiles.values().stream()).toList();
    }

    /** Returns the last snapshot whose rows a pending flush of {@code inlinedTable} has, or -1. */
    static long findLastPendingSnapshot(
            CatalogTransaction transaction, Table table, String inlinedTable) throws SQLException {
        var strategy = transaction.getReplacementStrategy();
        return strategy.listPendingReplacements(transaction, table).stream()
                .map(PendingReplacement::range)
                .filter(range -> range != null && range.inlinedTable().equals(inlinedTable))
                .mapToLong(Range::lastSnapshot)
                .max()
                .orElse(-1);
    }

    /**
     * Replaces the inlined rows with the files in {@code snapshot}. Rows deleted since they were
     * written are no conflict, or a table updated at every checkpoint could never be flushed.
     *
     * @throws CommitConflictException after a concurrent flush, drop or partition spec change
     */
    void register(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        String name = range.inlinedTable();
        var state = transaction.getTableStore().find(table.uuid()).orElse(null);
        if (state == null
                || !state.table().getPartitionSpec().equals(table.getPartitionSpec())
                || !transaction.getInlinedTableStore().exists(table.id(), name)
                || findLastPendingSnapshot(transaction, table, name) >= range.firstSnapshot()) {
            throw newConflict();
        }
        FlushedRange rebased = rebase(transaction.getInlinedDataStore());
        snapshot.declareChange(PendingSnapshot.ChangeType.ROWS_FLUSHED, table.id());
        List<ReplacementFile> files = new ArrayList<>();
        for (WrittenFile data : dataFiles) {
            WrittenFile deletes = rebased.deleteFiles.get(data.path());
            // The bounds must have the current types, as a column may have been widened.
            long id = transaction.getFileWriter().addDataFile(snapshot, state.table(), data, null);
            if (deletes != null) {
                transaction.getFileWriter().addDeleteFile(snapshot, table.id(), id, deletes);
            }
            transaction.getStatisticsStore().addFileBytes(table.id(), data.sizeBytes());
            var begins = data.getValueRange(Column.SNAPSHOT_ID);
            files.add(ReplacementFile.of(id, begins.getMin(), begins.getMax(), data, deletes));
        }
        var flush =
                new PendingReplacement(range, getRowCount(), snapshot.id(), Instant.now(), files);
        transaction.getReplacementStrategy().replace(transaction, snapshot, state, flush);
    }

    /** Returns the same data files with delete files for the rows that are deleted now. */
    private FlushedRange rebase(InlinedDataStore store) throws SQLException, IOException {
        InlinedDataStore.Count count = store.countRows(range);
        FlushedRange rebased = this;
        if (count.rowCount() == getRowCount() && count.deletedCount() != getDeletedCount()) {
            lake.deleteFiles(table, deleteFiles.values());
            rebased = withDeletes(store.readEndSnapshots(range));
        }
        if (count.rowCount() != getRowCount()
                || count.deletedCount() != rebased.getDeletedCount()) {
            throw newConflict();
        }
        return rebased;
    }

    private CommitConflictException newConflict() {
        return new CommitConflictException(
                "A concurrent commit changed the inlined rows of %s during a flush.", table.name());
    }
}
