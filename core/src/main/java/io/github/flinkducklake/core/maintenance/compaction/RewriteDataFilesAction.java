package io.github.flinkducklake.core.maintenance.compaction;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore.PendingReplacement;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.compaction.CompactionCommit.Output;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Rewrites files without their deleted rows. The output begins at its commit, and older snapshots
 * keep the inputs. The table's row count is not corrected: if it matched the rows again, DuckDB
 * would answer {@code min} and {@code max} from bounds that include deleted rows.
 */
public final class RewriteDataFilesAction extends CompactionAction {
    private static final double DUCKLAKE_THRESHOLD = 0.95;

    /** DuckLake's threshold would let a continuously updated table grow twentyfold. */
    private static final double SCHEDULED_THRESHOLD = 0.5;

    /** Which files are rewritten. */
    public enum SelectionPolicy {
        HEAVILY_DELETED,
        /** Small files, which accumulate because a merge skips files with deletes. */
        SMALL
    }

    private final SelectionPolicy policy;

    public RewriteDataFilesAction(
            ActionContext context, PreCompactionBackup backup, SelectionPolicy policy) {
        super(context, backup, "Rewrite data files", Column.ROW_ID);
        this.policy = policy;
    }

    @Override
    List<FileGroup> selectGroups(
            CatalogTransaction transaction, Table table, List<DataFileEntry> files) {
        long targetSize = table.options().getTargetFileSize();
        double fallback = context.request().isManual() ? DUCKLAKE_THRESHOLD : SCHEDULED_THRESHOLD;
        double threshold = table.options().getRewriteDeleteThreshold().orElse(fallback);
        var byPartition = new LinkedHashMap<Partition, List<DataFileEntry>>();
        for (DataFileEntry file : files) {
            if (policy == SelectionPolicy.SMALL
                    || (file.getDeletedRowCount() > 0 && getDeletedRatio(file) >= threshold)) {
                byPartition.computeIfAbsent(file.partition(), key -> new ArrayList<>()).add(file);
            }
        }
        List<FileGroup> groups = new ArrayList<>();
        for (List<DataFileEntry> selected : byPartition.values()) {
            if (policy == SelectionPolicy.SMALL) {
                selected = SizeTieredPolicy.ACTIVE.selectFilesToMerge(selected, targetSize);
            }
            var all = new FileGroup(selected, table.columns());
            groups.addAll(
                    all.pack(targetSize, f -> (long) (f.sizeBytes() * (1 - getDeletedRatio(f)))));
        }
        if (policy == SelectionPolicy.SMALL) {
            groups.removeIf(group ->
                    group.files().size() < 2
                            || group.files().stream().noneMatch(DataFileEntry::hasDeletes));
        }
        return groups;
    }

    private static double getDeletedRatio(DataFileEntry file) {
        return (double) file.getDeletedRowCount() / file.rowCount();
    }

    /** A pending delete flush, which a table with upserts nearly always has, blocks no file. */
    @Override
    Set<Long> listBlockedFileIds(CatalogTransaction transaction, Table table) throws SQLException {
        var pending =
                transaction.getReplacementStrategy().listPendingReplacements(transaction, table);
        return PendingReplacement.collectFileIds(pending);
    }

    @Override
    boolean isEquivalent(DataFileEntry current, DataFileEntry planned) {
        return Objects.equals(current.rowIdStart(), planned.rowIdStart());
    }

    @Override
    void register(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableState state,
            List<Output> outputs)
            throws SQLException {
        snapshot.declareCompaction(PendingSnapshot.ChangeType.FILES_REWRITTEN, state.table().id());
        for (Output output : outputs) {
            if (output.file() != null) {
                output.addFiles(transaction, snapshot, state.table());
            }
        }
    }
}
