package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.SchemaLimits;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Rejects a definition whose columns, partition keys and sort keys are inconsistent. */
record TableDefinitionValidator(ParquetEngine duckDb, TableName name) {
    /**
     * Returns {@code definition} with its sort keys in DuckDB's syntax.
     *
     * @param before the definition before the change; {@code definition} itself for a new table
     */
    TableDefinition validate(TableDefinition before, TableDefinition definition)
            throws IOException {
        List<Column> columns = definition.columns();
        SchemaLimits.validateColumns(columns);
        if (columns.isEmpty()) {
            throw new ValidationException(
                    "%s needs at least one stored column. Add one first.", name);
        }
        for (Column column : columns) {
            if (Column.find(columns, column.name()).orElseThrow().id() != column.id()) {
                throw new ValidationException(
                        "%s has a column '%s' already: DuckDB ignores the case of names. Choose"
                                + " another name.",
                        name, column.name());
            }
        }
        var spec = new PartitionSpec(PartitionSpec.UNASSIGNED_ID, definition.partitionFields());
        if (!spec.appliesTo(columns)) {
            throw new ValidationException("%s is partitioned by that column.", name)
                    .withCode(ErrorCode.PARTITION_COLUMN_IN_USE);
        }
        for (PartitionSpec.PartitionField key : spec.fields()) {
            key.validateSourceColumn(Column.find(columns, key.columnId()).orElseThrow());
        }
        List<SortField> sortKeys = new ArrayList<>();
        for (SortField key : definition.sortFields()) {
            List<Column> scope = before.sortFields().contains(key) ? before.columns() : columns;
            sortKeys.add(validateSortKey(key, scope, columns));
        }
        return definition.withLayout(definition.partitionFields(), sortKeys);
    }

    /** A key that names a column in {@code scope} gets that column's name in {@code columns}. */
    private SortField validateSortKey(SortField key, List<Column> scope, List<Column> columns)
            throws IOException {
        Optional<Column> column =
                TableLayoutParser.findColumn(key.expression(), scope)
                        .flatMap(named -> Column.find(columns, named.id()));
        if (column.isPresent()) {
            String text = column.get().name();
            String sql = duckDb.requiresQuoting(text) ? SqlQuoting.quoteIdentifier(text) : text;
            return new SortField(sql, key.descending(), key.nullsFirst());
        }
        if (duckDb.selectValidSortKeys(List.of(key), columns).isEmpty()) {
            List<String> names = columns.stream().map(Column::name).toList();
            throw new ValidationException(
                            "%s cannot be sorted by %s with the columns %s.",
                            name, key.expression(), names)
                    .withCode(ErrorCode.INVALID_SORT_ORDER);
        }
        return key;
    }
}
