package io.github.flinkducklake.core.util;

import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Closes resources without losing a failure. */
public final class CloseableUtil {
    private CloseableUtil() {}

    public static void closeAll(@Nullable AutoCloseable... resources) throws IOException {
        closeAll(Arrays.asList(resources));
    }

    /** Closes every non-null resource in order, and then throws the first failure. */
    public static void closeAll(Iterable<? extends @Nullable AutoCloseable> resources)
            throws IOException {
        IOException failure = null;
        for (AutoCloseable resource : resources) {
            try {
                if (resource != null) {
                    resource.close();
                }
            } catch (Exception e) {
                if (failure != null) {
                    failure.addSuppressed(e);
                } else if (e instanceof IOException ioFailure) {
                    failure = ioFailure;
                } else {
                    failure = new IOException("Cannot release a resource: " + e.getMessage(), e);
                }
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    /** Closes {@code resource}. An exception from that is added to {@code failure}. */
    public static void closeAfterFailure(Throwable failure, AutoCloseable resource) {
        try {
            resource.close();
        } catch (Exception e) {
            failure.addSuppressed(e);
        }
    }
}
