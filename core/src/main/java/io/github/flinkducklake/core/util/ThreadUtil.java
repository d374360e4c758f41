package io.github.flinkducklake.core.util;

import java.io.InterruptedIOException;

/** Sleeps in code that declares only {@code IOException}. The interrupt flag is preserved. */
public final class ThreadUtil {
    private ThreadUtil() {}

    public static void sleep(long millis) throws InterruptedIOException {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting");
        }
    }
}
