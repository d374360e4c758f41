package io.github.flinkducklake.core.maintenance.compaction;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.partition.Partitioner;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The groups to compact, read from one state of the catalog. Writes the output file of a group.
 *
 * @param inlinedDeletes by the id of each planned file
 * @param allFiles the table's files in all snapshots
 */
record CompactionPlan(
        Table table,
        List<FileGroup> groups,
        Map<Long, PositionDeletes> inlinedDeletes,
        List<DataFileEntry> allFiles) {

    FileScanTask getScanTask(DataFileEntry file) {
        return new FileScanTask(file, requireNonNull(inlinedDeletes.get(file.id())));
    }

    /** Writes the live rows of {@code group} to one file. Returns null if it has none. */
    @Nullable WrittenFile writeFile(
            ActionContext context, FileGroup group, Column... internalColumns) throws IOException {
        LakeContext lake = context.lake();
        List<Column> columns = Column.concat(group.columns(), internalColumns);
        long snapshot = DataFileScanner.CURRENT_SNAPSHOT;
        try (var scanner = new DataFileScanner(lake.duckDb(), lake.fileIO(), columns, snapshot)) {
            for (DataFileEntry file : group.files()) {
                scanner.addFile(getScanTask(file));
            }
            String path = findOutputDirectory(lake, group) + OutputFileSpec.generateFileName();
            var sortKeys = lake.duckDb().selectValidSortKeys(table.layout().sortFields(), columns);
            List<String> replaced = listReplacedFileNames(group);
            var output =
                    new OutputFileSpec(
                            table, columns, path, group.getPartition(), sortKeys, replaced);
            boolean isManual = context.request().isManual();
            return scanner.getRowCount() == 0 ? null : scanner.writeTo(output, isManual);
        }
    }

    /**
     * Returns the names for the output's footer. They include the inputs of earlier rewrites, which
     * outlast the rewritten file once it is merged, and which a catalog rebuild must recognize.
     */
    private List<String> listReplacedFileNames(FileGroup group) {
        long first = group.getFirstSnapshotId();
        long last = group.getLastSnapshotId();
        Map<String, DataFileEntry> predecessors = new LinkedHashMap<>();
        for (DataFileEntry file : allFiles) {
            var range = file.snapshotRange();
            if (range.endsAfter(first - 1)
                    && !range.endsAfter(last)
                    && file.partition().equals(group.getPartition())) {
                predecessors.put(file.location(), file);
            }
        }
        // During a pending delete flush, a live file also has an ended entry.
        allFiles.stream()
                .filter(file -> file.snapshotRange().isLive())
                .forEach(file -> predecessors.remove(file.location()));
        List<DataFileEntry> replaced = new ArrayList<>(group.files());
        replaced.addAll(predecessors.values());
        List<String> locations = new ArrayList<>();
        for (DataFileEntry file : replaced) {
            locations.add(file.location());
            file.deleteFiles().forEach(deletes -> locations.add(deletes.location()));
        }
        return locations.stream().map(PathUtil::getFileName).toList();
    }

    /** Prefers an input's directory: DuckDB's merge needs a partition's files in one directory. */
    private String findOutputDirectory(LakeContext lake, FileGroup group) {
        for (DataFileEntry file : group.files()) {
            if (file.mapping().isEmpty() && file.location().startsWith(table.location())) {
                return PathUtil.getParent(file.location().substring(table.location().length()));
            }
        }
        return group.getPartition().specId() == table.getPartitionSpec().id()
                ? new Partitioner(table, lake.duckDb()).getDirectory(group.getPartition())
                : "";
    }
}
