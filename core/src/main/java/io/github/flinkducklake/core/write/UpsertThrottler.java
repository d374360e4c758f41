package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.util.RetryPolicy;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an upsert writer from being faster than the committer, which would make each checkpoint
 * larger than the previous one. A changelog file is uncommitted until the committer deletes it.
 */
public final class UpsertThrottler {
    private static final long UNTHROTTLED_CHANGE_COUNT = 500_000;

    /** Bounded, because the awaited commit may need this writer's next checkpoint barrier. */
    private static final RetryPolicy POLLING =
            RetryPolicy.fixedDelay(Duration.ofMillis(200)).withMaxAttempts(11);

    private final FileIO fileIO;
    private @Nullable String uncommittedFile;
    private long changeCount;

    UpsertThrottler(FileIO fileIO) {
        this.fileIO = fileIO;
    }

    void onCheckpoint(Table table, List<WrittenFile> files) {
        uncommittedFile = files.isEmpty() ? null : table.location() + files.get(0).path();
        changeCount = 0;
    }

    /** Waits up to 2 s if this checkpoint is already large and the previous one is uncommitted. */
    void throttle(RowBatch batch) throws IOException {
        changeCount += batch.getRowCount();
        String file = uncommittedFile;
        if (changeCount > UNTHROTTLED_CHANGE_COUNT
                && file != null
                && POLLING.waitUntil("await a commit", () -> fileIO.findSize(file).isEmpty())) {
            uncommittedFile = null;
        }
    }
}
