package io.github.flinkducklake.core.maintenance;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.action.ShardAssignment;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Opens a lake and runs {@code actions} until no work is left, for the Java API, the SQL procedures
 * and the command line.
 *
 * @param table null for the whole lake
 * @param olderThan an interval that overrides the lake's retention options
 */
public record ManualMaintenance(
        List<MaintenanceAction> actions,
        @Nullable TableName table,
        @Nullable String olderThan,
        boolean dryRun,
        CommitInfo commitInfo,
        BackupSettings backup) {

    /** Opens a lake, which the run closes. */
    public interface LakeOpener {
        MaintainableLake open() throws IOException;
    }

    /** Receives each result when its action ends, and progress messages such as "merge: ...". */
    public interface Listener {
        void onResult(ActionResult result);

        default void onProgress(String message) {}
    }

    /** Runs all actions, and then throws an {@link IOException} if any of them had a failure. */
    public <T> List<T> runOrThrow(LakeOpener opener, Function<ActionResult, T> mapper)
            throws IOException {
        List<ActionResult> results = new ArrayList<>();
        run(opener, results::add);
        for (ActionResult result : results) {
            result.throwIfFailed();
        }
        return results.stream().map(mapper).toList();
    }

    /** Runs all actions, and returns the location of the catalog backup if one was created. */
    public Optional<String> run(LakeOpener opener, Listener listener) throws IOException {
        try (MaintainableLake lake = opener.open()) {
            lake.requireExists();
            var uuid = table == null ? null : lake.requireTable(table).uuid();
            var label = new AtomicReference<String>();
            Consumer<String> progress = text -> listener.onProgress(label.get() + ": " + text);
            var all = ShardAssignment.ALL;
            var request =
                    new MaintenanceRequest(
                            uuid, dryRun, olderThan, null, commitInfo, progress, all);
            MaintenanceCycle cycle = lake.newMaintenanceCycle(request, backup);
            for (MaintenanceAction action : actions) {
                label.set(action.getLabel());
                listener.onProgress(action.getLabel());
                listener.onResult(cycle.runAction(action));
            }
            return cycle.getBackupLocation();
        }
    }
}
