package io.github.flinkducklake.source;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.runtime.types.ColumnReadMapping;
import io.github.flinkducklake.runtime.types.FlinkDateTimeUtil;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a job's column names and filters against a table.
 *
 * @param table the table at the snapshot that is read
 * @param plannedTable the table whose names the job uses: a later version or a replacement
 */
record ProjectionResolver(Table table, @Nullable Table plannedTable) {

    /** Every row matches {@code filter}. Each of {@code hints} is applied only if possible. */
    ScanSpec resolve(
            RowType rowType, @Nullable Expression filter, List<? extends Expression> hints) {
        List<Column> storedColumns = new ArrayList<>();
        List<Column> outputColumns = new ArrayList<>();
        Map<String, Column> comparable = new HashMap<>();
        Map<Long, Integer> precisions = new HashMap<>();
        List<Column> declaredColumns =
                rowType.getFieldCount() == 0
                        ? List.of()
                        : FlinkToLakeTypeConverter.toColumns(rowType);
        for (Column declared : declaredColumns) {
            var mapping =
                    ColumnReadMapping.of(declared, resolveColumn(declared.name()), table.name());
            int precision = FlinkDateTimeUtil.getPrecision(rowType.getTypeAt(storedColumns.size()));
            precisions.put(mapping.stored().id(), precision);
            storedColumns.add(mapping.stored());
            outputColumns.add(mapping.target());
            if (mapping.stored().type().getFamily() == declared.type().getFamily()) {
                comparable.put(declared.name(), mapping.stored());
            }
        }
        List<Filter> filters = new ArrayList<>();
        var converter =
                new FilterConverter(name -> Optional.ofNullable(comparable.get(name)), precisions);
        hints.forEach(hint -> converter.toFilter(hint).ifPresent(filters::add));
        if (filter != null) {
            var strict = new FilterConverter(name -> Optional.of(resolveColumn(name)), precisions);
            filters.add(strict.toFilter(filter).orElseThrow(() -> newUnsupportedException(filter)));
        }
        Filter conjunction = new Filter.Logical(true, filters);
        for (Column column : conjunction.getColumns().toList()) {
            if (Column.indexOf(storedColumns, column.id()) < 0) {
                storedColumns.add(column);
                outputColumns.add(column);
            }
        }
        if (storedColumns.isEmpty()) {
            // A scan needs one column, even if it only counts rows.
            storedColumns.add(Column.DELETE_POSITION);
            outputColumns.add(Column.DELETE_POSITION);
        }
        return new ScanSpec(storedColumns, outputColumns, conjunction);
    }

    private static ValidationException newUnsupportedException(Expression filter) {
        return new ValidationException(
                "The source cannot filter by %s. Compare columns with constants of their own types,"
                        + " or filter the stream instead.",
                filter.asSummaryString());
    }

    private Column resolveColumn(String name) {
        if (plannedTable != null) {
            Column planned = Column.find(plannedTable.columns(), name).orElse(null);
            if (planned != null && plannedTable.uuid().equals(table.uuid())) {
                return planned;
            }
            if (planned != null && Column.find(table.columns(), name).isEmpty()) {
                // Only the replacement table has this column. It reads as NULL, because no file
                // has a negative field id.
                long id = -1 - planned.id();
                var none = Column.Defaults.NONE;
                return new Column(
                        id, planned.name(), planned.type(), true, none, planned.children());
            }
        }
        return ColumnReadMapping.requireColumn(table.columns(), name, table.name());
    }
}
