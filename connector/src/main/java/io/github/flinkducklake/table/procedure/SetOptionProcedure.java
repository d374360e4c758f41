package io.github.flinkducklake.table.procedure;

import io.github.flinkducklake.core.ddl.LakeOptionStore;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.runtime.ApplicationRecovery.LakeFunction;
import io.github.flinkducklake.table.LakeOpener;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** Stores a lake option on the lake, a schema or a table, and returns the stored value. */
@Internal
public record SetOptionProcedure(ProcedureEnvironment environment) implements Procedure {
    @ProcedureHint(
            output = @DataTypeHint("ROW<name STRING, option_value STRING, option_scope STRING>"))
    public Row[] call(
            ProcedureContext context,
            @ArgumentHint(name = "option", type = @DataTypeHint("STRING NOT NULL")) String name,
            @ArgumentHint(name = "value", type = @DataTypeHint("STRING NOT NULL")) String value,
            @ArgumentHint(name = "table", isOptional = true) @Nullable String table,
            @ArgumentHint(name = "schema", isOptional = true) @Nullable String schema) {
        TableName tableName = null;
        String scope = schema == null ? "lake" : "schema";
        if (table != null) {
            String defaultSchema = schema == null ? environment.getDefaultDatabase() : schema;
            tableName = TableName.parse(table, defaultSchema);
            scope = "table";
        }
        var target = new LakeOptionStore.OptionTarget(schema, tableName);
        LakeOption option = LakeOption.fromName(name);
        LakeFunction<Optional<String>> setOption =
                lake -> Optional.ofNullable(lake.newOptionStore().setOption(target, option, value));
        String storedValue = LakeOpener.write(environment.options(), setOption).orElse(null);
        return new Row[] {Row.of(option.getKey(), storedValue, scope)};
    }
}
