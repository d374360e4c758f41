package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypePromotion;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * The metadata of a table at one snapshot, with everything needed to write its data files.
 *
 * @param uuid distinguishes it from a later table of the same name, and from another lake's
 * @param location the absolute directory of its files, with a trailing slash
 * @param lastChangeSnapshotId the snapshot that last changed its name, columns or layout
 */
public record Table(
        long id,
        UUID uuid,
        TableName name,
        String location,
        List<Column> columns,
        LakeOptions options,
        TableLayout layout,
        long lastChangeSnapshotId) {

    /** The key of {@code ducklake_metadata} whose value uniquely identifies the lake. */
    public static final String LAKE_ID_KEY = "flink_ducklake_lake_id";

    /** Returns empty if no writer has assigned the lake an id yet. */
    public Optional<String> findLakeId() {
        return Optional.ofNullable(options.values().get(LAKE_ID_KEY));
    }

    public Table withColumns(List<Column> newColumns) {
        return new Table(
                id, uuid, name, location, newColumns, options, layout, lastChangeSnapshotId);
    }

    public Table withLayout(TableLayout newLayout) {
        return new Table(
                id, uuid, name, location, columns, options, newLayout, lastChangeSnapshotId);
    }

    public Table withOptions(LakeOptions newOptions) {
        return new Table(
                id, uuid, name, location, columns, newOptions, layout, lastChangeSnapshotId);
    }

    public PartitionSpec getPartitionSpec() {
        return layout.partitionSpec();
    }

    /**
     * Returns whether files written with this schema must be rewritten before they are added to
     * {@code current}, because of {@link TypePromotion#roundsFilterConstants}.
     */
    public boolean needsRewriteFor(Table current) {
        if (!current.options.isReadableByDuckDb15() || columns.equals(current.columns)) {
            return false;
        }
        Map<Long, Column> currentLeaves = Column.getLeavesById(current.columns);
        for (Column leaf : Column.getLeavesById(columns).values()) {
            LakeType currentType = currentLeaves.getOrDefault(leaf.id(), leaf).type();
            if (TypePromotion.roundsFilterConstants(leaf.type(), currentType)) {
                return true;
            }
        }
        return false;
    }

    /** Returns the failure for rows written for this table if the catalog no longer has it. */
    public LakeException newNotFoundException() {
        return new LakeException(
                        "The catalog no longer has the table %s (uuid %s) that these rows were"
                            + " written for. It was dropped, or the job's processes see different"
                            + " catalogs: SQLite serves one host only. Restore the table and resume"
                            + " from the last checkpoint.",
                        name, uuid)
                .withCode(ErrorCode.TARGET_TABLE_DROPPED);
    }
}
