package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.io.PathUtil.getFileName;
import static java.util.stream.Collectors.toSet;

import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.write.SinkCatalog;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.TargetTableResolver;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Determines what remains to be committed of a restored or replayed committable, and fails if the
 * lake no longer matches it. If the generation was raised, every row that still exists is
 * committed, unless the catalog is ahead and may already contain it.
 */
public final class CommittableRecovery {
    private static final Logger LOG = LoggerFactory.getLogger(CommittableRecovery.class);

    private final SinkCatalog lake;
    private final SinkConfig config;
    private final DuplicateCommitFilter filter;
    private final boolean isAppendMode;

    public CommittableRecovery(SinkCatalog lake, DuplicateCommitFilter filter) {
        this.lake = lake;
        this.config = filter.config();
        this.filter = filter;
        this.isAppendMode = !config.mode().commitsAtEndOfInput();
    }

    /**
     * Returns the part of {@code committable} to commit, or empty if there is none.
     *
     * @param prefix names the files that have to be rewritten
     */
    public Optional<Committable> recover(Committable committable, PendingFileName prefix)
            throws IOException {
        Optional<CommitMarker> marker = lake.findCommitMarker(committable.sequence().writerId());
        CommitStatus status = CommitStatus.of(committable, marker, filter.restoredCheckpointId());
        boolean acceptsLoss = isAppendMode && filter.isGenerationRaised(committable);
        boolean followsGap =
                acceptsLoss && !committable.isEmpty() && status == CommitStatus.CATALOG_BEHIND;
        if (!followsGap && !filter.shouldCommit(committable, marker)) {
            return Optional.empty();
        }
        List<TableWriteResult> results = new ArrayList<>();
        for (TableWriteResult written : committable.results()) {
            TableWriteResult result = removeRegisteredFiles(written);
            checkPrimaryKey(result);
            try {
                if (acceptsLoss) {
                    result = recoverRemainingRows(committable, result, prefix);
                } else if (isAppendMode && lake.findTable(result.table().uuid()).isEmpty()) {
                    List<Column> columns = config.getTarget(result.table()).suppliedColumns();
                    // Throws if the replacement cannot store the job's columns.
                    WriteSchemaMapping.of(columns, getReplacementTable(result.table()));
                }
            } catch (LakeException e) {
                filter.skipOrThrow(committable, e);
                return Optional.empty();
            }
            if (!isAppendMode || !result.isEmpty()) {
                results.add(result);
            }
        }
        if (results.isEmpty() || (!acceptsLoss && !verifyFiles(committable))) {
            return Optional.empty();
        }
        lake.initialize();
        if (followsGap) {
            LOG.warn(
                    "Committing {} to {} after batch {}, since the generation was raised. The"
                            + " batches between them are missing",
                    committable,
                    config.formatTableNames(),
                    marker.map(CommitMarker::sequence).orElse(0L));
        } else if (committable.checkpointId() <= filter.restoredCheckpointId()) {
            LOG.info("Recovered uncommitted {} for {}", committable, config.formatTableNames());
        }
        UUID previousId = marker.map(CommitMarker::batchId).orElse(CommitMarkerStore.NO_BATCH_ID);
        return Optional.of(committable.withContent(previousId, results));
    }

    private void checkPrimaryKey(TableWriteResult result) {
        TargetTable target = config.getTarget(result.table());
        if (result.isChangelog() && !result.hasKey(target.keyNames())) {
            throw new LakeException(
                            "The restored state has upserts for %s, and the job has no primary key,"
                                    + " or another one. Restore it with its previous key.",
                            target.name())
                    .withCode(ErrorCode.PRIMARY_KEY_CHANGED);
        }
    }

    /** A rebuilt catalog has registered every file in the data path, committed or not. */
    private TableWriteResult removeRegisteredFiles(TableWriteResult result) throws IOException {
        if (result.files().isEmpty() || !isAppendMode) {
            return result;
        }
        Optional<Table> table = lake.findTable(result.table().uuid()).map(TableState::table);
        if (table.isEmpty()) {
            return result;
        }
        var entries =
                lake.getContext().catalog().read(t -> t.getFileReader().listLive(table.get()));
        var registeredNames = entries.stream().map(e -> getFileName(e.location())).collect(toSet());
        var files = new ArrayList<>(result.files());
        files.removeIf(file -> registeredNames.contains(getFileName(file.path())));
        return result.withContent(files, result.rows());
    }

    /** Returns {@code result}, whose table was dropped, as rows for the table that replaced it. */
    public TableWriteResult convertForReplacementTable(
            TableWriteResult result, PendingFileName prefix) throws IOException {
        return convert(result, getReplacementTable(result.table()), prefix);
    }

    /** An overwrite is never redirected, because it may have read the dropped table. */
    private Table getReplacementTable(Table dropped) throws IOException {
        return lake.findReplacementTable(dropped.uuid(), dropped.name())
                .filter(replacement -> isAppendMode)
                .orElseThrow(dropped::newNotFoundException)
                .table();
    }

    private TableWriteResult convert(TableWriteResult result, Table table, PendingFileName prefix)
            throws IOException {
        TargetTable target = config.getTarget(result.table());
        return ReplacedTableResolver.convert(lake.getContext(), result, target, table, prefix);
    }

    /** Returns the rows of {@code result} that still exist, adapted to the current table. */
    private TableWriteResult recoverRemainingRows(
            Committable committable, TableWriteResult result, PendingFileName prefix)
            throws IOException {
        Table written = result.table();
        List<WrittenFile> files = new ArrayList<>();
        for (WrittenFile file : result.files()) {
            if (isComplete(written, file)) {
                files.add(file);
            } else {
                LOG.warn(
                        "Skipping {} rows of {}, since the generation was raised: {} is missing or"
                                + " incomplete",
                        file.rowCount(),
                        committable,
                        written.location() + file.path());
            }
        }
        Table current = lake.findTableOrReplacement(written.uuid(), written.name()).orElse(null);
        if (current == null) {
            // The writers create a missing table too, but they may start after the committer.
            var resolver = new TargetTableResolver(lake, config, config.getTarget(written));
            current = resolver.findOrCreateTable(committable.commitExtraInfo());
        }
        TableWriteResult remaining = result.withContent(files, result.rows());
        return hasSameIds(written, current) ? remaining : convert(remaining, current, prefix);
    }

    /**
     * Returns whether the column and partition ids of {@code written} mean the same in {@code
     * current}. A catalog restore rolls schema changes back, and later changes reuse their ids.
     */
    private boolean hasSameIds(Table written, Table current) throws IOException {
        var spec = written.getPartitionSpec();
        var currentSpec = current.getPartitionSpec();
        boolean isSpecIdReused = spec.id() == currentSpec.id() && !spec.equals(currentSpec);
        if (!written.uuid().equals(current.uuid()) || isSpecIdReused) {
            return false;
        }
        long snapshotId = written.lastChangeSnapshotId();
        return hasColumnsOf(current, written)
                || hasColumnsOf(lake.getTableAtSnapshot(current, snapshotId), written);
    }

    private static boolean hasColumnsOf(Table table, Table written) {
        List<Column> expected = written.columns();
        var actual = expected.stream().flatMap(c -> Column.find(table.columns(), c.id()).stream());
        return Column.haveSameSchema(expected, actual.toList());
    }

    /** Throws for a missing file, or returns false if the committable is to be skipped for it. */
    private boolean verifyFiles(Committable committable) throws IOException {
        for (TableWriteResult result : committable.results()) {
            for (WrittenFile file : result.files()) {
                if (!isComplete(result.table(), file)) {
                    onMissingFile(committable, result.table().location() + file.path());
                    return false;
                }
            }
        }
        return true;
    }

    private void onMissingFile(Committable committable, String location) throws IOException {
        // An earlier attempt may just have committed the batch, and deleted its changelog files.
        UUID writerId = committable.sequence().writerId();
        if (filter.shouldCommit(committable, lake.findCommitMarker(writerId))) {
            var failure =
                    new LakeException(
                            "The restored checkpoint has rows for DuckLake table %s in %s, which is"
                                    + " missing or incomplete.",
                            config.formatTableNames(), location);
            filter.skipOrThrow(committable, failure.withCode(ErrorCode.PENDING_FILE_MISSING));
        }
    }

    private boolean isComplete(Table table, WrittenFile file) throws IOException {
        var size = lake.getContext().fileIO().findSize(table.location() + file.path());
        return size.orElse(-1) == file.sizeBytes();
    }
}
