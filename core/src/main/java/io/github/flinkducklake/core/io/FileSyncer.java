package io.github.flinkducklake.core.io;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;

/** Makes a local file durable: its content, its directory entry, and its parent directories. */
public final class FileSyncer {
    private static final long BACKGROUND_SYNC_BYTES = 16L << 20;

    private final Path file;
    private CompletableFuture<?> pendingSync = CompletableFuture.completedFuture(null);
    private long syncedBytes;

    public FileSyncer(Path file) {
        this.file = file;
    }

    /** Leaves partition directories to {@link #sync}, which is much cheaper when there are many. */
    public void createParentDirectories() throws IOException {
        createDirectory(Objects.requireNonNull(file.getParent()));
    }

    private static void createDirectory(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            createDirectory(Objects.requireNonNull(directory.getParent()));
            Files.createDirectories(directory);
            if (!isPartitionDirectory(directory)) {
                syncDirectoryEntry(directory);
            }
        }
    }

    private static boolean isPartitionDirectory(Path directory) {
        return PathUtil.isPartitionDirectory(String.valueOf(directory.getFileName()));
    }

    /** Syncs a growing file in the background, so that little is left for the checkpoint. */
    public synchronized void syncInBackground() throws IOException {
        long size = file.toFile().length();
        if (size - syncedBytes >= BACKGROUND_SYNC_BYTES && pendingSync.isDone()) {
            awaitPendingSync();
            syncedBytes = size;
            Executor newThread = task -> new Thread(task, "ducklake-sync").start();
            pendingSync = CompletableFuture.runAsync(this::syncContent, newThread);
        }
    }

    public synchronized void sync() throws IOException {
        awaitPendingSync();
        syncedBytes = file.toFile().length();
        pendingSync = CompletableFuture.runAsync(this::syncContent, Runnable::run);
        awaitPendingSync();
        Path path = file;
        do {
            syncDirectoryEntry(path);
            path = path.getParent();
        } while (path != null && isPartitionDirectory(path));
    }

    /** Rethrows every failure, because the operating system reports a lost write only once. */
    private void awaitPendingSync() throws IOException {
        try {
            pendingSync.join();
        } catch (CompletionException e) {
            throw new IOException("Cannot sync " + file, e.getCause());
        }
    }

    private void syncContent() {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.force(true);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Syncs the parent directory of {@code path}, except on Windows, which cannot. */
    static void syncDirectoryEntry(Path path) throws IOException {
        if (path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            try (FileChannel directory = FileChannel.open(path.getParent())) {
                directory.force(true);
            }
        }
    }
}
