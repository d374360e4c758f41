package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.commit.ApplyResult;
import io.github.flinkducklake.core.commit.TableChange;
import io.github.flinkducklake.core.ddl.TableDdl.DefinitionEditor;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Changes the columns, layout, tags or options of a table: one {@code ALTER TABLE}. */
final class SchemaChange implements TableChange {
    private final LakeContext context;
    private final CommitInfo commitInfo;
    private final TableName name;
    private final DefinitionEditor editor;
    private @Nullable Table tableToFlush;
    private boolean isFlushed;
    private boolean isTableFound;

    SchemaChange(
            LakeContext context, CommitInfo commitInfo, TableName name, DefinitionEditor editor) {
        this.context = context;
        this.commitInfo = commitInfo;
        this.name = name;
        this.editor = editor;
    }

    @Override
    public TableName getTableName() {
        return name;
    }

    boolean isTableFound() {
        return isTableFound;
    }

    @Override
    public void prepare() throws IOException {
        if (tableToFlush != null && !isFlushed) {
            context.newPreCommitFlush().flushNow(tableToFlush, commitInfo);
            isFlushed = true;
        }
    }

    @Override
    public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        TableState state = transaction.getTableStore().find(name).orElse(null);
        isTableFound = state != null;
        if (state == null) {
            return new ApplyResult.Unchanged();
        }
        Table table = state.table();
        var tableEditor = transaction.getTableEditor();
        TableDefinition before = transaction.getTableStore().getDefinition(table, Long.MAX_VALUE);
        var nextColumnId = new AtomicLong(tableEditor.getNextColumnId(table));
        TableDefinition edited = editor.apply(before, nextColumnId::getAndIncrement);
        var validator = new TableDefinitionValidator(context.duckDb(), table.name());
        TableDefinition after = validator.validate(before, edited);
        new SchemaChangeValidator(transaction, table).validate(after);
        tableEditor.alterTable(snapshot, table, before, after);
        // DuckDB 1.5's flush would locate already deleted inlined rows by the new keys.
        if (!isFlushed
                && state.canDeleteInlinedRows()
                && !transaction.getTableStore().getRequired(name).canDeleteInlinedRows()
                && transaction.countInlinedRows(table).deletedCount() > 0) {
            tableToFlush = table;
            throw new CommitConflictException("%s must be flushed first.", name);
        }
        return new ApplyResult.Applied(0, 0, 0);
    }
}
