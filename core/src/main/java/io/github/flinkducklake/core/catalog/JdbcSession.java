package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;

import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection to the catalog. It caches prepared statements, of which a commit reuses many. */
public final class JdbcSession implements AutoCloseable {
    /** The SQLSTATE of a corrupt catalog. */
    static final String DATA_CORRUPTED = "XX001";

    private static final Logger LOG = LoggerFactory.getLogger(JdbcSession.class);
    private static final int MAX_STATEMENTS = 256;
    private static final int MAX_CACHED_TABLES = 256;

    /** On SQLite, DuckDB compares times as strings with a UTC cutoff that has a T separator. */
    private static final DateTimeFormatter TIME_FORMAT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSxxx", Locale.ROOT)
                    .withZone(ZoneOffset.UTC);

    /** Converts the current row of a result. */
    public interface RowMapper<T> {
        T map(ResultSet row) throws SQLException;
    }

    /** Processes the current row of a result. */
    public interface RowConsumer {
        void accept(ResultSet row) throws SQLException;
    }

    /** Inserts one row into the columns given to {@link #insertInto}. */
    public interface RowInserter {
        void values(@Nullable Object... values) throws SQLException;
    }

    /** The column names of tables, which only a format migration changes. */
    static final class ColumnCache {
        private final Map<String, List<String>> namesByTable = new HashMap<>();
        private @Nullable FormatVersion format;

        void clear() {
            namesByTable.clear();
        }
    }

    private final Connection connection;
    private final Map<String, PreparedStatement> statements;
    private final ColumnCache columnCache;
    private Runnable onClose = () -> {};
    private @Nullable FormatVersion format;

    public JdbcSession(Connection connection) {
        this(connection, new HashMap<>(), new ColumnCache());
    }

    public JdbcSession(Connection connection, Runnable onClose) {
        this(connection);
        this.onClose = onClose;
    }

    /** Wraps a pooled connection, whose {@code statements} outlive this session. */
    JdbcSession(
            Connection connection, Map<String, PreparedStatement> statements, ColumnCache cache) {
        this.connection = connection;
        this.statements = statements;
        this.columnCache = cache;
    }

    /** Reports a catalog whose database works, but lacks a table or row that every lake has. */
    public static SQLException createDamageException(String message) {
        return new SQLException(message, DATA_CORRUPTED);
    }

    /** Returns the lake's format as of the current transaction. */
    public FormatVersion getFormat() throws SQLException {
        if (format != null) {
            return format;
        }
        String sql = "SELECT \"value\" FROM ducklake_metadata WHERE \"key\" = 'version'";
        return setFormat(FormatVersion.of(queryOne(sql, row -> row.getString(1))));
    }

    public FormatVersion setFormat(FormatVersion current) {
        if (current != columnCache.format) {
            columnCache.clear();
        }
        format = current;
        columnCache.format = current;
        return current;
    }

    public Connection getConnection() {
        return connection;
    }

    /** Returns a cached statement with {@code arguments} bound. The caller must not close it. */
    public PreparedStatement prepare(String sql, @Nullable Object... arguments)
            throws SQLException {
        PreparedStatement statement = statements.get(sql);
        if (statement == null) {
            statement = connection.prepareStatement(sql);
            statements.put(sql, statement);
        }
        for (int i = 0; i < arguments.length; i++) {
            bind(statement, i + 1, arguments[i]);
        }
        return statement;
    }

    /** Bounds the caches between transactions, since each schema version adds statements. */
    void reset() throws SQLException {
        format = null;
        if (statements.size() > MAX_STATEMENTS) {
            closeStatements();
        }
        if (columnCache.namesByTable.size() > MAX_CACHED_TABLES) {
            columnCache.clear();
        }
    }

    public void closeStatements() throws SQLException {
        for (PreparedStatement statement : statements.values()) {
            statement.close();
        }
        statements.clear();
        columnCache.clear();
    }

    private static void bind(PreparedStatement statement, int index, @Nullable Object value)
            throws SQLException {
        if (value == null) {
            statement.setNull(index, Types.OTHER);
        } else if (value instanceof Instant time) {
            statement.setString(index, TIME_FORMAT.format(time));
        } else if (value instanceof Number || value instanceof Boolean) {
            statement.setObject(index, value);
        } else {
            statement.setString(index, value.toString());
        }
    }

    /** Returns the quoted column names of {@code table}, cached until the format changes. */
    public List<String> getColumnNames(String table) throws SQLException {
        List<String> names = columnCache.namesByTable.get(table);
        if (names != null) {
            return names;
        }
        names = new ArrayList<>();
        String sql = "SELECT * FROM " + quoteIdentifier(table) + " LIMIT 0";
        // Not prepared: a migration would change the result type of a cached statement.
        try (Statement statement = connection.createStatement();
                ResultSet empty = statement.executeQuery(sql)) {
            ResultSetMetaData columns = empty.getMetaData();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                names.add(quoteIdentifier(columns.getColumnName(i)));
            }
        }
        columnCache.namesByTable.put(table, names);
        return names;
    }

    /** Executes {@code sql} without caching it, and returns the update count. */
    public int execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
            return statement.getUpdateCount();
        }
    }

    public int update(String sql, @Nullable Object... arguments) throws SQLException {
        return prepare(sql, arguments).executeUpdate();
    }

    /** Names the {@code columns}, so that the insert remains valid if a later format adds some. */
    public RowInserter insertInto(String table, String columns) {
        return values -> update(buildInsertSql(table, columns, values.length), values);
    }

    public static String buildInsertSql(String table, String columns, int columnCount) {
        String placeholders = "?" + ", ?".repeat(columnCount - 1);
        return "INSERT INTO " + table + " (" + columns + ") VALUES (" + placeholders + ")";
    }

    public void forEachRow(String sql, RowConsumer consumer, @Nullable Object... arguments)
            throws SQLException {
        try (ResultSet result = prepare(sql, arguments).executeQuery()) {
            while (result.next()) {
                consumer.accept(result);
            }
        }
    }

    public <T> List<T> queryList(String sql, RowMapper<T> mapper, @Nullable Object... arguments)
            throws SQLException {
        List<T> rows = new ArrayList<>();
        forEachRow(sql, row -> rows.add(mapper.map(row)), arguments);
        return rows;
    }

    /** Returns the mapped rows in their order, grouped by the id in the first column. */
    public <T> Map<Long, List<T>> queryGrouped(String sql, RowMapper<T> mapper, Object... arguments)
            throws SQLException {
        Map<Long, List<T>> groups = new HashMap<>();
        RowMapper<List<T>> group =
                row -> groups.computeIfAbsent(row.getLong(1), id -> new ArrayList<>());
        forEachRow(sql, row -> group.map(row).add(mapper.map(row)), arguments);
        return groups;
    }

    public <T> Optional<T> queryOptional(
            String sql, RowMapper<T> mapper, @Nullable Object... arguments) throws SQLException {
        return queryList(sql, mapper, arguments).stream().findFirst();
    }

    /** Returns the first row. An empty result is reported as a corrupt catalog. */
    public <T> T queryOne(String sql, RowMapper<T> mapper, @Nullable Object... arguments)
            throws SQLException {
        return queryOptional(sql, mapper, arguments)
                .orElseThrow(() -> createDamageException("The catalog has no row for: " + sql));
    }

    public long queryLong(String sql, @Nullable Object... arguments) throws SQLException {
        return queryOne(sql, row -> row.getLong(1), arguments);
    }

    public List<Long> queryLongs(String sql, @Nullable Object... arguments) throws SQLException {
        return queryList(sql, row -> row.getLong(1), arguments);
    }

    /** Like {@link #queryList}, for a statement that will not be repeated. */
    public <T> List<T> queryListUncached(String sql, RowMapper<T> mapper) throws SQLException {
        try {
            return queryList(sql, mapper);
        } finally {
            evictStatement(sql);
        }
    }

    /** Closes the cached statement of {@code sql}, which will not be repeated. */
    public void evictStatement(String sql) throws SQLException {
        PreparedStatement statement = statements.remove(sql);
        if (statement != null) {
            statement.close();
        }
    }

    public static @Nullable Long readNullableLong(ResultSet row, int column) throws SQLException {
        long value = row.getLong(column);
        return row.wasNull() ? null : value;
    }

    /** Reads {@code begin_snapshot} at {@code column} and {@code end_snapshot} after it. */
    public static SnapshotRange readLifetime(ResultSet row, int column) throws SQLException {
        return new SnapshotRange(row.getLong(column), readNullableLong(row, column + 1));
    }

    /** Reads {@code path} at {@code column} and {@code path_is_relative} after it. */
    public static String readLocation(String parent, ResultSet row, int column)
            throws SQLException {
        String path = row.getString(column);
        if (path == null) {
            return parent;
        }
        return row.getBoolean(column + 1) ? parent + path : PathUtil.parseStoredPath(path);
    }

    /** Parses a timestamp selected as a string. DuckDB writes one in its process's time zone. */
    public static Instant parseTime(String text) {
        return OffsetDateTime.parse(text.replace(' ', 'T')).toInstant();
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            LOG.warn("Cannot close the catalog connection", e);
        }
        onClose.run();
    }
}
