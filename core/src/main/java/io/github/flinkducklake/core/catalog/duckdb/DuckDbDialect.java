package io.github.flinkducklake.core.catalog.duckdb;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.InlinedRowCursor;
import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.ResultSetRowCursor;
import io.github.flinkducklake.core.catalog.file.FileCatalogDialect;
import io.github.flinkducklake.core.catalog.file.LockContentionErrors;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A catalog in a DuckDB file. Its inlined tables have the columns' own types. */
final class DuckDbDialect extends FileCatalogDialect {
    /** A commit holds several 256 KiB blocks per column, which must fit into the memory limit. */
    private static final int MAX_INLINED_COLUMNS = 128;

    /** The driver reports no error codes. */
    private static final Pattern CORRUPTION_MESSAGE =
            Pattern.compile(
                    "Table with name \\S+ does not exist|Referenced column|does not have a"
                        + " column|not a valid DuckDB database|Corrupt database file|Serialization"
                        + " Error|Could not read enough bytes");

    private final boolean readOnly;

    /** The handle of the current session. A {@link MetadataCatalog} has one session at a time. */
    private @Nullable DuckDbCatalogFile file;

    DuckDbDialect(Path path, boolean readOnly) {
        super(path, DuckDbCatalogFile.WAL_SUFFIX);
        this.readOnly = readOnly;
    }

    @Override
    public JdbcSession connectToInspect() throws SQLException {
        var opened = new DuckDbCatalogFile(path, readOnly);
        file = opened;
        try {
            return new JdbcSession(opened.connect(), opened::close);
        } catch (SQLException e) {
            opened.close();
            throw e;
        }
    }

    @Override
    public JdbcSession connectToWrite() throws SQLException {
        return connectToInspect();
    }

    @Override
    public void beginRead(JdbcSession session, @Nullable UUID epoch)
            throws SQLException, IOException {
        beginTransaction(session, false);
    }

    @Override
    public void beginWrite(JdbcSession session, @Nullable UUID epoch)
            throws SQLException, IOException {
        requireNonNull(file).acquireWritePermit();
        beginTransaction(session, true);
    }

    private void beginTransaction(JdbcSession session, boolean mayCreate)
            throws SQLException, IOException {
        DuckDbCatalogFile handle = requireNonNull(file);
        handle.runWithMutex(() -> handle.attach(mayCreate));
        session.getConnection().setAutoCommit(false);
        session.execute("USE lake");
        session.execute("SET TimeZone = 'UTC'");
        session.execute("SET Calendar = 'gregorian'");
    }

    @Override
    public void commit(JdbcSession session) throws SQLException {
        session.getConnection().commit();
        releaseFile(session);
    }

    @Override
    public void rollback(JdbcSession session) throws SQLException {
        session.getConnection().rollback();
        releaseFile(session);
    }

    private void releaseFile(JdbcSession session) throws SQLException {
        session.closeStatements();
        requireNonNull(file).detachAndReleaseWritePermit();
    }

    /** After a failed write, DuckDB rejects all statements until every user has reconnected. */
    @Override
    public boolean isTransient(SQLException e) {
        return LockContentionErrors.isLockContention(e)
                || String.valueOf(e.getMessage()).contains("has been invalidated");
    }

    @Override
    public boolean isCorruption(SQLException e) {
        return CORRUPTION_MESSAGE.matcher(String.valueOf(e.getMessage())).find();
    }

    @Override
    public boolean hasTable(JdbcSession session, String name) throws SQLException {
        String sql =
                "SELECT count(*) FROM duckdb_tables() WHERE database_name = 'lake' AND schema_name"
                        + " = 'main' AND table_name = ?";
        return session.queryLong(sql, name) > 0;
    }

    @Override
    public String getJsonArrayTableSql() {
        return "unnest(CAST(CAST(? AS VARCHAR) AS BIGINT[])) AS element(value)";
    }

    @Override
    public InlinedType getInlinedType(Column column) {
        String sql = column.toSqlType();
        return switch (column.type().getFamily()) {
            case BOOLEAN -> new InlinedType(sql, StorageEncoding.BOOLEAN);
            case INTEGER -> new InlinedType(sql, StorageEncoding.INTEGER);
            case BLOB -> new InlinedType(sql, StorageEncoding.BYTES);
            default -> new InlinedType(sql, StorageEncoding.TEXT);
        };
    }

    @Override
    public boolean canInlineColumns(List<Column> columns) {
        return columns.stream().flatMap(Column::flatten).count() <= MAX_INLINED_COLUMNS;
    }

    @Override
    public boolean supportsVariantAsText() {
        return true;
    }

    /** Inserts all rows with one array per column, because DuckDB's cost per statement is high. */
    @Override
    public void insertInlinedRows(
            JdbcSession session, String table, String columnList, List<ColumnVector> vectors)
            throws SQLException {
        String selectList = ", unnest(CAST(? AS VARCHAR[]))".repeat(vectors.size()).substring(1);
        String sql = "INSERT INTO " + table + " (" + columnList + ") SELECT" + selectList;
        var insert = session.prepare(sql);
        for (int i = 0; i < vectors.size(); i++) {
            ColumnVector vector = vectors.get(i);
            Object[] values = new Object[vector.size()];
            for (int row = 0; row < values.length; row++) {
                values[row] = vector.isNull(row) ? null : VectorTextFormatter.format(vector, row);
            }
            insert.setObject(i + 1, session.getConnection().createArrayOf("VARCHAR", values));
        }
        insert.executeUpdate();
    }

    @Override
    public InlinedRowCursor selectInlinedRows(
            JdbcSession session, List<SourceColumn> columns, String fromClause)
            throws SQLException {
        var reader = new DuckDbValueReader(columns);
        return new ResultSetRowCursor(session, reader.buildQuery(fromClause), reader);
    }

    @Override
    public long getSizeBytes(JdbcSession session) throws SQLException {
        return session.queryLong(
                "SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name ="
                        + " 'lake'");
    }

    @Override
    public void writeBackup(JdbcSession session, Path target) throws SQLException, IOException {
        DuckDbCatalogFile handle = requireNonNull(file);
        handle.runWithMutex(() -> handle.copyTo(target));
    }

    @Override
    protected void copyBackup(Path source, Path target) throws SQLException, IOException {
        try (var backup = new DuckDbCatalogFile(source, false)) {
            backup.copyTo(target);
        }
    }

    @Override
    protected void runWithExclusiveLock(FileMoves moves) throws SQLException, IOException {
        try (var handle = new DuckDbCatalogFile(path, false)) {
            try {
                handle.checkpointWal();
            } catch (SQLException e) {
                // Any other failure means a corrupt file, which is moved as it is.
                if (LockContentionErrors.isLockContention(e)) {
                    throw e;
                }
            }
            handle.runWithFileLock(true, channel -> moves.run());
        }
    }
}
