package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.store.CommitMarkerStore.CommitMarkerUpdate;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * All rows of one checkpoint. An empty committable repeats the sequence of the last non-empty one,
 * so that the state of every checkpoint records the expected commit marker.
 *
 * @param sequence the sink's position including this committable
 * @param commitExtraInfo identifies the job and checkpoint in the snapshot
 * @param firstRowMillis when its first row reached a writer
 */
public record Committable(
        CommitSequence sequence,
        UUID previousBatchId,
        long checkpointId,
        String commitExtraInfo,
        long firstRowMillis,
        List<TableWriteResult> results) {

    public boolean isEmpty() {
        return results.isEmpty();
    }

    Committable withContent(UUID previousId, List<TableWriteResult> newResults) {
        return new Committable(
                sequence, previousId, checkpointId, commitExtraInfo, firstRowMillis, newResults);
    }

    public long getInMemoryRowCount() {
        return results.stream().mapToLong(TableWriteResult::getInMemoryRowCount).sum();
    }

    public long getInMemoryBytes() {
        return results.stream().mapToLong(TableWriteResult::getInMemoryBytes).sum();
    }

    public CommitMarkerUpdate toMarkerUpdate(@Nullable UUID sinkInstanceId) {
        return new CommitMarkerUpdate(
                sequence.writerId(),
                sequence.number(),
                sequence.batchId(),
                previousBatchId,
                checkpointId,
                sinkInstanceId);
    }

    /** Omits the rows' values, because engines log committables. */
    @Override
    public String toString() {
        long rowCount = results.stream().mapToLong(TableWriteResult::getRowCount).sum();
        return "checkpoint %s (batch %s, %s rows)"
                .formatted(checkpointId, sequence.number(), rowCount);
    }
}
