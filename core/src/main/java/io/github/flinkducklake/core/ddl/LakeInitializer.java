package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.catalog.CatalogInitializer;
import io.github.flinkducklake.core.catalog.DataPathResolver;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.ObjectLocation;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Creates a lake, and checks that a process may write to it. */
public final class LakeInitializer {
    private final LakeContext context;
    private final MetadataCatalog catalog;
    private final DataPathResolver dataPath;
    private final FormatVersion newLakeFormat;
    private final DataPathOwnership ownership;
    private boolean isDataPathClaimed;
    private @Nullable String lakeId;

    public LakeInitializer(
            LakeContext context, DataPathResolver dataPath, FormatVersion newLakeFormat) {
        this.context = context;
        this.catalog = context.catalog();
        this.dataPath = dataPath;
        this.newLakeFormat = newLakeFormat;
        this.ownership = new DataPathOwnership(context);
    }

    /** Throws a {@link LakeException} if a job could not create or write the lake. */
    public void checkWritable() throws IOException {
        catalog.checkWritable();
        // A client may have neither the credentials for remote storage nor a route to it.
        if (!catalog.exists() && !PathUtil.isRemote(catalog.getDataPath())) {
            ownership.checkUnusedIfReachable(catalog.getDataPath());
        }
    }

    /** Throws a {@link LakeException} if {@code table} was read from a different lake. */
    public void checkSameLake(Table table) throws IOException {
        if (lakeId == null && catalog.exists()) {
            var options = catalog.read(t -> t.getMetadata().getGlobalOptions());
            lakeId = options.values().get(Table.LAKE_ID_KEY);
        }
        if (table.findLakeId().filter(id -> !id.equals(lakeId)).isPresent()) {
            throw new ValidationException(
                    "The tasks of this job see different lakes in %s, so the rows for %s cannot be"
                        + " committed. A catalog file or a local data path serves one host. On a"
                        + " cluster of several hosts, use a PostgreSQL catalog and a 'data-path' on"
                        + " shared storage, such as S3.",
                    catalog.getUri(), table.name());
        }
    }

    /** Creates the lake and the connector's own catalog tables, if they are missing. */
    public void initialize() throws IOException {
        // Storage is accessed outside the transaction, since this process may wait long for it.
        boolean isReachable =
                !catalog.exists() && ownership.checkUnusedIfReachable(catalog.getDataPath());
        if (createLakeIfAbsent() && isReachable) {
            ownership.tryWriteOwnerFile();
        }
    }

    /** As {@link #initialize}, and checks that the lake's other users see this process's files. */
    public void initializeForWriting() throws IOException {
        if (isDataPathClaimed) {
            createLakeIfAbsent();
            return;
        }
        String path = catalog.getDataPath();
        if (!context.fileIO().isSupported(path)) {
            throw new ValidationException(
                    "Flink has no file system for %s. Add its plugin to each TaskManager, or set"
                        + " 'data-path' to Flink's form of that location, such as s3://bucket/path"
                        + " for r2://, or wasbs://container@account.blob.core.windows.net/path for"
                        + " az://.",
                    path);
        }
        if (!catalog.exists()) {
            ownership.checkUnused(path);
        }
        createLakeIfAbsent();
        ownership.claim();
        isDataPathClaimed = true;
    }

    /** Also creates missing connector tables. Returns whether it created the lake. */
    private boolean createLakeIfAbsent() throws IOException {
        if (catalog.exists() && catalog.read(t -> t.getInitializer().hasCurrentConnectorTables())) {
            return false;
        }
        return catalog.write(transaction -> {
            CatalogInitializer initializer = transaction.getInitializer();
            boolean isNew = !initializer.hasLake();
            if (isNew) {
                String path = dataPath.resolveForNewLake(catalog.getUri());
                initializer.createLake(newLakeFormat, ObjectLocation.toDuckDbForm(path), 0);
                DataPathOwnership.assignLakeId(transaction);
            }
            // Reading the metadata rejects an unsupported format version.
            transaction.getMetadata();
            initializer.createConnectorTables();
            return isNew;
        });
    }
}
