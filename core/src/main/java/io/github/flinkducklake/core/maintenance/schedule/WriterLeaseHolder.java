package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.maintenance.MaintainableLake;
import java.io.IOException;

/**
 * Holds the lake's writer lease for as long as a scheduler runs, so that a restore sees the job
 * even while it is idle. The shared executors cannot hold it, because they close idle lakes.
 */
final class WriterLeaseHolder implements AutoCloseable {
    private final MaintainableLake lake;
    private boolean acquired;
    private boolean closed;

    WriterLeaseHolder(MaintainableLake lake) {
        this.lake = lake;
    }

    /** Acquires the lease by using the catalog, unless the lake does not exist yet. */
    synchronized void acquire() throws IOException {
        if (!acquired && !closed) {
            acquired = lake.exists();
        }
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        lake.close();
    }
}
