package io.github.flinkducklake.core.exception;

import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A failure whose message names the cause and the remedy. Repeating the operation cannot correct
 * it, unless {@link #isRetryable} returns true.
 */
public class LakeException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private @Nullable ErrorCode code;
    private String remedySuffix = "";

    @SuppressWarnings("AnnotateFormatMethod") // would need Error Prone's annotations at run time
    public LakeException(String format, @Nullable Object... arguments) {
        super(String.format(Locale.ROOT, format, arguments));
    }

    /** Returns whether a later attempt or a restart of the job may succeed. */
    public boolean isRetryable() {
        return false;
    }

    public LakeException withCause(Throwable cause) {
        initCause(cause);
        return this;
    }

    public LakeException withCode(ErrorCode errorCode) {
        code = errorCode;
        return this;
    }

    /** Appends the remedy for this exception's code, in which a front end can name its options. */
    public LakeException withRemedies(Map<ErrorCode, String> remedies) {
        String remedy = code == null ? null : remedies.get(code);
        if (remedy != null) {
            remedySuffix = " " + remedy;
        }
        return this;
    }

    @Override
    public String getMessage() {
        return super.getMessage() + remedySuffix;
    }
}
