package io.github.flinkducklake.core.catalog.sqlite;

import io.github.flinkducklake.core.catalog.FileReplacementStrategy;
import io.github.flinkducklake.core.catalog.InlinedRowCursor;
import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.ResultSetRowCursor;
import io.github.flinkducklake.core.catalog.file.FileCatalogDialect;
import io.github.flinkducklake.core.catalog.file.LockContentionErrors;
import io.github.flinkducklake.core.catalog.file.SqliteFiles;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A catalog in a SQLite file. Never open that file with Java I/O: closing any handle to it drops
 * all of this process's locks on it.
 */
public final class SqliteDialect extends FileCatalogDialect {
    /** SQLite allows 2,000 columns, of which three are DuckLake's system columns. */
    private static final int MAX_INLINED_COLUMNS = 1_997;

    private static final int MIN_DELETED_PER_RETAINED_ROW = 8;

    public SqliteDialect(Path path) {
        super(path, "-wal", "-shm", "-journal");
    }

    @Override
    public JdbcSession connectToInspect() throws SQLException {
        return SqliteFiles.open(path);
    }

    @Override
    public JdbcSession connectToWrite() throws SQLException {
        JdbcSession session = SqliteFiles.open(getRealPath());
        try {
            // With a rollback journal, any open reader would block commits.
            var modes = session.queryListUncached("PRAGMA journal_mode = WAL", r -> r.getString(1));
            if (!modes.get(0).equalsIgnoreCase("wal")) {
                throw new LakeException(
                        "SQLite cannot use its write-ahead log for %s. Keep the catalog on a local"
                                + " disk, or use PostgreSQL.",
                        path);
            }
            session.execute("PRAGMA synchronous = FULL");
            return session;
        } catch (SQLException | RuntimeException e) {
            session.close();
            throw e;
        }
    }

    /** The key includes the inode, so that a new file under the same path gets new connections. */
    @Override
    public Optional<Object> getPoolKey(boolean forWriting) throws SQLException, IOException {
        if (!forWriting) {
            return Optional.empty();
        }
        Path realPath = getRealPath();
        if (!Files.exists(realPath)) {
            SqliteFiles.open(realPath).close();
        }
        Object fileKey = Files.readAttributes(realPath, BasicFileAttributes.class).fileKey();
        return Optional.of(Arrays.asList(realPath.toString(), fileKey));
    }

    @Override
    public void beginRead(JdbcSession session, @Nullable UUID epoch) throws SQLException {
        session.update("BEGIN");
    }

    @Override
    public void beginWrite(JdbcSession session, @Nullable UUID epoch) throws SQLException {
        session.update("BEGIN IMMEDIATE");
    }

    @Override
    public void commit(JdbcSession session) throws SQLException {
        session.update("COMMIT");
    }

    @Override
    public void rollback(JdbcSession session) throws SQLException {
        session.update("ROLLBACK");
    }

    @Override
    public boolean isTransient(SQLException e) {
        return LockContentionErrors.isLockContention(e);
    }

    @Override
    public boolean isCorruption(SQLException e) {
        String message = String.valueOf(e.getMessage());
        return SqliteFiles.isCorruptFile(e)
                || message.matches("(?s).*(no such (table|column)|has no column named).*");
    }

    @Override
    public boolean hasTable(JdbcSession session, String name) throws SQLException {
        return SqliteFiles.hasTable(session, name);
    }

    @Override
    public MetadataTypes getMetadataTypes() {
        return new MetadataTypes("BIGINT", "VARCHAR", "VARCHAR");
    }

    @Override
    public InlinedType getInlinedType(Column column) {
        return switch (column.getTypeId()) {
            case BOOLEAN -> new InlinedType("BIGINT", StorageEncoding.BOOLEAN);
            case INT8, INT16, INT32, INT64 -> new InlinedType("BIGINT", StorageEncoding.INTEGER);
            case UINT8, UINT16, UINT32 -> new InlinedType("BIGINT", StorageEncoding.TEXT);
            case BLOB -> new InlinedType("BLOB", StorageEncoding.BYTES);
            default -> new InlinedType("VARCHAR", StorageEncoding.TEXT);
        };
    }

    @Override
    public boolean canInlineColumns(List<Column> columns) {
        // DuckDB scans a SQLite table by ranges of its rowid, which such a column would hide.
        return columns.size() <= MAX_INLINED_COLUMNS
                && columns.stream().map(Column::name).noneMatch(name -> name.matches("(?i)rowid"));
    }

    @Override
    public InlinedRowCursor selectInlinedRows(
            JdbcSession session, List<SourceColumn> columns, String fromClause)
            throws SQLException {
        var query = new StringJoiner(", ", "SELECT ", fromClause);
        columns.forEach(column -> query.add(column.expression()));
        return new ResultSetRowCursor(session, query.toString(), SqliteValueReader::readValue);
    }

    /**
     * An unconditional DELETE frees a table's pages without writing them. So if few rows remain,
     * they are copied to a temporary table and inserted again.
     */
    @Override
    public void deleteInlinedRows(JdbcSession session, String name, String condition, long rowCount)
            throws SQLException {
        String table = SqlQuoting.quoteIdentifier(name);
        long retainedCount = session.queryLong("SELECT count(*) FROM " + table) - rowCount;
        if (retainedCount > rowCount / MIN_DELETED_PER_RETAINED_ROW) {
            super.deleteInlinedRows(session, name, condition, rowCount);
            return;
        }
        if (retainedCount > 0) {
            session.execute(
                    "CREATE TEMP TABLE retained AS SELECT rowid AS rowid, * FROM %s WHERE NOT (%s)"
                            .formatted(table, condition));
        }
        session.execute("DELETE FROM " + table);
        if (retainedCount > 0) {
            // Preserves rowid, because a running DuckDB query scans the table by rowid ranges.
            String columns = String.join(", ", session.getColumnNames(name));
            String target = table + " (rowid, " + columns + ")";
            session.execute("INSERT INTO " + target + " SELECT * FROM temp.retained");
            session.execute("DROP TABLE temp.retained");
        }
    }

    /**
     * Without an index, SQLite sorts all rows to group them. It also has the most inlined deletes,
     * because they substitute for delete files there.
     */
    @Override
    public void indexInlinedDeletes(JdbcSession session, String table) throws SQLException {
        String columns = "file_id, begin_snapshot, row_id";
        session.execute("CREATE INDEX flink_%1$s ON %1$s (%2$s)".formatted(table, columns));
    }

    /** DuckDB 1.5 reads each metadata table over a separate connection, without isolation. */
    @Override
    public FileReplacementStrategy getReplacementStrategy() {
        return TwoPhaseFileReplacement.INSTANCE;
    }

    @Override
    public long getSizeBytes(JdbcSession session) throws SQLException {
        return (session.queryLong("PRAGMA page_count") - session.queryLong("PRAGMA freelist_count"))
                * session.queryLong("PRAGMA page_size");
    }

    @Override
    public void writeBackup(JdbcSession session, Path target) throws SQLException {
        session.update("VACUUM INTO ?", target);
    }

    @Override
    protected void copyBackup(Path source, Path target) throws SQLException {
        try (JdbcSession session = SqliteFiles.open(source)) {
            if (hasTable(session, SqliteFiles.POSTGRES_DEFINITIONS_TABLE)) {
                throw new ValidationException(
                        "%s is a backup of a PostgreSQL catalog. Restore it into PostgreSQL.",
                        source);
            }
            writeBackup(session, target);
        }
    }

    @Override
    protected void runWithExclusiveLock(FileMoves moves) throws SQLException, IOException {
        boolean exists = databaseExists();
        // Connecting creates a missing file, so that an orphaned WAL is moved together with one.
        try (JdbcSession session = connectToInspect()) {
            if (exists) {
                SqliteFiles.lockExclusively(session);
            }
            moves.run();
        }
    }
}
