package io.github.flinkducklake.core.exception;

import java.util.Locale;

/** A value that its column cannot represent. The caller adds the table and the column name. */
public final class InvalidValueException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The message states the cause and the remedy, but not the value, which may be sensitive. */
    @SuppressWarnings("AnnotateFormatMethod") // would need Error Prone's annotations at run time
    public InvalidValueException(String format, Object... arguments) {
        super(String.format(Locale.ROOT, format, arguments));
    }

    public LakeException toWriteError(String table, String column) {
        return new LakeException(
                "Cannot write column '%s' of DuckLake table %s: %s", column, table, getMessage());
    }
}
