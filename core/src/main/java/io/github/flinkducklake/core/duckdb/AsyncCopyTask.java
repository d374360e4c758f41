package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.FileSyncer;
import io.github.flinkducklake.core.io.StreamingUpload;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@code COPY} on its own thread, so that encoding and uploading overlap with producing
 * rows, and a cancelled task does not wait for DuckDB. Closing it unfinished deletes the file.
 */
final class AsyncCopyTask implements AutoCloseable {
    private static final long POLL_MILLIS = 50;

    private final EmbeddedDuckDb duckDb;
    private final FileIO fileIO;
    private final OutputFileSpec target;
    private final Path file;
    private final boolean isLocal;
    private final FileSyncer syncer;
    private final CompletableFuture<WrittenFile> result = new CompletableFuture<>();

    private @Nullable Statement runningStatement;
    private @Nullable StreamingUpload upload;
    private volatile boolean inputEnded;
    private volatile boolean cancelled;
    private boolean needsCleanup;

    AsyncCopyTask(EmbeddedDuckDb duckDb, FileIO fileIO, OutputFileSpec target) throws IOException {
        this.duckDb = duckDb;
        this.fileIO = fileIO;
        this.target = target;
        Optional<Path> local = fileIO.findLocalPath(target.getLocation());
        this.isLocal = local.isPresent();
        this.file = isLocal ? local.get() : duckDb.newTempFile();
        this.syncer = new FileSyncer(file);
    }

    /** {@code onStopped} runs when the thread stops, for any reason. */
    void start(DuckDbRelation rows, CopyStatement copy, Runnable onStopped) throws IOException {
        duckDb.relaxMemoryLimit(copy.hasBoundedMemory());
        syncer.createParentDirectories();
        upload = isLocal ? null : new StreamingUpload(file, fileIO, target.getLocation());
        var thread = new Thread(() -> run(rows, copy, onStopped), "ducklake-parquet");
        thread.setDaemon(true);
        thread.start();
        needsCleanup = true;
    }

    private void run(DuckDbRelation rows, CopyStatement copy, Runnable onStopped) {
        try {
            WrittenFile written = encode(rows, copy);
            if (cancelled) {
                throw new CancellationException();
            }
            if (upload == null) {
                syncer.sync();
            } else {
                upload.finish();
                Files.delete(file);
            }
            result.complete(written);
        } catch (Throwable e) {
            result.completeExceptionally(e);
        } finally {
            onStopped.run();
        }
    }

    private WrittenFile encode(DuckDbRelation rows, CopyStatement copy) throws Exception {
        AutoCloseable attached = () -> {};
        try (Connection connection = duckDb.connect(() -> !inputEnded);
                Statement statement = connection.createStatement()) {
            attached = rows.input().attach(connection);
            setRunning(statement);
            try {
                statement.execute(copy.toSql(rows, file));
            } finally {
                setRunning(null);
            }
            try (var stats = statement.getResultSet()) {
                return copy.parseResult(stats);
            }
        } finally {
            attached.close();
        }
    }

    private synchronized void setRunning(@Nullable Statement statement) {
        runningStatement = statement;
    }

    /** Records that the {@code COPY} can finish without further rows from the caller. */
    void markInputEnded() {
        inputEnded = true;
    }

    /** Returns the current size of the file, which excludes the row group in memory. */
    long getFileSize() {
        return file.toFile().length();
    }

    void syncInBackground() throws IOException {
        if (isLocal) {
            syncer.syncInBackground();
        }
    }

    /**
     * Waits until the file is durable. Verifies {@code expectedRowCount}, because a failure of the
     * input can look like its end after crossing native code.
     */
    WrittenFile finish(long expectedRowCount) throws IOException {
        markInputEnded();
        WrittenFile written;
        try {
            // Syncing a large file at once would delay the catalog's syncs on the same disk.
            while (!pollCompletion()) {
                syncInBackground();
            }
            written = result.get();
        } catch (InterruptedException e) {
            throw createInterruptedException();
        } catch (ExecutionException e) {
            throw new IOException(
                    "Cannot write the Parquet file " + target.getLocation() + ": " + e.getCause(),
                    e.getCause());
        }
        if (written.rowCount() != expectedRowCount) {
            throw new IOException(
                    "%s has %s of %s rows"
                            .formatted(target.getLocation(), written.rowCount(), expectedRowCount));
        }
        needsCleanup = false;
        return written;
    }

    private boolean pollCompletion() throws InterruptedException, ExecutionException {
        try {
            result.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException stillRunning) {
            return false;
        }
    }

    InterruptedIOException createInterruptedException() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("Interrupted while writing " + target.getLocation());
    }

    /** Cancels an unfinished {@code COPY}, waits until it has stopped, and deletes its file. */
    @Override
    public void close() throws IOException {
        if (!needsCleanup) {
            return;
        }
        // Repeated, because a statement ignores a cancellation until it has started.
        while (!result.isDone()) {
            cancel();
            result.handle((written, failure) -> true)
                    .completeOnTimeout(false, POLL_MILLIS, TimeUnit.MILLISECONDS)
                    .join();
        }
        try {
            if (upload != null) {
                upload.abort();
            }
        } finally {
            Files.deleteIfExists(file);
        }
    }

    private synchronized void cancel() {
        cancelled = true;
        try {
            if (runningStatement != null) {
                runningStatement.cancel();
            }
        } catch (SQLException alreadyFinished) {
            runningStatement = null;
        }
    }
}
