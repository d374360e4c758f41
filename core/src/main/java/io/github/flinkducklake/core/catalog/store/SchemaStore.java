package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.JdbcSession.readNullableLong;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Reads and writes {@code ducklake_schema}, and the views and macros that DuckDB keeps there. */
public record SchemaStore(JdbcSession session) {
    /** A live schema. If {@code relative} is true, {@code path} is relative to the data path. */
    public record Schema(long id, String name, String path, boolean relative) {}

    private record Level(String name, @Nullable Long parentId) {}

    public List<Schema> listLive() throws SQLException {
        String sql =
                "SELECT schema_id, schema_name, coalesce(path, ''), path_is_relative FROM %s s WHERE end_snapshot IS NULL ORDER BY 2"
                        .formatted(session.getFormat().getSchemaRelation());
        return session.queryList(
                sql,
                row -> {
                    boolean relative = row.getBoolean(4) || row.getString(3).isEmpty();
                    return new Schema(row.getLong(1), row.getString(2), row.getString(3), relative);
                });
    }

    /** Finds a live schema, ignoring case as DuckDB does. */
    public Optional<Schema> find(String name) throws SQLException {
        var found = new ArrayList<>(listLive());
        found.removeIf(schema -> !toLowerCaseAscii(schema.name).equals(toLowerCaseAscii(name)));
        if (found.size() > 1) {
            throw createAmbiguityException(name);
        }
        return found.stream().findFirst();
    }

    static LakeException createAmbiguityException(String name) {
        return new ValidationException(
                "%s is both a nested schema and a schema with a dot in its name, which the"
                    + " connector cannot distinguish. Move the tables of one of them in DuckDB.",
                name);
    }

    public Schema getRequired(String name) throws SQLException {
        String error = "The lake has no schema %s. Create it first.";
        return find(name).orElseThrow(() -> new ValidationException(error, name));
    }

    void declareTableCreated(PendingSnapshot snapshot, Schema schema, String table)
            throws SQLException {
        snapshot.declareCreated("table", getQuotedName(schema.id) + "." + quoteIdentifier(table));
    }

    /** Returns the schema's name as in a change token, with each nesting level quoted. */
    private String getQuotedName(long id) throws SQLException {
        String parent = session.getFormat().supportsNestedSchemas() ? "parent_schema_id" : "NULL";
        String sql = "SELECT schema_name, " + parent + " FROM ducklake_schema WHERE schema_id = ?";
        Level level =
                session.queryOne(
                        sql, row -> new Level(row.getString(1), readNullableLong(row, 2)), id);
        String name = quoteIdentifier(level.name);
        return level.parentId == null ? name : getQuotedName(level.parentId) + "." + name;
    }

    public Schema createSchema(PendingSnapshot snapshot, String name) throws SQLException {
        UUID uuid = UUID.randomUUID();
        var schema =
                new Schema(snapshot.allocateCatalogId(), name, toDirectoryName(name, uuid), true);
        String columns =
                "schema_id, schema_uuid, begin_snapshot, schema_name, path, path_is_relative";
        session.insertInto("ducklake_schema", columns)
                .values(schema.id, uuid, snapshot.id(), name, schema.path, true);
        snapshot.declareCreated("schema", quoteIdentifier(name));
        return schema;
    }

    /** Returns {@code name} if it is safe in a path, and otherwise {@code uuid}, with a slash. */
    static String toDirectoryName(String name, UUID uuid) {
        return (name.matches("[A-Za-z0-9_-]{1,200}") ? name : uuid.toString()) + "/";
    }

    public List<TableName> listViews() throws SQLException {
        String sql =
                "SELECT s.schema_name, v.view_name FROM ducklake_view v JOIN %s s ON s.schema_id = v.schema_id WHERE v.end_snapshot IS NULL AND s.end_snapshot IS NULL"
                        .formatted(session.getFormat().getSchemaRelation());
        return session.queryList(sql, row -> new TableName(row.getString(1), row.getString(2)));
    }

    public boolean hasViewsOrMacros(Schema schema) throws SQLException {
        return !listLiveIds("view", schema).isEmpty() || !listLiveIds("macro", schema).isEmpty();
    }

    private List<Long> listLiveIds(String kind, Schema schema) throws SQLException {
        String sql = "SELECT %1$s_id FROM ducklake_%1$s WHERE schema_id = ?".formatted(kind);
        return session.queryLongs(sql + " AND end_snapshot IS NULL", schema.id);
    }

    /** Drops {@code schema} with its views and macros. The caller must drop its tables. */
    public void dropSchema(PendingSnapshot snapshot, Schema schema) throws SQLException {
        String sql =
                "SELECT count(*) FROM ducklake_schema WHERE parent_schema_id = ? AND end_snapshot"
                        + " IS NULL";
        if (session.getFormat().supportsNestedSchemas() && session.queryLong(sql, schema.id) > 0) {
            throw new ValidationException(
                    "The schema %s has others nested in it. Drop those first.", schema.name);
        }
        for (long viewId : listLiveIds("view", schema)) {
            snapshot.endLiveRows("view", "view_id", viewId);
            if (session.getFormat().supportsViewColumnTags()) {
                snapshot.endLiveRows("view_column_tag", "view_id", viewId);
            }
            snapshot.endLiveRows("tag", "object_id", viewId);
            snapshot.declareChange(ChangeType.VIEW_DROPPED, viewId);
        }
        sql = "SELECT count(*) FROM ducklake_macro_impl WHERE macro_id = ? AND type = 'table'";
        for (long macroId : listLiveIds("macro", schema)) {
            snapshot.endLiveRows("macro", "macro_id", macroId);
            boolean isTable = session.queryLong(sql, macroId) > 0;
            var change = isTable ? ChangeType.TABLE_MACRO_DROPPED : ChangeType.SCALAR_MACRO_DROPPED;
            snapshot.declareChange(change, macroId);
        }
        snapshot.endLiveRows("schema", "schema_id", schema.id);
        snapshot.endLiveRows("tag", "object_id", schema.id);
        snapshot.declareChange(ChangeType.SCHEMA_DROPPED, schema.id);
        snapshot.advanceSchemaVersion();
    }
}
