package io.github.flinkducklake.core.testing;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.RawCatalog;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/**
 * A catalog and a data directory for one test. The lake does not exist until a writer creates it.
 */
public class LakeFixture implements AutoCloseable {
    public static final int POSTGRES_PORT = Integer.getInteger("postgres.port", 56432);
    public static final int PGBOUNCER_PORT = Integer.getInteger("pgbouncer.port", 56433);

    public static final CommitInfo COMMIT_INFO = new CommitInfo("test", "test", null);

    static {
        Awaitility.setDefaultTimeout(Duration.ofMinutes(2));
        Awaitility.setDefaultPollInterval(Duration.ofMillis(20));
    }

    private final CatalogKind kind;

    /** The port that the connector uses. */
    private final int port;

    /** The port that DuckDB and the test's own SQL use. */
    private final int directPort;

    private final String remoteDataLocation;
    private final Path directory;
    private final String schema = "lake_" + UUID.randomUUID().toString().replace("-", "");
    private final List<DuckDbProcess> duckDbProcesses = new ArrayList<>();
    private DuckDbProcess duckDb;
    private boolean singleThreadedDuckDb;
    private String formatVersion;

    public LakeFixture(CatalogKind kind) {
        this(kind, POSTGRES_PORT, null);
    }

    /** {@code remoteDataLocation} replaces the local data path, unless it is null. */
    public LakeFixture(CatalogKind kind, int port, String remoteDataLocation) {
        this.kind = kind;
        this.port = port;
        this.directPort = port == PGBOUNCER_PORT ? POSTGRES_PORT : port;
        this.remoteDataLocation = remoteDataLocation;
        this.formatVersion =
                kind == CatalogKind.SQLITE_1_0 || !DuckDbProcess.IS_DUCKDB_2 ? "1.0" : null;
        try {
            this.directory = Files.createTempDirectory("ducklake-test").toRealPath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Saves the CPU time that DuckDB's idle threads spend spinning in a test with many small
     * queries.
     */
    public LakeFixture withSingleThreadedDuckDb() {
        singleThreadedDuckDb = true;
        return this;
    }

    /**
     * Sets the format of the lake, whoever creates it. Without it, the creator's default applies.
     */
    public LakeFixture withFormatVersion(String version) {
        formatVersion = version;
        return this;
    }

    /** Returns null if the default of the creator applies. */
    public String getFormatVersion() {
        return formatVersion;
    }

    public boolean isSqlite() {
        return kind == CatalogKind.SQLITE || kind == CatalogKind.SQLITE_1_0;
    }

    /** Whether a flush or a merge takes two phases. */
    public boolean hasTwoPhases() {
        return isSqlite() && "1.0".equals(formatVersion);
    }

    public boolean isPostgres() {
        return kind == CatalogKind.POSTGRES;
    }

    /** The value of {@code data-path}. */
    public String getDataLocation() {
        return remoteDataLocation == null ? getDataDirectory() + "/" : remoteDataLocation;
    }

    public Path getDirectory() {
        return directory;
    }

    public Path getCatalogFile() {
        return directory.resolve(isSqlite() ? "my lake.sqlite" : "my lake.ducklake");
    }

    public Path getDataDirectory() {
        return directory.resolve("data");
    }

    public String getCatalogUri() {
        if (isPostgres()) {
            return getPostgresCatalogUri(port);
        }
        return (isSqlite() ? "sqlite:" : "") + getCatalogFile();
    }

    public static String getPostgresCatalogUri(int port) {
        return "postgres:host=127.0.0.1 port=" + port + " dbname=lake user=lake";
    }

    /** Returns null for a file catalog. */
    public String getMetadataSchema() {
        return !isPostgres() ? null : schema;
    }

    public Lake open() {
        return open(new LocalFileIO());
    }

    public LakeConnectionConfig getConnectionConfig() {
        return LakeConnectionConfig.parse(
                        getCatalogUri(),
                        new CatalogUri.ConnectionProperties(null, null, getMetadataSchema()),
                        getDataLocation())
                .withFormatVersion(formatVersion);
    }

    public Lake open(FileIO fileIO) {
        return Lake.open(getConnectionConfig(), fileIO);
    }

    public static EmbeddedDuckDb newEmbeddedDuckDb() {
        return new EmbeddedDuckDb(new LocalFileIO().getTemporaryDirectory());
    }

    /** Returns the request of a scheduled cycle, on all tables if {@code table} is null. */
    public static MaintenanceRequest newScheduledRequest(UUID table, Duration interval) {
        return new MaintenanceRequest(
                table, false, null, interval, COMMIT_INFO, text -> {}, ShardAssignment.ALL);
    }

    /** Runs one action as a scheduled maintenance cycle does, without waiting for readers. */
    public static ActionResult runScheduled(Lake lake, MaintenanceAction action, UUID table)
            throws IOException {
        return lake.newMaintenanceCycle(
                        newScheduledRequest(table, Duration.ZERO), BackupSettings.DEFAULTS)
                .runAction(action)
                .throwIfFailed();
    }

    /** Runs one action manually on all tables. */
    public ActionResult runAction(MaintenanceAction action) throws IOException {
        try (Lake lake = open()) {
            return lake.newMaintenanceCycle(
                            MaintenanceRequest.ofManualRun(COMMIT_INFO), BackupSettings.DEFAULTS)
                    .runAction(action)
                    .throwIfFailed();
        }
    }

    /** Creates the lake if it is missing, and the connector's tables in it. */
    public void create() throws IOException {
        try (Lake lake = open()) {
            lake.initialize();
        }
    }

    public static Table getTable(Lake lake, String name) throws IOException {
        return lake.findTable(TableName.parse(name)).orElseThrow().table();
    }

    /**
     * Runs {@code actions} during an open read transaction, so that a two-phase replacement stays
     * pending.
     */
    public <T> T runWithOpenReader(Callable<T> actions) throws Exception {
        if (kind == CatalogKind.DUCKDB) {
            return actions.call();
        }
        try (Connection reader = connect();
                Statement statement = reader.createStatement()) {
            reader.setAutoCommit(!isSqlite());
            statement.executeQuery("SELECT count(*) FROM ducklake_snapshot").close();
            return actions.call();
        }
    }

    /** Runs the connector's flush, up to the end of its first phase. */
    public ActionResult startFlush(String table) throws Exception {
        try (Lake lake = open()) {
            return runWithOpenReader(() ->
                    runScheduled(lake, MaintenanceAction.FLUSH, getTable(lake, table).uuid()));
        }
    }

    public void completePendingReplacements(String table) throws IOException {
        try (Lake lake = open()) {
            Awaitility.await()
                    .until(() ->
                            lake.getFlushAction()
                                    .completeSecondPhase(
                                            getTable(lake, table),
                                            MaintenanceRequest.ofManualRun(COMMIT_INFO)));
        }
    }

    /** Runs the connector's flush to completion. */
    public ActionResult flush(String table) throws Exception {
        ActionResult result = startFlush(table);
        completePendingReplacements(table);
        return result;
    }

    /**
     * Returns the reference reader, which stays attached and so keeps its caches. It creates a
     * missing lake.
     */
    public DuckDbProcess getDuckDb() {
        if (duckDb == null) {
            duckDb = newDuckDb();
        }
        return duckDb;
    }

    /** Starts and attaches another reference reader. */
    public DuckDbProcess newDuckDb() {
        DuckDbProcess process = new DuckDbProcess();
        duckDbProcesses.add(process);
        if (singleThreadedDuckDb) {
            process.query("SET threads = 1");
        }
        if (isPostgres()) {
            querySql("CREATE SCHEMA IF NOT EXISTS " + schema);
        }
        String attach =
                "ATTACH %s AS lake (DATA_PATH %s%s%s); USE lake"
                        .formatted(
                                SqlQuoting.quoteLiteral(
                                        "ducklake:"
                                                + (isPostgres()
                                                        ? getPostgresCatalogUri(directPort)
                                                        : getCatalogUri())),
                                SqlQuoting.quoteLiteral(getDataLocation()),
                                isPostgres() ? ", METADATA_SCHEMA '" + schema + "'" : "",
                                formatVersion != null && DuckDbProcess.IS_DUCKDB_2 && !exists()
                                        ? ", DUCKLAKE_VERSION '" + formatVersion + "'"
                                        : "");
        if (kind == CatalogKind.DUCKDB) {
            process.attachForEachStatement(attach);
        } else {
            process.query(attach);
        }
        return process;
    }

    public Connection connect() throws SQLException {
        return isSqlite()
                ? connectToSqlite(getCatalogFile(), 60_000)
                : DriverManager.getConnection(
                        "jdbc:postgresql://127.0.0.1:%d/lake?user=lake&currentSchema=%s"
                                .formatted(directPort, schema));
    }

    /** Through the connector's copy of the driver: a second one would break SQLite's locks. */
    public static Connection connectToSqlite(Path file, int busyMillis) throws SQLException {
        return JdbcDriverLoader.getSqliteDriver()
                .connect("jdbc:sqlite:" + file + "?busy_timeout=" + busyMillis, new Properties());
    }

    /** Runs SQL on the catalog itself, and returns the first column. */
    public List<String> querySql(String sql) {
        return withConnection(connection -> queryFirstColumn(connection, sql));
    }

    public void executeInTransaction(List<String> statements) {
        List<String> script = new ArrayList<>(statements);
        // RawCatalog manages the transaction on a DuckDB file.
        if (kind != CatalogKind.DUCKDB) {
            script.add(0, isSqlite() ? "BEGIN IMMEDIATE" : "BEGIN");
            script.add("COMMIT");
        }
        withConnection(connection -> {
            for (String statement : script) {
                queryFirstColumn(connection, statement);
            }
            return script.size();
        });
    }

    private <T> T withConnection(RawCatalog.Callback<T> callback) {
        try {
            if (kind == CatalogKind.DUCKDB) {
                return RawCatalog.runInTransaction(getConnectionConfig().catalog(), callback);
            }
            try (Connection connection = connect()) {
                return callback.apply(connection);
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    public static List<String> queryFirstColumn(Connection connection, String sql)
            throws SQLException {
        List<String> values = new ArrayList<>();
        try (Statement statement = connection.createStatement()) {
            if (statement.execute(sql)) {
                ResultSet result = statement.getResultSet();
                while (result.next()) {
                    values.add(result.getString(1));
                }
            }
        }
        return values;
    }

    public long queryLong(String sql) {
        return Long.parseLong(querySql(sql).get(0));
    }

    public boolean exists() {

        return isPostgres()
                ? queryLong("SELECT count(*) FROM pg_tables WHERE schemaname = '" + schema + "'")
                        > 0
                : Files.exists(getCatalogFile())
                        && queryLong(
                                        "SELECT count(*) FROM sqlite_master WHERE name ="
                                                + " 'ducklake_metadata'")
                                > 0;
    }

    /** The rows ever added to the lake; 0 before it exists. */
    public long countCommittedRows() {
        return exists()
                ? queryLong("SELECT coalesce(sum(record_count), 0) FROM ducklake_table_stats")
                : 0;
    }

    public long countSnapshots() {
        return queryLong("SELECT count(*) FROM ducklake_snapshot");
    }

    public long countDataFiles() {
        return queryLong("SELECT count(*) FROM ducklake_data_file WHERE end_snapshot IS NULL");
    }

    /** All rows in inlined tables, including deleted ones. */
    public long countInlinedRows() {
        return querySql("SELECT table_name FROM ducklake_inlined_data_tables").stream()
                .mapToLong(name -> queryLong("SELECT count(*) FROM " + name))
                .sum();
    }

    public List<Path> listFilesOnDisk() throws IOException {
        if (!Files.exists(getDataDirectory())) {
            return List.of();
        }
        try (Stream<Path> files = Files.walk(getDataDirectory())) {
            return files.filter(Files::isRegularFile)
                    .filter(file -> !file.startsWith(getDataDirectory().resolve("_flink_ducklake")))
                    .toList();
        }
    }

    /**
     * The sorted {@code id} column of an append-only table in schema {@code main}. Stock DuckDB
     * reads it if this run has it; otherwise the catalog's rows and files are read directly.
     */
    public List<Long> readIds(String table) {
        return CatalogKind.INTEROP
                ? getDuckDb()
                        .queryLongs(
                                "SELECT id FROM "
                                        + SqlQuoting.quoteIdentifier(table)
                                        + " ORDER BY id")
                : StoredIdReader.readIds(this, table);
    }

    @Override
    public void close() throws IOException {
        duckDbProcesses.forEach(DuckDbProcess::close);
        if (isPostgres()) {
            querySql("DROP SCHEMA IF EXISTS " + schema + " CASCADE");
        }
        Directories.deleteRecursively(directory);
    }

    @Override
    public String toString() {
        return kind.name();
    }
}
