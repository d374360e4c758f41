package io.github.flinkducklake.table.procedure;

import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.table.procedure.MaintenanceProcedures.RetentionAction;
import io.github.flinkducklake.table.procedure.MaintenanceProcedures.TableAction;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.procedures.Procedure;

/** Lists the Flink catalog's procedures. Flink finds their {@code call} methods by reflection. */
@Internal
public final class Procedures {
    public static final String DATABASE = "sys";

    private Procedures() {}

    /** Returns the procedures by name, in alphabetical order. */
    public static Map<String, Procedure> createAll(
            ProcedureEnvironment env, ReplaceTableProcedure.SinkFactory replaceSinkFactory) {
        return new TreeMap<>(
                Map.of(
                        "checkpoint", new MaintenanceProcedures.Checkpoint(env),
                        "flush_inlined_data", new TableAction(env, MaintenanceAction.FLUSH),
                        "merge_adjacent_files", new TableAction(env, MaintenanceAction.MERGE),
                        "rewrite_data_files", new TableAction(env, MaintenanceAction.REWRITE),
                        "expire_snapshots", new RetentionAction(env, MaintenanceAction.EXPIRE),
                        "cleanup_old_files", new RetentionAction(env, MaintenanceAction.CLEANUP),
                        "delete_orphaned_files",
                                new RetentionAction(env, MaintenanceAction.ORPHANS),
                        "set_option", new SetOptionProcedure(env),
                        "backup_catalog", new BackupCatalogProcedure(env),
                        "replace_table", new ReplaceTableProcedure(env, replaceSinkFactory)));
    }
}
