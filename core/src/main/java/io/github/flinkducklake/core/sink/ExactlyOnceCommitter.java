package io.github.flinkducklake.core.sink;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.commit.CommitResult;
import io.github.flinkducklake.core.commit.CommitResult.Committed;
import io.github.flinkducklake.core.commit.CommitSequence;
import io.github.flinkducklake.core.commit.Committable;
import io.github.flinkducklake.core.commit.CommittableRecovery;
import io.github.flinkducklake.core.commit.DuplicateCommitFilter;
import io.github.flinkducklake.core.commit.InliningBacklogLimiter;
import io.github.flinkducklake.core.commit.LakeCommit;
import io.github.flinkducklake.core.commit.TableChange;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.upsert.KeyPrecision;
import io.github.flinkducklake.core.upsert.UpsertCommitter;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.WriteMode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits each committable exactly once, with the changes to all its tables in one snapshot. The
 * engine must pass committables in checkpoint order, and again after a restore. An earlier attempt
 * may still be committing concurrently. Both are safe, because the commit marker is advanced by
 * compare-and-set in the transaction that adds the rows.
 */
public final class ExactlyOnceCommitter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ExactlyOnceCommitter.class);

    /** A commit within this time of the last INFO message is logged at DEBUG. */
    private static final long INFO_LOG_INTERVAL_NANOS = 500_000_000;

    private final Lake lake;
    private final SinkConfig config;
    private final UUID sinkInstanceId;
    private final long restoredCheckpointId;
    private final DuplicateCommitFilter filter;
    private final CommittableRecovery recovery;
    private final Map<TableName, UpsertCommitter> upsertCommitters = new HashMap<>();
    private final Map<TableName, InliningBacklogLimiter> limiters = new HashMap<>();
    private final Set<UUID> droppedTables = new HashSet<>();
    private volatile double lastCommitMillis;
    private long nextInfoLogNanos = System.nanoTime();

    /** The sequence that the marker is known to match. Idle checkpoints then need no query. */
    private @Nullable CommitSequence verifiedSequence;

    /** Whether the catalog must still link the sink instance, and so its files, to the marker. */
    private boolean mustRegisterInstance;

    /**
     * Creates a committer that uses {@code lake}, and does not close it.
     *
     * @param restoredCheckpointId 0 if nothing was restored
     * @param ownsInstanceId false if another sequence uses {@code sinkInstanceId} too, so that
     *     neither marker can show that a file with that id is an orphan
     */
    public ExactlyOnceCommitter(
            Lake lake,
            SinkConfig config,
            long restoredCheckpointId,
            UUID sinkInstanceId,
            boolean ownsInstanceId) {
        this.lake = lake;
        this.config = config;
        this.restoredCheckpointId = restoredCheckpointId;
        this.sinkInstanceId = sinkInstanceId;
        this.mustRegisterInstance = ownsInstanceId;
        this.filter = new DuplicateCommitFilter(config, restoredCheckpointId);
        this.recovery = new CommittableRecovery(lake, filter);
        for (TargetTable target : config.targets()) {
            var precision = new KeyPrecision(target.keyFractionDigits());
            upsertCommitters.put(
                    target.name(), lake.newUpsertCommitter(target.keyNames(), precision));
            limiters.put(target.name(), new InliningBacklogLimiter(config, this::countBacklogRows));
        }
    }

    private long countBacklogRows(Table table) throws IOException {
        var backlog = lake.getFlushAction().getBacklog(table);
        return backlog.rowCount() + backlog.pendingRowCount();
    }

    /**
     * Returns the new snapshot, or empty if {@code committable} has no rows or was skipped. After a
     * retryable exception the commit state may be unknown, and the engine must restore.
     */
    public Optional<Committed> commit(Committable committable) throws IOException {
        if (committable.isEmpty() && committable.sequence().equals(verifiedSequence)) {
            return Optional.empty();
        }
        var prefix = new PendingFileName(sinkInstanceId, committable.checkpointId() - 1);
        Optional<Committable> pending = Optional.of(committable);
        if (mayBeReplayed(committable)) {
            pending = recovery.recover(committable, prefix);
        }
        Optional<Committed> result =
                pending.isEmpty() ? Optional.empty() : commitPending(pending.get(), prefix);
        // Earlier restored committables are skipped unverified, so the last must read the marker.
        boolean isVerified = committable.checkpointId() >= restoredCheckpointId;
        verifiedSequence = isVerified ? committable.sequence() : null;
        return result;
    }

    private boolean mayBeReplayed(Committable committable) {
        return committable.isEmpty()
                || committable.checkpointId() <= restoredCheckpointId
                || config.mode().commitsAtEndOfInput()
                // A batch job replays its changes after their commit has deleted their files.
                || (verifiedSequence == null
                        && committable.results().stream().anyMatch(TableWriteResult::isChangelog));
    }

    private Optional<Committed> commitPending(Committable committable, PendingFileName prefix)
            throws IOException {
        long startNanos = System.nanoTime();
        boolean isNew = committable.checkpointId() > restoredCheckpointId;
        UUID instanceId = mustRegisterInstance && isNew ? sinkInstanceId : null;
        CommitResult result = attemptCommit(committable, instanceId, prefix);
        while (result instanceof CommitResult.TableNotFound notFound) {
            if (isNew) {
                lake.checkSameLake(notFound.table());
            }
            droppedTables.add(notFound.table().uuid());
            result = attemptCommit(committable, instanceId, prefix);
        }
        if (result instanceof CommitResult.SequenceMismatch mismatch) {
            if (filter.shouldCommit(committable, mismatch.marker())) {
                throw new IllegalStateException("The marker rejected pending " + committable);
            }
            return Optional.empty();
        }
        mustRegisterInstance &= !isNew;
        lastCommitMillis = Math.round((System.nanoTime() - startNanos) / 1e4) / 100.0;
        logCommit(committable, (Committed) result);
        return Optional.of((Committed) result);
    }

    private CommitResult attemptCommit(
            Committable committable, @Nullable UUID instanceId, PendingFileName prefix)
            throws IOException {
        Map<TableName, List<TableWriteResult>> resultsByTarget = new LinkedHashMap<>();
        for (TableWriteResult result : committable.results()) {
            TableName name = config.getTarget(result.table()).name();
            if (droppedTables.contains(result.table().uuid())) {
                result = recovery.convertForReplacementTable(result, prefix);
            }
            resultsByTarget.computeIfAbsent(name, key -> new ArrayList<>()).add(result);
        }
        var info = new CommitInfo(config.author(), config.message(), committable.commitExtraInfo());
        List<TableChange> changes = new ArrayList<>();
        for (var entry : resultsByTarget.entrySet()) {
            changes.add(createChange(entry.getKey(), entry.getValue(), info, prefix));
        }
        var marker = committable.toMarkerUpdate(instanceId);
        var outcome = new LakeCommit(lake.getContext().catalog(), info, changes).commit(marker);
        for (var entry : resultsByTarget.entrySet()) {
            if (outcome.containsBatch(marker) && entry.getValue().get(0).isChangelog()) {
                getUpsertCommitter(entry.getKey()).deleteChangeFiles(entry.getValue());
            }
        }
        return outcome;
    }

    private TableChange createChange(
            TableName name, List<TableWriteResult> results, CommitInfo info, PendingFileName prefix)
            throws IOException {
        InliningBacklogLimiter limiter = requireNonNull(limiters.get(name));
        TableWriteResult first = results.get(0);
        if (first.isChangelog() && !config.mode().commitsAtEndOfInput()) {
            boolean mayInline = true;
            for (TableWriteResult result : results) {
                mayInline &= limiter.tryReserve(result);
            }
            long maxInlinedRows = mayInline ? config.getInliningLimit(first.table()) : 0;
            return getUpsertCommitter(name).newChange(results, maxInlinedRows, info, prefix);
        }
        if (first.isChangelog()) {
            Table table = getOverwrittenTable(name, first.table());
            results = List.of(getUpsertCommitter(name).collapse(results, table, prefix));
        }
        LakeContext context = lake.getContext();
        List<TableWriteResult> appends = new ArrayList<>();
        for (TableWriteResult result : results) {
            appends.add(limiter.tryReserve(result) ? result : context.writeToFiles(result, prefix));
        }
        return TableChange.forWrite(context, appends, config.mode(), prefix);
    }

    private Table getOverwrittenTable(TableName name, Table written) throws IOException {
        if (config.mode() instanceof WriteMode.CreateOrReplace create) {
            return lake.planTable(name, create);
        }
        return lake.findTable(written.uuid()).orElseThrow(written::newNotFoundException).table();
    }

    private void logCommit(Committable committable, Committed result) {
        String format = "Committed {} to {} in {} ms: {}";
        if (System.nanoTime() - nextInfoLogNanos >= 0) {
            nextInfoLogNanos = System.nanoTime() + INFO_LOG_INTERVAL_NANOS;
            LOG.info(format, committable, config.formatTableNames(), lastCommitMillis, result);
        } else if (LOG.isDebugEnabled()) {
            LOG.debug(format, committable, config.formatTableNames(), lastCommitMillis, result);
        }
    }

    /** Returns the upsert committer of the target {@code name}, which has its key index metrics. */
    public UpsertCommitter getUpsertCommitter(TableName name) {
        return requireNonNull(upsertCommitters.get(name));
    }

    /** Returns the duration of the last commit. Thread-safe. */
    public double getLastCommitMillis() {
        return lastCommitMillis;
    }

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(upsertCommitters.values());
    }
}
