package io.github.flinkducklake.core;

import io.github.flinkducklake.core.backup.BackupManager;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.backup.CatalogRebuild;
import io.github.flinkducklake.core.backup.CatalogRestore;
import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.commit.ReplacedTableResolver;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.ddl.LakeInitializer;
import io.github.flinkducklake.core.ddl.LakeOptionStore;
import io.github.flinkducklake.core.ddl.SchemaDdl;
import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.inspect.IntegrityCheck;
import io.github.flinkducklake.core.inspect.LakeInspector;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.maintenance.MaintainableLake;
import io.github.flinkducklake.core.maintenance.MaintenanceCycle;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction;
import io.github.flinkducklake.core.maintenance.flush.ForcedFlush;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.scan.SnapshotResolver;
import io.github.flinkducklake.core.upsert.KeyPrecision;
import io.github.flinkducklake.core.upsert.UpsertCommitter;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.SinkCatalog;
import io.github.flinkducklake.core.write.WriteMode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * The entry point to one DuckLake, for use by one thread. It connects to the catalog and starts
 * DuckDB on first use, and delegates each operation to the package of its subject.
 */
public final class Lake implements SinkCatalog, MaintainableLake {
    private final LakeConnectionConfig config;
    private final MetadataCatalog catalog;
    private final FileIO fileIO;
    private final EmbeddedDuckDb duckDb;
    private final LakeContext context;
    private final LakeInitializer initializer;
    private final FlushInlinedDataAction flushAction;

    public Lake(LakeConnectionConfig config, MetadataCatalog catalog, FileIO fileIO) {
        this.config = config;
        this.catalog = catalog;
        this.fileIO = fileIO;
        this.duckDb = new EmbeddedDuckDb(fileIO.getTemporaryDirectory());
        this.context = new LakeContext(catalog, duckDb, fileIO, ForcedFlush::new);
        this.initializer = new LakeInitializer(context, config.dataPath(), config.newLakeFormat());
        this.flushAction = new FlushInlinedDataAction(context);
    }

    public static Lake open(LakeConnectionConfig config, FileIO fileIO) {
        var catalog = MetadataCatalog.forWriting(config.catalog(), config.dataPath());
        return new Lake(config, catalog, fileIO);
    }

    /** For manual operations: fails within seconds if the lake is missing or unreachable. */
    public static Lake openExisting(LakeConnectionConfig config, FileIO fileIO) throws IOException {
        try (Lake lake = openReadOnly(config, fileIO)) {
            lake.requireExists().getGlobalOptions();
        }
        return open(config, fileIO);
    }

    /** For planning: creates nothing, and fails within seconds if the catalog is unreadable. */
    public static Lake openReadOnly(LakeConnectionConfig config, FileIO fileIO) {
        var catalog = MetadataCatalog.forInspection(config.catalog(), config.dataPath());
        return new Lake(config, catalog, fileIO);
    }

    /** Returns an engine that scans splits without a catalog. The caller closes it. */
    public static ParquetEngine newScanEngine(Path tempDirectory) {
        return EmbeddedDuckDb.forReading(tempDirectory);
    }

    /** Throws if this JVM lacks an option that reading or writing files requires. */
    public static void checkJvmOptions() {
        EmbeddedDuckDb.checkJvmOptions();
    }

    /** Names the job in the error of a restore that this lake blocks. Call it before any use. */
    public Lake setJob(String jobId, String jobName) {
        catalog.setJob(jobId, jobName);
        return this;
    }

    /** Runs reads on the connections that are reserved for sinks. */
    public Lake prioritizeReads() {
        catalog.prioritizeReads();
        return this;
    }

    @Override
    public LakeContext getContext() {
        return context;
    }

    /** Throws a {@link LakeException} if a job could not create or write the lake. */
    public void checkWritable() throws IOException {
        initializer.checkWritable();
    }

    @Override
    public void checkSameLake(Table table) throws IOException {
        initializer.checkSameLake(table);
    }

    @Override
    public void initialize() throws IOException {
        initializer.initialize();
    }

    @Override
    public void initializeForWriting() throws IOException {
        initializer.initializeForWriting();
    }

    /** Returns the lake's data path, or the one that it would get if it were created now. */
    public String getDataPath() throws IOException {
        return catalog.getDataPath();
    }

    @Override
    public boolean exists() throws IOException {
        return catalog.exists();
    }

    @Override
    public Lake requireExists() throws IOException {
        if (!exists()) {
            throw new ValidationException(
                    "There is no DuckLake in %s. Check 'catalog', and for PostgreSQL"
                            + " 'metadata-schema'.",
                    config.catalog());
        }
        return this;
    }

    @Override
    public LakeOptions getGlobalOptions() throws IOException {
        return exists()
                ? catalog.read(t -> t.getMetadata().getGlobalOptions())
                : new LakeOptions(Map.of());
    }

    @Override
    public Table requireTable(TableName name) throws IOException {
        requireExists();
        return catalog.read(t -> t.getTableStore().getRequired(name)).table();
    }

    @Override
    public Optional<TableState> findTable(TableName name) throws IOException {
        return find(t -> t.getTableStore().find(name));
    }

    @Override
    public Optional<TableState> findTable(UUID uuid) throws IOException {
        return find(t -> t.getTableStore().find(uuid));
    }

    @Override
    public Optional<TableState> findReplacementTable(UUID droppedUuid, TableName name)
            throws IOException {
        return find(t -> ReplacedTableResolver.findReplacement(t, droppedUuid, name));
    }

    @Override
    public Optional<CommitMarker> findCommitMarker(UUID writerId) throws IOException {
        if (exists() && catalog.read(t -> t.getInitializer().hasConnectorTables())) {
            return catalog.read(t -> t.getMarkerStore().find(writerId));
        }
        return Optional.empty();
    }

    private <T> Optional<T> find(MetadataCatalog.TransactionCallback<Optional<T>> query)
            throws IOException {
        return exists() ? catalog.read(query) : Optional.empty();
    }

    @Override
    public Table getTableAtSnapshot(Table table, long snapshotId) throws IOException {
        return catalog.read(t -> t.getTableStore().withColumnsAt(table, snapshotId));
    }

    @Override
    public TableState findOrCreateTable(
            TableName name, TableDefinition definition, CommitInfo commitInfo) throws IOException {
        initialize();
        Optional<TableState> found = findTable(name);
        if (found.isPresent()) {
            return found.get();
        }
        newTableDdl(commitInfo).create(name, definition, true);
        return catalog.read(t -> t.getTableStore().getRequired(name));
    }

    @Override
    public Table planTable(TableName name, WriteMode.CreateOrReplace mode) throws IOException {
        return catalog.read(t ->
                t.getTableCreator()
                        .planTable(t.getMetadata(), name, mode.uuid(), mode.definition()));
    }

    /** Keeps maintenance from deleting the marker of {@code writerId}: a savepoint refers to it. */
    public void retainCommitMarker(UUID writerId) throws IOException {
        catalog.write(t -> {
            t.getMarkerStore().retain(writerId);
            return true;
        });
    }

    public SchemaDdl newSchemaDdl(CommitInfo commitInfo) {
        return new SchemaDdl(catalog, commitInfo);
    }

    public TableDdl newTableDdl(CommitInfo commitInfo) {
        return new TableDdl(context, commitInfo);
    }

    public LakeOptionStore newOptionStore() {
        return new LakeOptionStore(catalog, duckDb);
    }

    public SnapshotResolver newSnapshotResolver() {
        return new SnapshotResolver(catalog);
    }

    /** The caller closes the result. */
    public UpsertCommitter newUpsertCommitter(List<String> keyNames, KeyPrecision precision) {
        return new UpsertCommitter(context, keyNames, precision);
    }

    @Override
    public FlushInlinedDataAction getFlushAction() {
        return flushAction;
    }

    @Override
    public MaintenanceCycle newMaintenanceCycle(MaintenanceRequest request, BackupSettings backup)
            throws IOException {
        // Without a file system for the data path, the actions that need no file still work.
        if (!request.dryRun() && fileIO.isSupported(getDataPath())) {
            initializeForWriting();
        } else if (!request.dryRun()) {
            initialize();
        }
        return new MaintenanceCycle(context, flushAction, newBackupManager(backup), request);
    }

    public BackupManager newBackupManager(BackupSettings backup) {
        return new BackupManager(catalog, duckDb, fileIO, backup);
    }

    public CatalogRestore newCatalogRestore(BackupSettings backup) {
        return new CatalogRestore(catalog, duckDb, fileIO, newBackupManager(backup));
    }

    /** Rebuilds the catalog from the data files. Rejects a catalog that has a readable lake. */
    public CatalogRebuild.Result rebuildCatalog(BackupSettings backup, Consumer<String> progress)
            throws IOException {
        try (Lake existing = openReadOnly(config, fileIO)) {
            if (existing.isReadable()) {
                throw new ValidationException(
                        "%s holds a readable lake, which has more metadata than its files. To"
                                + " rebuild anyway, use another catalog with the same --data-path.",
                        config.catalog());
            }
        }
        String dataPath = config.dataPath().resolveForNewLake(config.catalog());
        return new CatalogRebuild(catalog, duckDb, fileIO, newBackupManager(backup))
                .rebuild(config.newLakeFormat(), dataPath, progress);
    }

    private boolean isReadable() throws IOException {
        try {
            return exists() && catalog.read(CatalogTransaction::listFileReferences) != null;
        } catch (LakeException e) {
            // A rebuild replaces only a catalog file, and only if that file is corrupt.
            if (config.catalog().getFile().isEmpty() || !catalog.isCorruption(e)) {
                throw e;
            }
            return false;
        }
    }

    @Override
    public LakeInspector newInspector() {
        return new LakeInspector(catalog);
    }

    public IntegrityCheck verify(Consumer<String> progress) throws IOException {
        return IntegrityCheck.run(context, progress);
    }

    /** Releases the catalog connection. A later call connects again. */
    public void disconnect() {
        catalog.close();
    }

    @Override
    public void close() throws IOException {
        catalog.close();
        duckDb.close();
    }
}
