package io.github.flinkducklake.core.maintenance;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.inspect.LakeInspector;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;

/** The operations of a lake that manual and scheduled maintenance use, from one thread. */
public interface MaintainableLake extends AutoCloseable {
    boolean exists() throws IOException;

    MaintainableLake requireExists() throws IOException;

    Table requireTable(TableName name) throws IOException;

    Optional<TableState> findTable(TableName name) throws IOException;

    Optional<TableState> findTable(UUID uuid) throws IOException;

    Optional<TableState> findReplacementTable(UUID droppedUuid, TableName name) throws IOException;

    LakeOptions getGlobalOptions() throws IOException;

    LakeInspector newInspector();

    FlushInlinedDataAction getFlushAction();

    MaintenanceCycle newMaintenanceCycle(MaintenanceRequest request, BackupSettings backup)
            throws IOException;

    /** Releases the connections and the embedded DuckDB. A later call opens them again. */
    @Override
    void close() throws IOException;
}
