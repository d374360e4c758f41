package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.UUID;

/** Creates tables. */
public record TableCreator(JdbcSession session, InlinedTableStore inlinedTables) {
    private record StoredPath(String path, boolean relative) {}

    /** Creates a table, whose name must be unused, and its schema if that does not exist. */
    public void createTable(
            PendingSnapshot snapshot, TableName name, UUID uuid, TableDefinition definition)
            throws SQLException {
        var path = new StoredPath(SchemaStore.toDirectoryName(name.table(), uuid), true);
        long id = insertTable(snapshot, name, definition.columns(), uuid, path);
        var empty = TableDefinition.of(definition.columns());
        new TableEditor(session, inlinedTables).changeProperties(snapshot, id, empty, definition);
    }

    /** Creates a table whose files exist at the absolute {@code location}, and returns its id. */
    public long registerTable(
            PendingSnapshot snapshot,
            TableName name,
            List<Column> columns,
            UUID uuid,
            String location,
            String dataPath)
            throws SQLException {
        String directory = name.schema() + "/";
        boolean relative =
                location.startsWith(dataPath + directory)
                        && SchemaStore.toDirectoryName(name.schema(), uuid).equals(directory);
        String path = relative ? location.substring((dataPath + directory).length()) : location;
        return insertTable(snapshot, name, columns, uuid, new StoredPath(path, relative));
    }

    private long insertTable(
            PendingSnapshot snapshot,
            TableName name,
            List<Column> columns,
            UUID uuid,
            StoredPath path)
            throws SQLException {
        var schemas = new SchemaStore(session);
        var existing = schemas.find(name.schema());
        var schema =
                existing.isEmpty() ? schemas.createSchema(snapshot, name.schema()) : existing.get();
        long id = snapshot.allocateCatalogId();
        String names =
                "table_id, table_uuid, begin_snapshot, schema_id, table_name, path,"
                        + " path_is_relative";
        var insert = session.insertInto("ducklake_table", names);
        insert.values(id, uuid, snapshot.id(), schema.id(), name.table(), path.path, path.relative);
        new ColumnStore(session).addColumns(snapshot, id, columns, null);
        schemas.declareTableCreated(snapshot, schema, name.table());
        inlinedTables.createIfSupported(snapshot, id, columns);
        return id;
    }

    /**
     * Returns the table that {@link #createTable} will create in an existing schema, with id -1, so
     * that its files can be written before it exists.
     */
    public Table planTable(
            LakeMetadata metadata, TableName name, UUID uuid, TableDefinition definition)
            throws SQLException {
        SchemaStore.Schema schema = new SchemaStore(session).getRequired(name.schema());
        var values = new HashMap<>(metadata.getEffectiveOptions(schema.id(), -1).values());
        definition.options().forEach((option, value) -> values.put(option.getKey(), value));
        String parent =
                schema.relative()
                        ? metadata.getDataPath() + schema.path()
                        : PathUtil.parseStoredPath(schema.path());
        String location = parent + SchemaStore.toDirectoryName(name.table(), uuid);
        var unassigned =
                new PartitionSpec(PartitionSpec.UNASSIGNED_ID, definition.partitionFields());
        PartitionSpec spec = unassigned.isEmpty() ? PartitionSpec.NONE : unassigned;
        var options = new LakeOptions(values);
        var layout = new TableLayout(spec, definition.sortFields());
        long latestId = new SnapshotStore(session).getLatestId();
        return new Table(-1, uuid, name, location, definition.columns(), options, layout, latestId);
    }
}
