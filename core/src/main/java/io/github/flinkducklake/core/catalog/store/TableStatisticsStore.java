package io.github.flinkducklake.core.catalog.store;

import static java.util.stream.Collectors.groupingBy;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Maintains a table's next row id, counts and column bounds. DuckDB's optimizer relies on them: it
 * answers {@code min} and {@code max} from the bounds, and skips the table for a filter outside.
 *
 * <p>DuckDB's next insert takes NULL bounds to mean "no values yet". So the row of a column whose
 * range is unknown is deleted, and a missing row is never added again.
 */
public record TableStatisticsStore(JdbcSession session) {
    private static final String ONE_COLUMN = " WHERE table_id = ? AND column_id = ?";
    private static final String DELETE_COLUMN =
            "DELETE FROM ducklake_table_column_stats" + ONE_COLUMN;

    /** The table-level statistics of a column. {@code bounds} is null if it has no values. */
    public record ColumnSummary(boolean containsNull, @Nullable ColumnBounds bounds) {
        static final ColumnSummary EMPTY = new ColumnSummary(false, null);
    }

    private record StatisticsRow(
            long columnId, boolean containsNull, boolean mayContainNan, ColumnBounds.Text bounds) {

        static StatisticsRow read(ResultSet row) throws SQLException {
            boolean containsNull = row.getBoolean(2) || row.wasNull();
            boolean mayContainNan = row.getBoolean(3) || row.wasNull();
            var bounds = new ColumnBounds.Text(row.getString(4), row.getString(5));
            return new StatisticsRow(row.getLong(1), containsNull, mayContainNan, bounds);
        }

        /** Returns empty if the bounds may not cover all values of {@code leaf}. */
        Optional<ColumnSummary> parse(Column leaf) {
            ColumnBounds parsed = ColumnBounds.parse(leaf.type(), bounds.min(), bounds.max());
            boolean unreadable = parsed == null && (bounds.min() != null || bounds.max() != null);
            return unreadable || (mayContainNan && leaf.type().getFamily() == TypeId.Family.FLOAT)
                    ? Optional.empty()
                    : Optional.of(new ColumnSummary(containsNull, parsed));
        }
    }

    /**
     * Adds {@code rowCount} rows to the statistics, and returns the first of their row ids.
     *
     * @param parts the statistics of each file and batch; a leaf that one lacks becomes unknown
     */
    public long addRows(
            PendingSnapshot snapshot,
            Table table,
            long rowCount,
            long fileBytes,
            List<List<ColumnStats>> parts)
            throws SQLException {
        if (fileBytes == 0) {
            // With no file to advance the counter, attached readers would keep stale statistics.
            snapshot.allocateFileId();
        }
        long id = table.id();
        String sql =
                "UPDATE ducklake_table_stats SET record_count = record_count + ?, next_row_id ="
                    + " next_row_id + ?, file_size_bytes = file_size_bytes + ? WHERE table_id = ?"
                    + " RETURNING next_row_id";
        List<Long> nextRowId = session.queryLongs(sql, rowCount, rowCount, fileBytes, id);
        Map<Long, List<ColumnStats>> byColumn =
                parts.stream().flatMap(List::stream).collect(groupingBy(ColumnStats::columnId));
        byColumn.values().removeIf(stats -> stats.size() < parts.size());
        if (!nextRowId.isEmpty()) {
            updateColumnStats(table, byColumn);
            return nextRowId.get(0) - rowCount;
        }
        String columns = "table_id, record_count, next_row_id, file_size_bytes";
        session.insertInto("ducklake_table_stats", columns)
                .values(id, rowCount, rowCount, fileBytes);
        insertColumnStats(table, byColumn);
        return 0;
    }

    public void addFileBytes(long tableId, long bytes) throws SQLException {
        String sql = "UPDATE ducklake_table_stats SET file_size_bytes = file_size_bytes + ?";
        session.update(sql + " WHERE table_id = ?", bytes, tableId);
    }

    private void insertColumnStats(Table table, Map<Long, List<ColumnStats>> byColumn)
            throws SQLException {
        String columns = "contains_null, contains_nan, min_value, max_value, table_id, column_id";
        for (Column leaf : Column.getLeavesById(table.columns()).values()) {
            var summary = mergeStats(ColumnSummary.EMPTY, leaf, byColumn.get(leaf.id()));
            if (summary.isPresent()) {
                session.insertInto("ducklake_table_column_stats", columns)
                        .values(toArguments(summary.get(), table, leaf));
            }
        }
    }

    private void updateColumnStats(Table table, Map<Long, List<ColumnStats>> byColumn)
            throws SQLException {
        String update =
                "UPDATE ducklake_table_column_stats SET contains_null = ?, contains_nan = ?,"
                        + " min_value = ?, max_value = ?"
                        + session.getFormat().getExactnessResetSql()
                        + ONE_COLUMN;
        Map<Long, Column> leaves = Column.getLeavesById(table.columns());
        for (StatisticsRow stored : listRows(table.id())) {
            Column leaf = leaves.get(stored.columnId());
            if (leaf == null) {
                continue;
            }
            Optional<ColumnSummary> before = stored.parse(leaf);
            var after = before.flatMap(old -> mergeStats(old, leaf, byColumn.get(leaf.id())));
            // DuckDB also stores NULL for unknown bounds, so older values may exist.
            if (after.isEmpty() || (stored.bounds.min() == null && after.get().bounds() != null)) {
                session.update(DELETE_COLUMN, table.id(), leaf.id());
            } else if (!after.equals(before)) {
                session.prepare(update, toArguments(after.get(), table, leaf)).addBatch();
            }
        }
        session.prepare(update).executeBatch();
    }

    /** Returns empty if the column's range is no longer known. */
    private static Optional<ColumnSummary> mergeStats(
            ColumnSummary summary, Column leaf, @Nullable List<ColumnStats> added) {
        if (added == null) {
            return Optional.empty();
        }
        boolean containsNull = summary.containsNull();
        ColumnBounds bounds = summary.bounds();
        for (ColumnStats stats : added) {
            containsNull |= stats.nullCount() > 0;
            if (stats.valueCount() > 0) {
                ColumnBounds addedBounds = stats.promoteBounds(leaf.type());
                if (addedBounds == null) {
                    return Optional.empty();
                }
                bounds = bounds == null ? addedBounds : bounds.union(addedBounds);
            }
        }
        return Optional.of(new ColumnSummary(containsNull, bounds));
    }

    private static @Nullable Object[] toArguments(ColumnSummary summary, Table table, Column leaf) {
        ColumnBounds bounds = summary.bounds();
        return new @Nullable Object[] {
            summary.containsNull(),
            FileEntryWriter.toContainsNanValue(leaf, false),
            bounds == null ? null : bounds.formatMin(),
            bounds == null ? null : bounds.formatMax(),
            table.id(),
            leaf.id()
        };
    }

    /** Returns empty for a table that never had a row. */
    public Optional<Long> findNextRowId(long tableId) throws SQLException {
        String sql = "SELECT next_row_id FROM ducklake_table_stats WHERE table_id = ?";
        return session.queryOptional(sql, row -> row.getLong(1), tableId);
    }

    private List<StatisticsRow> listRows(long tableId) throws SQLException {
        String sql =
                "SELECT column_id, contains_null, contains_nan, min_value, max_value FROM"
                        + " ducklake_table_column_stats WHERE table_id = ?";
        return session.queryList(sql, StatisticsRow::read, tableId);
    }

    /** Returns the table-level bounds by column id, unparsed. */
    public Map<Long, ColumnBounds.Text> getBoundsByColumn(long tableId) throws SQLException {
        Map<Long, ColumnBounds.Text> bounds = new HashMap<>();
        listRows(tableId).forEach(row -> bounds.put(row.columnId, row.bounds));
        return bounds;
    }

    /** Summarizes all values ever written to {@code leaf}. Returns empty if they are unknown. */
    public Optional<ColumnSummary> findSummary(long tableId, Column leaf) throws SQLException {
        return findNextRowId(tableId).isEmpty()
                ? Optional.of(ColumnSummary.EMPTY)
                : listRows(tableId).stream()
                        .filter(stored ->
                                stored.columnId == leaf.id() && stored.bounds.min() != null)
                        .findFirst()
                        .flatMap(stored -> stored.parse(leaf));
    }

    /** Call it when a float becomes a double: the bound {@code 0.1} then means another number. */
    void clearBounds(long tableId, long columnId) throws SQLException {
        session.update(DELETE_COLUMN, tableId, columnId);
        String sql =
                "UPDATE ducklake_file_column_stats SET min_value = NULL, max_value = NULL"
                        + session.getFormat().getExactnessResetSql();
        session.update(sql + ONE_COLUMN, tableId, columnId);
    }

    /** Returns the number of rows ever written, including deleted ones. */
    public long getRecordCount(long tableId) throws SQLException {
        String sql = "SELECT max(record_count) FROM ducklake_table_stats WHERE table_id = ?";
        return session.queryLong(sql, tableId);
    }
}
