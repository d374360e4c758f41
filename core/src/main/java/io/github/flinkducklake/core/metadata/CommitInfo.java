package io.github.flinkducklake.core.metadata;

import org.jspecify.annotations.Nullable;

/** The author, message and extra information that are recorded with a snapshot. */
public record CommitInfo(
        @Nullable String author, @Nullable String message, @Nullable String extraInfo) {
    public static final CommitInfo EMPTY = new CommitInfo(null, null, null);
}
