package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Adds data files, their statistics and their delete files to the catalog. */
public record FileEntryWriter(JdbcSession session) {

    /**
     * Adds a file that begins at {@code snapshot}, and returns its id. {@code rowIdStart} must be
     * null if the file stores row ids, because DuckDB 1.5's merge prefers it to the stored ids.
     */
    public long addDataFile(
            PendingSnapshot snapshot, Table table, WrittenFile file, @Nullable Long rowIdStart)
            throws SQLException {

        long id = snapshot.allocateFileId();
        String columns =
                "path, path_is_relative, file_format, record_count, file_size_bytes, footer_size,"
                        + " data_file_id, table_id, begin_snapshot, row_id_start, partition_id";
        Long specId = file.partition().getStoredSpecId();
        session.insertInto("ducklake_data_file", columns)
                .values(toArguments(file, id, table.id(), snapshot.id(), rowIdStart, specId));
        columns = "data_file_id, table_id, partition_key_index, partition_value";
        for (int i = 0; i < file.partition().values().size(); i++) {
            session.insertInto("ducklake_file_partition_value", columns)
                    .values(id, table.id(), i, file.partition().values().get(i));
        }
        addStats(id, table, file.stats());
        return id;
    }

    /** Returns the six values that describe a data or delete file, and then {@code others}. */
    static @Nullable Object[] toArguments(WrittenFile file, @Nullable Object... others) {
        List<@Nullable Object> arguments = new ArrayList<>(List.of(file.path(), true, "parquet"));
        Collections.addAll(arguments, file.rowCount(), file.sizeBytes(), file.footerSize());
        Collections.addAll(arguments, others);
        return arguments.toArray();
    }

    private void addStats(long fileId, Table table, List<ColumnStats> allStats)
            throws SQLException {
        Map<Long, Column> leaves = Column.getLeavesById(table.columns());
        String columns =
                "data_file_id, table_id, column_id, column_size_bytes, value_count, null_count,"
                        + " min_value, max_value, contains_nan";
        String sql = JdbcSession.buildInsertSql("ducklake_file_column_stats", columns, 9);
        for (ColumnStats stats : allStats) {
            Column leaf = leaves.get(stats.columnId());
            if (leaf == null) {
                continue;
            }
            ColumnBounds exact = stats.promoteBounds(leaf.type());
            ColumnBounds bounds = exact == null ? null : exact.widenForPruning();
            List<@Nullable Object> values = new ArrayList<>(List.of(fileId, table.id(), leaf.id()));
            Collections.addAll(values, stats.sizeBytes(), stats.valueCount(), stats.nullCount());
            values.add(bounds == null ? null : bounds.formatMin());
            values.add(bounds == null ? null : bounds.formatMax());
            values.add(toContainsNanValue(leaf, stats.containsNan()));
            session.prepare(sql, values.toArray()).addBatch();
        }
        session.prepare(sql).executeBatch();
    }

    static @Nullable Boolean toContainsNanValue(Column leaf, boolean containsNan) {
        return leaf.type().getFamily() == TypeId.Family.FLOAT ? containsNan : null;
    }

    /** Adds a delete file that begins at {@code snapshot}. */
    public void addDeleteFile(
            PendingSnapshot snapshot, long tableId, long dataFileId, WrittenFile file)
            throws SQLException {
        addDeleteFile(snapshot, tableId, dataFileId, file, snapshot.id(), null);
    }

    void addDeleteFile(
            PendingSnapshot snapshot,
            long tableId,
            long dataFileId,
            WrittenFile file,
            long begin,
            @Nullable Long partialMax)
            throws SQLException {
        String columns =
                "path, path_is_relative, format, delete_count, file_size_bytes, footer_size,"
                        + " delete_file_id, table_id, begin_snapshot, data_file_id, partial_max";
        long id = snapshot.allocateFileId();
        session.insertInto("ducklake_delete_file", columns)
                .values(toArguments(file, id, tableId, begin, dataFileId, partialMax));
    }
}
