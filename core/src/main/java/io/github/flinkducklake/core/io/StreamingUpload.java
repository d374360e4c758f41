package io.github.flinkducklake.core.io;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Uploads a local file on a background thread, while its writer is still appending to it. */
public final class StreamingUpload {
    /** A smaller file is uploaded only when it is complete, so an abort leaves no remote file. */
    private static final long MIN_STREAMING_BYTES = 4L << 20;

    private static final long POLL_MILLIS = 20;

    private final Path file;
    private final FileIO fileIO;
    private final String location;
    private final CompletableFuture<Boolean> endOfFile = new CompletableFuture<>();
    private final CompletableFuture<Boolean> uploadTask = new CompletableFuture<>();
    private volatile boolean started;

    public StreamingUpload(Path file, FileIO fileIO, String location) {
        this.file = file;
        this.fileIO = fileIO;
        this.location = location;
        var thread = new Thread(this::upload, "ducklake-upload");
        thread.setDaemon(true);
        thread.start();
    }

    private void upload() {
        try {
            boolean ready = false;
            while (!ready) {
                ready = pollEndOfFile() || file.toFile().length() >= MIN_STREAMING_BYTES;
            }
            try (InputStream bytes = new TailingInputStream(Files.newInputStream(file))) {
                started = true;
                fileIO.upload(bytes, location);
            }
            uploadTask.complete(true);
        } catch (Throwable e) {
            uploadTask.completeExceptionally(e);
        }
    }

    /** Returns false if the file may still grow. Throws if the upload was aborted. */
    private boolean pollEndOfFile() throws IOException {
        try {
            if (!endOfFile.get(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                throw new IOException("The upload of " + location + " was aborted");
            }
            return true;
        } catch (TimeoutException e) {
            return false;
        } catch (InterruptedException | ExecutionException e) {
            throw new IOException("The upload of " + location + " was interrupted", e);
        }
    }

    /** Marks the local file as complete, and waits until the remote file is durable. */
    public void finish() throws IOException {
        endOfFile.complete(true);
        try {
            uploadTask.join();
        } catch (CompletionException e) {
            throw new IOException(
                    "Cannot upload " + location + ": " + e.getMessage(), e.getCause());
        }
    }

    /** Stops the upload, and deletes the partial file that closing a remote stream may store. */
    public void abort() throws IOException {
        endOfFile.complete(false);
        uploadTask.handle((result, failure) -> true).join();
        if (started) {
            fileIO.delete(location);
        }
    }

    private final class TailingInputStream extends FilterInputStream {
        TailingInputStream(InputStream in) {
            super(in);
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            boolean ended = endOfFile.isDone() && pollEndOfFile();
            int read = in.read(buffer, offset, length);
            while (read < 0 && !ended) {
                ended = pollEndOfFile();
                read = in.read(buffer, offset, length);
            }
            return read;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }
    }
}
