package io.github.flinkducklake.core.exception;

import org.jspecify.annotations.Nullable;

/**
 * The catalog did not confirm a commit, which may have succeeded. The caller must retain the
 * commit's files, and check the commit marker before it commits them again.
 */
public final class CommitStateUnknownException extends LakeException {
    private static final long serialVersionUID = 1L;

    public CommitStateUnknownException(String format, @Nullable Object... arguments) {
        super(format, arguments);
    }

    @Override
    public boolean isRetryable() {
        return true;
    }
}
