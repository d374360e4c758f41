package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType.DELETES_INLINED;
import static io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType.FILES_ADDED;
import static io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType.FILE_ROWS_DELETED;
import static io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType.ROWS_INLINED;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot.ChangeType;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.Table;
import java.sql.SQLException;

/**
 * Rejects a statement that would undo a commit made after its query read the table. A retry cannot
 * correct that, so the failure is a {@link ValidationException}.
 */
final class ConflictValidator {
    private ConflictValidator() {}

    /** For a statement that deletes rows that were added after {@code readSnapshotId}. */
    static void validateNoChanges(CatalogTransaction transaction, Table table, long readSnapshotId)
            throws SQLException {
        validateNoDeletes(transaction, table, readSnapshotId);
        validate(transaction, table, readSnapshotId, FILES_ADDED, ROWS_INLINED);
    }

    /** For a statement that retains all rows that were added after {@code readSnapshotId}. */
    static void validateNoDeletes(CatalogTransaction transaction, Table table, long readSnapshotId)
            throws SQLException {
        validate(transaction, table, readSnapshotId, FILE_ROWS_DELETED, DELETES_INLINED);
    }

    private static void validate(
            CatalogTransaction transaction, Table table, long readSnapshotId, ChangeType... types)
            throws SQLException {
        if (transaction.getSnapshotStore().mayHaveChangeSince(readSnapshotId, table.id(), types)) {
            throw new ValidationException(
                    "Rows of %s were committed or deleted after the query read it at snapshot %d,"
                        + " and its result would lose that change. The table is untouched. Pause"
                        + " its writers, and run the statement again.",
                    table.name(), readSnapshotId);
        }
    }
}
