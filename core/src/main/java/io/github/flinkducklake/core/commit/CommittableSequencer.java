package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.catalog.store.CommitMarkerStore.UNCHECKPOINTED_BATCH_ID;

import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.write.SinkCatalog;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriteResultAggregator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aggregates write results into one {@link Committable} per checkpoint, each linked to its
 * predecessor. A sink has one instance, which must receive every result of a checkpoint before
 * {@link #finishCheckpoint}, and no result of a later checkpoint.
 */
public final class CommittableSequencer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(CommittableSequencer.class);

    /**
     * In-memory rows accumulate in the committer's state while checkpoints fail. That state may lag
     * by one notification, so twice this must fit Flink's 5 MiB limit for in-memory state.
     */
    private static final long MAX_PENDING_BYTES = 2 << 20;

    /**
     * What the engine stores with each checkpoint.
     *
     * @param deferredResults collected until the end of input, if the write mode commits only then
     * @param isReleased whether they were emitted; a task that is restored after its end ends again
     */
    public record State(
            CommitSequence sequence,
            long checkpointId,
            List<TableWriteResult> deferredResults,
            boolean isReleased) {}

    private record PendingCheckpoint(long inMemoryBytes, long firstRowMillis) {}

    private final WriteResultAggregator aggregator;
    private final boolean commitsAtEndOfInput;
    private final NavigableMap<Long, PendingCheckpoint> pending = new TreeMap<>();
    private final List<TableWriteResult> deferredResults;
    private boolean isReleased;
    private CommitSequence sequence;
    private long lastCheckpointId;
    private long firstRowMillis = WriteResult.NO_ROWS;
    private volatile long oldestRowMillis = WriteResult.NO_ROWS;

    /** For a new job, {@code state} has an initial sequence and checkpoint id 0. */
    public CommittableSequencer(
            SinkCatalog lake, SinkConfig config, UUID sinkInstanceId, State state) {
        this.commitsAtEndOfInput = config.mode().commitsAtEndOfInput();
        this.deferredResults = new ArrayList<>(state.deferredResults());
        this.isReleased = state.isReleased();
        this.sequence = state.sequence().withGeneration(config.generation());
        this.lastCheckpointId = state.checkpointId();
        this.aggregator =
                new WriteResultAggregator(
                        lake, config, () -> new PendingFileName(sinkInstanceId, lastCheckpointId));
        if (lastCheckpointId > 0) {
            LOG.info(
                    "Restored the sink for {} from checkpoint {} at {}",
                    config.formatTableNames(),
                    lastCheckpointId,
                    sequence);
        }
    }

    public void add(WriteResult result) throws IOException {
        firstRowMillis = Math.min(firstRowMillis, result.firstRowMillis());
        oldestRowMillis = Math.min(oldestRowMillis, firstRowMillis);
        long bytes = deferredResults.stream().mapToLong(TableWriteResult::getInMemoryBytes).sum();
        bytes += pending.values().stream().mapToLong(PendingCheckpoint::inMemoryBytes).sum();
        aggregator.add(result.content(), Math.max(0, MAX_PENDING_BYTES - bytes));
    }

    /** Returns the committable to commit once checkpoint {@code checkpointId} has completed. */
    public Committable finishCheckpoint(long checkpointId, String extraInfo) throws IOException {
        List<TableWriteResult> results = aggregator.finishCheckpoint();
        if (commitsAtEndOfInput) {
            deferredResults.addAll(isReleased ? List.of() : results);
            results = List.of();
        }
        return createCommittable(checkpointId, UUID.randomUUID(), extraInfo, results);
    }

    /** Returns the last committable, whose checkpoint id follows that of {@link #getState}. */
    public Committable finishInput(boolean isCheckpointingEnabled, String extraInfo)
            throws IOException {
        deferredResults.addAll(aggregator.finishCheckpoint());
        List<TableWriteResult> results = isReleased ? List.of() : List.copyOf(deferredResults);
        deferredResults.clear();
        isReleased = commitsAtEndOfInput;
        // With no checkpoint to restore, a restart repeats this batch. A fixed id detects that.
        UUID fixedId = isCheckpointingEnabled ? sequence.writerId() : UNCHECKPOINTED_BATCH_ID;
        UUID batchId = lastCheckpointId == 0 ? fixedId : UUID.randomUUID();
        return createCommittable(lastCheckpointId + 1, batchId, extraInfo, results);
    }

    private Committable createCommittable(
            long checkpointId, UUID batchId, String extraInfo, List<TableWriteResult> results) {
        UUID previousId = sequence.batchId();
        sequence = results.isEmpty() ? sequence : sequence.advance(batchId);
        var committable =
                new Committable(
                        sequence, previousId, checkpointId, extraInfo, firstRowMillis, results);
        if (!committable.isEmpty()) {
            long bytes = committable.getInMemoryBytes();
            pending.put(checkpointId, new PendingCheckpoint(bytes, firstRowMillis));
        }
        firstRowMillis = WriteResult.NO_ROWS;
        lastCheckpointId = checkpointId;
        return committable;
    }

    public void notifyCheckpointComplete(long checkpointId) {
        pending.headMap(checkpointId, true).clear();
        var oldest = pending.firstEntry();
        oldestRowMillis = oldest == null ? firstRowMillis : oldest.getValue().firstRowMillis();
    }

    public State getState() {
        return new State(sequence, lastCheckpointId, List.copyOf(deferredResults), isReleased);
    }

    /** Returns when the oldest row of an incomplete checkpoint arrived. Thread-safe. */
    public long getOldestRowMillis() {
        return oldestRowMillis;
    }

    @Override
    public void close() throws IOException {
        aggregator.close();
    }
}
