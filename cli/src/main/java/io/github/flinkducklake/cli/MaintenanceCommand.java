package io.github.flinkducklake.cli;

import io.github.flinkducklake.core.maintenance.ManualMaintenance;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The base of the commands that run maintenance actions and print their results. */
abstract class MaintenanceCommand extends LakeCommand {
    private static final String DRY_RUN = "Only report what would be removed.";

    /** A failed action is reported as an error, and the remaining actions still run. */
    final void runActions(
            List<MaintenanceAction> actions,
            @Nullable String table,
            @Nullable String olderThan,
            boolean dryRun)
            throws IOException {
        var listener =
                new ManualMaintenance.Listener() {
                    @Override
                    public void onProgress(String message) {
                        reportProgress(message);
                    }

                    @Override
                    public void onResult(ActionResult result) {
                        printResult(result, dryRun);
                    }
                };
        TableName name = table == null ? null : TableName.parse(table);
        var info = new CommitInfo(getArguments().getCommitAuthor(), null, null);
        var backup = getArguments().getBackupSettings();
        new ManualMaintenance(actions, name, olderThan, dryRun, info, backup)
                .run(dryRun ? this::openReadOnlyLake : this::openExistingLake, listener)
                .ifPresent(location -> print("backup: " + location));
    }

    private void printResult(ActionResult result, boolean dryRun) {
        print(result + (dryRun ? " (dry run)" : ""));
        printList("  ", result.getDeletedFiles());
        printList("  skipped ", result.getSkipped());
        for (String failure : truncateList(result.getFailures())) {
            reportError(result.getAction().getLabel() + " failed on " + failure);
        }
    }

    /** Returns the action whose label is this command's name. */
    final MaintenanceAction getAction() {
        String label = getCommandLine().getCommandName();
        return MaintenanceAction.valueOf(label.toUpperCase(Locale.ROOT));
    }

    @Command(
            name = "checkpoint",
            description = "Run flush, expire, merge, rewrite, cleanup and orphans, in that order.")
    static final class CheckpointCommand extends MaintenanceCommand {
        @Option(
                names = "--table",
                paramLabel = "NAME",
                description = "Only this table. Snapshots expire for the whole lake.")
        private @Nullable String table;

        @Option(names = "--dry-run", description = DRY_RUN)
        private boolean dryRun;

        @Override
        void execute() throws IOException {
            runActions(MaintenanceAction.listCheckpointActions(dryRun), table, null, dryRun);
        }
    }

    abstract static class TableActionCommand extends MaintenanceCommand {
        @Option(names = "--table", paramLabel = "NAME", description = "Only this table.")
        private @Nullable String table;

        @Override
        void execute() throws IOException {
            runActions(List.of(getAction()), table, null, false);
        }
    }

    abstract static class RetentionCommand extends MaintenanceCommand {
        @Option(names = "--dry-run", description = DRY_RUN)
        boolean dryRun;

        @Option(
                names = "--older-than",
                paramLabel = "INTERVAL",
                description = "An age such as '30 days'. Overrides the lake's retention option.")
        @Nullable String olderThan;

        @Override
        void execute() throws IOException {
            runActions(List.of(getAction()), null, olderThan, dryRun);
        }
    }

    abstract static class FileRetentionCommand extends RetentionCommand {
        @Option(
                names = "--table",
                paramLabel = "NAME",
                description = "Only files in this table's directory.")
        private @Nullable String table;

        @Override
        void execute() throws IOException {
            runActions(List.of(getAction()), table, olderThan, dryRun);
        }
    }

    @Command(name = "flush", description = "Move inlined rows and deletes to files.")
    static final class FlushCommand extends TableActionCommand {}

    @Command(name = "merge", description = "Back up the catalog, and merge small files.")
    static final class MergeCommand extends TableActionCommand {}

    @Command(
            name = "rewrite",
            description = "Back up the catalog, and rewrite files with many deleted rows.")
    static final class RewriteCommand extends TableActionCommand {}

    @Command(name = "expire", description = "Remove snapshots older than expire_older_than.")
    static final class ExpireCommand extends RetentionCommand {}

    @Command(name = "cleanup", description = "Delete files unreferenced for delete_older_than.")
    static final class CleanupCommand extends FileRetentionCommand {}

    @Command(
            name = "orphans",
            description = "Delete unregistered files older than delete_older_than and two days.")
    static final class OrphansCommand extends FileRetentionCommand {}
}
