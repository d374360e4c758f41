package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.commit.IdempotentCommit;
import io.github.flinkducklake.core.commit.LakeCommit;
import io.github.flinkducklake.core.commit.TruncateChange;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.LongSupplier;

/** Describes, creates, alters and drops the tables of a lake. Each change is one snapshot. */
public final class TableDdl {
    /** A table with its tags, comments and options. */
    public record TableDescription(Table table, TableDefinition definition) {}

    /** One {@code ALTER TABLE}. It is called under the write lock, possibly more than once. */
    public interface DefinitionEditor {
        TableDefinition apply(TableDefinition current, LongSupplier newColumnIds);
    }

    private final LakeContext context;
    private final MetadataCatalog catalog;
    private final CommitInfo commitInfo;

    public TableDdl(LakeContext context, CommitInfo commitInfo) {
        this.context = context;
        this.catalog = context.catalog();
        this.commitInfo = commitInfo;
    }

    public Optional<TableDescription> findDescription(TableName name) throws IOException {
        return catalog.read(transaction -> {
            var tables = transaction.getTableStore();
            Table table = tables.find(name).map(TableState::table).orElse(null);
            if (table == null) {
                return Optional.empty();
            }
            return Optional.of(
                    new TableDescription(table, tables.getDefinition(table, Long.MAX_VALUE)));
        });
    }

    /** {@code table} has its columns of {@code snapshotId}. The result has no layout. */
    public TableDefinition getDefinitionAtSnapshot(Table table, long snapshotId)
            throws IOException {
        Table withoutLayout = table.withLayout(TableLayout.NONE);
        return catalog.read(t -> t.getTableStore().getDefinition(withoutLayout, snapshotId));
    }

    /** Returns a new table's definition as it will be stored. The lake need not exist. */
    public TableDefinition validateDefinition(TableName name, TableDefinition definition)
            throws IOException {
        return new TableDefinitionValidator(context.duckDb(), name)
                .validate(definition, definition);
    }

    /** Returns false if the name is taken. {@code createsSchema} creates a missing schema too. */
    public boolean create(TableName name, TableDefinition definition, boolean createsSchema)
            throws IOException {
        UUID uuid = UUID.randomUUID();
        TableDefinition validated = validateDefinition(name, definition);
        return catalog.write(transaction -> {
            PendingSnapshot snapshot = transaction.beginSnapshot(commitInfo);
            Optional<TableState> existing = transaction.getTableStore().find(name);
            if (existing.isPresent()) {
                transaction.discard();
                // After an unknown commit state, the table may be that of an earlier attempt.
                return existing.get().table().uuid().equals(uuid);
            }
            if (!createsSchema) {
                transaction.getSchemaStore().getRequired(name.schema());
            }
            transaction.getTableCreator().createTable(snapshot, name, uuid, validated);
            return true;
        });
    }

    /** Returns false if there is no such table. */
    public boolean alter(TableName name, DefinitionEditor editor) throws IOException {
        var change = new SchemaChange(context, commitInfo, name, editor);
        new LakeCommit(catalog, commitInfo, List.of(change)).commitWithoutMarker();
        return change.isTableFound();
    }

    public void truncate(TableName name) throws IOException {
        var change = new TruncateChange(context, name);
        new LakeCommit(catalog, commitInfo, List.of(change)).commitWithoutMarker();
    }

    /** Returns false if {@code newName} is taken. */
    public boolean rename(TableName name, String newName) throws IOException {
        return commit((transaction, snapshot) -> {
            var tables = transaction.getTableStore();
            Table table = tables.getRequired(name).table();
            Optional<TableState> other = tables.find(new TableName(name.schema(), newName));
            if (other.isPresent() && other.get().table().id() != table.id()) {
                transaction.discard();
                return false;
            }
            transaction.getTableEditor().renameTable(snapshot, table, newName);
            return true;
        });
    }

    /** Returns false if there is no such table. */
    public boolean drop(TableName name) throws IOException {
        return commit((transaction, snapshot) -> {
            Optional<TableState> state = transaction.getTableStore().find(name);
            if (state.isEmpty()) {
                transaction.discard();
                return false;
            }
            transaction.getTableEditor().dropTable(snapshot, state.get().table().id());
            return true;
        });
    }

    private boolean commit(IdempotentCommit.SnapshotCallback<Boolean> callback) throws IOException {
        return IdempotentCommit.run(catalog, commitInfo, callback);
    }
}
