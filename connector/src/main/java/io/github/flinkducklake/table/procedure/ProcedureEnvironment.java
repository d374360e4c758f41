package io.github.flinkducklake.table.procedure;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.LakeOpener;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;

/** The Flink catalog that a procedure belongs to, and the class loader of its session. */
@Internal
public record ProcedureEnvironment(
        String catalogName, Configuration options, ClassLoader classLoader) {
    String getDefaultDatabase() {
        return options.get(DuckLakeOptions.DEFAULT_DATABASE);
    }

    Lake openExistingLake() throws IOException {
        return Lake.openExisting(LakeOpener.getConnectionConfig(options), new FlinkFileIO());
    }

    BackupSettings getBackupSettings() {
        return BackupSettings.of(
                options.get(DuckLakeOptions.BACKUP_ENABLED),
                options.get(DuckLakeOptions.BACKUP_KEEP),
                options.get(DuckLakeOptions.BACKUP_PATH),
                Path.of("").toAbsolutePath());
    }
}
