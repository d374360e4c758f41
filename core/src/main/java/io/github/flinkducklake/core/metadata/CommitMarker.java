package io.github.flinkducklake.core.metadata;

import java.time.Instant;
import java.util.UUID;

/** Identifies a writer's last committed batch. It is updated atomically with that commit. */
public record CommitMarker(UUID writerId, long sequence, UUID batchId, Instant writtenAt) {}
