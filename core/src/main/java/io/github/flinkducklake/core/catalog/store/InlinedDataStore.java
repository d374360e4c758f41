package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.InlinedColumnMapping;
import io.github.flinkducklake.core.catalog.InlinedRowCursor;
import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.JdbcSession.RowMapper;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.VariantEncoding;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads and writes the rows of inlined data tables. */
public record InlinedDataStore(JdbcSession session, CatalogDialect dialect, FormatVersion format) {
    private static final String IN_RANGE = " WHERE %2$s BETWEEN ? AND ?";

    /** The rows of one inlined table whose begin snapshot is within the inclusive bounds. */
    public record Range(String inlinedTable, long firstSnapshot, long lastSnapshot) {}

    /** The size of a range, its deleted or updated rows, and its lowest begin snapshot. */
    public record Count(long rowCount, long deletedCount, long firstSnapshot) {}

    /** One version of a row. An update ends one version and begins another with the same id. */
    public record RowVersion(long rowId, long beginSnapshot) {}

    /** Receives batches whose last two vectors are the row ids and the begin snapshots. */
    public interface BatchConsumer {
        void accept(RowBatch rows, ColumnVector endSnapshots) throws IOException;
    }

    /** Returns false if a nested string contains a NUL, which its container's text cannot. */
    public static boolean canInline(RowBatch rows) {
        return rows.getVectors().stream()
                .flatMap(vector -> vector.getChildren().stream())
                .noneMatch(InlinedDataStore::hasNul);
    }

    private static boolean hasNul(ColumnVector vector) {
        if (vector.getColumn().type().getFamily() == TypeId.Family.TEXT) {
            for (int i = vector.getOffset(vector.size()) - 1; i >= 0; i--) {
                if (vector.getData()[i] == 0) {
                    return true;
                }
            }
        }
        return vector.getChildren().stream().anyMatch(InlinedDataStore::hasNul);
    }

    /**
     * Returns the names of the value columns, the row id and the begin snapshot. They are read from
     * the database, because on PostgreSQL DuckDB changes the case of some names.
     */
    private List<String> getColumnNames(String inlinedTable) throws SQLException {
        List<String> all = session.getColumnNames(inlinedTable);
        var names = new ArrayList<>(all.subList(format.getSystemColumns().size(), all.size()));
        names.addAll(List.of(format.getRowIdColumn(), format.getBeginColumn()));
        return names;
    }

    /** Formats {@code sql}, in which 1 to 4 are the row id, begin and end columns and the table. */
    private String formatSql(String sql, String inlinedTable) {
        String table = quoteIdentifier(inlinedTable);
        return sql.formatted(
                format.getRowIdColumn(), format.getBeginColumn(), format.getEndColumn(), table);
    }

    public void insertRows(
            PendingSnapshot snapshot, String inlinedTable, RowBatch rows, long[] rowIds)
            throws SQLException {
        var ids = new ColumnVector(Column.ROW_ID);
        var begins = new ColumnVector(Column.SNAPSHOT_ID);
        for (long id : rowIds) {
            ids.addLong(id);
            begins.addLong(snapshot.id());
        }
        String names = String.join(", ", getColumnNames(inlinedTable));
        List<ColumnVector> vectors = rows.withVector(ids).withVector(begins).getVectors();
        dialect.insertInlinedRows(session, quoteIdentifier(inlinedTable), names, vectors);
    }

    /** Returns the oldest complete snapshots above {@code afterId} that reach {@code maxRows}. */
    public Optional<Range> findOldestRange(String table, long afterId, long maxRows)
            throws SQLException {
        record Extent(long rowCount, long first, long last) {}
        String sql = "SELECT count(*), min(%2$s), max(%2$s) FROM %4$s WHERE %2$s > ?";
        RowMapper<Extent> mapper =
                row -> new Extent(row.getLong(1), row.getLong(2), row.getLong(3));
        Extent all = session.queryOne(formatSql(sql, table), mapper, afterId);
        if (all.rowCount == 0) {
            return Optional.empty();
        }
        long last = all.last;
        if (all.rowCount > maxRows) {
            sql = "SELECT %2$s FROM %4$s WHERE %2$s > ? ORDER BY 1 LIMIT 1 OFFSET ?";
            last = session.queryLong(formatSql(sql, table), afterId, maxRows - 1);
        }
        return Optional.of(new Range(table, all.first, last));
    }

    public Count countRows(Range range) throws SQLException {
        String sql = "SELECT count(*), count(%3$s), min(%2$s) FROM %4$s" + IN_RANGE;
        sql = formatSql(sql, range.inlinedTable);
        RowMapper<Count> mapper = row -> new Count(row.getLong(1), row.getLong(2), row.getLong(3));
        return session.queryOne(sql, mapper, range.firstSnapshot, range.lastSnapshot);
    }

    /** Streams {@code range} in batches to {@code consumer}, which must not use the catalog. */
    public void readRows(Range range, List<Column> columns, BatchConsumer consumer)
            throws SQLException, IOException {
        readRows(range, columns, false, consumer);
    }

    /** Like {@link #readRows}, but reads top-level variants as binary: text loses their types. */
    public void readForFlush(Range range, List<Column> columns, BatchConsumer consumer)
            throws SQLException, IOException {
        readRows(range, columns, dialect.supportsVariantAsText(), consumer);
    }

    private void readRows(
            Range range, List<Column> columns, boolean encodeVariants, BatchConsumer consumer)
            throws SQLException, IOException {
        List<String> names = getColumnNames(range.inlinedTable);
        List<Column> readColumns = new ArrayList<>();
        List<SourceColumn> sources = new ArrayList<>();
        for (Column column : Column.concat(columns, Column.ROW_ID, Column.SNAPSHOT_ID)) {
            String expression = names.get(sources.size());
            var mapping = InlinedColumnMapping.of(column, dialect);
            if (encodeVariants && column.getTypeId() == TypeId.VARIANT) {
                expression = VariantEncoding.getEncodeSql(expression);
                mapping = InlinedColumnMapping.of(column, dialect, true);
            }
            readColumns.add(mapping.getReadColumn());
            sources.add(new SourceColumn(expression, mapping.column(), mapping.encoding()));
        }
        var integer = CatalogDialect.StorageEncoding.INTEGER;
        sources.add(new SourceColumn(format.getEndColumn(), Column.SNAPSHOT_ID, integer));
        String from =
                " FROM " + quoteIdentifier(range.inlinedTable) + " WHERE " + toCondition(range);
        try (InlinedRowCursor cursor = dialect.selectInlinedRows(session, sources, from)) {
            RowBatch rows = RowBatch.empty(readColumns);
            while (true) {
                var endSnapshots = new ColumnVector(Column.SNAPSHOT_ID);
                var vectors =
                        rows.withVector(endSnapshots).getVectors().toArray(ColumnVector[]::new);
                boolean hasMore = true;
                while (hasMore && !rows.isFull()) {
                    hasMore = cursor.readRow(vectors);
                }
                if (rows.getRowCount() > 0) {
                    consumer.accept(rows, endSnapshots);
                }
                if (!hasMore) {
                    return;
                }
                rows = rows.createEmptyLike();
            }
        }
    }

    /** Returns the end snapshot of each deleted or updated row version in {@code range}. */
    public Map<RowVersion, Long> readEndSnapshots(Range range) throws SQLException {
        String sql = "SELECT %1$s, %2$s, %3$s FROM %4$s" + IN_RANGE + " AND %3$s IS NOT NULL";
        Map<RowVersion, Long> ends = new HashMap<>();
        session.forEachRow(
                formatSql(sql, range.inlinedTable),
                row -> ends.put(new RowVersion(row.getLong(1), row.getLong(2)), row.getLong(3)),
                range.firstSnapshot,
                range.lastSnapshot);
        return ends;
    }

    /** Deletes the live rows of {@code range} as of {@code snapshot}. */
    public void markDeleted(PendingSnapshot snapshot, Range range) throws SQLException {
        String sql = "UPDATE %4$s SET %3$s = ?" + IN_RANGE + " AND %3$s IS NULL";
        sql = formatSql(sql, range.inlinedTable);
        session.update(sql, snapshot.id(), range.firstSnapshot, range.lastSnapshot);
    }

    /** Removes the {@code rowCount} rows of {@code range} from all snapshots. */
    public void removeRows(Range range, long rowCount) throws SQLException {
        dialect.deleteInlinedRows(session, range.inlinedTable, toCondition(range), rowCount);
    }

    private String toCondition(Range range) {
        return "%s BETWEEN %s AND %s"
                .formatted(format.getBeginColumn(), range.firstSnapshot, range.lastSnapshot);
    }
}
