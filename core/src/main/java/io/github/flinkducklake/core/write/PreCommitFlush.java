package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import java.io.IOException;
import java.sql.SQLException;

/**
 * Moves a table's inlined rows to files for a commit that cannot delete them in the catalog. One
 * instance serves all attempts of one commit.
 */
public interface PreCommitFlush {
    /** Writes the files without the write lock, and deletes those of an earlier call. */
    void writeFiles(Table table) throws IOException;

    /**
     * Adds the files of the last {@link #writeFiles}, if any, to {@code snapshot}.
     *
     * @throws CommitConflictException if the inlined rows have changed since they were written
     */
    void register(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException;

    /** Commits the flush as its own snapshot. After a conflict, it leaves the rows inlined. */
    void flushNow(Table table, CommitInfo commitInfo) throws IOException;
}
