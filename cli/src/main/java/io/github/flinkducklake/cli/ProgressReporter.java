package io.github.flinkducklake.cli;

import java.io.PrintWriter;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Prints the current status every two seconds, from a thread of its own. */
final class ProgressReporter implements AutoCloseable {
    private static final long INTERVAL_SECONDS = 2;

    private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
    private final long startNanos = System.nanoTime();
    private final PrintWriter err;
    private @Nullable String status;

    @SuppressWarnings("FutureReturnValueIgnored") // close() cancels the task
    ProgressReporter(PrintWriter err) {
        this.err = err;
        scheduler.scheduleWithFixedDelay(
                this::printStatus, INTERVAL_SECONDS, INTERVAL_SECONDS, TimeUnit.SECONDS);
    }

    synchronized void setStatus(@Nullable String text) {
        status = text;
    }

    private synchronized void printStatus() {
        if (status != null) {
            long elapsedSeconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startNanos);
            err.println("[" + elapsedSeconds + " s] " + status);
        }
    }

    @Override
    public void close() {
        setStatus(null);
        scheduler.shutdownNow();
    }
}
