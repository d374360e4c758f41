package io.github.flinkducklake.core.catalog.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.ConnectionPool;
import io.github.flinkducklake.core.catalog.InlinedRowCursor;
import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.RestoreContext;
import io.github.flinkducklake.core.catalog.WriterLeaseStore;
import io.github.flinkducklake.core.exception.CatalogRestoredException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A catalog in one schema of a PostgreSQL database. Each transaction sets its parameters locally,
 * in the round trip that begins it, so a pooler may run it on any server session.
 */
final class PostgresDialect implements CatalogDialect {
    static final int WRITE_LOCK_SPACE = 0x4475636b;

    /** Writers that support only version 1 of the connector's tables hold a shared lock here. */
    static final int LEGACY_PRESENCE_LOCK_SPACE = WRITE_LOCK_SPACE + 1;

    /**
     * Overrides the role's timeouts, which a flush or a backup could exceed on every attempt.
     * Commits are synchronous, because losing one in a crash would lose rows of a completed
     * checkpoint.
     */
    @SuppressWarnings("InlineFormatString")
    private static final String SET_LOCAL_PARAMETERS =
            """
            SELECT set_config('search_path', %s, true), set_config('lock_timeout', '2s', true),
              set_config('idle_in_transaction_session_timeout', '%s', true),
              set_config('statement_timeout', '0', true), set_config('IntervalStyle', 'postgres', true),
              CASE WHEN current_setting('transaction_timeout', true) <> '0'
                THEN set_config('transaction_timeout', '0', true) END,
              CASE WHEN current_setting('synchronous_commit') = 'off'
                THEN set_config('synchronous_commit', 'on', true) END\
            """;

    private static final String SELECT_EPOCH =
            "; SELECT pg_is_in_recovery(), (SELECT min(CAST(epoch AS VARCHAR)) FROM"
                    + " flink_ducklake_epoch)";

    /** A flush's read stays open while its file is encoded, and blocks no writer. */
    private static final String READ_IDLE_TIMEOUT = "0";

    /** Releases the write lock of a committer that hangs. */
    private static final String WRITE_IDLE_TIMEOUT = "30s";

    /** SQL_ASCII stores any bytes unconverted. */
    private static final Set<String> UNICODE_ENCODINGS = Set.of("UTF8", "SQL_ASCII");

    private static final Set<String> SYSTEM_COLUMNS =
            Set.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");
    private static final int MAX_NAME_BYTES = 63;

    /** A row must fit into an 8 kB page, where a value takes up to 24 bytes after TOAST. */
    private static final int MAX_INLINED_COLUMNS = 320;

    private final PostgresConnectionFactory connectionFactory;
    private final String schema;
    private final String beginReadSql;
    private final String beginWriteSql;

    PostgresDialect(PostgresConnectionFactory connectionFactory, String schema) {
        this.connectionFactory = connectionFactory;
        this.schema = schema;
        this.beginReadSql = buildBeginSql("REPEATABLE READ READ ONLY", schema, READ_IDLE_TIMEOUT);
        this.beginWriteSql = buildBeginSql("READ COMMITTED", schema, WRITE_IDLE_TIMEOUT);
    }

    /** Uses no parameters: with a bound string, the driver needs one round trip per statement. */
    private static String buildBeginSql(String mode, String schema, String idleTimeout) {
        // An escape string means the same whatever standard_conforming_strings is.
        String escapedSchema = SqlQuoting.quoteIdentifier(schema).replace("\\", "\\\\");
        String searchPath = "E" + SqlQuoting.quoteLiteral(escapedSchema);
        String parameters = SET_LOCAL_PARAMETERS.formatted(searchPath, idleTimeout);
        return "SET TRANSACTION ISOLATION LEVEL " + mode + "; " + parameters;
    }

    @Override
    public boolean isEmbedded() {
        return false;
    }

    @Override
    public boolean databaseExists() {
        return true;
    }

    @Override
    public JdbcSession connectToInspect() throws SQLException {
        return connectionFactory.connect(false);
    }

    @Override
    public JdbcSession connectToWrite() throws SQLException {
        return connectionFactory.connect(true);
    }

    @Override
    public Optional<Object> getPoolKey(boolean forWriting) {
        return Optional.of(List.of(connectionFactory.getKey(), schema, forWriting));
    }

    @Override
    public Object getLeaseKey() {
        return getPoolKey(true).orElseThrow();
    }

    @Override
    public WriterLeaseStore createLeaseStore() {
        var sessions = new ConnectionPool(getLeaseKey(), this, this::connectToWrite);
        return new PostgresLeaseStore(this, sessions);
    }

    @Override
    public void checkWritable(JdbcSession session) throws SQLException {
        String encoding = session.queryOne("SHOW server_encoding", row -> row.getString(1));
        if (!UNICODE_ENCODINGS.contains(encoding)) {
            throw new ValidationException(
                    "The PostgreSQL database in 'catalog' has encoding %s, so a commit would fail"
                        + " on any character outside it. Use a database created with ENCODING"
                        + " 'UTF8'. 'catalog backup' and 'catalog restore' move an existing lake"
                        + " there.",
                    encoding);
        }
    }

    @Override
    public void beginRead(JdbcSession session, @Nullable UUID epoch)
            throws SQLException, IOException {
        beginTransaction(session, beginReadSql, epoch);
    }

    /** Connector writers queue for the lock. {@link PendingSnapshot#reserve} excludes DuckDB. */
    @Override
    public void beginWrite(JdbcSession session, @Nullable UUID epoch)
            throws SQLException, IOException {
        beginTransaction(
                session, beginWriteSql + "; " + getAdvisoryLockSql(WRITE_LOCK_SPACE), epoch);
        // A lake with an epoch has passed this check, when its tables were created or migrated.
        if (epoch == null) {
            checkWritable(session);
        }
    }

    /** Begins a write transaction for changes that do not conflict with commits. */
    void beginWithoutWriteLock(JdbcSession session) throws SQLException {
        session.prepare(beginWriteSql).execute();
    }

    String getAdvisoryLockSql(int lockSpace) {
        return "SELECT pg_advisory_xact_lock(%s, %s)".formatted(lockSpace, schema.hashCode());
    }

    /** The driver sends all statements of {@code sql} in one round trip. */
    private void beginTransaction(JdbcSession session, String sql, @Nullable UUID epoch)
            throws SQLException, IOException {
        var statement = session.prepare(epoch == null ? sql : sql + SELECT_EPOCH);
        try {
            statement.execute();
        } catch (SQLException e) {
            if (PostgresErrors.UNDEFINED_TABLE.equals(e.getSQLState())) {
                throw createRestoredException();
            }
            throw e;
        }
        if (epoch != null) {
            checkEpoch(statement, epoch);
        }
    }

    private void checkEpoch(Statement executed, UUID expected) throws SQLException, IOException {
        while (executed.getMoreResults()) {
            var row = executed.getResultSet();
            if (row.getMetaData().getColumnCount() == 2 && row.next()) {
                // A pooler can move an open connection to a standby.
                if (row.getBoolean(1)) {
                    throw new SQLException(
                            "the server is a standby", PostgresErrors.READ_ONLY_TRANSACTION);
                }
                if (expected.toString().equals(row.getString(2))) {
                    return;
                }
            }
        }
        throw createRestoredException();
    }

    private CatalogRestoredException createRestoredException() {
        return new CatalogRestoredException("in schema " + schema);
    }

    @Override
    public boolean isTransient(SQLException e) {
        return PostgresErrors.isTransient(e);
    }

    @Override
    public boolean isServerLost(SQLException e) {
        return PostgresErrors.isServerLost(e);
    }

    @Override
    public boolean isCorruption(SQLException e) {
        return PostgresErrors.isCorruption(e);
    }

    @Override
    public boolean isReplicaIdentityMissing(SQLException e) {
        return PostgresErrors.NOT_IN_PREREQUISITE_STATE.equals(e.getSQLState());
    }

    /** Commits per table, so that a lock timeout on one table does not roll back the others. */
    @Override
    public void setReplicaIdentities(JdbcSession session) throws SQLException {
        beginWithoutWriteLock(session);
        List<String> tables = PostgresTableProperties.listWithoutReplicaIdentity(session);
        rollback(session);
        for (String table : tables) {
            beginWithoutWriteLock(session);
            PostgresTableProperties.setReplicaIdentity(session, table);
            commit(session);
        }
    }

    @Override
    public void createTable(JdbcSession session, String name, String definition)
            throws SQLException {
        CatalogDialect.super.createTable(session, name, definition);
        if (!definition.matches("(?s)[^\"]*PRIMARY KEY[^\"]*")) {
            PostgresTableProperties.setReplicaIdentity(session, name);
        }
    }

    @Override
    public void copyPrivileges(JdbcSession session, String template, String table)
            throws SQLException {
        PostgresTableProperties.copyPrivileges(session, template, table);
    }

    @Override
    public boolean hasTable(JdbcSession session, String name) throws SQLException {
        String sql = "SELECT count(*) FROM pg_tables WHERE schemaname = ? AND tablename = ?";
        return session.queryLong(sql, schema, name) > 0;
    }

    @Override
    public String getJsonArrayTableSql() {
        return "json_array_elements_text(?)";
    }

    @Override
    public void prepareNewLake(JdbcSession session) throws SQLException {
        // IF NOT EXISTS requires the CREATE privilege even if the schema exists.
        if (session.queryLong("SELECT count(*) FROM pg_namespace WHERE nspname = ?", schema) == 0) {
            session.execute("CREATE SCHEMA " + SqlQuoting.quoteIdentifier(schema));
        }
    }

    @Override
    public InlinedType getInlinedType(Column column) {
        var type = column.type();
        return switch (type.typeId()) {
            case BOOLEAN -> new InlinedType("BOOLEAN", StorageEncoding.BOOLEAN);
            case INT8, INT16 -> new InlinedType("SMALLINT", StorageEncoding.INTEGER);
            case INT32, INT64 -> new InlinedType(type.toSql(), StorageEncoding.INTEGER);
            case UINT8, UINT16 -> new InlinedType("INTEGER", StorageEncoding.TEXT);
            case UINT32 -> new InlinedType("BIGINT", StorageEncoding.TEXT);
            case FLOAT32 -> new InlinedType("REAL", StorageEncoding.FLOAT);
            case FLOAT64 -> new InlinedType("DOUBLE PRECISION", StorageEncoding.FLOAT);
            case VARCHAR, JSON, BLOB -> new InlinedType("BYTEA", StorageEncoding.BYTES);
            case DECIMAL, TIME, TIME_TZ, UUID, INTERVAL ->
                    new InlinedType(type.toSql(), StorageEncoding.TEXT);
            default -> new InlinedType("VARCHAR", StorageEncoding.TEXT);
        };
    }

    @Override
    public boolean canInlineColumns(List<Column> columns) {
        return columns.size() <= MAX_INLINED_COLUMNS
                && columns.stream().allMatch(column -> isValidColumnName(column.name()));
    }

    private static boolean isValidColumnName(String name) {
        return !SYSTEM_COLUMNS.contains(SqlQuoting.toLowerCaseAscii(name))
                && name.getBytes(UTF_8).length <= MAX_NAME_BYTES;
    }

    @Override
    public InlinedRowCursor selectInlinedRows(
            JdbcSession session, List<SourceColumn> columns, String fromClause)
            throws SQLException {
        return new PostgresInlinedRowCursor(session, columns, fromClause);
    }

    @Override
    public long getSizeBytes(JdbcSession session) throws SQLException {
        String select = "SELECT CAST(sum(pg_total_relation_size(c.oid)) AS BIGINT)";
        return session.queryLong(select + PostgresBackup.FROM_CATALOG_TABLES);
    }

    @Override
    public void writeBackup(JdbcSession session, Path target) throws SQLException, IOException {
        beginRead(session, null);
        try {
            PostgresBackup.write(session, target);
        } catch (SQLException e) {
            // Snapshot isolation does not preserve a table that an expiry drops, so retry.
            if (PostgresErrors.UNDEFINED_TABLE.equals(e.getSQLState())) {
                throw new SQLException(e.getMessage(), PostgresErrors.SERIALIZATION_FAILURE, e);
            }
            throw e;
        }
        rollback(session);
    }

    @Override
    public void replaceCatalog(RestoreContext context) throws SQLException, IOException {
        try (JdbcSession session = connectToWrite()) {
            new PostgresRestore(this, schema, session).replaceTables(context);
        }
    }
}
