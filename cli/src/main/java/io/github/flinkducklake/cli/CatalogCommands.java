package io.github.flinkducklake.cli;

import static io.github.flinkducklake.core.config.ConnectionArguments.getWorkingDirectory;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.backup.CatalogRebuild;
import io.github.flinkducklake.core.backup.CatalogRestore;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The commands that back up, restore and rebuild the catalog database. */
@Command(
        name = "catalog",
        description = "Back up, list, restore or rebuild the catalog.",
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            CatalogCommands.BackupCommand.class,
            CatalogCommands.ListCommand.class,
            CatalogCommands.RestoreCommand.class,
            CatalogCommands.RebuildCommand.class
        })
final class CatalogCommands {
    private CatalogCommands() {}

    @Command(
            name = "backup",
            description = "Back up the catalog, and print the backup's path. Writers may run.")
    static final class BackupCommand extends LakeCommand {
        @Option(
                names = "--keep",
                paramLabel = "N",
                description = "How many backups to retain; 0 for all. Default: backup.keep, or 3.")
        private @Nullable Integer keep;

        @Option(
                names = "--out",
                paramLabel = "FILE",
                description = "Write the backup to this file, which is never rotated.")
        private @Nullable String outputPath;

        @Override
        void execute() throws IOException {
            if (keep != null && keep < 0) {
                throw createUsageError("--keep must be 0 or more");
            }
            var configured = getArguments().getBackupSettings();
            int retainedCount = requireNonNullElse(keep, configured.retainedCount());
            var settings = new BackupSettings(true, retainedCount, configured.directory());
            try (Lake lake = openReadOnlyLake()) {
                var backups = lake.requireExists().newBackupManager(settings);
                reportProgress("copying the catalog");
                if (outputPath == null) {
                    print(backups.createBackup());
                    return;
                }
                String location = outputPath;
                if (!PathUtil.isRemote(location)) {
                    location = PathUtil.parseLocalPath(location, getWorkingDirectory()).toString();
                }
                backups.createBackupAt(location);
                print(location);
            }
        }
    }

    @Command(
            name = "list",
            description = "Print each backup's path, bytes and modification time, newest first.")
    static final class ListCommand extends LakeCommand {
        @Override
        void execute() throws IOException {
            try (Lake lake = openReadOnlyLake()) {
                var backups = lake.newBackupManager(getArguments().getBackupSettings());
                for (var backup : backups.listBackups()) {
                    printRow(backup.location(), backup.sizeBytes(), backup.modificationTime());
                }
            }
        }
    }

    @Command(
            name = "restore",
            description = "Replace the catalog with a backup. The previous catalog is kept.")
    static final class RestoreCommand extends LakeCommand {
        @Option(
                names = "--from",
                paramLabel = "FILE",
                description = "A path, or a name from 'catalog list'. Default: newest usable.")
        private @Nullable String sourcePath;

        @Option(
                names = "--force",
                description =
                        "Restore a backup although some of its files are missing; with --from, also"
                                + " one that lacks a table.")
        private boolean force;

        @Override
        void execute() throws IOException {
            try (Lake lake = openReadOnlyLake()) {
                CatalogRestore restore = lake.newCatalogRestore(getArguments().getBackupSettings());
                reportProgress("restoring the catalog");
                if (sourcePath == null) {
                    printResult(restore.restoreNewest(force, this::warnOfSkippedBackup));
                } else {
                    String path = restore.resolveBackupLocation(sourcePath, getWorkingDirectory());
                    printResult(force ? restore.forceRestoreFrom(path) : restore.restoreFrom(path));
                }
            }
        }

        private void warnOfSkippedBackup(String reason) {
            getCommandLine().getErr().println("warning: Skipped a newer backup: " + reason);
        }

        private void printResult(CatalogRestore.Result result) {
            var latest = result.latestSnapshot();
            print("Restored " + result.source());
            String time = formatField(latest.time());
            print("The lake is at snapshot " + latest.id() + ", of " + time + ".");
            if (result.preRestoreLocation() == null) {
                print("There was no catalog to keep.");
            } else {
                print("The previous catalog is at " + result.preRestoreLocation());
                printRolledBackCommits(result.rolledBackCommits());
            }
            printList("Missing: ", result.missingFiles());
            print(
                    "A Flink job that wrote the rolled-back commits must resume from an older"
                            + " savepoint, or with a higher sink.generation. Reattach DuckDB.");
        }

        private void printRolledBackCommits(CatalogRestore.@Nullable RolledBackCommits commits) {
            if (commits == null) {
                print("It cannot be read, so the commits that this rolls back are unknown.");
                return;
            }
            print("Restore it with --from to undo this.");
            print(
                    commits.count() == 0
                            ? "This rolls back no commit."
                            : "This rolls back %s commits after snapshot %s. The newest:"
                                    .formatted(commits.count(), commits.afterSnapshot()));
            for (var snapshot : commits.newestSnapshots()) {
                String message = snapshot.commitInfo().message();
                String extraInfo = snapshot.commitInfo().extraInfo();
                printRow(
                        "", snapshot.id(), snapshot.time(), snapshot.changes(), message, extraInfo);
            }
        }
    }

    @Command(
            name = "rebuild",
            description =
                    "Last resort: create a new catalog from the connector's data files. Deletes"
                            + " nothing. On PostgreSQL, name an empty --metadata-schema.")
    static final class RebuildCommand extends LakeCommand {
        @Override
        void execute() throws IOException {
            try (Lake lake = Lake.open(getArguments().getConnectionConfig(), loadFileIO())) {
                BackupSettings settings = getArguments().getBackupSettings();
                printResult(lake.rebuildCatalog(settings, this::reportProgress));
            }
        }

        private void printResult(CatalogRebuild.Result result) {
            for (var entry : result.rowCountByTable().entrySet()) {
                print("Recovered %s: %s rows".formatted(entry.getKey(), entry.getValue()));
            }
            if (result.preRestoreLocation() != null) {
                print("The unreadable catalog is at " + result.preRestoreLocation());
            }
            printFiles(
                    result.foreignFiles(),
                    "of other writers were not recovered, and 'orphans' will delete them");
            printFiles(result.unreadableFiles(), "could not be read");
            printFiles(
                    result.unverifiedFiles(),
                    "were registered, but may never have been committed; rows may be duplicated");
            print(
                    "Lost with the catalog: inlined rows and inlined deletes, the history of"
                            + " snapshots, options, sort keys, defaults, comments and views.");
            print(
                    "Unknown: which tables were dropped, which files had all their rows deleted,"
                            + " and which changes followed a table's last file. Deleted rows may"
                            + " reappear.");
        }

        private void printFiles(List<String> files, String description) {
            if (!files.isEmpty()) {
                print(files.size() + " files " + description + ":");
                files.forEach(file -> print("  " + file));
            }
        }
    }
}
