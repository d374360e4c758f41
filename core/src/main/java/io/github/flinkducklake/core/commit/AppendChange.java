package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.SchemaAdapter;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * Adds rows to a table. It assumes that the table is as the rows' writer saw it, and validates that
 * under the write lock. If the table has changed, the next attempt adapts the rows to it.
 */
sealed class AppendChange implements TableChange permits OverwriteChange, ReplaceTableChange {
    final LakeContext context;

    /** The target table, as the writer saw it. */
    final Table writtenTable;

    /** Each part has either files or in-memory rows. */
    final List<TableWriteResult> parts = new ArrayList<>();

    private final PendingFileName prefix;

    /** The tables as the last attempt found them, by uuid. */
    private final Map<UUID, TableState> states = new HashMap<>();

    AppendChange(LakeContext context, List<TableWriteResult> results, PendingFileName prefix) {
        this.context = context;
        this.writtenTable = results.get(0).table();
        this.prefix = prefix;
        for (TableWriteResult result : results) {
            parts.add(result.withContent(result.files(), List.of()));
            parts.add(result.withContent(List.of(), result.rows()));
        }
        parts.removeIf(TableWriteResult::isEmpty);
    }

    @Override
    public TableName getTableName() {
        return writtenTable.name();
    }

    @Override
    public void prepare() throws IOException {
        for (int i = 0; i < parts.size(); i++) {
            parts.set(i, adapt(parts.get(i)));
        }
    }

    @Override
    public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {
        boolean isCompatible = true;
        for (TableWriteResult part : parts) {
            Optional<TableState> state = transaction.getTableStore().find(part.table().uuid());
            if (state.isEmpty()) {
                return new CommitResult.TableNotFound(part.table());
            }
            states.put(part.table().uuid(), state.get());
            isCompatible &= isCompatible(part, state.get());
        }
        if (!isCompatible) {
            throw new CommitConflictException(
                    "The rows must be adapted to the columns or layout of %s.", getTableName());
        }
        beforeAppend(transaction, snapshot);
        var appender = new RowAppender(transaction, snapshot);
        long inlinedCount = 0;
        long fileRowCount = 0;
        for (TableWriteResult part : parts) {
            // An earlier part may have created the inlined data table, so the state is read again.
            TableState state = getState(transaction, part.table());
            if (part.rows().isEmpty()) {
                fileRowCount += appender.addFiles(state.table(), part);
            } else {
                inlinedCount += appender.inlineRows(state, part.rows()).length;
            }
        }
        return new ApplyResult.Applied(inlinedCount, fileRowCount, 0);
    }

    /** Called under the write lock, once all {@link #parts} are compatible with the table. */
    void beforeAppend(CatalogTransaction transaction, PendingSnapshot snapshot)
            throws SQLException, IOException {}

    static TableState getState(CatalogTransaction transaction, Table table) throws SQLException {
        var tables = transaction.getTableStore();
        return tables.find(table.uuid()).orElseThrow(table::newNotFoundException);
    }

    /**
     * Readers match a file's columns by id, so a file needs only the table's partition spec, and
     * types that DuckDB filters correctly.
     */
    private static boolean isCompatible(TableWriteResult part, TableState state) {
        if (!part.rows().isEmpty()) {
            return state.inlinable() && state.table().columns().equals(part.table().columns());
        }
        var spec = state.table().getPartitionSpec();
        Predicate<WrittenFile> hasSpec =
                file -> file.withPartitionSpec(spec).partition().specId() == spec.id();
        return !part.table().needsRewriteFor(state.table())
                && (spec.isEmpty() || part.files().stream().allMatch(hasSpec));
    }

    private TableWriteResult adapt(TableWriteResult part) throws IOException {
        if (!part.rows().stream().allMatch(InlinedDataStore::canInline)) {
            return context.writeToFiles(part, prefix);
        }
        TableState state = states.get(part.table().uuid());
        if (state == null || isCompatible(part, state)) {
            return part;
        }
        if (part.rows().isEmpty()) {
            return rewriteFiles(part, RowAppender.withWritableColumns(state.table()));
        }
        if (!state.inlinable()) {
            return context.writeToFiles(part, prefix);
        }
        SchemaAdapter adapter = SchemaAdapter.forExistingRows(state.table(), context.duckDb());
        List<RowBatch> rows = new ArrayList<>();
        for (RowBatch batch : part.rows()) {
            rows.add(adapter.adapt(batch));
        }
        return new TableWriteResult(state.table(), List.of(), rows);
    }

    /** Leaves the original files to orphan file deletion, since a checkpoint refers to them. */
    private TableWriteResult rewriteFiles(TableWriteResult part, Table table) throws IOException {
        if (!table.getPartitionSpec().appliesTo(table.columns())) {
            throw new ValidationException(
                    "DuckLake table %s is partitioned by a column that the connector cannot write."
                            + " Choose other partition keys.",
                    table.name());
        }
        SchemaAdapter adapter = SchemaAdapter.forExistingRows(table, context.duckDb());
        try (var writer = context.newFileWriter(table, () -> prefix)) {
            context.readFiles(
                    part, ScanSpec.of(table.columns()), rows -> writer.write(adapter.adapt(rows)));
            return new TableWriteResult(table, writer.finish(), List.of());
        }
    }
}
