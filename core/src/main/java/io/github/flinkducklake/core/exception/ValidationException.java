package io.github.flinkducklake.core.exception;

import org.jspecify.annotations.Nullable;

/** An input, a definition or a configuration was rejected. Nothing was committed. */
public class ValidationException extends LakeException {
    private static final long serialVersionUID = 1L;

    public ValidationException(String format, @Nullable Object... arguments) {
        super(format, arguments);
    }
}
