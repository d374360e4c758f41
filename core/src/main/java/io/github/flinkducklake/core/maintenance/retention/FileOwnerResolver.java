package io.github.flinkducklake.core.maintenance.retention;

import static java.util.stream.Collectors.groupingBy;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.parquet.FooterMetadata;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Determines which lake wrote a file that the catalog does not list. Two lakes can share a data
 * path, and then their tables of one name share a directory.
 */
final class FileOwnerResolver {
    private static final int PARQUET_MAGIC = 0x50415231; // "PAR1"

    private static final String SHARED_DIRECTORY_REASON =
            "another lake has files there or an owner file in _flink_ducklake/, so files of unknown"
                    + " origin are kept";

    /** The lake that wrote a file. */
    private enum Owner {
        THIS_LAKE,
        /** Also a complete Parquet file whose footer cannot be read. */
        OTHER_LAKE,
        /** The file is incomplete, or lacks the connector's footer metadata, as DuckDB's do. */
        UNKNOWN
    }

    private final ActionContext context;
    private final LakeContext lake;
    private final MetadataCatalog catalog;
    private final @Nullable String lakeId;

    /** The ids of the other lakes that have an owner file under the data path. */
    private final Set<String> otherLakeIds = new HashSet<>();

    private final Set<String> registeredNames;
    private final Map<String, List<String>> unregisteredByDirectory;
    private final Map<String, String> unregisteredByName = new HashMap<>();
    private final Map<String, Owner> ownersByLocation = new HashMap<>();

    /**
     * @param registeredNames the names of the files that the catalog lists
     * @param unregistered the locations of all other files in the tables' directories
     */
    FileOwnerResolver(ActionContext context, Set<String> registeredNames, List<String> unregistered)
            throws IOException {
        this.context = context;
        this.lake = context.lake();
        this.catalog = lake.catalog();
        this.lakeId =
                catalog.read(t -> t.getMetadata().findGlobalValue(Table.LAKE_ID_KEY)).orElse(null);
        String ownerDirectory = catalog.getDataPath() + PathUtil.OWNER_FILE_DIRECTORY;
        for (var file : lake.fileIO().listFiles(ownerDirectory, name -> false)) {
            if (!file.path().startsWith(".") && !file.path().equals(lakeId)) {
                otherLakeIds.add(file.path());
            }
        }
        this.unregisteredByDirectory =
                unregistered.stream().collect(groupingBy(FileOwnerResolver::getTableDirectory));
        this.registeredNames = registeredNames;
        unregistered.forEach(
                location -> unregisteredByName.put(PathUtil.getFileName(location), location));
    }

    static String getTableDirectory(String location) {
        return PathUtil.stripPartitionDirectories(PathUtil.getParent(location));
    }

    /**
     * Returns the {@code orphans} that this lake wrote, and those of unknown origin in directories
     * that have no file of another lake.
     */
    List<String> filterOwnFiles(List<String> orphans) throws IOException {
        Map<String, Boolean> isSharedByDirectory = new HashMap<>();
        List<String> ownFiles = new ArrayList<>();
        for (String location : orphans) {
            String directory = getTableDirectory(location);
            context.reportProgress("reading the footer of %s", location);
            // Reading a remote footer downloads the file, so one foreign file decides for all.
            boolean skipsRead =
                    isSharedByDirectory.getOrDefault(directory, false)
                            && lake.fileIO().findLocalPath(location).isEmpty();
            Owner owner = skipsRead ? Owner.UNKNOWN : getOwner(location);
            if (owner == Owner.OTHER_LAKE) {
                isSharedByDirectory.put(directory, true);
            } else if (owner == Owner.UNKNOWN && !isSharedByDirectory.containsKey(directory)) {
                isSharedByDirectory.put(directory, isShared(directory));
            }
            if (owner == Owner.THIS_LAKE || !isSharedByDirectory.getOrDefault(directory, false)) {
                ownFiles.add(location);
            } else {
                context.result().recordSkip(directory, SHARED_DIRECTORY_REASON);
            }
        }
        return ownFiles;
    }

    private Owner getOwner(String location) throws IOException {
        Owner owner = ownersByLocation.get(location);
        if (owner == null) {
            // Ends the recursion for a delete file that names itself.
            ownersByLocation.put(location, Owner.UNKNOWN);
            owner = readOwner(location);
            ownersByLocation.put(location, owner);
        }
        return owner;
    }

    /** Returns whether another lake uses the data path, or has a file in {@code directory}. */
    private boolean isShared(String directory) throws IOException {
        if (!otherLakeIds.isEmpty()) {
            return true;
        }
        for (String location : unregisteredByDirectory.getOrDefault(directory, List.of())) {
            if (getOwner(location) == Owner.OTHER_LAKE) {
                return true;
            }
        }
        return false;
    }

    private Owner readOwner(String location) throws IOException {
        var pending = PendingFileName.parse(PathUtil.getFileName(location));
        if (pending.isPresent() && hasMarker(pending.get().sinkInstanceId())) {
            return Owner.THIS_LAKE;
        }
        if (lake.fileIO().findSize(location).isEmpty()) {
            return Owner.UNKNOWN;
        }
        FooterMetadata metadata;
        List<String> dataFiles = List.of();
        try (var copies = new LocalFileCache(lake.duckDb(), lake.fileIO())) {
            Path file = copies.getLocalPath(location);
            if (!isCompleteParquetFile(file)) {
                return Owner.UNKNOWN;
            }
            try {
                var footer = lake.duckDb().getFooterReader().readFooter(file);
                metadata = footer.metadata();
                if (footer.fieldIds().contains(Column.DELETE_POSITION.id())) {
                    var deleteFiles = new DeleteFileIO(lake.duckDb(), lake.fileIO());
                    dataFiles = deleteFiles.listReferencedDataFiles(file);
                }
            } catch (IOException e) {
                return Owner.OTHER_LAKE;
            }
        }
        if (metadata != null) {
            return isOfThisLake(metadata) ? Owner.THIS_LAKE : Owner.OTHER_LAKE;
        }
        return dataFiles.isEmpty() ? Owner.UNKNOWN : getOwnerOfDeleteFile(dataFiles.get(0));
    }

    private boolean hasMarker(UUID sinkInstanceId) throws IOException {
        return catalog.read(t ->
                t.getInitializer().hasConnectorTables()
                        && t.getMarkerStore().findWriterId(sinkInstanceId).isPresent());
    }

    private static boolean isCompleteParquetFile(Path path) throws IOException {
        try (var file = new RandomAccessFile(path.toFile(), "r")) {
            if (file.length() < Integer.BYTES) {
                return false;
            }
            file.seek(file.length() - Integer.BYTES);
            return file.readInt() == PARQUET_MAGIC;
        }
    }

    /**
     * The footer's lake id decides while that lake has an owner file. Otherwise the table's UUID
     * does: the first release wrote no id, and a rebuilt catalog gets a new one.
     */
    private boolean isOfThisLake(FooterMetadata metadata) throws IOException {
        String writerLakeId = metadata.lakeId();
        if (writerLakeId != null
                && (writerLakeId.equals(lakeId) || otherLakeIds.contains(writerLakeId))) {
            return writerLakeId.equals(lakeId);
        }
        UUID uuid = metadata.tableUuid();
        return catalog.read(t ->
                t.getTableStore().listLive().containsValue(uuid)
                        || t.getTableStore().findDropped(uuid).isPresent());
    }

    /** A delete file has no footer metadata. It belongs to the lake of its {@code dataFile}. */
    private Owner getOwnerOfDeleteFile(String dataFile) throws IOException {
        String name = PathUtil.getFileName(dataFile);
        if (registeredNames.contains(name)) {
            // A lake that was rebuilt from this one's files has the same data files.
            return otherLakeIds.isEmpty() ? Owner.THIS_LAKE : Owner.UNKNOWN;
        }
        String location = unregisteredByName.get(name);
        if (location != null) {
            return getOwner(location) == Owner.THIS_LAKE ? Owner.THIS_LAKE : Owner.OTHER_LAKE;
        }
        return mayExist(dataFile) ? Owner.OTHER_LAKE : Owner.UNKNOWN;
    }

    /** An added data file can be anywhere, even on a file system that is not configured here. */
    private boolean mayExist(String dataFile) {
        try {
            return lake.fileIO().findSize(PathUtil.parseStoredPath(dataFile)).isPresent();
        } catch (IOException | LakeException e) {
            return true;
        }
    }
}
