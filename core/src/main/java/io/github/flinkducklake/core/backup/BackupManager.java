package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.lang.ref.SoftReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates and finds the backups of a catalog. Writers may commit while a backup is created. */
public final class BackupManager {
    private static final Logger LOG = LoggerFactory.getLogger(BackupManager.class);
    private static final String DEFAULT_DIRECTORY = "_catalog_backups/";

    /** A backup or a pre-restore backup. {@code timestamp} is the time in its name. */
    public record BackupFile(
            String location,
            long sizeBytes,
            Instant modificationTime,
            String kind,
            Instant timestamp) {}

    private record FileNames(String backupLocation, Set<String> names) {}

    /** Lets the sinks in this JVM download and read a shared backup only once. */
    private static volatile SoftReference<@Nullable FileNames> cache = new SoftReference<>(null);

    final BackupReader reader;
    private final MetadataCatalog catalog;
    private final ParquetEngine engine;
    private final FileIO fileIO;
    private final BackupSettings settings;

    public BackupManager(
            MetadataCatalog catalog, ParquetEngine engine, FileIO fileIO, BackupSettings settings) {
        this.reader = new BackupReader(catalog, engine, fileIO);
        this.catalog = catalog;
        this.engine = engine;
        this.fileIO = fileIO;
        this.settings = settings;
    }

    public boolean isEnabled() {
        return settings.enabled();
    }

    /** Returns the configured directory, else the catalog file's, else one in the data path. */
    public String getDirectory() throws IOException {
        var location = Optional.ofNullable(settings.directory()).or(this::findCatalogDirectory);
        try {
            return location.isEmpty() ? catalog.getDataPath() + DEFAULT_DIRECTORY : location.get();
        } catch (LakeException e) {
            throw new LakeException(
                            "%s If the catalog is damaged, give --backup-path: by default, backups"
                                    + " are in <data path>/%s.",
                            e.getMessage(), DEFAULT_DIRECTORY)
                    .withCause(e);
        }
    }

    Optional<String> findCatalogDirectory() {
        Optional<Path> file = catalog.getUri().getFile().map(PathUtil::resolveSymbolicLinks);
        return file.map(Path::toString).map(PathUtil::getParent);
    }

    BackupDirectory openDirectory(String location) {
        return new BackupDirectory(location, catalog.getUri(), fileIO);
    }

    /** Creates a backup, deletes those beyond the retained count, and returns its location. */
    public String createBackup() throws IOException {
        BackupDirectory directory = openDirectory(getDirectory());
        Path temporaryFile = directory.createTemporaryFile(engine);
        String location;
        try {
            writeValidatedBackup(temporaryFile);
            location = directory.publishUnderNextName(temporaryFile, BackupDirectory.BACKUP);
        } finally {
            Files.deleteIfExists(temporaryFile);
        }
        try {
            directory.deleteOldBackups(settings.retainedCount());
        } catch (IOException e) {
            LOG.warn("Cannot delete old backups from {}", directory.location(), e);
        }
        return location;
    }

    /** Creates a backup that is never rotated. {@code location} must be absolute and not exist. */
    public void createBackupAt(String location) throws IOException {
        if (fileIO.findSize(location).isPresent()) {
            throw new ValidationException("%s exists already. Name a new file.", location);
        }
        String parent = PathUtil.getParent(location);
        BackupDirectory directory = openDirectory(parent);
        var file = new FileIO.FileInfo(PathUtil.getFileName(location), 0, Instant.EPOCH);
        if (directory.parseFileName(file).isPresent()
                && listDirectories().stream().anyMatch(d -> PathUtil.isSameDirectory(d, parent))) {
            throw new ValidationException(
                    "%s is named like the backups that are rotated. Choose another name.",
                    location);
        }
        Path temporaryFile = directory.createTemporaryFile(engine);
        try {
            writeValidatedBackup(temporaryFile);
            directory.publish(temporaryFile, location);
        } finally {
            Files.deleteIfExists(temporaryFile);
        }
    }

    private void writeValidatedBackup(Path target) throws IOException {
        catalog.copyTo(target);
        Optional<String> defect = reader.findDefect(target);
        if (defect.isPresent()) {
            throw new LakeException(
                    "The catalog %s is damaged (%s), so no backup was written and none was removed."
                            + " Stop its jobs and run 'catalog restore'.",
                    catalog.getUri(), defect.get());
        }
    }

    /** Returns the newest backup, unless it predates {@code time}. Names have whole seconds. */
    public Optional<String> findBackupSince(Instant time) throws IOException {
        return openDirectory(getDirectory()).listBackups(BackupDirectory.BACKUP).stream()
                .findFirst()
                .filter(backup -> backup.timestamp.plusSeconds(1).isAfter(time))
                .map(BackupFile::location);
    }

    /** Returns all backups, including pre-restore backups, most recently modified first. */
    public List<BackupFile> listBackups() throws IOException {
        List<BackupFile> backups = new ArrayList<>();
        for (String location : listDirectories()) {
            backups.addAll(openDirectory(location).listBackups(BackupDirectory.BACKUP));
            backups.addAll(openDirectory(location).listBackups(BackupDirectory.PRE_RESTORE));
        }
        Comparator<BackupFile> order = Comparator.comparing(BackupFile::modificationTime);
        backups.sort(order.thenComparing(BackupFile::timestamp).reversed());
        return backups;
    }

    private List<String> listDirectories() throws IOException {
        return Stream.concat(Stream.of(getDirectory()), findCatalogDirectory().stream())
                .map(BackupManager::resolveDirectory)
                .distinct()
                .toList();
    }

    private static String resolveDirectory(String location) {
        if (PathUtil.isRemote(location)) {
            return location;
        }
        return PathUtil.toDirectoryLocation(PathUtil.resolveSymbolicLinks(Path.of(location)));
    }

    /** As {@link #readFileNames}, but caches the result for the most recent {@code location}. */
    public Set<String> getFileNames(String location) throws IOException {
        FileNames entry = cache.get();
        if (entry == null || !entry.backupLocation.equals(location)) {
            entry = new FileNames(location, readFileNames(location));
            cache = new SoftReference<>(entry);
        }
        return entry.names;
    }

    /** Returns the names of the data and delete files that the backup at {@code location} lists. */
    public Set<String> readFileNames(String location) throws IOException {
        return reader.read(location, CatalogTransaction::listFileReferences).stream()
                .map(file -> PathUtil.getFileName(file.location()))
                .collect(Collectors.toUnmodifiableSet());
    }
}
