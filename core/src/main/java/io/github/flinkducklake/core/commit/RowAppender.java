package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.ValueValidator;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Adds files and inlined rows that are compatible with their table to a snapshot. */
public record RowAppender(CatalogTransaction transaction, PendingSnapshot snapshot) {

    /** Returns {@code table} without the columns whose values the connector cannot write. */
    public static Table withWritableColumns(Table table) {
        return table.withColumns(
                table.columns().stream().filter(Column::supportsTextRoundTrip).toList());
    }

    /** Adds the files of {@code result} to {@code table}, and returns their row count. */
    public long addFiles(Table table, TableWriteResult result) throws SQLException {
        for (Column column : table.columns()) {
            if (!column.nullable() && !satisfiesNotNull(result, column)) {
                throw ValueValidator.newNotNullError()
                        .toWriteError(table.name().toString(), column.name());
            }
        }
        boolean hasRowIds = result.table().columns().contains(Column.ROW_ID);
        long rowCount = result.getFileRowCount();
        long sizeBytes = result.files().stream().mapToLong(WrittenFile::sizeBytes).sum();
        var stats = result.files().stream().map(WrittenFile::stats).toList();
        var statistics = transaction.getStatisticsStore();
        long rowId = statistics.addRows(snapshot, table, rowCount, sizeBytes, stats);
        var entries = transaction.getFileWriter();
        for (WrittenFile file : result.files()) {
            WrittenFile entry = file.withPartitionSpec(table.getPartitionSpec());
            entries.addDataFile(snapshot, table, entry, hasRowIds ? null : rowId);
            rowId += file.rowCount();
        }
        snapshot.declareChange(PendingSnapshot.ChangeType.FILES_ADDED, table.id());
        return rowCount;
    }

    /** Checks by statistics a NOT NULL that may have been set after the writer read the table. */
    private static boolean satisfiesNotNull(TableWriteResult result, Column column) {
        Column written = Column.find(result.table().columns(), column.id()).orElse(null);
        if (written == null) {
            return column.defaults().initial() != null;
        }
        return !written.nullable() || result.files().stream().allMatch(f -> hasNoNull(f, written));
    }

    /** A NULL container is NULL in all its leaves, so one leaf without NULLs is sufficient. */
    private static boolean hasNoNull(WrittenFile file, Column column) {
        Map<Long, Column> leaves = Column.getLeavesById(List.of(column));
        return file.stats().stream()
                .anyMatch(stats -> leaves.containsKey(stats.columnId()) && stats.nullCount() == 0);
    }

    /**
     * Inlines {@code batches}, and returns each row's id. If they have {@link Column#ROW_ID} after
     * the table's columns, a row with a value there keeps that id.
     */
    public long[] inlineRows(TableState state, List<RowBatch> batches) throws SQLException {
        Table table = state.table();
        String inlinedTable = state.inlinedTable();
        if (inlinedTable == null) {
            var store = transaction.getInlinedTableStore();
            inlinedTable = store.createTable(snapshot, table.id(), table.columns());
        }
        var stats = batches.stream().map(ColumnStats::of).toList();
        long rowCount = batches.stream().mapToLong(RowBatch::getRowCount).sum();
        long nextId = transaction.getStatisticsStore().addRows(snapshot, table, rowCount, 0, stats);
        int columnCount = table.columns().size();
        LongStream.Builder allRowIds = LongStream.builder();
        for (RowBatch rows : batches) {
            List<ColumnVector> vectors = rows.getVectors();
            ColumnVector oldIds = vectors.size() > columnCount ? vectors.get(columnCount) : null;
            long[] rowIds = new long[rows.getRowCount()];
            for (int row = 0; row < rowIds.length; row++) {
                rowIds[row] = oldIds == null || oldIds.isNull(row) ? nextId++ : oldIds.getLong(row);
                allRowIds.add(rowIds[row]);
            }
            var values = new RowBatch(vectors.subList(0, columnCount));
            transaction.getInlinedDataStore().insertRows(snapshot, inlinedTable, values, rowIds);
        }
        snapshot.declareChange(PendingSnapshot.ChangeType.ROWS_INLINED, table.id());
        return allRowIds.build().toArray();
    }
}
