package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;

/** Deletes all rows of the table that has a given name when the change is applied. */
public final class TruncateChange implements TableChange {
    private final TableName name;
    private final RowDeleter deleter;

    public TruncateChange(LakeContext context, TableName name) {
        this.name = name;
        this.deleter = new RowDeleter(context);
    }

    @Override
    public TableName getTableName() {
        return name;
    }

    @Override
    public void prepare() throws IOException {
        deleter.writeRequiredFlush();
    }

    @Override
    public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        deleter.deleteAllRows(transaction, snapshot, transaction.getTableStore().getRequired(name));
        return new ApplyResult.Applied(0, 0, 0);
    }
}
