package io.github.flinkducklake.core.catalog.store;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads and writes {@code ducklake_column}. */
public record ColumnStore(JdbcSession session) {
    static final long LATEST_SNAPSHOT = Long.MAX_VALUE;

    private static final long NO_PARENT = -1;

    /** DuckDB stores "no default" as this string. */
    private static final String NO_DEFAULT = "NULL";

    private record Node(long parent, Column column) {}

    /** Returns the top-level columns of a table at {@code snapshot}, with their descendants. */
    List<Column> listColumns(long tableId, long snapshot) throws SQLException {
        String sql =
                "SELECT coalesce(parent_column, -1), column_id, column_name, column_type,"
                        + " nulls_allowed, initial_default, default_value, default_value_type FROM"
                        + " ducklake_column WHERE table_id = ? AND begin_snapshot <= ? AND"
                        + " (end_snapshot IS NULL OR end_snapshot > ?) ORDER BY column_order";
        var nodes = session.queryList(sql, ColumnStore::readNode, tableId, snapshot, snapshot);
        return buildColumns(NO_PARENT, nodes.stream().collect(Collectors.groupingBy(Node::parent)));
    }

    private static Node readNode(ResultSet row) throws SQLException {
        boolean computed = "expression".equals(row.getString(8));
        String stored = NO_DEFAULT.equals(row.getString(7)) ? null : row.getString(7);
        String onInsert = computed ? stored : toLiteral(stored);
        var defaults = new Column.Defaults(toLiteral(row.getString(6)), onInsert, computed);
        // NOT NULL applies only at the top level: DuckDB sets it on every struct field added later.
        boolean nullable = row.getLong(1) != NO_PARENT || row.getBoolean(5);
        LakeType type = LakeType.parse(row.getString(4));
        return new Node(
                row.getLong(1),
                new Column(row.getLong(2), row.getString(3), type, nullable, defaults, List.of()));
    }

    private static @Nullable String toLiteral(@Nullable String value) {
        return value == null ? null : SqlQuoting.quoteLiteral(value);
    }

    private static @Nullable String fromLiteral(@Nullable String sql) {
        return sql == null ? null : sql.substring(1, sql.length() - 1).replace("''", "'");
    }

    private static List<Column> buildColumns(long parent, Map<Long, List<Node>> byParent) {
        return byParent.getOrDefault(parent, List.of()).stream()
                .map(node -> node.column.withChildren(buildColumns(node.column.id(), byParent)))
                .toList();
    }

    /** Adds {@code columns} and their descendants below {@code parentId}, or at the top level. */
    void addColumns(
            PendingSnapshot snapshot, long tableId, List<Column> columns, @Nullable Long parentId)
            throws SQLException {
        for (Column column : columns) {
            Column.Defaults defaults = column.defaults();
            String defaultValue = defaults.onInsert();
            String defaultType = "expression";
            if (!defaults.computed()) {
                defaultValue = requireNonNullElse(fromLiteral(defaultValue), NO_DEFAULT);
                defaultType = column.isLeaf() ? "literal" : "";
            }
            session.insertInto(
                            "ducklake_column",
                            "column_id, begin_snapshot, table_id, column_order, column_name,"
                                    + " column_type, default_value, nulls_allowed, parent_column,"
                                    + " default_value_type, default_value_dialect, initial_default")
                    .values(
                            column.id(),
                            snapshot.id(),
                            tableId,
                            column.id(),
                            column.name(),
                            column.type(),
                            defaultValue,
                            parentId != null || column.nullable(),
                            parentId,
                            defaultType,
                            "duckdb",
                            fromLiteral(defaults.initial()));
            addColumns(snapshot, tableId, column.children(), column.id());
        }
    }

    void dropColumn(PendingSnapshot snapshot, long tableId, long columnId) throws SQLException {
        String sql =
                "UPDATE ducklake_column SET end_snapshot = ? WHERE table_id = ? AND column_id = ?"
                        + " AND end_snapshot IS NULL";
        session.update(sql, snapshot.id(), tableId, columnId);
    }

    /** Changes the name, type and nullability of one node. Its position and defaults remain. */
    void updateColumn(PendingSnapshot snapshot, long tableId, Column column, boolean isTopLevel)
            throws SQLException {
        dropColumn(snapshot, tableId, column.id());
        String retained =
                "column_id, table_id, column_order, initial_default, default_value, parent_column,"
                        + " default_value_type, default_value_dialect";
        String sql =
                "INSERT INTO ducklake_column (%1$s, begin_snapshot, column_name, column_type,"
                        + " nulls_allowed) SELECT %1$s, end_snapshot, ?, ?, ? FROM ducklake_column"
                        + " WHERE table_id = ? AND column_id = ? AND end_snapshot = ?";
        sql = sql.formatted(retained);
        boolean nullable = !isTopLevel || column.nullable();
        session.update(
                sql, column.name(), column.type(), nullable, tableId, column.id(), snapshot.id());
    }

    /**
     * Prevents the reuse of the ids up to {@code columnId}, whose values the files of a rebuilt
     * table still contain. A new column gets the highest id plus one, so this adds a row with that
     * id which no snapshot contains.
     */
    public void reserveIdsUpTo(PendingSnapshot snapshot, long tableId, long columnId)
            throws SQLException {
        String sql =
                "INSERT INTO ducklake_column (column_id, column_order, begin_snapshot,"
                    + " end_snapshot, table_id, nulls_allowed, column_name, column_type) VALUES (?,"
                    + " ?, ?, ?, ?, ?, 'dropped', 'int32')";
        session.update(sql, columnId, columnId, snapshot.id(), snapshot.id(), tableId, true);
    }
}
