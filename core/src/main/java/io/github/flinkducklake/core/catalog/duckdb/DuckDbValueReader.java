package io.github.flinkducklake.core.catalog.duckdb;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.catalog.CatalogDialect.StorageEncoding;
import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.catalog.ResultSetRowCursor;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.vector.VectorValues;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Struct;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Reads the inlined values of a DuckDB catalog. It formats containers itself, because the text that
 * DuckDB produces for them cannot always be cast back.
 */
final class DuckDbValueReader implements ResultSetRowCursor.ValueReader {
    private final List<SourceColumn> columns;
    private final List<Column> castColumns = new ArrayList<>();

    DuckDbValueReader(List<SourceColumn> columns) {
        this.columns = columns;
        for (SourceColumn source : columns) {
            boolean isText = source.encoding() == StorageEncoding.TEXT;
            castColumns.add(isText ? withTextLeaves(source.column()) : source.column());
        }
    }

    private static Column withTextLeaves(Column column) {
        if (column.isLeaf()) {
            return column.withType(LakeType.of(TypeId.VARCHAR));
        }
        return column.withChildren(
                column.children().stream().map(DuckDbValueReader::withTextLeaves).toList());
    }

    /** Returns the query whose result {@link #readValue} expects. */
    String buildQuery(String fromClause) {
        var query = new StringJoiner(", ", "SELECT ", fromClause);
        for (int i = 0; i < columns.size(); i++) {
            String type = castColumns.get(i).toSqlType();
            query.add("CAST(" + columns.get(i).expression() + " AS " + type + ")");
        }
        return query.toString();
    }

    @Override
    public void readValue(ResultSet row, int index, ColumnVector target) throws SQLException {
        boolean isBinary = columns.get(index).encoding() == StorageEncoding.BYTES;
        Object value = isBinary ? row.getBytes(index + 1) : row.getObject(index + 1);
        if (value != null && !castColumns.get(index).isLeaf()) {
            var container = new ColumnVector(castColumns.get(index));
            addValue(container, value);
            value = VectorTextFormatter.format(container, 0);
        }
        addValue(target, value);
    }

    private static void addValue(ColumnVector vector, @Nullable Object value) throws SQLException {
        if (value instanceof String text) {
            vector.addBytes(text.getBytes(UTF_8));
        } else if (value instanceof Number number) {
            VectorValues.addInteger(vector, number.longValue());
        } else if (value == null || vector.getColumn().isLeaf()) {
            VectorValues.add(vector, value);
        } else {
            addContainer(vector, value);
        }
    }

    private static void addContainer(ColumnVector vector, Object value) throws SQLException {
        if (value instanceof Map<?, ?> map) {
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                addValue(vector.getChild(0), entry.getKey());
                addValue(vector.getChild(1), entry.getValue());
            }
        } else if (value instanceof Struct struct) {
            Object[] fields = struct.getAttributes();
            for (int i = 0; i < fields.length; i++) {
                addValue(vector.getChild(i), fields[i]);
            }
        } else {
            for (Object element : (Object[]) ((Array) value).getArray()) {
                addValue(vector.getChild(0), element);
            }
        }
        vector.endContainer();
    }
}
