package io.github.flinkducklake.core.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.store.SchemaStore;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.io.InputStream;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Creates the catalog's tables: those of DuckLake, and the connector's own. */
public record CatalogInitializer(JdbcSession session, CatalogDialect dialect) {
    private static final long CONNECTOR_TABLES_VERSION = 2;
    private static final Pattern CREATE_TABLE =
            Pattern.compile("(?s)CREATE TABLE (\\w+)\\s*\\((.*)\\)");

    /** Returns whether a lake exists. Reports a lake without its metadata table as corrupt. */
    public boolean hasLake() throws SQLException {
        if (hasMetadataTable()) {
            return true;
        }
        boolean hasSnapshots = dialect.hasTable(session, "ducklake_snapshot");
        // Checks again, because DuckDB may have created the lake between the two queries.
        if (hasSnapshots && !hasMetadataTable()) {
            throw JdbcSession.createDamageException("table ducklake_metadata is missing");
        }
        return hasSnapshots;
    }

    boolean hasMetadataTable() throws SQLException {
        return dialect.hasTable(session, "ducklake_metadata");
    }

    public void createLake(FormatVersion format, String dataPath, long firstSnapshot)
            throws SQLException, IOException {
        dialect.prepareNewLake(session);
        runScript("ducklake-1.0.sql");
        if (format == FormatVersion.V1_1) {
            runScript("ducklake-1.1.sql");
        }
        var metadata = session.insertInto("ducklake_metadata", "\"key\", \"value\"");
        metadata.values("version", format);
        metadata.values("created_by", "flink-connector-ducklake");
        metadata.values("data_path", dataPath);
        metadata.values("encrypted", "false");
        PendingSnapshot first = PendingSnapshot.createInitial(session, firstSnapshot);
        new SchemaStore(session).createSchema(first, TableName.DEFAULT_SCHEMA);
        first.complete();
    }

    /** Returns whether the connector's tables exist, in any version. */
    public boolean hasConnectorTables() throws SQLException {
        return getConnectorTablesVersion() > 0;
    }

    /** Returns whether {@link #createConnectorTables} has nothing to do. */
    public boolean hasCurrentConnectorTables() throws SQLException {
        return getConnectorTablesVersion() == CONNECTOR_TABLES_VERSION;
    }

    private long getConnectorTablesVersion() throws SQLException {
        if (!dialect.hasTable(session, "flink_ducklake_version")) {
            return 0;
        }
        long version = session.queryLong("SELECT version FROM flink_ducklake_version");
        if (version > CONNECTOR_TABLES_VERSION) {
            throw new LakeException(
                    "A newer connector has used this lake (its tables have version %d, and this"
                            + " connector supports %d). Upgrade the connector.",
                    version, CONNECTOR_TABLES_VERSION);
        }
        return version;
    }

    /** Creates the connector's tables, or migrates them to the current version. */
    public void createConnectorTables() throws SQLException, IOException {
        long version = getConnectorTablesVersion();
        if (version < 1) {
            runScript("connector-tables.sql");
        }
        if (version < 2) {
            for (String table : runScript("connector-tables-2.sql")) {
                dialect.copyPrivileges(session, "flink_ducklake_marker", table);
            }
            replaceEpoch();
            session.update("DELETE FROM flink_ducklake_version");
            session.insertInto("flink_ducklake_version", "version")
                    .values(CONNECTOR_TABLES_VERSION);
        }
    }

    /** Assigns a new epoch, which fails the transactions of all writers that are already open. */
    public void replaceEpoch() throws SQLException {
        session.update("DELETE FROM flink_ducklake_epoch");
        session.insertInto("flink_ducklake_epoch", "epoch").values(UUID.randomUUID());
    }

    /** Returns the bundled SQL script {@code name} without its comments. */
    static String readScript(String name) throws IOException {
        try (InputStream in = requireNonNull(CatalogInitializer.class.getResourceAsStream(name))) {
            return new String(in.readAllBytes(), UTF_8).replaceAll("--.*", "");
        }
    }

    /** Returns the names of the tables that the script created. */
    private List<String> runScript(String name) throws SQLException, IOException {
        List<String> tables = new ArrayList<>();
        CatalogDialect.MetadataTypes types = dialect.getMetadataTypes();
        String script =
                readScript(name)
                        .replace("$flag", types.booleanType())
                        .replace("$uuid", types.uuidType())
                        .replace("$time", types.timestampType());
        for (String statement : script.split(";", -1)) {
            Matcher create = CREATE_TABLE.matcher(statement.strip());
            if (create.matches()) {
                dialect.createTable(session, create.group(1), create.group(2));
                tables.add(create.group(1));
            } else if (!statement.isBlank()) {
                session.execute(statement.strip());
            }
        }
        return tables;
    }

    /** Returns the catalog's size on disk, less its free pages if the database reports them. */
    public long getSizeBytes() throws SQLException {
        return dialect.getSizeBytes(session);
    }
}
