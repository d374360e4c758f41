package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.JdbcSession.readLifetime;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import io.github.flinkducklake.core.metadata.SortField;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** Reads and writes the partition specs and sort orders of tables. */
public record TableLayoutStore(JdbcSession session) {
    /** A partition spec, and the snapshots in which it applies. */
    public record PartitionSpecVersion(PartitionSpec partitioning, SnapshotRange lifetime) {}

    /** Lists all specs of a table, oldest first. One without fields resets the partitioning. */
    public List<PartitionSpecVersion> listPartitionSpecs(long tableId) throws SQLException {
        Map<Long, List<PartitionField>> fieldsById =
                session.queryGrouped(
                        "SELECT partition_id, column_id, transform FROM ducklake_partition_column"
                                + " WHERE table_id = ? ORDER BY partition_key_index",
                        row -> PartitionField.parse(row.getLong(2), row.getString(3)),
                        tableId);
        return session.queryList(
                "SELECT partition_id, begin_snapshot, end_snapshot FROM ducklake_partition_info"
                        + " WHERE table_id = ? ORDER BY 2, 1",
                row -> {
                    long id = row.getLong(1);
                    List<PartitionField> fields = fieldsById.get(id);
                    var spec = fields == null ? PartitionSpec.NONE : new PartitionSpec(id, fields);
                    return new PartitionSpecVersion(spec, readLifetime(row, 2));
                },
                tableId);
    }

    /** Lists the current sort fields. Like DuckDB, it skips expressions of other SQL dialects. */
    List<SortField> listSortKeys(long tableId) throws SQLException {
        return session.queryList(
                "SELECT e.expression, e.sort_direction, e.null_order FROM ducklake_sort_info s JOIN"
                    + " ducklake_sort_expression e ON e.sort_id = s.sort_id AND e.table_id ="
                    + " s.table_id WHERE s.table_id = ? AND s.end_snapshot IS NULL AND e.dialect ="
                    + " 'duckdb' ORDER BY e.sort_key_index",
                row ->
                        new SortField(
                                row.getString(1),
                                "DESC".equalsIgnoreCase(row.getString(2)),
                                "NULLS_FIRST".equalsIgnoreCase(row.getString(3))),
                tableId);
    }

    /** Replaces the table's partition spec with a new one that has {@code fields}. */
    public PartitionSpec setPartitionKeys(
            PendingSnapshot snapshot, long tableId, List<PartitionField> fields)
            throws SQLException {
        fields.forEach(session.getFormat()::validatePartitionKey);
        snapshot.markTableChanged(tableId);
        snapshot.endLiveRows("partition_info", "table_id", tableId);
        long id = snapshot.allocateCatalogId();
        session.insertInto("ducklake_partition_info", "partition_id, table_id, begin_snapshot")
                .values(id, tableId, snapshot.id());
        String columns = "partition_id, table_id, partition_key_index, column_id, transform";
        for (int i = 0; i < fields.size(); i++) {
            PartitionField field = fields.get(i);
            session.insertInto("ducklake_partition_column", columns)
                    .values(id, tableId, i, field.columnId(), field.formatTransform());
        }
        return new PartitionSpec(id, fields);
    }

    void setSortKeys(PendingSnapshot snapshot, long tableId, List<SortField> fields)
            throws SQLException {
        snapshot.endLiveRows("sort_info", "table_id", tableId);
        if (fields.isEmpty()) {
            return;
        }
        long id = snapshot.allocateCatalogId();
        session.insertInto("ducklake_sort_info", "sort_id, table_id, begin_snapshot")
                .values(id, tableId, snapshot.id());
        String columns =
                "sort_id, table_id, sort_key_index, expression, dialect, sort_direction,"
                        + " null_order";
        for (int i = 0; i < fields.size(); i++) {
            SortField field = fields.get(i);
            String direction = field.descending() ? "DESC" : "ASC";
            String nullOrder = field.nullsFirst() ? "NULLS_FIRST" : "NULLS_LAST";
            session.insertInto("ducklake_sort_expression", columns)
                    .values(id, tableId, i, field.expression(), "duckdb", direction, nullOrder);
        }
    }
}
