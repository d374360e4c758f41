package io.github.flinkducklake.core.commit;

/** The outcome of {@link TableChange#apply}. */
public sealed interface ApplyResult
        permits ApplyResult.Applied, ApplyResult.Unchanged, CommitResult.TableNotFound {
    /** The change is in the snapshot. The counts are for metrics. */
    record Applied(long inlinedRowCount, long fileRowCount, long deletedRowCount)
            implements ApplyResult {}

    /** The change has no effect, and needs no snapshot. */
    record Unchanged() implements ApplyResult {}
}
