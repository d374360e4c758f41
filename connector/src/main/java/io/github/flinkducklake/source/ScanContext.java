package io.github.flinkducklake.source;

import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.scan.ScanSpec;
import java.io.Serializable;
import java.util.UUID;
import org.apache.flink.table.types.logical.RowType;

/**
 * The configuration of a source's enumerator and readers.
 *
 * @param latestSnapshotId the lake's newest snapshot when the job was planned
 * @param limit the number of rows after which each reader stops
 */
record ScanContext(
        LakeConnectionConfig connectionConfig,
        TableName tableName,
        UUID tableUuid,
        long snapshotId,
        long latestSnapshotId,
        RowType rowType,
        ScanSpec spec,
        long limit)
        implements Serializable {}
