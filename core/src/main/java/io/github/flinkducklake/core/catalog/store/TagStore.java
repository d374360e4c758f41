package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.metadata.TableDefinition.COMMENT_TAG;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads and writes the tags of tables and schemas, and the comments of columns. */
public record TagStore(JdbcSession session) {
    private static final String VISIBLE =
            " AND value IS NOT NULL AND begin_snapshot <= ? AND (end_snapshot IS NULL OR"
                    + " end_snapshot > ?)";

    public Map<String, String> getTags(long objectId, long snapshot) throws SQLException {
        String sql = "SELECT \"key\", value FROM ducklake_tag WHERE object_id = ?" + VISIBLE;
        Map<String, String> tags = new TreeMap<>();
        JdbcSession.RowConsumer collector = row -> tags.put(row.getString(1), row.getString(2));
        session.forEachRow(sql, collector, objectId, snapshot, snapshot);
        return tags;
    }

    Map<Long, String> getColumnComments(long tableId, long snapshot) throws SQLException {
        String sql =
                "SELECT column_id, value FROM ducklake_column_tag WHERE table_id = ? AND \"key\" ="
                        + " 'comment'";
        Map<Long, String> comments = new TreeMap<>();
        JdbcSession.RowConsumer collector = row -> comments.put(row.getLong(1), row.getString(2));
        session.forEachRow(sql + VISIBLE, collector, tableId, snapshot, snapshot);
        return comments;
    }

    public void changeTags(
            PendingSnapshot snapshot,
            long objectId,
            Map<String, String> before,
            Map<String, String> after)
            throws SQLException {
        String sql =
                "UPDATE ducklake_tag SET end_snapshot = ? WHERE object_id = ? AND \"key\" = ? AND"
                        + " end_snapshot IS NULL";
        for (String key : findChangedKeys(before, after)) {
            session.update(sql, snapshot.id(), objectId, key);
            if (after.containsKey(key)) {
                session.insertInto("ducklake_tag", "object_id, begin_snapshot, \"key\", value")
                        .values(objectId, snapshot.id(), key, after.get(key));
            }
        }
    }

    /** A comment is the only permitted column tag: DuckDB rejects a lake that has any other. */
    void changeColumnComments(
            PendingSnapshot snapshot,
            long tableId,
            Map<Long, String> before,
            Map<Long, String> after)
            throws SQLException {
        String sql =
                "UPDATE ducklake_column_tag SET end_snapshot = ? WHERE table_id = ? AND column_id ="
                        + " ? AND end_snapshot IS NULL";
        String columns = "table_id, column_id, begin_snapshot, \"key\", value";
        for (long id : findChangedKeys(before, after)) {
            session.update(sql, snapshot.id(), tableId, id);
            if (after.containsKey(id)) {
                session.insertInto("ducklake_column_tag", columns)
                        .values(tableId, id, snapshot.id(), COMMENT_TAG, after.get(id));
            }
        }
    }

    static <K> List<K> findChangedKeys(Map<K, String> before, Map<K, String> after) {
        return Stream.concat(before.keySet().stream(), after.keySet().stream())
                .distinct()
                .filter(key -> !Objects.equals(before.get(key), after.get(key)))
                .toList();
    }
}
