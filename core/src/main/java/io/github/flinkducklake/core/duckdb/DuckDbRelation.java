package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ArrowLayout.getFieldName;

import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.types.Column;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/**
 * A query and the inputs that it needs. A {@code COPY} reads its columns by position, and every
 * other consumer by {@link ArrowLayout#getFieldName}.
 *
 * @param files the local paths of the Parquet files that it reads, by location in the lake
 * @param rowsPerGroup the average row count of their row groups. Writers limit row groups in bytes,
 *     so a low count indicates large rows.
 */
record DuckDbRelation(String sql, Input input, Map<String, Path> files, long rowsPerGroup) {

    /** A view or variable that the query refers to. */
    interface Input {
        Input NONE = connection -> () -> {};

        /** Defines the input on {@code connection}. Close the result after the connection. */
        AutoCloseable attach(Connection connection) throws SQLException;
    }

    static DuckDbRelation ofInput(String sql, Input input) {
        return new DuckDbRelation(sql, input, Map.of(), Long.MAX_VALUE);
    }

    static DuckDbRelation ofFile(String sql, String location, Path file) {
        return new DuckDbRelation(sql, Input.NONE, Map.of(location, file), Long.MAX_VALUE);
    }

    /** Returns the rows that match {@code filter}. {@code columns} describes this relation. */
    DuckDbRelation withFilter(Filter filter, List<Column> columns) {
        String where = filter.toSql(column -> getFieldName(Column.indexOf(columns, column.id())));
        return new DuckDbRelation("FROM (" + sql + ") WHERE " + where, input, files, rowsPerGroup);
    }
}
