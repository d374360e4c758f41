package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.backup.DataFileInventory.LabeledFile;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.parquet.FooterMetadata;
import io.github.flinkducklake.core.scan.RowLineageScanner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.LongStream;
import org.roaringbitmap.longlong.Roaring64Bitmap;

/**
 * A table as reconstructed from its data files.
 *
 * @param label the newest table definition in any footer
 * @param nextRowId greater than every row id in the files
 * @param lastSnapshotId the highest snapshot id that the files mention
 */
record RecoveredTable(
        FooterMetadata label,
        String location,
        List<RecoveredFile> files,
        long nextRowId,
        long lastSnapshotId) {
    record RecoveredFile(LabeledFile dataFile, PositionDeletes deletions) {}

    /** One occurrence of a row id. {@code snapshot} is 0 in a rewritten file, which omits it. */
    private record RowVersion(long snapshot, boolean deleted, RecoveredFile file, long position) {}

    /** {@code dataFiles} must be ordered newest first. */
    static RecoveredTable of(List<LabeledFile> dataFiles, DataFileInventory inventory)
            throws IOException {
        List<RecoveredFile> files = new ArrayList<>();
        var seenRowIds = new Roaring64Bitmap();
        var duplicateRowIds = new Roaring64Bitmap();
        var lastSnapshotId = new LongAccumulator(Math::max, 0);
        for (LabeledFile file : dataFiles) {
            files.add(new RecoveredFile(file, inventory.readDeletes(file)));
            inventory.scanRowIds(
                    file,
                    (rowId, snapshot, position) -> {
                        (seenRowIds.contains(rowId) ? duplicateRowIds : seenRowIds).addLong(rowId);
                        lastSnapshotId.accumulate(snapshot);
                    });
        }
        if (!duplicateRowIds.isEmpty()) {
            deleteDuplicateRows(files, duplicateRowIds, inventory);
        }
        // A merge of files that predate the partition spec records no partition keys.
        var order =
                Comparator.<LabeledFile>comparingLong(file -> file.label().changedAt())
                        .thenComparingInt(file -> file.label().partitionKeys().size());
        LabeledFile newest = Collections.max(dataFiles, order);
        String location = PathUtil.stripPartitionDirectories(PathUtil.getParent(newest.location()));
        long nextRowId = seenRowIds.isEmpty() ? 0 : seenRowIds.last() + 1;
        lastSnapshotId.accumulate(newest.label().changedAt());
        return new RecoveredTable(newest.label(), location, files, nextRowId, lastSnapshotId.get());
    }

    /** A row id is in two files after an update, and after an uncommitted flush or merge. */
    private static void deleteDuplicateRows(
            List<RecoveredFile> files, Roaring64Bitmap duplicateRowIds, DataFileInventory inventory)
            throws IOException {
        Map<Long, RowVersion> retainedVersions = new HashMap<>();
        for (RecoveredFile file : files) {
            var deleted = new BitSet();
            file.deletions.forEach((position, snapshot) -> deleted.set((int) position));
            RowLineageScanner.Visitor visitor =
                    (rowId, snapshot, position) -> {
                        if (duplicateRowIds.contains(rowId)) {
                            var version =
                                    new RowVersion(
                                            snapshot, deleted.get((int) position), file, position);
                            retainedVersions.merge(
                                    rowId, version, RecoveredTable::retainNewerVersion);
                        }
                    };
            inventory.scanRowIds(file.dataFile, visitor);
        }
    }

    /** Marks the obsolete version as deleted. If the files are ambiguous, the row stays live. */
    private static RowVersion retainNewerVersion(RowVersion inNewerFile, RowVersion inOlderFile) {
        boolean olderWins = inNewerFile.snapshot > 0 && inNewerFile.deleted;
        if (inNewerFile.snapshot > 0 && inOlderFile.snapshot > 0) {
            olderWins = inOlderFile.snapshot > inNewerFile.snapshot;
        }
        RowVersion obsolete = olderWins ? inNewerFile : inOlderFile;
        obsolete.file.deletions.add(obsolete.position, 0);
        return olderWins ? inOlderFile : inNewerFile;
    }

    /** Returns a table without an id, options or a layout, for writing delete files. */
    Table toUnregisteredTable() {
        var name = new TableName(label.schema(), label.table());
        var options = new LakeOptions(Map.of());
        return new Table(
                -1, label.tableUuid(), name, location, getColumns(), options, TableLayout.NONE, 0);
    }

    List<Column> getColumns() {
        return label.columns().stream().map(FooterMetadata.Field::toColumn).toList();
    }

    /** Returns the highest column id in any file, if it exceeds the ids of the current columns. */
    OptionalLong findLastDroppedColumnId() {
        long last = getColumnIds(label).max().orElseThrow();
        LongStream.Builder ids = LongStream.builder();
        for (RecoveredFile file : files) {
            getColumnIds(file.dataFile.label()).forEach(ids);
            file.dataFile.footer().fieldIds().forEach(ids::add);
        }
        return ids.build()
                .filter(id ->
                        id > last && id != Column.ROW_ID.id() && id != Column.SNAPSHOT_ID.id())
                .max();
    }

    private static LongStream getColumnIds(FooterMetadata label) {
        return label.columns().stream()
                .map(FooterMetadata.Field::toColumn)
                .flatMap(Column::flatten)
                .mapToLong(Column::id);
    }

    boolean hasCurrentPartitionKeys(RecoveredFile recoveredFile) {
        return recoveredFile.dataFile.label().partitionKeys().equals(label.partitionKeys());
    }

    /** Returns no keys if a file lacks their buckets, because DuckDB would prune that file. */
    List<PartitionField> getPartitionKeys() {
        List<PartitionField> keys =
                label.partitionKeys().stream()
                        .map(key -> PartitionField.parse(key.column(), key.transform()))
                        .toList();
        boolean allFilesMatch = files.stream().allMatch(this::hasCurrentPartitionKeys);
        return allFilesMatch || !new PartitionSpec(0, keys).hasBuckets() ? keys : List.of();
    }
}
