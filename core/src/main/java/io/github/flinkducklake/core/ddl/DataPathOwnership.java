package io.github.flinkducklake.core.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.store.FileEntryReader;
import io.github.flinkducklake.core.catalog.store.LakeMetadata;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Assigns a data path to one lake, by an owner file that is named after the lake's id and contains
 * the catalog's URI. The file excludes a second lake, and shows whether a local directory is the
 * one that the lake's other hosts see.
 */
final class DataPathOwnership {
    private static final Logger LOG = LoggerFactory.getLogger(DataPathOwnership.class);
    private static final String DIRECTORY = PathUtil.OWNER_FILE_DIRECTORY;

    /** Set when a job has written the owner file. A DDL client may not share the directory. */
    private static final String CLAIMED_KEY = "flink_ducklake_data_path_claimed";

    private static final Pattern DEFAULT_SCHEMA_FILE =
            Pattern.compile("[^/]+/([^/=]+=[^/]*/)*(ducklake-[^/]*\\.parquet|flink-[^/]*\\.parq)");
    private static final int MAX_PROBED_FILES = 100;

    private final LakeContext context;
    private final MetadataCatalog catalog;
    private final CatalogUri catalogUri;
    private final FileIO fileIO;

    DataPathOwnership(LakeContext context) {
        this.context = context;
        this.catalog = context.catalog();
        this.catalogUri = catalog.getUri();
        this.fileIO = context.fileIO();
    }

    /**
     * Throws a {@link LakeException} if another lake has an owner file in {@code dataPath}, and
     * otherwise returns whether there is any. A file with this catalog's URI is accepted: it
     * belongs to a deleted catalog.
     */
    private boolean checkOwnerFiles(String dataPath) throws IOException {
        Map<String, String> owners = readOwners(dataPath);
        for (var owner : owners.entrySet()) {
            if (!owner.getValue().equals(catalogUri.toString())) {
                throw new ValidationException(
                        "The data path %s belongs to the lake in %s, and two lakes would delete"
                                + " each other's files. Set another 'data-path'. If that lake is no"
                                + " longer used, delete %s.",
                        dataPath, owner.getValue(), owner.getKey());
            }
        }
        return !owners.isEmpty();
    }

    /** Throws if another lake uses {@code dataPath}. Call it only before the lake is created. */
    void checkUnused(String dataPath) throws IOException {
        Optional<String> defaultPath = catalogUri.getFile().map(file -> file + ".files");
        if (checkOwnerFiles(dataPath) || defaultPath.filter(dataPath::startsWith).isPresent()) {
            return;
        }
        // A lake that only DuckDB has written has no owner file.
        String schemaDirectory = dataPath + TableName.DEFAULT_SCHEMA + "/";
        for (FileIO.FileInfo file : fileIO.listFiles(schemaDirectory, name -> true)) {
            if (DEFAULT_SCHEMA_FILE.matcher(file.path()).matches()) {
                throw new ValidationException(
                        "The data path %s has files of another lake, such as %s, and two lakes"
                            + " would delete each other's files. Set another 'data-path'. If that"
                            + " lake's catalog is lost, run 'catalog restore' or 'catalog"
                            + " rebuild'.",
                        dataPath, schemaDirectory + file.path());
            }
        }
    }

    /** Returns the catalog URI in each owner file, by the file's location. */
    private Map<String, String> readOwners(String dataPath) throws IOException {
        Map<String, String> owners = new TreeMap<>();
        try (var localFiles = new LocalFileCache(context.duckDb(), fileIO)) {
            for (FileIO.FileInfo file : fileIO.listFiles(dataPath + DIRECTORY, name -> false)) {
                // Hadoop's local file system adds hidden checksum files.
                if (!file.path().startsWith(".")) {
                    String location = dataPath + DIRECTORY + file.path();
                    owners.put(location, Files.readString(localFiles.getLocalPath(location)));
                }
            }
        }
        return owners;
    }

    /** As {@link #checkUnused}. Returns false if this process cannot list {@code dataPath}. */
    boolean checkUnusedIfReachable(String dataPath) throws IOException {
        if (!fileIO.isSupported(dataPath)) {
            return false;
        }
        try {
            checkUnused(dataPath);
            return true;
        } catch (IOException e) {
            LOG.warn("Cannot list the data path {}, so the first job checks it", dataPath, e);
            return false;
        }
    }

    /** For a lake that has just been created. If this fails, the first job writes the file. */
    void tryWriteOwnerFile() throws IOException {
        LakeMetadata metadata = catalog.read(CatalogTransaction::getMetadata);
        String dataPath = metadata.getDataPath();
        try {
            if (!hasOwnerFile(metadata)) {
                writeOwnerFile(dataPath, metadata.findGlobalValue(Table.LAKE_ID_KEY).orElseThrow());
            }
        } catch (IOException e) {
            LOG.warn("Cannot write to the data path {} from this process", dataPath, e);
        }
    }

    /** Returns the lake's id, and generates one if it has none. */
    static String assignLakeId(CatalogTransaction transaction) throws SQLException {
        Optional<String> stored = transaction.getMetadata().findGlobalValue(Table.LAKE_ID_KEY);
        if (stored.isPresent()) {
            return stored.get();
        }
        String lakeId = UUID.randomUUID().toString();
        transaction.setMetadata(Table.LAKE_ID_KEY, lakeId);
        return lakeId;
    }

    private void writeOwnerFile(String dataPath, String lakeId) throws IOException {
        for (var owner : readOwners(dataPath).entrySet()) {
            if (owner.getValue().equals(catalogUri.toString())) {
                fileIO.delete(owner.getKey());
            }
        }
        byte[] content = catalogUri.toString().getBytes(UTF_8);
        fileIO.upload(new ByteArrayInputStream(content), dataPath + DIRECTORY + lakeId);
    }

    /**
     * Call it before this process writes data files. Remote storage is read only by the first call
     * for a lake, so that a job can restart and inline rows while the storage is unavailable.
     *
     * @throws LakeException if the data path is another lake's, or is local and not the one that
     *     earlier jobs saw
     */
    void claim() throws IOException {
        if (!catalog.read(this::isClaimed)) {
            // The write lock orders two hosts that start at the same time.
            catalog.write(this::claim);
        }
    }

    private boolean isClaimed(CatalogTransaction transaction) throws SQLException, IOException {
        LakeMetadata metadata = transaction.getMetadata();
        return metadata.findGlobalValue(CLAIMED_KEY).isPresent()
                && (PathUtil.isRemote(metadata.getDataPath()) || hasOwnerFile(metadata));
    }

    private boolean hasOwnerFile(LakeMetadata metadata) throws IOException {
        Optional<String> lakeId = metadata.findGlobalValue(Table.LAKE_ID_KEY);
        return lakeId.isPresent()
                && fileIO.findSize(metadata.getDataPath() + DIRECTORY + lakeId.get()).isPresent();
    }

    /** Returns false if another process has claimed the data path. */
    private boolean claim(CatalogTransaction transaction) throws SQLException, IOException {
        if (isClaimed(transaction)) {
            return false;
        }
        LakeMetadata metadata = transaction.getMetadata();
        String dataPath = metadata.getDataPath();
        if (!hasOwnerFile(metadata)) {
            String lakeId = assignLakeId(transaction);
            // A process that can open a catalog file is on the lake's only host.
            if (catalogUri.getFile().isEmpty() && !PathUtil.isRemote(dataPath)) {
                checkSharedDirectory(transaction, dataPath, lakeId);
            }
            // Lakes that already share a data path must still open.
            if (!hasRows(transaction)) {
                checkOwnerFiles(dataPath);
            }
            writeOwnerFile(dataPath, lakeId);
        }
        transaction.setMetadata(CLAIMED_KEY, "true");
        return true;
    }

    private void checkSharedDirectory(
            CatalogTransaction transaction, String dataPath, String lakeId)
            throws SQLException, IOException {
        List<String> dataFiles =
                transaction.listFileReferences().stream()
                        .map(FileEntryReader.FileReference::location)
                        .filter(location -> location.startsWith(dataPath))
                        .limit(MAX_PROBED_FILES)
                        .toList();
        for (String location : dataFiles) {
            if (fileIO.findSize(location).isPresent()) {
                return;
            }
        }
        boolean wasClaimed = transaction.getMetadata().findGlobalValue(CLAIMED_KEY).isPresent();
        if (wasClaimed || !dataFiles.isEmpty()) {
            String ownerFile = dataPath + DIRECTORY + lakeId;
            String remedy =
                    dataFiles.isEmpty()
                            ? "If the directory was only emptied, create the empty file "
                                    + ownerFile
                            : "If the files are lost, run 'verify'.";
            throw new ValidationException(
                    "The data path %s is a local directory, and on this host it lacks the files"
                        + " that the lake in %s has there. A cluster of several hosts needs a"
                        + " PostgreSQL catalog and a 'data-path' on shared storage, such as S3 or a"
                        + " directory that all hosts mount. %s",
                    dataPath, catalogUri, remedy);
        }
    }

    private static boolean hasRows(CatalogTransaction transaction) throws SQLException {
        for (long tableId : transaction.getTableStore().listLocations().keySet()) {
            if (transaction.getStatisticsStore().findNextRowId(tableId).isPresent()) {
                return true;
            }
        }
        return false;
    }
}
