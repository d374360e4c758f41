package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static io.github.flinkducklake.table.catalog.SuffixedTableName.toTableName;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.ddl.SchemaDdl;
import io.github.flinkducklake.core.ddl.SchemaDdl.SchemaProperties;
import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.runtime.ApplicationRecovery.LakeFunction;
import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.LakeOpener;
import io.github.flinkducklake.table.TableOptionMapper;
import io.github.flinkducklake.table.procedure.ProcedureEnvironment;
import io.github.flinkducklake.table.procedure.Procedures;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.ProcedureNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Exposes a lake as a Flink catalog whose databases are the lake's schemas. A lake that does not
 * exist reads as empty, and the first change creates it.
 */
final class DuckLakeCatalog extends AbstractDuckLakeCatalog {
    private final String name;
    private final Configuration options;
    private final Map<String, Procedure> procedures;

    DuckLakeCatalog(String name, Configuration options, ClassLoader classLoader) {
        this.name = name;
        this.options = options;
        var environment = new ProcedureEnvironment(name, options, classLoader);
        this.procedures = Procedures.createAll(environment, CatalogTableFactory::createReplaceSink);
    }

    private <T> T read(T resultWithoutLake, LakeFunction<T> query) {
        return LakeOpener.read(
                options, lake -> lake.exists() ? query.apply(lake) : resultWithoutLake);
    }

    private <T> T readSchemas(
            T resultWithoutLake, FunctionWithException<SchemaDdl, T, IOException> query) {
        return read(resultWithoutLake, lake -> query.apply(lake.newSchemaDdl(CommitInfo.EMPTY)));
    }

    private <T> T runSchemaDdl(
            String message, FunctionWithException<SchemaDdl, T, IOException> statement) {
        CommitInfo info = LakeOpener.createCommitInfo(options, message);
        return LakeOpener.write(options, lake -> statement.apply(lake.newSchemaDdl(info)));
    }

    private boolean runTableDdl(
            String message, FunctionWithException<TableDdl, Boolean, IOException> statement) {
        CommitInfo info = LakeOpener.createCommitInfo(options, message);
        return LakeOpener.write(options, lake -> statement.apply(lake.newTableDdl(info)));
    }

    @Override
    public Optional<Factory> getFactory() {
        return Optional.of(new CatalogTableFactory(options));
    }

    /** Fails if the catalog database is unreadable or the data path is invalid. */
    @Override
    public void open() {
        LakeOpener.read(options, Lake::getDataPath);
    }

    @Override
    public void close() {}

    @Override
    public String getDefaultDatabase() {
        return options.get(DuckLakeOptions.DEFAULT_DATABASE);
    }

    @Override
    public List<String> listDatabases() {
        return readSchemas(List.of(TableName.DEFAULT_SCHEMA), SchemaDdl::listSchemas);
    }

    @Override
    public boolean databaseExists(String database) {
        return containsName(listDatabases(), database);
    }

    private static boolean containsName(List<String> names, String name) {
        String expected = toLowerCaseAscii(name);
        return names.stream().anyMatch(each -> toLowerCaseAscii(each).equals(expected));
    }

    private void requireDatabase(String database) throws DatabaseNotExistException {
        if (!databaseExists(database)) {
            throw new DatabaseNotExistException(name, database);
        }
    }

    @Override
    public CatalogDatabase getDatabase(String database) throws DatabaseNotExistException {
        requireDatabase(database);
        Optional<SchemaProperties> stored =
                readSchemas(Optional.empty(), ddl -> ddl.findProperties(database));
        SchemaProperties properties = stored.orElse(SchemaProperties.NONE);
        var lakeOptions = TableOptionMapper.toFlinkOptions(properties.options());
        return new CatalogDatabaseImpl(lakeOptions, properties.comment());
    }

    private static SchemaProperties toSchemaProperties(CatalogDatabase database) {
        var lakeOptions = TableOptionMapper.parseLakeOptions(database.getProperties());
        return new SchemaProperties(database.getComment(), lakeOptions);
    }

    @Override
    public void createDatabase(String database, CatalogDatabase definition, boolean ignoreIfExists)
            throws DatabaseAlreadyExistException {
        SchemaProperties properties = toSchemaProperties(definition);
        boolean isCreated = runSchemaDdl("Create schema", ddl -> ddl.create(database, properties));
        if (!isCreated && !ignoreIfExists) {
            throw new DatabaseAlreadyExistException(name, database);
        }
    }

    @Override
    public void alterDatabase(
            String database, CatalogDatabase definition, boolean ignoreIfNotExists)
            throws DatabaseNotExistException {
        SchemaProperties properties = toSchemaProperties(definition);
        boolean isAltered = runSchemaDdl("Alter schema", ddl -> ddl.alter(database, properties));
        if (!isAltered && !ignoreIfNotExists) {
            throw new DatabaseNotExistException(name, database);
        }
    }

    @Override
    public void dropDatabase(String database, boolean ignoreIfNotExists, boolean cascade)
            throws DatabaseNotExistException, DatabaseNotEmptyException {
        SchemaDdl.DropResult result =
                databaseExists(database)
                        ? runSchemaDdl("Drop schema", ddl -> ddl.drop(database, cascade))
                        : SchemaDdl.DropResult.NOT_FOUND;
        if (result == SchemaDdl.DropResult.NOT_EMPTY) {
            throw new DatabaseNotEmptyException(name, database);
        }
        if (result == SchemaDdl.DropResult.NOT_FOUND && !ignoreIfNotExists) {
            throw new DatabaseNotExistException(name, database);
        }
    }

    @Override
    public List<String> listTables(String database) throws DatabaseNotExistException {
        requireDatabase(database);
        return listViewsAndTables(database);
    }

    private List<String> listViewsAndTables(String database) {
        return readSchemas(
                List.of(),
                ddl -> {
                    List<String> names = new ArrayList<>(ddl.listViews(database));
                    names.addAll(ddl.listTables(database));
                    return names;
                });
    }

    @Override
    public List<String> listViews(String database) throws DatabaseNotExistException {
        requireDatabase(database);
        return readSchemas(List.of(), ddl -> ddl.listViews(database));
    }

    @Override
    public boolean tableExists(ObjectPath path) {
        return containsName(listViewsAndTables(path.getDatabaseName()), path.getObjectName());
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
        return DeferredReplace.takeDefinition()
                .or(() -> read(Optional.<CatalogTable>empty(), lake -> findTable(lake, path)))
                .orElseThrow(() -> new TableNotExistException(name, path));
    }

    private static Optional<CatalogTable> findTable(Lake lake, ObjectPath path) throws IOException {
        var table = lake.newTableDdl(CommitInfo.EMPTY).findDescription(toTableName(path));
        if (table.isPresent()) {
            return Optional.of(
                    CatalogTableConverter.toCatalogTable(table.get().definition(), null, null));
        }
        var suffixed = SuffixedTableName.parse(path);
        var systemTable = suffixed.systemTable();
        if (systemTable != null && systemTable.existsFor(lake, suffixed.baseTable())) {
            return Optional.of(systemTable.toCatalogTable());
        }
        Long snapshotId = suffixed.snapshotId();
        return snapshotId == null
                ? Optional.empty()
                : Optional.of(getTableAtSnapshot(lake, suffixed.baseTable(), snapshotId, null));
    }

    private static CatalogTable getTableAtSnapshot(
            Lake lake, TableName name, long snapshotId, @Nullable String metadataKeyPrefix)
            throws IOException {
        var table = lake.newSnapshotResolver().resolveAt(name, snapshotId).table();
        var definition =
                lake.newTableDdl(CommitInfo.EMPTY).getDefinitionAtSnapshot(table, snapshotId);
        return CatalogTableConverter.toCatalogTable(definition, snapshotId, metadataKeyPrefix);
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path, long timestamp)
            throws TableNotExistException {
        Instant time = Instant.ofEpochMilli(timestamp);
        LakeFunction<Optional<CatalogTable>> findTableAtTime =
                lake -> {
                    long id = lake.newSnapshotResolver().findSnapshotIdAt(time);
                    return Optional.of(
                            getTableAtSnapshot(lake, toTableName(path), id, "snapshot " + id));
                };
        return read(Optional.empty(), findTableAtTime)
                .orElseThrow(() -> new TableNotExistException(name, path));
    }

    @Override
    public CatalogTableStatistics getTableStatistics(ObjectPath path) {
        return LakeOpener.read(options, lake -> readStatistics(lake, toTableName(path)));
    }

    private static CatalogTableStatistics readStatistics(Lake lake, TableName name)
            throws IOException {
        var state = lake.findTable(name);
        if (state.isEmpty()) {
            return CatalogTableStatistics.UNKNOWN;
        }
        // Report a count of 0 too: without a count, Flink calls listPartitions.
        long rowCount = lake.newSnapshotResolver().estimateRowCount(state.get().table());
        return new CatalogTableStatistics(rowCount, -1, -1, -1);
    }

    private static ResolvedCatalogTable requireResolved(CatalogBaseTable table) {
        if (table instanceof ResolvedCatalogTable resolved) {
            return resolved;
        }
        if (table.getTableKind() == CatalogBaseTable.TableKind.VIEW) {
            throw new ValidationException(
                    "A DuckLake catalog cannot store a Flink view, because DuckDB could not run its"
                            + " SQL. Use CREATE TEMPORARY VIEW, or create the view in DuckDB.");
        }
        throw new ValidationException(
                "A DuckLake catalog stores only regular tables. Use CREATE TABLE and INSERT.");
    }

    @Override
    public void createTable(ObjectPath path, CatalogBaseTable table, boolean ignoreIfExists)
            throws TableAlreadyExistException, DatabaseNotExistException {
        var definition = CatalogTableConverter.toDefinition(requireResolved(table));
        requireDatabase(path.getDatabaseName());
        if (DeferredReplace.isInProgress() && tableExists(path)) {
            DeferredReplace.saveDefinition(requireResolved(table));
            return;
        }
        if (!runTableDdl("Create table", ddl -> ddl.create(toTableName(path), definition, false))
                && !ignoreIfExists) {
            throw new TableAlreadyExistException(name, path);
        }
    }

    @Override
    public void alterTable(ObjectPath path, CatalogBaseTable table, boolean ignoreIfNotExists) {
        requireResolved(table);
        throw new ValidationException(
                "A new definition alone does not distinguish a renamed column from a dropped one."
                        + " Use ALTER TABLE, or pass the list of changes.");
    }

    @Override
    public void alterTable(
            ObjectPath path,
            CatalogBaseTable table,
            List<TableChange> changes,
            boolean ignoreIfNotExists)
            throws TableNotExistException {
        var applier = new TableChangeApplier(requireResolved(table), changes);
        boolean isAltered =
                runTableDdl("Alter table", ddl -> ddl.alter(toTableName(path), applier));
        if (!isAltered && !ignoreIfNotExists) {
            throw new TableNotExistException(name, path);
        }
    }

    @Override
    public void renameTable(ObjectPath path, String newName, boolean ignoreIfNotExists)
            throws TableNotExistException, TableAlreadyExistException {
        if (!tableExists(path)) {
            if (!ignoreIfNotExists) {
                throw new TableNotExistException(name, path);
            }
        } else if (!runTableDdl("Rename table", ddl -> ddl.rename(toTableName(path), newName))) {
            throw new TableAlreadyExistException(
                    name, new ObjectPath(path.getDatabaseName(), newName));
        }
    }

    @Override
    public void dropTable(ObjectPath path, boolean ignoreIfNotExists)
            throws TableNotExistException {
        boolean exists = tableExists(path);
        if (exists && DeferredReplace.isInProgress()) {
            return;
        }
        boolean isDropped = exists && runTableDdl("Drop table", ddl -> ddl.drop(toTableName(path)));
        if (!isDropped && !ignoreIfNotExists) {
            throw new TableNotExistException(name, path);
        }
    }

    @Override
    public List<String> listProcedures(String database) throws DatabaseNotExistException {
        if (toLowerCaseAscii(database).equals(Procedures.DATABASE)) {
            return List.copyOf(procedures.keySet());
        }
        requireDatabase(database);
        return List.of();
    }

    @Override
    public Procedure getProcedure(ObjectPath path) throws ProcedureNotExistException {
        Procedure procedure = procedures.get(toLowerCaseAscii(path.getObjectName()));
        if (procedure == null
                || !toLowerCaseAscii(path.getDatabaseName()).equals(Procedures.DATABASE)) {
            throw new ProcedureNotExistException(name, path);
        }
        return procedure;
    }
}
