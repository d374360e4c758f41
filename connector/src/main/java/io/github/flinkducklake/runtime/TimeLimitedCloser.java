package io.github.flinkducklake.runtime;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Closes an operator's resources without throwing or blocking indefinitely, either of which makes
 * Flink terminate the TaskManager during cancellation. Both can happen, because closing deletes
 * unfinished files from storage that may be unavailable. A failure only leaves orphaned files.
 */
@Internal
public final class TimeLimitedCloser {
    private static final Logger LOG = LoggerFactory.getLogger(TimeLimitedCloser.class);

    /** Well below Flink's {@code task.cancellation.timeout}. */
    private static final long TIMEOUT_SECONDS = 15;

    private TimeLimitedCloser() {}

    public static void closeAll(@Nullable AutoCloseable... closeables) {
        FutureTask<?> closeTask =
                new FutureTask<>(() -> {
                    IOUtils.closeAll(closeables);
                    return true;
                });
        new ExecutorThreadFactory("ducklake-close").newThread(closeTask).start();
        boolean interrupted = Thread.interrupted();
        try {
            closeTask.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            interrupted = true;
        } catch (ExecutionException | TimeoutException e) {
            LOG.warn("Cannot close all resources; orphaned files may remain", e);
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
