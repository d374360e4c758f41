package io.github.flinkducklake.core.write;

import java.util.UUID;

/**
 * Records the table and columns that the job's names resolved to. A restart must not resolve the
 * names again: they may have been changed, or reused for another table or column.
 *
 * @param tableNameHash detects that the user has changed the job's table name
 * @param columnsHash detects that the user has changed the job's columns
 * @param columnsSnapshotId a snapshot at which the names resolve to the intended columns
 */
public record WriterState(
        int generation,
        int tableNameHash,
        int columnsHash,
        UUID tableUuid,
        long columnsSnapshotId) {}
