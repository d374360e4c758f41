package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter.toNewColumn;

import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import io.github.flinkducklake.table.TableOptionMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.function.LongSupplier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Applies the changes of one {@code ALTER TABLE} to a table's current definition. Physical columns
 * follow {@code changes} and not {@code alteredTable}, which lacks any column that another writer
 * has added since Flink read the table.
 */
record TableChangeApplier(ResolvedCatalogTable alteredTable, List<TableChange> changes)
        implements TableDdl.DefinitionEditor {
    @Override
    public TableDefinition apply(TableDefinition current, LongSupplier newColumnIds) {
        TableDefinition table = current;
        boolean changesSchema = false;
        for (TableChange change : changes) {
            if (change instanceof TableChange.SetOption option) {
                table = TableOptionMapper.withOption(table, option.getKey(), option.getValue());
            } else if (change instanceof TableChange.ResetOption option) {
                table = TableOptionMapper.withOption(table, option.getKey(), null);
            } else {
                table = applyColumnChange(table, change, newColumnIds);
                changesSchema = true;
            }
        }
        return changesSchema ? applyFlinkSchema(table, alteredTable.getResolvedSchema()) : table;
    }

    private static TableDefinition applyFlinkSchema(TableDefinition table, ResolvedSchema schema) {
        var key = schema.getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of());
        List<Column> columns = new ArrayList<>(table.columns());
        columns.replaceAll(
                column -> key.contains(column.name()) ? column.withNullable(false) : column);
        List<String> declaredNames = DataType.getFieldNames(schema.toPhysicalRowDataType());
        var storedNames =
                columns.stream().map(Column::name).filter(declaredNames::contains).toList();
        if (!storedNames.equals(declaredNames.stream().filter(storedNames::contains).toList())) {
            throw new ValidationException(
                    "DuckLake adds a column at the end, and cannot move one. Omit FIRST and AFTER,"
                            + " or replace the table.");
        }
        return FlinkSchemaMetadata.of(schema, columns)
                .storeIn(table.withColumns(columns, table.columnComments()));
    }

    private static TableDefinition applyColumnChange(
            TableDefinition table, TableChange change, LongSupplier newColumnIds) {
        List<Column> columns = new ArrayList<>(table.columns());
        var comments = new HashMap<>(table.columnComments());
        if (change instanceof TableChange.AddColumn add && add.getColumn().isPhysical()) {
            LogicalType type = add.getColumn().getDataType().getLogicalType();
            Column column = toNewColumn(add.getColumn().getName(), type).withNewIds(newColumnIds);
            columns.add(column);
            add.getColumn().getComment().ifPresent(comment -> comments.put(column.id(), comment));
        } else if (change instanceof TableChange.DropColumn drop) {
            for (Column column : table.columns()) {
                if (column.name().equals(drop.getColumnName())) {
                    columns.remove(column);
                    comments.remove(column.id());
                }
            }
        } else if (change instanceof TableChange.ModifyColumn modify
                && (modify.getOldColumn().isPhysical() || modify.getNewColumn().isPhysical())) {
            Column column = requireModifiedColumn(columns, modify);
            if (modify instanceof TableChange.ModifyColumnComment comment) {
                comments.put(column.id(), comment.getNewComment());
                comments.remove(column.id(), "");
            }
            columns.set(columns.indexOf(column), modifyColumn(table, column, modify, newColumnIds));
        } else if (change instanceof TableChange.AddDistribution
                || change instanceof TableChange.ModifyDistribution) {
            throw CatalogTableConverter.createUnsupportedDistributionError();
        }
        return table.withColumns(columns, comments);
    }

    private static Column requireModifiedColumn(
            List<Column> columns, TableChange.ModifyColumn change) {
        String name = change.getOldColumn().getName();
        if (change.getOldColumn().isPhysical() != change.getNewColumn().isPhysical()) {
            throw new ValidationException(
                    "Column '%s' cannot change between physical and computed. Drop it and add it.",
                    name);
        }
        String message = "Column '%s' was dropped or renamed concurrently. Check DESCRIBE.";
        return Column.find(columns, name).orElseThrow(() -> new ValidationException(message, name));
    }

    private static Column modifyColumn(
            TableDefinition table, Column column, TableChange change, LongSupplier newColumnIds) {
        if (change instanceof TableChange.ModifyColumnName rename) {
            // The converter validates the name. The type is irrelevant.
            return column.withName(toNewColumn(rename.getNewColumnName(), new IntType()).name());
        }
        if (change instanceof TableChange.ModifyPhysicalColumnType retype) {
            LogicalType oldType = FlinkSchemaMetadata.of(table).getFlinkType(column);
            LogicalType newType = retype.getNewType().getLogicalType();
            Column retyped = changeType(column, oldType, newType, newColumnIds);
            if (newType.isNullable() && FlinkSchemaMetadata.isDisplayedAsNullable(column)) {
                return retyped.withNullable(column.nullable());
            }
            return retyped.withNullable(newType.isNullable());
        }
        return column;
    }

    /** Nested fields match by name and keep their ids. {@link TableDdl} checks that types widen. */
    private static Column changeType(
            Column column, LogicalType oldType, LogicalType newType, LongSupplier newColumnIds) {
        if (oldType.copy(true).equals(newType.copy(true))) {
            return column;
        }
        Column target = toNewColumn(column.name(), newType);
        if (column.isLeaf() || target.getTypeId() != column.getTypeId()) {
            if (oldType.is(newType.getTypeRoot())
                    && getPrecisionOrLength(newType) < getPrecisionOrLength(oldType)) {
                throw new ValidationException(
                        "Column '%s' cannot change from %s to %s in place, because that may"
                                + " truncate values. Replace the table, with a CAST in the query.",
                        column.name(), oldType.asSummaryString(), newType.asSummaryString());
            }
            return column.withType(target.type()).withChildren(target.children());
        }
        List<LogicalType> oldTypes = FlinkToLakeTypeConverter.getChildTypes(oldType);
        List<LogicalType> newTypes = FlinkToLakeTypeConverter.getChildTypes(newType);
        List<Column> children = new ArrayList<>();
        for (int i = 0; i < target.children().size(); i++) {
            Column child = target.children().get(i);
            Column previous = Column.find(column.children(), child.name()).orElse(null);
            if (i < column.children().size() && !column.children().get(i).equals(previous)) {
                throw new ValidationException(
                        "The fields of '%s' must stay %s, in that order, followed by any new ones."
                                + " Use DuckDB to rename or drop a field.",
                        column.name(), column.children().stream().map(Column::name).toList());
            }
            children.add(
                    previous == null
                            ? child.withNewIds(newColumnIds).withNullable(true)
                            : changeType(previous, oldTypes.get(i), newTypes.get(i), newColumnIds));
        }
        return column.withChildren(children);
    }

    private static int getPrecisionOrLength(LogicalType type) {
        if (type.isAnyOf(LogicalTypeFamily.TIME, LogicalTypeFamily.TIMESTAMP)) {
            return LogicalTypeChecks.getPrecision(type);
        }
        return type.isAnyOf(LogicalTypeFamily.CHARACTER_STRING, LogicalTypeFamily.BINARY_STRING)
                ? LogicalTypeChecks.getLength(type)
                : 0;
    }
}
