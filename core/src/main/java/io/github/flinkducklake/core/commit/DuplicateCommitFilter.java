package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.write.SinkConfig;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Skips a committable that the catalog already has, and rejects one that would repeat rows or leave
 * a gap. If the generation was raised, the user has accepted the mismatch, and it is skipped too.
 *
 * @param restoredCheckpointId 0 if nothing was restored
 */
public record DuplicateCommitFilter(SinkConfig config, long restoredCheckpointId) {
    private static final Logger LOG = LoggerFactory.getLogger(DuplicateCommitFilter.class);

    /** Returns true if {@code committable} directly follows {@code marker}, or false to skip it. */
    public boolean shouldCommit(Committable committable, Optional<CommitMarker> marker) {
        CommitStatus status = CommitStatus.of(committable, marker, restoredCheckpointId);
        if (status == CommitStatus.CATALOG_AHEAD) {
            var failure =
                    new LakeException(
                            "DuckLake table %s is ahead of this job's state: %s, which the state"
                                + " lacks. The job was probably restored from an old savepoint, and"
                                + " continuing would repeat rows.",
                            config.formatTableNames(), describeMarker(marker));
            skipOrThrow(committable, failure.withCode(ErrorCode.CATALOG_AHEAD));
        } else if (status == CommitStatus.CATALOG_BEHIND) {
            var failure =
                    new LakeException(
                            "DuckLake table %s is behind this job's state: %s, and the job is at"
                                + " number %d. The catalog was probably restored from a backup, or"
                                + " is another one, and continuing would leave a gap.",
                            config.formatTableNames(),
                            describeMarker(marker),
                            committable.sequence().number());
            skipOrThrow(committable, failure.withCode(ErrorCode.CATALOG_BEHIND));
        } else if (status == CommitStatus.COMMITTED && !committable.isEmpty()) {
            String tableNames = config.formatTableNames();
            LOG.info("Skipping {} for {}: already committed", committable, tableNames);
        }
        return status == CommitStatus.PENDING;
    }

    private static String describeMarker(Optional<CommitMarker> marker) {
        return marker.map(m -> "its last batch is " + m.sequence() + ", from " + m.writtenAt())
                .orElse("it has no batch of this sink");
    }

    boolean isGenerationRaised(Committable committable) {
        return committable.sequence().generation() < config.generation();
    }

    /** Throws {@code failure}, unless it is permanent and the generation was raised. */
    void skipOrThrow(Committable committable, LakeException failure) {
        if (failure.isRetryable() || !isGenerationRaised(committable)) {
            throw failure;
        }
        String reason = failure.getMessage();
        LOG.warn("Skipping {}, since the generation was raised: {}", committable, reason);
    }
}
