package io.github.flinkducklake.core.util;

import java.nio.file.FileSystemException;

/** Formats exceptions for reports. */
public final class ExceptionUtil {
    private ExceptionUtil() {}

    /** Returns one line, with the exception's class if its message is missing or only a path. */
    public static String describeFailure(Throwable failure) {
        String message = failure instanceof FileSystemException ? null : failure.getMessage();
        String text = message == null ? failure.toString() : message;
        return text.strip().replaceAll("\\s*\\R\\s*", " ");
    }
}
