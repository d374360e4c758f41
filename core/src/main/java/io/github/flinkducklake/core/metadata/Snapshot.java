package io.github.flinkducklake.core.metadata;

import java.time.Instant;

/** A committed version of the lake. {@code changes} is DuckLake's {@code changes_made} text. */
public record Snapshot(long id, Instant time, String changes, CommitInfo commitInfo) {}
