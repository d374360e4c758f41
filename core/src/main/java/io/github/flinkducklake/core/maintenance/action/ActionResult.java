package io.github.flinkducklake.core.maintenance.action;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.util.ExceptionUtil;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one action did, or in a dry run would do. */
public final class ActionResult {
    private final MaintenanceAction action;
    private final List<String> deletedFiles = new ArrayList<>();
    private final Set<String> skipped = new LinkedHashSet<>();
    private final List<String> failures = new ArrayList<>();
    private @Nullable Throwable firstFailure;
    private long snapshotCount;
    private long filesRemoved;
    private long filesWritten;
    private long rowCount;
    private long sizeBytes;
    private boolean unfinished;

    /** A part of an action, whose failure need not stop the other parts. */
    public interface IoRunnable {
        void run() throws IOException;
    }

    public ActionResult(MaintenanceAction action) {
        this.action = action;
    }

    /** Returns the result of an {@code action} that {@code failure} has aborted. */
    public static ActionResult ofFailure(MaintenanceAction action, Throwable failure) {
        var result = new ActionResult(action);
        result.failures.add("the lake: " + failure);
        result.firstFailure = failure;
        return result;
    }

    /** Runs {@code task}. If it fails, records that for {@code subject} and returns false. */
    public boolean tryRun(Object subject, IoRunnable task) throws InterruptedIOException {
        boolean succeeded = false;
        try {
            task.run();
            succeeded = true;
        } catch (IOException | UncheckedIOException | LakeException | InvalidValueException e) {
            failures.add(subject + ": " + ExceptionUtil.describeFailure(e));
            firstFailure = requireNonNullElse(firstFailure, e);
        }
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("The " + action.getLabel() + " was cancelled");
        }
        return succeeded;
    }

    public void recordWrittenFile(WrittenFile file, long movedRowCount) {
        filesWritten++;
        rowCount += movedRowCount;
        sizeBytes += file.sizeBytes();
    }

    public void recordRemovedFiles(int fileCount) {
        filesRemoved += fileCount;
    }

    public void recordDeletedFile(String location, long fileSize) {
        deletedFiles.add(location);
        filesRemoved++;
        sizeBytes += fileSize;
    }

    public void recordExpiredSnapshots(int count) {
        snapshotCount += count;
    }

    public void recordSkip(Object subject, String reason) {
        skipped.add(subject + ": " + reason);
    }

    public void markUnfinished() {
        unfinished = true;
    }

    public MaintenanceAction getAction() {
        return action;
    }

    public long getSnapshotCount() {
        return snapshotCount;
    }

    /** Counts the files that were replaced, scheduled for deletion or deleted. */
    public long getFilesRemoved() {
        return filesRemoved;
    }

    public long getFilesWritten() {
        return filesWritten;
    }

    public long getRowCount() {
        return rowCount;
    }

    /** Returns the total size of the files written or deleted. */
    public long getSizeBytes() {
        return sizeBytes;
    }

    public List<String> getDeletedFiles() {
        return deletedFiles;
    }

    public List<String> getSkipped() {
        return List.copyOf(skipped);
    }

    public List<String> getFailures() {
        return failures;
    }

    /** Returns whether a scheduled cycle left work for the next one. */
    public boolean isUnfinished() {
        return unfinished;
    }

    public boolean hasFailures() {
        return !failures.isEmpty();
    }

    public boolean hasChanges() {
        return snapshotCount + filesRemoved + filesWritten > 0;
    }

    public @Nullable Throwable getFirstFailure() {
        return firstFailure;
    }

    /** Returns this result, or throws an exception that describes its first failure. */
    public ActionResult throwIfFailed() throws IOException {
        if (hasFailures()) {
            String message = "The %s failed on %s".formatted(action.getLabel(), failures.get(0));
            throw new IOException(message, firstFailure);
        }
        return this;
    }

    @Override
    public String toString() {
        String format =
                switch (action) {
                    case FLUSH -> "%1$s: %5$s rows to %4$s files, %6$s bytes";
                    case EXPIRE -> "%1$s: %2$s snapshots, %3$s files scheduled for deletion";
                    case MERGE, REWRITE -> "%1$s: %3$s files to %4$s, %5$s rows, %6$s bytes";
                    case CLEANUP, ORPHANS -> "%1$s: %3$s files, %6$s bytes";
                };
        return format.formatted(
                action.getLabel(), snapshotCount, filesRemoved, filesWritten, rowCount, sizeBytes);
    }
}
