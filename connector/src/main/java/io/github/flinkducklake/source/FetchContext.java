package io.github.flinkducklake.source;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/**
 * What the fetchers of one source reader share. Flink starts a fetcher thread for each split, and
 * never interrupts it, so this keeps one engine for all splits and interrupts a fetch on
 * cancellation.
 */
final class FetchContext implements Closeable {
    final FileIO fileIO;
    final ParquetEngine engine;
    private @Nullable Thread fetchThread;
    private boolean isCancelled;

    FetchContext(FileIO fileIO) {
        this.fileIO = fileIO;
        this.engine = Lake.newScanEngine(fileIO.getTemporaryDirectory());
    }

    /** Returns the result of {@code fetch}, or empty after a call of {@link #cancel}. */
    <T> Optional<T> callCancellably(SupplierWithException<T, IOException> fetch)
            throws IOException {
        try {
            return setFetchThread(Thread.currentThread())
                    ? Optional.of(fetch.get())
                    : Optional.empty();
        } catch (IOException | RuntimeException e) {
            if (setFetchThread(null)) {
                throw e;
            }
            return Optional.empty();
        } finally {
            if (!setFetchThread(null)) {
                // An interrupted fetcher would not close its split reader.
                Thread.interrupted();
            }
        }
    }

    /** Returns false if the reader is cancelled. */
    private synchronized boolean setFetchThread(@Nullable Thread thread) {
        fetchThread = thread;
        return !isCancelled;
    }

    synchronized void cancel() {
        isCancelled = true;
        if (fetchThread != null) {
            fetchThread.interrupt();
        }
    }

    @Override
    public void close() throws IOException {
        engine.close();
    }
}
