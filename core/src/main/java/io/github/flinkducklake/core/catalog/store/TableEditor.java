package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType;
import io.github.flinkducklake.core.catalog.store.LakeMetadata.Scope;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Alters, renames and drops tables, writing the same catalog rows as DuckDB's DDL. */
public record TableEditor(JdbcSession session, InlinedTableStore inlinedTables) {
    /** The DuckLake tables, without their prefix, whose rows end when a table is dropped. */
    private static final List<String> VERSIONED_TABLES =
            List.of(
                    "table",
                    "column",
                    "column_tag",
                    "partition_info",
                    "sort_info",
                    "data_file",
                    "delete_file");

    /** Returns an id that no column of {@code table} has had, including dropped columns. */
    public long getNextColumnId(Table table) throws SQLException {
        return session.queryLong(
                "SELECT max(column_id) + 1 FROM ducklake_column WHERE table_id = ?", table.id());
    }

    /** Applies the differences from {@code before} to {@code after}, matching columns by id. */
    public void alterTable(
            PendingSnapshot snapshot, Table table, TableDefinition before, TableDefinition after)
            throws SQLException {
        changeColumns(snapshot, table.id(), before.columns(), after.columns(), null);
        changeProperties(snapshot, table.id(), before, after);
        if (!Column.haveSameSchema(before.columns(), after.columns())
                || !before.partitionFields().equals(after.partitionFields())) {
            inlinedTables.createIfSupported(snapshot, table.id(), after.columns());
        } else if (!before.columns().equals(after.columns())) {
            inlinedTables.beginSchemaVersion(snapshot, table.id());
        }
        inlinedTables.disableInliningIfOutdated(
                table, after.columns(), after.options().get(LakeOption.DATA_INLINING_ROW_LIMIT));
        snapshot.markTableChanged(table.id());
        snapshot.declareChange(ChangeType.TABLE_ALTERED, table.id());
    }

    private void changeColumns(
            PendingSnapshot snapshot,
            long tableId,
            List<Column> before,
            List<Column> after,
            @Nullable Long parentId)
            throws SQLException {
        var columns = new ColumnStore(session);
        for (Column old : before) {
            if (Column.indexOf(after, old.id()) < 0) {
                for (Column node : old.flatten().toList()) {
                    columns.dropColumn(snapshot, tableId, node.id());
                }
            }
        }
        for (Column column : after) {
            Column old = Column.find(before, column.id()).orElse(null);
            if (old == null) {
                columns.addColumns(snapshot, tableId, List.of(column), parentId);
                continue;
            }
            if (!old.withChildren(column.children()).equals(column)) {
                columns.updateColumn(snapshot, tableId, column, parentId == null);
            }
            if (!old.type().equals(column.type())) {
                // Attached DuckDB 1.5 readers would otherwise keep cached bounds of the old type,
                // and narrow them with their next inserts.
                snapshot.allocateFileId();
            }
            if (old.getTypeId() == TypeId.FLOAT32 && column.getTypeId() != TypeId.FLOAT32) {
                new TableStatisticsStore(session).clearBounds(tableId, column.id());
            }
            changeColumns(snapshot, tableId, old.children(), column.children(), column.id());
        }
    }

    /** Applies changes of the partition spec, sort order, tags, comments and options. */
    void changeProperties(
            PendingSnapshot snapshot, long tableId, TableDefinition before, TableDefinition after)
            throws SQLException {
        var layouts = new TableLayoutStore(session);
        if (!before.partitionFields().equals(after.partitionFields())) {
            layouts.setPartitionKeys(snapshot, tableId, after.partitionFields());
        }
        if (!before.sortFields().equals(after.sortFields())) {
            layouts.setSortKeys(snapshot, tableId, after.sortFields());
        }
        var tags = new TagStore(session);
        tags.changeTags(snapshot, tableId, before.tags(), after.tags());
        tags.changeColumnComments(
                snapshot, tableId, before.columnComments(), after.columnComments());
        changeOptions(Scope.ofTable(tableId), before.options(), after.options());
    }

    public void changeOptions(
            Scope scope, Map<LakeOption, String> before, Map<LakeOption, String> after)
            throws SQLException {
        for (LakeOption option : TagStore.findChangedKeys(before, after)) {
            LakeMetadata.setValue(session, scope, option.getKey(), after.get(option));
        }
    }

    /** Renames {@code table} within its schema. Its location does not change. */
    public void renameTable(PendingSnapshot snapshot, Table table, String newName)
            throws SQLException {
        snapshot.endLiveRows("table", "table_id", table.id());
        String sql =
                "INSERT INTO ducklake_table (table_id, table_uuid, begin_snapshot, schema_id,"
                        + " table_name, path, path_is_relative) SELECT table_id, table_uuid,"
                        + " end_snapshot, schema_id, ?, path, path_is_relative FROM ducklake_table"
                        + " WHERE table_id = ? AND end_snapshot = ?";
        session.update(sql, newName, table.id(), snapshot.id());
        inlinedTables.createIfSupported(snapshot, table.id(), table.columns());
        var schemas = new SchemaStore(session);
        schemas.declareTableCreated(snapshot, schemas.getRequired(table.name().schema()), newName);
    }

    /** Drops a table as of {@code snapshot}. Earlier snapshots still contain it. */
    public void dropTable(PendingSnapshot snapshot, long tableId) throws SQLException {
        for (String table : VERSIONED_TABLES) {
            snapshot.endLiveRows(table, "table_id", tableId);
        }
        snapshot.endLiveRows("tag", "object_id", tableId);
        snapshot.markTableChanged(tableId);
        snapshot.declareChange(ChangeType.TABLE_DROPPED, tableId);
    }
}
