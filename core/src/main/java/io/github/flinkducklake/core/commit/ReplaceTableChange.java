package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Creates a table with its rows, and drops the table that it replaces, if any. */
final class ReplaceTableChange extends AppendChange {
    private final WriteMode.CreateOrReplace mode;

    ReplaceTableChange(
            LakeContext context,
            List<TableWriteResult> results,
            WriteMode.CreateOrReplace mode,
            PendingFileName prefix) {
        super(context, results, prefix);
        this.mode = mode;
    }

    @Override
    public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        TableName name = getTableName();
        Optional<Table> old = transaction.getTableStore().find(name).map(TableState::table);
        requireUnchanged(old.map(Table::uuid).equals(Optional.ofNullable(mode.replacedUuid())));
        if (old.isPresent()) {
            ConflictValidator.validateNoChanges(transaction, old.get(), mode.readSnapshotId());
            transaction.getTableEditor().dropTable(snapshot, old.get().id());
        }
        var creator = transaction.getTableCreator();
        Table planned =
                creator.planTable(transaction.getMetadata(), name, mode.uuid(), mode.definition());
        requireUnchanged(planned.location().equals(writtenTable.location()));
        creator.createTable(snapshot, name, mode.uuid(), mode.definition());
        return super.apply(transaction, snapshot);
    }

    private void requireUnchanged(boolean isUnchanged) {
        if (!isUnchanged) {
            throw new ValidationException(
                    "%s was created, dropped, renamed or replaced while the statement ran, so the"
                            + " statement changed nothing. Run it again if it still applies.",
                    getTableName());
        }
    }
}
