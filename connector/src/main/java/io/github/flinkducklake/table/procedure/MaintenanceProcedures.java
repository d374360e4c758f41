package io.github.flinkducklake.table.procedure;

import io.github.flinkducklake.core.maintenance.ManualMaintenance;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.table.LakeOpener;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** The procedures that run maintenance actions. Each returns one row per action. */
@Internal
public final class MaintenanceProcedures {
    private static final String RESULT_TYPE =
            "ROW<step STRING, snapshots_expired BIGINT, files_removed BIGINT, files_written BIGINT,"
                + " rows_written BIGINT, size_bytes BIGINT, deleted_files ARRAY<STRING>, skipped"
                + " ARRAY<STRING>>";

    private MaintenanceProcedures() {}

    /** Runs all actions, or in a dry run those that support one. */
    public record Checkpoint(ProcedureEnvironment environment) implements Procedure {
        @ProcedureHint(output = @DataTypeHint(RESULT_TYPE))
        public Row[] call(
                ProcedureContext context,
                @ArgumentHint(name = "table", isOptional = true) @Nullable String table,
                @ArgumentHint(name = "dry_run", isOptional = true) @Nullable Boolean dryRun)
                throws IOException {
            boolean isDryRun = Boolean.TRUE.equals(dryRun);
            var actions = MaintenanceAction.listCheckpointActions(isDryRun);
            return runActions(environment, actions, table, null, isDryRun);
        }
    }

    /** Runs a flush, a merge or a rewrite, on one table or on all. */
    public record TableAction(ProcedureEnvironment environment, MaintenanceAction action)
            implements Procedure {
        @ProcedureHint(output = @DataTypeHint(RESULT_TYPE))
        public Row[] call(
                ProcedureContext context,
                @ArgumentHint(name = "table", isOptional = true) @Nullable String table)
                throws IOException {
            return runActions(environment, List.of(action), table, null, false);
        }
    }

    /** Runs an action that removes snapshots or files, on the whole lake. */
    public record RetentionAction(ProcedureEnvironment environment, MaintenanceAction action)
            implements Procedure {
        @ProcedureHint(output = @DataTypeHint(RESULT_TYPE))
        public Row[] call(
                ProcedureContext context,
                @ArgumentHint(name = "older_than", isOptional = true) @Nullable String olderThan,
                @ArgumentHint(name = "dry_run", isOptional = true) @Nullable Boolean dryRun)
                throws IOException {
            return runActions(
                    environment, List.of(action), null, olderThan, Boolean.TRUE.equals(dryRun));
        }
    }

    private static Row[] runActions(
            ProcedureEnvironment environment,
            List<MaintenanceAction> actions,
            @Nullable String table,
            @Nullable String olderThan,
            boolean dryRun)
            throws IOException {
        var name = table == null ? null : TableName.parse(table, environment.getDefaultDatabase());
        var info = LakeOpener.createCommitInfo(environment.options(), "");
        var backup = environment.getBackupSettings();
        return new ManualMaintenance(actions, name, olderThan, dryRun, info, backup)
                .runOrThrow(environment::openExistingLake, MaintenanceProcedures::toRow)
                .toArray(Row[]::new);
    }

    private static Row toRow(ActionResult result) {
        return Row.of(
                result.getAction().getLabel(),
                result.getSnapshotCount(),
                result.getFilesRemoved(),
                result.getFilesWritten(),
                result.getRowCount(),
                result.getSizeBytes(),
                result.getDeletedFiles().toArray(String[]::new),
                result.getSkipped().toArray(String[]::new));
    }
}
