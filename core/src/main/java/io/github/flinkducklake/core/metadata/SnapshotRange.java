package io.github.flinkducklake.core.metadata;

import org.jspecify.annotations.Nullable;

/** The snapshot ids [begin, end) in which a catalog row is visible. A null end is unbounded. */
public record SnapshotRange(long begin, @Nullable Long end) {
    public boolean isLive() {
        return end == null;
    }

    public boolean contains(long snapshotId) {
        return begin <= snapshotId && endsAfter(snapshotId);
    }

    public boolean endsAfter(long snapshotId) {
        return end == null || snapshotId < end;
    }
}
