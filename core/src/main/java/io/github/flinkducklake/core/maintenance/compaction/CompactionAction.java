package io.github.flinkducklake.core.maintenance.compaction;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.LosslessCheck;
import io.github.flinkducklake.core.maintenance.compaction.CompactionCommit.Output;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Replaces groups of a table's files with one file each. It plans, writes without the write lock,
 * and commits with {@link CompactionCommit}.
 */
public abstract sealed class CompactionAction
        permits MergeAdjacentFilesAction, RewriteDataFilesAction {
    /** A manual run also compacts its own output, but must end while a writer adds files. */
    private static final int MAX_MANUAL_PASSES = 5;

    private static final int MAX_FILES_PER_CYCLE = 5 * FileGroup.MAX_FILES;
    private static final int MAX_TARGET_SIZES_PER_CYCLE = 4;

    final ActionContext context;
    final String commitMessage;
    final Column[] internalColumns;
    private final ActionResult result;
    private final PreCompactionBackup backup;
    private final Set<DataFileEntry> attempted = new HashSet<>();

    CompactionAction(
            ActionContext context,
            PreCompactionBackup backup,
            String commitMessage,
            Column... internalColumns) {
        this.context = context;
        this.result = context.result();
        this.backup = backup;
        this.commitMessage = commitMessage;
        this.internalColumns = internalColumns;
    }

    /** Selects groups from {@code files}, which are live and not blocked. */
    abstract List<FileGroup> selectGroups(
            CatalogTransaction transaction, Table table, List<DataFileEntry> files)
            throws SQLException;

    /** Returns the files whose pending replacement must complete before they are compacted. */
    abstract Set<Long> listBlockedFileIds(CatalogTransaction transaction, Table table)
            throws SQLException;

    /** Returns whether an output of {@code planned} can replace the same file's current entry. */
    abstract boolean isEquivalent(DataFileEntry current, DataFileEntry planned);

    /** Adds {@code outputs}, whose inputs {@code snapshot} has ended. */
    abstract void register(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            List<Output> outputs)
            throws SQLException;

    /** Compacts {@code table}. An instance serves one call. */
    public final void run(Table table) throws IOException {
        context.completeSecondPhase(table);
        int passCount = context.request().isManual() ? MAX_MANUAL_PASSES : 1;
        for (int pass = 0; pass < passCount; pass++) {
            CompactionPlan plan = planLosslessGroups(table, file -> true);
            List<DataFileEntry> inputs = FileGroup.listFiles(plan.groups());
            if (inputs.isEmpty()) {
                return;
            }
            if (backup.ensureBackup(inputs) == PreCompactionBackup.Status.IN_PROGRESS_ELSEWHERE) {
                result.markUnfinished();
                return;
            }
            boolean isCovered = inputs.stream().allMatch(backup::covers);
            executePlan(isCovered ? plan : planLosslessGroups(table, backup::covers));
            context.completeSecondPhase(table);
        }
    }

    /** Plans again without the files whose values would change, until the plan has none. */
    private CompactionPlan planLosslessGroups(Table table, Predicate<DataFileEntry> isEligible)
            throws IOException {
        CompactionPlan plan;
        do {
            plan = context.catalog().read(transaction -> plan(transaction, table, isEligible));
        } while (attempted.addAll(findLossyFiles(plan)));
        return plan;
    }

    /** Reads the table again with its files, or the values of a new column would be lost. */
    private CompactionPlan plan(
            CatalogTransaction transaction, Table earlier, Predicate<DataFileEntry> isEligible)
            throws SQLException {
        var state = transaction.getTableStore().find(earlier.uuid());
        if (state.isEmpty()) {
            return new CompactionPlan(earlier, List.of(), Map.of(), List.of());
        }
        Table table = state.get().table();
        Set<Long> blockedIds = listBlockedFileIds(transaction, table);
        List<DataFileEntry> allFiles = transaction.getFileReader().listAll(table);
        List<DataFileEntry> files = new ArrayList<>(allFiles);
        files.removeIf(file -> !file.snapshotRange().isLive() || !isEligible.test(file));
        files.removeIf(file -> blockedIds.contains(file.id()) || attempted.contains(file));
        var request = context.request();
        List<FileGroup> groups = new ArrayList<>();
        for (FileGroup group : selectGroups(transaction, table, files)) {
            // Workers plan at different times and may group differently. A manual run has no next
            // cycle to cover a gap, so it shards by whole partitions.
            long groupKey = request.isManual() ? 0 : group.files().get(0).id();
            if (request.shard().containsKey(table.uuid(), group.getPartition(), groupKey)) {
                groups.add(group);
            }
        }
        var store = transaction.getInlinedDeleteStore(table.id());
        var deletes = store.readByFile(FileGroup.listFiles(groups));
        return new CompactionPlan(table, groups, deletes, allFiles);
    }

    /** Reports and returns the files that cannot be copied exactly, or whose check fails. */
    private Set<DataFileEntry> findLossyFiles(CompactionPlan plan) throws IOException {
        var name = plan.table().name();
        Set<DataFileEntry> lossyFiles = new HashSet<>(FileGroup.listFiles(plan.groups()));
        Map<String, Integer> fileCounts = new LinkedHashMap<>();
        for (FileGroup group : plan.groups()) {
            var check = new LosslessCheck(context.lake(), plan.table(), group.columns());
            for (DataFileEntry file : group.files()) {
                Consumer<String> count = reason -> fileCounts.merge(reason, 1, Integer::sum);
                Runnable accept = () -> lossyFiles.remove(file);
                result.tryRun(
                        name, () -> check.findSkipReason(file).ifPresentOrElse(count, accept));
            }
        }
        fileCounts.forEach((reason, count) ->
                result.recordSkip(name, count + " files are not compacted: " + reason));
        return lossyFiles;
    }

    private void executePlan(CompactionPlan plan) throws IOException {
        Table table = plan.table();
        long targetSize = table.options().getTargetFileSize();
        long remainingBytes =
                MAX_TARGET_SIZES_PER_CYCLE * Math.min(Math.max(targetSize, 64L << 20), 1L << 40);
        long maxFilesRemoved = result.getFilesRemoved() + MAX_FILES_PER_CYCLE;
        var commit = new CompactionCommit(this, plan);
        int groupNumber = 0;
        try {
            for (FileGroup group : plan.groups()) {
                if (!context.request().isManual()
                        && (result.getFilesRemoved() >= maxFilesRemoved || remainingBytes <= 0)) {
                    result.markUnfinished();
                    break;
                }
                attempted.addAll(group.files());
                context.reportProgress(
                        "%s: group %s of %s: %s files, %s bytes",
                        table.name(),
                        ++groupNumber,
                        plan.groups().size(),
                        group.files().size(),
                        group.getSizeBytes());
                if (result.tryRun(table.name(), () -> commit.writeOutput(group))) {
                    remainingBytes -= group.getSizeBytes();
                }
                if (commit.isFull(targetSize)) {
                    commit.commitPending();
                }
            }
            commit.commitPending();
        } finally {
            commit.deletePendingFiles();
        }
    }
}
