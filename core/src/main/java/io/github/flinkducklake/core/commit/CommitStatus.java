package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.metadata.CommitMarker;
import java.util.Optional;
import java.util.UUID;

/** The result of comparing a committable with its sink's commit marker in the catalog. */
enum CommitStatus {
    /** The catalog has this batch, or a later batch of the same restored state. */
    COMMITTED,
    /** The marker is at this batch's predecessor. */
    PENDING,
    /** The catalog has batches that the job's state lacks: continuing would repeat rows. */
    CATALOG_AHEAD,
    /** The catalog lacks batches that the job has committed: continuing would leave a gap. */
    CATALOG_BEHIND;

    /** {@code restoredCheckpointId} is 0 if nothing was restored. */
    static CommitStatus of(
            Committable committable, Optional<CommitMarker> marker, long restoredCheckpointId) {
        CommitSequence sequence = committable.sequence();
        long committed = marker.map(CommitMarker::sequence).orElse(0L);
        if (committed == sequence.number() && isAbsentOrAt(marker, sequence.batchId())) {
            return COMMITTED;
        }
        long expected = committable.isEmpty() ? sequence.number() : sequence.number() - 1;
        if (committed < expected) {
            return CATALOG_BEHIND;
        }
        if (!committable.isEmpty()
                && committed == expected
                && isAbsentOrAt(marker, committable.previousBatchId())) {
            return PENDING;
        }
        // The last restored committable verifies that the later batches are from the same history.
        boolean isVerifiedLater = committable.checkpointId() < restoredCheckpointId;
        return committed > sequence.number() && isVerifiedLater ? COMMITTED : CATALOG_AHEAD;
    }

    private static boolean isAbsentOrAt(Optional<CommitMarker> marker, UUID batchId) {
        return marker.isEmpty() || marker.get().batchId().equals(batchId);
    }
}
