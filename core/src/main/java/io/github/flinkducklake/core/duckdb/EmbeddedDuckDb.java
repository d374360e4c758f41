package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.driver.JvmSingletonRegistry;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.TempDirectory;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.parquet.ParquetWriterFactory;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.CloseableUtil;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The {@link ParquetEngine} on an in-memory DuckDB. DuckDB starts on first use, so that inlined
 * commits never load it.
 */
public final class EmbeddedDuckDb implements ParquetEngine {

    private static final int MAX_IDLE_INSTANCES = 4;

    private final TempDirectory tempDirectory;
    private final boolean reusesInstances;
    private String name = "flink-ducklake-" + UUID.randomUUID();
    private final DuckDbInstance instance =
            new DuckDbInstance(DuckDbInstanceLimiter.SHARED, this::startInstance);

    /** The last {@code SET} statement of each setting, which a restarted instance needs again. */
    private final Map<String, String> changedSettings = new HashMap<>();

    private final DuckDbFooterReader footerReader = new DuckDbFooterReader(this);
    private final ExpressionSandbox sandbox =
            new ExpressionSandbox(JdbcDriverLoader.createDuckDbSettings());

    /** Keeps temporary files in a subdirectory of {@code tempRoot} until {@link #close}. */
    public EmbeddedDuckDb(Path tempRoot) {
        this(tempRoot, false);
    }

    private EmbeddedDuckDb(Path tempRoot, boolean reusesInstances) {
        this.tempDirectory = new TempDirectory(tempRoot.resolve(name));
        this.reusesInstances = reusesInstances;
    }

    /** Returns an engine for scans only. They leave no state, so its instance is pooled. */
    public static EmbeddedDuckDb forReading(Path tempRoot) {
        return new EmbeddedDuckDb(tempRoot, true);
    }

    /** Throws if Arrow cannot run in this JVM, so that a job fails before its first file. */
    public static void checkJvmOptions() {
        if (!ByteBuffer.class.getModule().isOpen("java.nio", EmbeddedDuckDb.class.getModule())) {
            throw new LakeException(
                    "The DuckLake connector writes Parquet through Apache Arrow, which needs the"
                        + " JVM option --add-opens=java.base/java.nio=ALL-UNNAMED. Flink's stock"
                        + " config.yaml has it in env.java.opts.all. Restore it there, or add it to"
                        + " the JVM options when you run from an IDE or a test.");
        }
    }

    @Override
    public DuckDbRowScanner getScanner() {
        return new DuckDbRowScanner(this);
    }

    @Override
    public ParquetWriterFactory getWriterFactory() {
        return new DuckDbWriterFactory(this);
    }

    @Override
    public DuckDbFooterReader getFooterReader() {
        return footerReader;
    }

    @Override
    public Path newTempFile() throws IOException {
        return tempDirectory.newTempFile();
    }

    /** Returns a new connection, which the caller closes. */
    public Connection connect() throws SQLException {
        return connect(() -> false);
    }

    /** See {@link DuckDbInstance#connect} for {@code isStreaming}. */
    synchronized Connection connect(BooleanSupplier isStreaming) throws SQLException {
        return instance.connect(this::openConnection, isStreaming);
    }

    /** Returns the connection that keeps the database alive between files. */
    private Connection startInstance() throws SQLException {
        Map.Entry<String, Connection> idle = reusesInstances ? getIdleInstances().poll() : null;
        if (idle != null) {
            name = idle.getKey();
            return idle.getValue();
        }
        try {
            tempDirectory.create();
        } catch (IOException e) {
            throw new SQLException("Cannot create " + tempDirectory.path(), e);
        }
        return DuckDbInstance.configure(openConnection(), changedSettings.values());
    }

    /** Returns the pooled instances by name. Starting one takes longer than a short query. */
    private static Queue<Map.Entry<String, Connection>> getIdleInstances() {
        String key = "idle-" + JdbcDriverLoader.DUCKDB_KEY;
        return JvmSingletonRegistry.getOrCreate(
                key, () -> new ArrayBlockingQueue<>(MAX_IDLE_INSTANCES));
    }

    private Connection openConnection() throws SQLException {
        Properties settings = JdbcDriverLoader.createDuckDbSettings();
        settings.setProperty("preserve_insertion_order", "false");
        settings.setProperty("jdbc_stream_results", "true");
        // Each file is read once, so a cache would only take memory.
        settings.setProperty("enable_external_file_cache", "false");
        Path spillDirectory = tempDirectory.path().resolve("spill");
        settings.setProperty("temp_directory", reusesInstances ? "" : spillDirectory.toString());
        return JdbcDriverLoader.getDuckDbDriver().connect("jdbc:duckdb::memory:" + name, settings);
    }

    /** Applies to all statements. With more than one thread, their row order is undefined. */
    void setThreadCount(int count) throws IOException {
        changeSetting("threads", Integer.toString(count));
    }

    /**
     * Raises or restores the memory limit. Near the limit, measured over the whole process, DuckDB
     * returns each freed page to the operating system, and allocating it again is slow. A statement
     * with bounded memory use can safely run with a higher limit.
     */
    void relaxMemoryLimit(boolean relaxed) throws IOException {
        String defaultLimit = JdbcDriverLoader.createDuckDbSettings().getProperty("memory_limit");
        changeSetting("memory_limit", relaxed ? "1GiB" : defaultLimit);
    }

    private synchronized void changeSetting(String setting, String value) throws IOException {
        String sql = "SET GLOBAL " + setting + " = " + quoteLiteral(value);
        if (!sql.equals(changedSettings.get(setting))) {
            try {
                instance.executeIfRunning(sql);
                changedSettings.put(setting, sql);
            } catch (SQLException e) {
                throw new IOException("Embedded DuckDB failed to run " + sql, e);
            }
        }
    }

    /** Reads the current row of a result. */
    interface RowReader<T extends @Nullable Object> {
        T read(ResultSet row) throws SQLException;
    }

    static <T extends @Nullable Object> List<T> queryList(
            Connection connection, String sql, RowReader<T> reader) throws SQLException {
        try (var statement = connection.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(reader.read(result));
            }
            return rows;
        }
    }

    /** Runs a query on one Parquet file. An error names {@code location}. */
    <T> List<T> queryFile(String location, String sql, RowReader<T> reader) throws IOException {
        try (Connection connection = connect()) {
            return queryList(connection, sql, reader);
        } catch (SQLException e) {
            throw newReadException(location, e);
        }
    }

    /** Adds {@code location} to the message, because DuckDB does not always name the file. */
    static IOException newReadException(String location, SQLException e) {
        return new IOException("Cannot read Parquet file " + location + ": " + e.getMessage(), e);
    }

    @Override
    public List<@Nullable String> evaluate(String expression, Column column, int count)
            throws IOException {
        return sandbox.evaluate(expression, column, count);
    }

    @Override
    public List<SortField> selectValidSortKeys(List<SortField> keys, List<Column> columns)
            throws IOException {
        return sandbox.selectValidSortKeys(keys, columns);
    }

    @Override
    public boolean requiresQuoting(String name) throws IOException {
        if (!name.matches("[A-Za-z_]\\w*")) {
            return true;
        }
        String sql =
                "FROM duckdb_keywords() WHERE keyword_name = "
                        + quoteLiteral(toLowerCaseAscii(name));
        try (Connection connection = connect()) {
            return !queryList(connection, sql, row -> true).isEmpty();
        } catch (SQLException e) {
            throw new IOException("Embedded DuckDB failed to list its keywords", e);
        }
    }

    @Override
    public Instant subtractInterval(Instant now, String interval) {
        try {
            return sandbox.subtractInterval(now, interval);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public synchronized void close() throws IOException {
        Connection keepAlive = instance.detach();
        changedSettings.clear();
        if (keepAlive != null
                && reusesInstances
                && getIdleInstances().offer(Map.entry(name, keepAlive))) {
            keepAlive = null;
        }
        CloseableUtil.closeAll(keepAlive, sandbox, tempDirectory);
    }
}
