package io.github.flinkducklake.core.exception;

import org.jspecify.annotations.Nullable;

/** A concurrent change invalidated a commit attempt. Nothing was committed. */
public final class CommitConflictException extends LakeException {
    private static final long serialVersionUID = 1L;

    public CommitConflictException(String format, @Nullable Object... arguments) {
        super(format, arguments);
    }

    @Override
    public boolean isRetryable() {
        return true;
    }
}
