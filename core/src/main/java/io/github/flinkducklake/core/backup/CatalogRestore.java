package io.github.flinkducklake.core.backup;

import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.backup.BackupManager.BackupFile;
import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.store.SnapshotStore;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Replaces a catalog with a backup. The replaced catalog is retained, so this can be undone. */
public record CatalogRestore(
        MetadataCatalog catalog, ParquetEngine engine, FileIO fileIO, BackupManager backups) {
    private static final int PAGE_SIZE = 1_000;
    private static final int MAX_LISTED_ENTRIES = 10;

    /**
     * The outcome of a restore.
     *
     * @param preRestoreLocation the backup of the replaced catalog; null if there was no catalog
     * @param rolledBackCommits null if there was no catalog, or if it was unreadable
     * @param missingFiles the files that the restored catalog references but that do not exist
     */
    public record Result(
            String source,
            Snapshot latestSnapshot,
            @Nullable String preRestoreLocation,
            @Nullable RolledBackCommits rolledBackCommits,
            List<String> missingFiles) {}

    /** The commits that a restore undid. {@code count} includes those whose snapshots expired. */
    public record RolledBackCommits(
            long count, long afterSnapshot, List<Snapshot> newestSnapshots) {}

    /**
     * Restores the newest usable backup: one that is complete and, unless {@code
     * allowMissingFiles}, whose files all exist.
     *
     * @param onSkip receives the reason for each newer backup that was skipped, once the restore
     *     has succeeded
     */
    public Result restoreNewest(boolean allowMissingFiles, Consumer<String> onSkip)
            throws IOException {
        List<String> skipReasons = new ArrayList<>();
        for (String source : listBackups()) {
            List<String> missingFiles;
            try {
                missingFiles = validateBackup(source, allowMissingFiles);
            } catch (LakeException e) {
                skipReasons.add(e.getMessage());
                continue;
            }
            Result result = replaceCatalog(source, missingFiles);
            skipReasons.forEach(onSkip);
            return result;
        }
        if (skipReasons.isEmpty()) {
            throw new LakeException(
                    "There is no backup of %s in %s. Name one with --from, or as a last resort"
                            + " run 'catalog rebuild'.",
                    catalog.getUri(), backups.getDirectory());
        }
        var listedReasons = skipReasons.stream().limit(MAX_LISTED_ENTRIES);
        throw new LakeException(
                "No backup of %s is usable. As a last resort, run 'catalog rebuild'. %s",
                catalog.getUri(), listedReasons.collect(joining(" ")));
    }

    /** Returns the locations of the backups, newest first. */
    private List<String> listBackups() throws IOException {
        return backups.listBackups().stream()
                .filter(backup -> backup.kind().equals(BackupDirectory.BACKUP))
                .sorted(Comparator.comparing(BackupFile::timestamp).reversed())
                .map(BackupFile::location)
                .toList();
    }

    /** Resolves a path or URI. A plain file name is first looked up in the backup directories. */
    public String resolveBackupLocation(String input, Path workingDirectory) throws IOException {
        if (PathUtil.isRemote(input)) {
            return input;
        }

        String path = PathUtil.parseLocalPath(input, workingDirectory).toString();
        if (!input.contains("/")) {
            List<String> directories = new ArrayList<>();
            backups.findCatalogDirectory().ifPresent(directories::add);
            directories.add(getBackupDirectory(path));
            for (String directory : directories) {
                if (fileIO.findSize(directory + input).isPresent()) {
                    return directory + input;
                }
            }
        }
        return path;
    }

    /** Restores {@code source}, unless it is incomplete or references missing files. */
    public Result restoreFrom(String source) throws IOException {
        requireNotCatalogFile(source);
        return replaceCatalog(source, validateBackup(source, false));
    }

    /** Restores {@code source}, provided only that its snapshots and files can be listed. */
    public Result forceRestoreFrom(String source) throws IOException {
        requireNotCatalogFile(source);
        return replaceCatalog(source, findMissingFiles(source));
    }

    /** Throws a {@link LakeException} if {@code source} is unusable. Returns its missing files. */
    private List<String> validateBackup(String source, boolean allowMissingFiles)
            throws IOException {
        backups.reader.requireComplete(source);
        List<String> missingFiles = findMissingFiles(source);
        if (!allowMissingFiles && !missingFiles.isEmpty()) {
            throw new ValidationException(
                    "%s references %d missing files, such as %s, so queries would fail. Choose"
                            + " another backup, or add --force.",
                    source, missingFiles.size(), missingFiles.get(0));
        }
        return missingFiles;
    }

    private void requireNotCatalogFile(String source) {
        Optional<Path> file = catalog.getUri().getFile();
        if (file.isPresent() && PathUtil.isSameDirectory(file.get().toString(), source)) {
            throw new ValidationException(
                    "%s is the catalog itself. Name a backup that 'catalog list' shows.", source);
        }
    }

    private List<String> findMissingFiles(String source) throws IOException {
        List<String> missingFiles = new ArrayList<>();
        for (var file : backups.reader.read(source, CatalogTransaction::listFileReferences)) {
            if (fileIO.findSize(file.location()).isEmpty()) {
                missingFiles.add(file.location());
            }
        }
        return missingFiles;
    }

    private Result replaceCatalog(String source, List<String> missingFiles) throws IOException {
        Snapshot latest = backups.reader.read(source, t -> t.getSnapshotStore().getLatest());
        Optional<String> local = backups.findCatalogDirectory();
        var directory =
                backups.openDirectory(local.isPresent() ? local.get() : getBackupDirectory(source));
        try (var cache = new LocalFileCache(engine, fileIO)) {
            Path localSource = cache.getLocalPath(source);
            String previous =
                    new PreRestoreBackup(directory, engine, localSource).replaceCatalog(catalog);
            var rolledBack = previous == null ? null : findRolledBackCommits(previous, source);
            return new Result(source, latest, previous, rolledBack, missingFiles);
        }
    }

    /** Without a catalog the data path is unknown, so the fallback is next to {@code source}. */
    private String getBackupDirectory(String source) throws IOException {
        try {
            return backups.getDirectory();
        } catch (LakeException e) {
            return PathUtil.getParent(source);
        }
    }

    private @Nullable RolledBackCommits findRolledBackCommits(String previous, String source) {
        try {
            return backups.reader.read(
                    previous,
                    old -> backups.reader.read(source, now -> compareHistories(old, now)));
        } catch (IOException | RuntimeException unreadable) {
            return null;
        }
    }

    private static RolledBackCommits compareHistories(
            CatalogTransaction previous, CatalogTransaction restored) throws SQLException {
        SnapshotStore snapshots = previous.getSnapshotStore();
        long commonId = findLastCommonSnapshotId(snapshots, restored.getSnapshotStore());
        List<Snapshot> newest = snapshots.listBefore(Long.MAX_VALUE, MAX_LISTED_ENTRIES);
        var rolledBack = newest.stream().filter(snapshot -> snapshot.id() > commonId).toList();
        return new RolledBackCommits(snapshots.getLatest().id() - commonId, commonId, rolledBack);
    }

    /** Compares whole snapshots, including their times, because ids are reused after a restore. */
    private static long findLastCommonSnapshotId(SnapshotStore previous, SnapshotStore restored)
            throws SQLException {
        long oldestRestoredId = restored.listAfter(-1, 1).get(0).id();
        for (long upperBoundId = restored.getLatest().id() + 1; ; ) {
            List<Snapshot> page = previous.listBefore(upperBoundId, PAGE_SIZE);
            if (page.isEmpty()) {
                return upperBoundId - 1;
            }
            upperBoundId = page.get(page.size() - 1).id();
            var restoredSnapshots = Set.copyOf(restored.listAfter(upperBoundId - 1, PAGE_SIZE * 2));
            for (Snapshot snapshot : page) {
                if (restoredSnapshots.contains(snapshot) || snapshot.id() < oldestRestoredId) {
                    return snapshot.id();
                }
            }
        }
    }
}
