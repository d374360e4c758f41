package io.github.flinkducklake.core.catalog;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Optional;
import java.util.UUID;

/** Persists a {@link WriterLease}, so that a restore in any process detects it. */
public interface WriterLeaseStore extends AutoCloseable {
    /**
     * Records the lease, or extends it by {@link WriterLease#DURATION}. Thread-safe.
     *
     * @param holder names the process and its jobs, for the error message of a restore
     * @return the catalog's epoch; empty if the catalog has no table for leases yet
     */
    Optional<UUID> renew(String holder) throws SQLException, IOException;

    /** Removes the lease. If that fails, it expires. */
    @Override
    void close();
}
