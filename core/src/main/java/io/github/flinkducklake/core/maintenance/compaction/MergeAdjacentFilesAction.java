package io.github.flinkducklake.core.maintenance.compaction;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.PendingReplacement;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.ReplacementFile;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.compaction.CompactionCommit.Output;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Merges small files that have no deletes. The output replaces its inputs in every snapshot, and
 * stores each row's first snapshot in a column.
 */
public final class MergeAdjacentFilesAction extends CompactionAction {
    private static final Duration MIN_IDLE_TIME = Duration.ofSeconds(10);
    private static final int MIN_IDLE_CYCLES = 4;

    /** DuckDB's merge reads a file with the schema of its first snapshot, so schemas never mix. */
    private record GroupKey(Partition partition, List<String> schema) {}

    public MergeAdjacentFilesAction(ActionContext context, PreCompactionBackup backup) {
        super(context, backup, "Merge adjacent files", Column.ROW_ID, Column.SNAPSHOT_ID);
    }

    @Override
    List<FileGroup> selectGroups(
            CatalogTransaction transaction, Table table, List<DataFileEntry> files)
            throws SQLException {
        long targetSize = table.options().getTargetFileSize();
        var history = transaction.getTableStore().getColumnHistory(table);
        Map<Long, List<String>> schemas = new HashMap<>();
        Function<Long, List<String>> describeVersion =
                version -> describeSchema(requireNonNull(history.get(version)));
        List<String> currentSchema = describeSchema(table.columns());
        Map<GroupKey, FileGroup> candidates = new LinkedHashMap<>();
        for (DataFileEntry file : files) {
            Map.Entry<Long, List<Column>> first = history.floorEntry(file.snapshotRange().begin());
            if (file.sizeBytes() >= targetSize || file.hasDeletes() || first == null) {
                continue;
            }
            List<String> schema = schemas.computeIfAbsent(first.getKey(), describeVersion);
            Long lastVersion = requireNonNull(history.floorKey(file.getLastSnapshotId()));
            // DuckDB 2.0 merges across a schema change, into a file that has the later columns.
            if (schema.equals(schemas.computeIfAbsent(lastVersion, describeVersion))) {
                // The sort keys use the current column names.
                var columns = schema.equals(currentSchema) ? table.columns() : first.getValue();
                var key = new GroupKey(file.partition(), schema);
                var empty = new FileGroup(new ArrayList<>(), columns);
                candidates.computeIfAbsent(key, absent -> empty).files().add(file);
            }
        }
        List<FileGroup> groups = new ArrayList<>();
        for (FileGroup candidate : candidates.values()) {
            FileGroup due = selectDueFiles(transaction, candidate, targetSize);
            groups.addAll(due.pack(targetSize, DataFileEntry::sizeBytes));
        }
        groups.removeIf(group -> group.files().size() < 2);
        groups.sort(Comparator.comparingInt(group -> -group.files().size()));
        return groups;
    }

    /** Returns the id and type of every column and nested field. */
    private static List<String> describeSchema(List<Column> columns) {
        return columns.stream().flatMap(Column::flatten).map(c -> c.id() + " " + c.type()).toList();
    }

    private FileGroup selectDueFiles(
            CatalogTransaction transaction, FileGroup candidate, long targetSize)
            throws SQLException {
        Duration interval = context.request().interval();
        if (interval == null || candidate.files().size() < 2) {
            return candidate;
        }
        Instant lastWrite =
                transaction.getSnapshotStore().getCommitTime(candidate.getLastSnapshotId());
        Duration idleTime = Duration.between(lastWrite, Instant.now());
        boolean isIdle =
                idleTime.compareTo(MIN_IDLE_TIME) > 0
                        && idleTime.dividedBy(MIN_IDLE_CYCLES).compareTo(interval) > 0;
        SizeTieredPolicy policy = isIdle ? SizeTieredPolicy.IDLE : SizeTieredPolicy.ACTIVE;
        var files = policy.selectFilesToMerge(candidate.files(), targetSize);
        return new FileGroup(files, candidate.columns());
    }

    @Override
    Set<Long> listBlockedFileIds(CatalogTransaction transaction, Table table) throws SQLException {
        return transaction.listPendingFileIds(table);
    }

    /** The output takes over the file's history, so its snapshots must be unchanged. */
    @Override
    boolean isEquivalent(DataFileEntry current, DataFileEntry planned) {
        return current.snapshotRange().equals(planned.snapshotRange())
                && current.getLastSnapshotId() == planned.getLastSnapshotId();
    }

    @Override
    void register(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            List<Output> outputs)
            throws SQLException {
        snapshot.declareCompaction(PendingSnapshot.ChangeType.FILES_MERGED, state.table().id());
        List<ReplacementFile> files = new ArrayList<>();
        for (Output output : outputs) {
            if (output.file() != null) {
                long id = output.addFiles(transaction, snapshot, state.table());
                long first = output.group().getFirstSnapshotId();
                long last = output.group().getLastSnapshotId();
                files.add(ReplacementFile.of(id, first, last, output.file(), output.deletes()));
            }
        }
        var merge = new PendingReplacement(null, 0, snapshot.id(), Instant.now(), files);
        transaction.getReplacementStrategy().replace(transaction, snapshot, state, merge);
    }
}
