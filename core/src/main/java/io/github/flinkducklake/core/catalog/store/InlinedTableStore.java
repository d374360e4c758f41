package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.CatalogDialect.StorageEncoding;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.InlinedColumnMapping;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.LakeMetadata.Scope;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Creates and lists the inlined data tables of a table: one for each of its schema versions. */
public record InlinedTableStore(JdbcSession session, CatalogDialect dialect) {
    /** Each level of nesting can double the escapes in a value's text representation. */
    private static final int MAX_DEPTH = 8;

    /** A row of {@code ducklake_inlined_data_tables}. */
    public record InlinedTable(long tableId, String name, long schemaVersion) {}

    private record Version(long schemaVersion, long beginSnapshot) {}

    /** Returns whether the connector can inline rows with {@code columns}. */
    boolean canInline(List<Column> columns) throws SQLException {
        return canCreate(columns)
                && columns.stream().allMatch(Column::supportsTextRoundTrip)
                && columns.stream().allMatch(column -> column.getDepth() <= MAX_DEPTH);
    }

    /** Returns whether the database supports an inlined table with these names and this width. */
    private boolean canCreate(List<Column> columns) throws SQLException {
        FormatVersion format = session.getFormat();
        return dialect.canInlineColumns(columns)
                && columns.stream().map(Column::name).noneMatch(format::isReservedColumn);
    }

    /** Returns whether DuckDB inlines values of all these types. */
    private boolean hasInlinableTypes(List<Column> columns) throws SQLException {
        boolean variants =
                dialect.supportsVariantAsText() || session.getFormat() != FormatVersion.V1_0;
        return columns.stream()
                .flatMap(Column::flatten)
                .map(Column::getTypeId)
                .noneMatch(id -> id == TypeId.GEOMETRY || (id == TypeId.VARIANT && !variants));
    }

    /** Returns whether a flush sets {@code end_snapshot} on inlined rows before it removes them. */
    boolean flushMarksRowsDeleted() throws SQLException {
        return dialect.getReplacementStrategy().isTwoPhase(session.getFormat());
    }

    /**
     * Returns whether DuckDB 1.5 flushes deleted inlined rows correctly with this layout. It finds
     * their positions by sorting and partitioning the stored representation, in a different time
     * zone than it writes them in, and deletes the wrong rows if the two orders differ.
     */
    boolean canDuckDbFlushDeletedRows(
            List<Column> columns, List<SortField> sortFields, List<PartitionField> fields) {
        var safeIds = columns.stream().filter(this::isSafePartitionColumn).map(Column::id).toList();
        return sortFields.stream().allMatch(field -> isIntegerColumn(field.expression(), columns))
                && fields.stream().allMatch(field -> safeIds.contains(field.columnId()));
    }

    private static boolean isIntegerColumn(String expression, List<Column> columns) {
        String lowerCase = toLowerCaseAscii(expression);
        return columns.stream()
                .filter(column -> column.type().getFamily() == TypeId.Family.INTEGER)
                .map(column -> toLowerCaseAscii(column.name()))
                .anyMatch(
                        name -> lowerCase.equals(name) || lowerCase.equals(quoteIdentifier(name)));
    }

    private boolean isSafePartitionColumn(Column column) {
        return switch (column.type().getFamily()) {
            case BOOLEAN, INTEGER, DECIMAL, DATE, TIME -> true;
            case TIMESTAMP -> column.getTypeId() != TypeId.TIMESTAMP_TZ;
            case TEXT -> dialect.getInlinedType(column).encoding() == StorageEncoding.TEXT;
            default -> false;
        };
    }

    /** Lists the inlined tables of a table, oldest first. */
    public List<InlinedTable> listTables(long tableId) throws SQLException {
        String sql = "SELECT table_name, schema_version FROM ducklake_inlined_data_tables";
        return session.queryList(
                sql + " WHERE table_id = ? ORDER BY schema_version",
                row -> new InlinedTable(tableId, row.getString(1), row.getLong(2)),
                tableId);
    }

    /** Returns false after DuckDB's flush has emptied the inlined table, which it then drops. */
    public boolean exists(long tableId, String name) throws SQLException {
        return listTables(tableId).stream().anyMatch(inlined -> inlined.name().equals(name));
    }

    public List<Column> getColumns(InlinedTable inlined) throws SQLException {
        long snapshot = getVersion(inlined).beginSnapshot;
        return new ColumnStore(session).listColumns(inlined.tableId, snapshot);
    }

    private Version getVersion(InlinedTable inlined) throws SQLException {
        return session.queryOne(
                "SELECT schema_version, begin_snapshot FROM ducklake_schema_versions WHERE table_id"
                        + " = ? AND schema_version <= ? ORDER BY schema_version DESC LIMIT 1",
                row -> new Version(row.getLong(1), row.getLong(2)),
                inlined.tableId,
                inlined.schemaVersion);
    }

    /**
     * Returns the name of the newest inlined table, if it has {@code columns} and is not older than
     * {@code partitionedAt}. DuckDB can leave a stale one, or one without its schema version row,
     * which readers then decode with the table's original columns.
     */
    Optional<String> findCurrent(long tableId, List<Column> columns, long partitionedAt)
            throws SQLException {
        List<InlinedTable> all = listTables(tableId);
        if (all.isEmpty()) {
            return Optional.empty();
        }
        InlinedTable newest = all.get(all.size() - 1);
        Version version = getVersion(newest);
        boolean usable =
                version.schemaVersion == newest.schemaVersion
                        && version.beginSnapshot >= partitionedAt
                        && Column.haveSameSchema(getColumns(newest), columns);
        return usable ? Optional.of(newest.name) : Optional.empty();
    }

    /** Creates an inlined table with {@code columns} in a new schema version. Returns its name. */
    public String createTable(PendingSnapshot snapshot, long tableId, List<Column> columns)
            throws SQLException {
        long version = beginSchemaVersion(snapshot, tableId);
        String name = "ducklake_inlined_data_" + tableId + "_" + version;
        var definition = new StringJoiner(", ");
        List<String> systemColumns = session.getFormat().getSystemColumns();
        systemColumns.forEach(column -> definition.add(column + " BIGINT"));
        for (Column column : columns) {
            var type = dialect.getInlinedType(InlinedColumnMapping.of(column, dialect).column());
            definition.add(quoteIdentifier(column.name()) + " " + type.sql());
        }
        dialect.createTable(session, name, definition.toString());
        session.insertInto("ducklake_inlined_data_tables", "table_id, table_name, schema_version")
                .values(tableId, name, version);
        return name;
    }

    /**
     * Begins a schema version, with an inlined table if possible. Call it after a schema, name or
     * partition spec change: DuckDB inserts into the newest inlined table without checking it.
     */
    void createIfSupported(PendingSnapshot snapshot, long tableId, List<Column> columns)
            throws SQLException {
        session.getFormat().validateColumnNames(columns);
        if (hasInlinableTypes(columns) && canCreate(columns)) {
            createTable(snapshot, tableId, columns);
        } else {
            beginSchemaVersion(snapshot, tableId);
        }
    }

    /**
     * Sets the table's inlining limit to 0 if DuckDB would otherwise insert into an inlined table
     * with outdated columns. A {@code tableLimit} that the user set is never overwritten.
     */
    void disableInliningIfOutdated(Table table, List<Column> columns, @Nullable String tableLimit)
            throws SQLException {
        if (!hasInlinableTypes(columns) || canCreate(columns) || "0".equals(tableLimit)) {
            return;
        }
        List<InlinedTable> all = listTables(table.id());
        if (all.isEmpty() || Column.haveSameSchema(getColumns(all.get(all.size() - 1)), columns)) {
            return;
        }
        if (tableLimit != null) {
            throw new ValidationException(
                    "%s sets data_inlining_row_limit to %s, but this catalog cannot inline rows"
                            + " with these column names or this many columns. Set the table's"
                            + " data_inlining_row_limit to 0 first.",
                    table.name(), tableLimit);
        }
        String key = LakeOption.DATA_INLINING_ROW_LIMIT.getKey();
        LakeMetadata.setValue(session, Scope.ofTable(table.id()), key, "0");
    }

    long beginSchemaVersion(PendingSnapshot snapshot, long tableId) throws SQLException {
        long version = snapshot.markTableChanged(tableId);
        session.insertInto("ducklake_schema_versions", "begin_snapshot, schema_version, table_id")
                .values(snapshot.id(), version, tableId);
        return version;
    }
}
