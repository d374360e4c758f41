package io.github.flinkducklake.table.procedure;

import io.github.flinkducklake.runtime.ApplicationRecovery.LakeFunction;
import io.github.flinkducklake.table.LakeOpener;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;

/** Backs up the catalog, and returns the backup's location. */
@Internal
public record BackupCatalogProcedure(ProcedureEnvironment environment) implements Procedure {
    @ProcedureHint(output = @DataTypeHint("ROW<backup STRING>"))
    public Row[] call(ProcedureContext context) {
        var settings = environment.getBackupSettings();
        LakeFunction<String> createBackup =
                lake -> lake.requireExists().newBackupManager(settings).createBackup();
        return new Row[] {Row.of(LakeOpener.<String>read(environment.options(), createBackup))};
    }
}
