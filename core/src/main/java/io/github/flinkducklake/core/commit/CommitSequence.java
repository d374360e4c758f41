package io.github.flinkducklake.core.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import java.util.UUID;

/**
 * A sink's position in its sequence of batches. A batch is the rows of one non-empty committable.
 * When all batches are committed, the catalog's commit marker has the same values.
 *
 * @param number the number of batches so far
 * @param batchId distinguishes the last batch from one with the same number in a diverged history
 */
public record CommitSequence(UUID writerId, int generation, long number, UUID batchId) {
    /** Starts a sequence whose id is the same in every attempt of one job, and unique to it. */
    public static CommitSequence createInitial(UUID seed, String jobId, int generation) {
        UUID writerId = UUID.nameUUIDFromBytes((seed + "/" + jobId).getBytes(UTF_8));
        return new CommitSequence(writerId, generation, 0, CommitMarkerStore.NO_BATCH_ID);
    }

    /**
     * Starts a new sequence if the generation was raised. Its id is derived from this one's, so a
     * second restore of the same savepoint into the same generation is detected.
     */
    public CommitSequence withGeneration(int requestedGeneration) {
        if (requestedGeneration <= generation) {
            return this;
        }
        return createInitial(writerId, Integer.toString(requestedGeneration), requestedGeneration);
    }

    /** Returns whether the job ended without checkpoints, so that its marker may be deleted. */
    public boolean isUncheckpointed() {
        return batchId.equals(CommitMarkerStore.UNCHECKPOINTED_BATCH_ID);
    }

    CommitSequence advance(UUID nextBatchId) {
        return new CommitSequence(writerId, generation, number + 1, nextBatchId);
    }
}
