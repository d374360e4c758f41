package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;

/** The operations on a lake that a sink's writers, aggregator and recovery need. */
public interface SinkCatalog extends AutoCloseable {
    LakeContext getContext();

    /** Creates the lake and the connector's own catalog tables, if they are missing. */
    void initialize() throws IOException;

    /** As {@link #initialize}, and checks that this process can write to the data path. */
    void initializeForWriting() throws IOException;

    /** Throws a {@link LakeException} if {@code table} was read from a different lake. */
    void checkSameLake(Table table) throws IOException;

    Optional<TableState> findTable(TableName name) throws IOException;

    Optional<TableState> findTable(UUID uuid) throws IOException;

    /** Returns the table that has the name of a dropped table, or else {@code name}. */
    Optional<TableState> findReplacementTable(UUID droppedTableUuid, TableName name)
            throws IOException;

    /** Returns the table {@code uuid}, or its replacement if it was dropped. */
    default Optional<Table> findTableOrReplacement(UUID uuid, TableName name) throws IOException {
        Optional<TableState> found = findTable(uuid);
        return (found.isPresent() ? found : findReplacementTable(uuid, name))
                .map(TableState::table);
    }

    /** Returns the table {@code name}. Creates it, and the lake, if they are missing. */
    TableState findOrCreateTable(TableName name, TableDefinition definition, CommitInfo commitInfo)
            throws IOException;

    /** Returns the table that committing {@code mode} will create. Changes nothing. */
    Table planTable(TableName name, WriteMode.CreateOrReplace mode) throws IOException;

    /** Returns {@code table} with the columns that it had at {@code snapshotId}. */
    Table getTableAtSnapshot(Table table, long snapshotId) throws IOException;

    Optional<CommitMarker> findCommitMarker(UUID writerId) throws IOException;

    @Override
    void close() throws IOException;
}
