package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;

/**
 * A change to one table, which {@link LakeCommit} commits in one snapshot with changes to other
 * tables. Each attempt calls {@link #prepare} and then {@link #apply}. An instance serves one
 * commit.
 */
public interface TableChange {
    /**
     * Returns the append, overwrite or replacement that {@code mode} specifies.
     *
     * @param results plain rows of one table; the first names that table, and may be empty
     * @param prefix names the files that the change writes
     */
    static TableChange forWrite(
            LakeContext context,
            List<TableWriteResult> results,
            WriteMode mode,
            PendingFileName prefix) {
        if (mode instanceof WriteMode.Overwrite overwrite) {
            return new OverwriteChange(context, results, overwrite, prefix);
        }
        if (mode instanceof WriteMode.CreateOrReplace create) {
            return new ReplaceTableChange(context, results, create, prefix);
        }
        return new AppendChange(context, results, prefix);
    }

    TableName getTableName();

    /** Does slow work without the write lock, including the work that the last attempt lacked. */
    void prepare() throws IOException;

    /**
     * Validates the change and adds it to {@code snapshot}, under the write lock. After a transient
     * catalog failure, it is called again without {@link #prepare}.
     *
     * @throws CommitConflictException if the change must be prepared again
     */
    ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException;

    /** Called after the commit. {@code snapshotId} is the previous one if no table changed. */
    default void onCommitted(long snapshotId) throws IOException {}

    /** Called if the commit throws, in which case its state may be unknown. */
    default void onFailed() throws IOException {}
}
