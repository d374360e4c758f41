package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.JdbcSession.readLocation;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.TableCache.CachedTable;
import io.github.flinkducklake.core.catalog.store.TableLayoutStore.PartitionSpecVersion;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;

/** Reads {@code ducklake_table}, and loads tables with their columns, layout and options. */
public record TableStore(
        JdbcSession session,
        LakeMetadata metadata,
        InlinedTableStore inlinedTables,
        TableCache cache) {
    private static final String LIVE = " WHERE t.end_snapshot IS NULL AND s.end_snapshot IS NULL";

    private record Entry(long id, UUID uuid, long schemaId, TableName name, String location) {}

    private List<Entry> listEntries(String clauses, Object... arguments) throws SQLException {
        String sql =
                "SELECT t.table_id, t.table_uuid, s.schema_id, s.schema_name, t.table_name, s.path,"
                    + " s.path_is_relative, t.path, t.path_is_relative FROM ducklake_table t JOIN "
                        + session.getFormat().getSchemaRelation()
                        + " s ON s.schema_id = t.schema_id";
        return session.queryList(sql + clauses, this::readEntry, arguments);
    }

    private List<Entry> listNamed(TableName name, String clauses, Object... arguments)
            throws SQLException {
        List<Entry> entries = listEntries(clauses, arguments);
        return entries.stream().filter(entry -> entry.name.equalsIgnoreCase(name)).toList();
    }

    private Entry readEntry(ResultSet row) throws SQLException {
        var name = new TableName(row.getString(4), row.getString(5));
        String location = readLocation(readLocation(metadata.getDataPath(), row, 6), row, 8);
        UUID uuid = UUID.fromString(row.getString(2));
        return new Entry(row.getLong(1), uuid, row.getLong(3), name, location);
    }

    /** Finds a live table, ignoring case as DuckDB does. Throws if {@code name} is a view. */
    public Optional<TableState> find(TableName name) throws SQLException {
        List<Entry> found = listNamed(name, LIVE);
        if (found.size() > 1) {
            throw SchemaStore.createAmbiguityException(name.schema());
        }
        if (!found.isEmpty()) {
            return find(found.get(0).uuid);
        }
        if (new SchemaStore(session).listViews().stream().anyMatch(name::equalsIgnoreCase)) {
            throw new ValidationException(
                    "%s is a view of DuckDB's, which only DuckDB can read or drop. Use the"
                            + " underlying tables, or choose another name.",
                    name);
        }
        return Optional.empty();
    }

    /** Finds a live table. The result includes this transaction's changes. */
    public Optional<TableState> find(UUID uuid) throws SQLException {
        CachedTable cached = cache.tablesByUuid.get(uuid);
        if (cached == null) {
            List<Entry> entries = listEntries(LIVE + " AND t.table_uuid = ?", uuid);
            if (entries.isEmpty()) {
                return Optional.empty();
            }
            cached = new CachedTable(entries.get(0).schemaId, loadState(entries.get(0)));
            cache.tablesByUuid.put(uuid, cached);
        }
        // Options change without a snapshot, so they are never taken from the cache.
        TableState state = cached.state();
        Table table = state.table();
        var entry = new Entry(table.id(), uuid, cached.schemaId(), table.name(), table.location());
        table = buildTable(entry, table.columns(), table.layout(), table.lastChangeSnapshotId());
        boolean canDelete = state.canDeleteInlinedRows();
        state = new TableState(table, canDelete, state.inlinable(), state.inlinedTable());
        return Optional.of(state);
    }

    public TableState getRequired(TableName name) throws SQLException {
        Optional<TableState> state = find(name);
        if (state.isEmpty()) {
            List<TableName> names = listLive().keySet().stream().limit(20).toList();
            throw new ValidationException("The lake has no table %s. It has %s.", name, names);
        }
        return state.get();
    }

    /** Finds the table that had {@code name} at a snapshot, with those columns and no layout. */
    public Optional<Table> findAtSnapshot(TableName name, long snapshot) throws SQLException {
        String where =
                " WHERE t.begin_snapshot <= ? AND (t.end_snapshot IS NULL OR t.end_snapshot > ?)";
        return loadFirstAt(listNamed(name, where, snapshot, snapshot), snapshot);
    }

    /** Finds a dropped table as of the last snapshot that has it, which becomes its last change. */
    public Optional<Table> findDropped(UUID uuid) throws SQLException {
        String where = " WHERE t.table_uuid = ? ORDER BY t.begin_snapshot DESC";
        String sql = "SELECT coalesce(t.end_snapshot, 0) FROM ducklake_table t" + where;
        long end = session.queryOptional(sql, row -> row.getLong(1), uuid).orElse(0L);
        return end == 0 ? Optional.empty() : loadFirstAt(listEntries(where, uuid), end - 1);
    }

    private Optional<Table> loadFirstAt(List<Entry> entries, long snapshot) throws SQLException {
        if (entries.isEmpty()) {
            return Optional.empty();
        }
        Table table = buildTable(entries.get(0), List.of(), TableLayout.NONE, snapshot);
        return Optional.of(withColumnsAt(table, snapshot));
    }

    /** Maps the id of each table that ever had {@code name} to its create and rename snapshots. */
    public Map<Long, List<Long>> listNameHistory(TableName name) throws SQLException {
        String sql = "SELECT begin_snapshot FROM ducklake_table WHERE table_id = ?";
        Map<Long, List<Long>> history = new HashMap<>();
        for (Entry entry : listNamed(name, "")) {
            history.put(entry.id, session.queryLongs(sql, entry.id));
        }
        return history;
    }

    /** Returns the columns, layout and own options of {@code table}, with tags at a snapshot. */
    public TableDefinition getDefinition(Table table, long snapshot) throws SQLException {
        var tags = new TagStore(session);
        return new TableDefinition(
                table.columns(),
                table.getPartitionSpec().fields(),
                table.layout().sortFields(),
                tags.getTags(table.id(), snapshot),
                tags.getColumnComments(table.id(), snapshot),
                metadata.getScopeOptions(LakeMetadata.Scope.ofTable(table.id())));
    }

    /** Does not load the table, so that one with an unsupported type can still be dropped. */
    public long getTableId(UUID uuid) throws SQLException {
        String sql =
                "SELECT table_id FROM ducklake_table WHERE table_uuid = ? AND end_snapshot IS NULL";
        return session.queryLong(sql, uuid);
    }

    /** Lists live tables without loading them, so that an unsupported type affects no other. */
    public Map<TableName, UUID> listLive() throws SQLException {
        Map<TableName, UUID> tables = new LinkedHashMap<>();
        String clauses = LIVE + " ORDER BY s.schema_name, t.table_name";
        listEntries(clauses).forEach(entry -> tables.put(entry.name, entry.uuid));
        return tables;
    }

    /** Returns the location of every table by id, including dropped tables. */
    public Map<Long, String> listLocations() throws SQLException {
        Map<Long, String> locations = new TreeMap<>();
        listEntries("").forEach(entry -> locations.put(entry.id, entry.location));
        return locations;
    }

    /** Returns {@code table} with its columns at {@code snapshot}, which may have expired. */
    public Table withColumnsAt(Table table, long snapshot) throws SQLException {
        return table.withColumns(new ColumnStore(session).listColumns(table.id(), snapshot));
    }

    /** Returns the columns of {@code table} for each snapshot that changed them. */
    public NavigableMap<Long, List<Column>> getColumnHistory(Table table) throws SQLException {
        String sql =
                "SELECT begin_snapshot FROM ducklake_column WHERE table_id = ? UNION SELECT"
                    + " end_snapshot FROM ducklake_column WHERE table_id = ? AND end_snapshot IS"
                    + " NOT NULL";
        NavigableMap<Long, List<Column>> history = new TreeMap<>();
        for (long snapshot : session.queryLongs(sql, table.id(), table.id())) {
            history.put(snapshot, withColumnsAt(table, snapshot).columns());
        }
        return history;
    }

    private Table buildTable(Entry row, List<Column> columns, TableLayout layout, long changedAt) {
        var options = metadata.getEffectiveOptions(row.schemaId, row.id);
        return new Table(
                row.id, row.uuid, row.name, row.location, columns, options, layout, changedAt);
    }

    private TableState loadState(Entry entry) throws SQLException {
        var columns = new ColumnStore(session).listColumns(entry.id, ColumnStore.LATEST_SNAPSHOT);
        var layouts = new TableLayoutStore(session);
        List<PartitionSpecVersion> specs = layouts.listPartitionSpecs(entry.id);
        var live = specs.stream().filter(spec -> spec.lifetime().isLive()).findFirst();
        var liveSpec = live.map(PartitionSpecVersion::partitioning).orElse(PartitionSpec.NONE);
        long partitionedAt = live.map(spec -> spec.lifetime().begin()).orElse(0L);
        var layout = new TableLayout(liveSpec, layouts.listSortKeys(entry.id));
        var fields = specs.stream().flatMap(spec -> spec.partitioning().fields().stream()).toList();
        boolean canDelete =
                inlinedTables.canDuckDbFlushDeletedRows(columns, layout.sortFields(), fields);
        return new TableState(
                buildTable(entry, columns, layout, getLastChangeSnapshot(entry.id)),
                canDelete,
                inlinedTables.canInline(columns)
                        && (canDelete || !inlinedTables.flushMarksRowsDeleted()),
                inlinedTables.findCurrent(entry.id, columns, partitionedAt).orElse(null));
    }

    private long getLastChangeSnapshot(long tableId) throws SQLException {
        long last = 0;
        for (String table : List.of("table", "column", "partition_info", "sort_info")) {
            String sql =
                    "SELECT max(coalesce(end_snapshot, begin_snapshot)) FROM ducklake_" + table;
            last = Math.max(last, session.queryLong(sql + " WHERE table_id = ?", tableId));
        }
        return last;
    }
}
