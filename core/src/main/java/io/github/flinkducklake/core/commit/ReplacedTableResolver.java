package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.ChangelogAdapter;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.SchemaAdapter;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Redirects rows that were written for a dropped table to the table that now has its name. */
public final class ReplacedTableResolver {
    private interface BatchAdapter {
        RowBatch adapt(RowBatch rows) throws IOException;
    }

    private ReplacedTableResolver() {}

    /** {@code name} is used if the dropped table has expired from the catalog. */
    public static Optional<TableState> findReplacement(
            CatalogTransaction transaction, UUID droppedTableUuid, TableName name)
            throws SQLException {
        var tables = transaction.getTableStore();
        return tables.find(tables.findDropped(droppedTableUuid).map(Table::name).orElse(name));
    }

    /**
     * Returns {@code result} as if the job had written it to {@code table}. Column ids differ
     * between tables, so files are rewritten. The originals are retained for the checkpoint.
     */
    public static TableWriteResult convert(
            LakeContext context,
            TableWriteResult result,
            TargetTable declared,
            Table table,
            PendingFileName prefix)
            throws IOException {
        List<Column> supplied = new ArrayList<>(declared.suppliedColumns());
        supplied.removeIf(column -> Column.find(result.table().columns(), column.name()).isEmpty());
        var target = WriteSchemaMapping.of(supplied, table);
        var source = WriteSchemaMapping.of(supplied, result.table());
        Column[] flag = result.isChangelog() ? new Column[] {Column.IS_DELETE} : new Column[0];
        List<Column> stored = Column.concat(source.suppliedColumns(), flag);
        List<Column> output = Column.concat(target.suppliedColumns(), flag);
        var spec = new ScanSpec(stored, output, Filter.alwaysTrue());
        var changelog = new ChangelogAdapter(target.table(), declared.keyNames(), context.duckDb());
        BatchAdapter adapter =
                result.isChangelog()
                        ? rows -> changelog.adapt(changelog.keepLastPerKey(rows))
                        : SchemaAdapter.forNewRows(target.table(), context.duckDb())::adapt;
        List<String> key = result.isChangelog() ? declared.keyNames() : List.of();
        var converted = TableWriteResult.of(target.table(), key, List.of(), List.of());
        List<RowBatch> batches = new ArrayList<>();
        context.readRows(result, spec, rows -> batches.add(adapter.adapt(rows)));
        try (var writer = context.newFileWriter(converted.getFileTable(), () -> prefix)) {
            context.readFiles(result, spec, rows -> writer.write(adapter.adapt(rows)));
            return converted.withContent(writer.finish(), batches);
        }
    }
}
