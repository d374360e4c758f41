package io.github.flinkducklake.core.maintenance.retention;

import static java.util.stream.Collectors.toSet;

import io.github.flinkducklake.core.backup.BackupManager;
import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.store.FileEntryReader.FileReference;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.PendingFileName;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Deletes the unregistered files that crashes leave. It lists only the directories of tables and
 * partitions, and identifies files by name, since a path has many equivalent forms. It retains
 * recent files, and those that Flink state, a backup or another lake may reference.
 */
public final class DeleteOrphanedFilesAction extends RetentionAction {
    /** A writer may take this long from writing a file to registering it. */
    private static final Duration MIN_AGE = Duration.ofDays(2);

    private static final List<String> SUFFIXES =
            List.of(".parquet", ".puffin", PendingFileName.SUFFIX);

    /** {@code orphans} are the unregistered files that are old and not in any Flink state. */
    private record Classification(
            Set<String> registeredNames, List<String> unregistered, List<String> orphans) {}

    private final BackupManager backups;

    public DeleteOrphanedFilesAction(ActionContext context, BackupManager backups) {
        super(context, LakeOption.DELETE_OLDER_THAN);
        this.backups = backups;
    }

    @Override
    void removeOlderThan(Instant policyCutoff, String tableLocation) throws IOException {
        Instant cutoff = Collections.min(List.of(policyCutoff, Instant.now().minus(MIN_AGE)));
        // By default, a savepoint of any age may be restored.
        Instant savepointCutoff =
                findCutoff(LakeOption.FLINK_SAVEPOINT_RETENTION, null).orElse(Instant.MIN);
        String dataPath = catalog.getDataPath();
        List<FileReference> references = catalog.read(CatalogTransaction::listFileReferences);
        Set<String> directories =
                new TreeSet<>(catalog.read(t -> t.getTableStore().listLocations()).values());
        directories.removeIf(path -> !path.startsWith(dataPath) || !path.startsWith(tableLocation));
        Set<String> listedNames = new HashSet<>();
        Map<String, Instant> modificationTimes = new TreeMap<>();
        var fileIO = context.lake().fileIO();
        for (String directory : directories) {
            context.reportProgress("listing %s", directory);
            for (var file : fileIO.listFiles(directory, PathUtil::isPartitionDirectory)) {
                listedNames.add(PathUtil.getFileName(file.path()));
                if (SUFFIXES.stream().anyMatch(file.path()::endsWith)) {
                    modificationTimes.put(directory + file.path(), file.modificationTime());
                }
            }
        }
        Set<String> missing =
                references.stream()
                        .map(FileReference::location)
                        .filter(path -> !listedNames.contains(PathUtil.getFileName(path)))
                        .filter(path ->
                                directories.contains(FileOwnerResolver.getTableDirectory(path)))
                        .collect(toSet());
        // Files and markers change together, so one catalog state, read after the listing, decides.
        Classification files =
                catalog.read(
                        t -> classifyFiles(t, modificationTimes, missing, cutoff, savepointCutoff));
        Set<String> remaining = new HashSet<>(files.unregistered);
        if (!files.orphans.isEmpty()) {
            var owners = new FileOwnerResolver(context, files.registeredNames, files.unregistered);
            for (String orphan : excludeFilesOfBackups(owners.filterOwnFiles(files.orphans))) {
                if (tryDeleteFile(orphan)) {
                    remaining.remove(orphan);
                }
            }
        }
        if (tableLocation.isEmpty() && !dryRun) {
            CommitMarkerCleaner.deleteMarkers(catalog, cutoff, savepointCutoff, remaining);
        }
    }

    private Classification classifyFiles(
            CatalogTransaction transaction,
            Map<String, Instant> modificationTimes,
            Set<String> missing,
            Instant cutoff,
            Instant savepointCutoff)
            throws SQLException {
        var files = new Classification(new HashSet<>(), new ArrayList<>(), new ArrayList<>());
        for (FileReference file : transaction.listFileReferences()) {
            if (file.isLive() && missing.contains(file.location())) {
                throw new LakeException(
                        "The directory listing lacks the live file %s, so it cannot be trusted and"
                                + " nothing was deleted. Run 'verify'.",
                        file.location());
            }
            files.registeredNames.add(PathUtil.getFileName(file.location()));
        }
        for (var file : transaction.getScheduledDeletionStore().listFiles()) {
            files.registeredNames.add(PathUtil.getFileName(file.location()));
        }
        for (Map.Entry<String, Instant> file : modificationTimes.entrySet()) {
            String location = file.getKey();
            String name = PathUtil.getFileName(location);
            if (files.registeredNames.contains(name)) {
                continue;
            }
            files.unregistered.add(location);
            if (!file.getValue().isBefore(cutoff)) {
                continue;
            }
            if (mayBeInFlinkState(transaction, name, file.getValue().isBefore(savepointCutoff))) {
                result.recordSkip(
                        location,
                        "a checkpoint or savepoint may still reference it, unless it is older than "
                                + LakeOption.FLINK_SAVEPOINT_RETENTION.getKey());
            } else {
                files.orphans.add(location);
            }
        }
        return files;
    }

    /** A sink's file is released once its checkpoint is committed or its savepoint has expired. */
    private static boolean mayBeInFlinkState(
            CatalogTransaction transaction, String name, boolean isSavepointExpired)
            throws SQLException {
        if (!name.endsWith(PendingFileName.SUFFIX)) {
            return false;
        }
        var pending = PendingFileName.parse(name);
        if (pending.isEmpty()) {
            return true;
        }
        if (isSavepointExpired) {
            return false;
        }
        return !transaction.getInitializer().hasConnectorTables()
                || !transaction.getMarkerStore().isCheckpointCommitted(pending.get());
    }

    /** A restore can be undone only while the files of the rolled-back commits exist. */
    private List<String> excludeFilesOfBackups(List<String> orphans) throws IOException {
        if (orphans.isEmpty()) {
            return orphans;
        }
        Set<String> remaining = new LinkedHashSet<>(orphans);
        for (BackupManager.BackupFile backup : backups.listBackups()) {
            Set<String> names;
            try {
                names = backups.readFileNames(backup.location());
            } catch (LakeException e) {
                result.recordSkip(
                        orphans.size() + " files",
                        "the unreadable %s may reference them; remove it once you no longer need it"
                                .formatted(backup.location()));
                return List.of();
            }
            for (String location : orphans) {
                if (names.contains(PathUtil.getFileName(location)) && remaining.remove(location)) {
                    result.recordSkip(location, backup.location() + " references it");
                }
            }
        }
        return List.copyOf(remaining);
    }
}
