package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.store.CommitMarkerStore.CommitMarkerUpdate;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.Table;
import java.util.Optional;

/** The outcome of a {@link LakeCommit}. */
public sealed interface CommitResult {
    /** Returns whether this or an earlier attempt has committed the batch of {@code update}. */
    default boolean containsBatch(CommitMarkerUpdate update) {
        if (this instanceof SequenceMismatch mismatch) {
            return mismatch.marker.map(CommitMarker::batchId).equals(Optional.of(update.batchId()));
        }
        return this instanceof Committed;
    }

    /** All changes are committed. The counts are their sums. */
    record Committed(long snapshotId, long inlinedRowCount, long fileRowCount, long deletedRowCount)
            implements CommitResult {}

    /**
     * Nothing was changed, because the writer's marker is not at the batch's predecessor. It is at
     * this batch if an earlier attempt was committed.
     */
    record SequenceMismatch(Optional<CommitMarker> marker) implements CommitResult {}

    /** Nothing was changed in any table, because the catalog no longer has {@code table}. */
    record TableNotFound(Table table) implements CommitResult, ApplyResult {}
}
