package io.github.flinkducklake.core.expression;

import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.ValueTextCodec;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.VectorValues;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;

/** A predicate on top-level columns. It filters rows as SQL, and prunes files by statistics. */
public sealed interface Filter extends Serializable {
    static Filter alwaysTrue() {
        return new Logical(true, List.of());
    }

    /** Returns the predicate as DuckDB SQL, in which {@code columnSql} refers to each column. */
    String toSql(Function<Column, String> columnSql);

    /** Returns false only if no row can match. {@code stats} is by column id and may be partial. */
    boolean mayMatch(Map<Long, ColumnStats> stats);

    Stream<Column> getColumns();

    /** A comparison operator, with the column as its left operand. */
    enum Operator {
        EQUAL("="),
        NOT_EQUAL("<>"),
        LESS("<"),
        LESS_OR_EQUAL("<="),
        GREATER(">"),
        GREATER_OR_EQUAL(">=");

        private final String sql;

        Operator(String sql) {
            this.sql = sql;
        }

        /** Returns the operator that gives the same result with the operands swapped. */
        public Operator swapOperands() {
            return switch (this) {
                case LESS -> GREATER;
                case LESS_OR_EQUAL -> GREATER_OR_EQUAL;
                case GREATER -> LESS;
                case GREATER_OR_EQUAL -> LESS_OR_EQUAL;
                default -> this;
            };
        }
    }

    /** Compares a column with {@code value}, which has the Java class that {@link TypeId} lists. */
    record Comparison(Column column, Operator operator, Object value) implements Filter {
        @Override
        public String toSql(Function<Column, String> columnSql) {
            String literal = SqlQuoting.quoteLiteral(ValueTextCodec.format(column.type(), value));
            return "%s %s CAST(%s AS %s)"
                    .formatted(columnSql.apply(column), operator.sql, literal, column.toSqlType());
        }

        @Override
        public boolean mayMatch(Map<Long, ColumnStats> stats) {
            ColumnStats columnStats = stats.get(column.id());
            ColumnBounds bounds = columnStats == null ? null : columnStats.bounds();
            if (bounds == null) {
                return columnStats == null || columnStats.valueCount() != 0;
            }
            int minOrder = VectorValues.compare(bounds.min(), value);
            int maxOrder = VectorValues.compare(bounds.max(), value);
            return switch (operator) {
                case EQUAL -> minOrder <= 0 && maxOrder >= 0;
                case NOT_EQUAL -> minOrder != 0 || maxOrder != 0;
                case LESS -> minOrder < 0;
                case LESS_OR_EQUAL -> minOrder <= 0;
                case GREATER -> maxOrder > 0;
                case GREATER_OR_EQUAL -> maxOrder >= 0;
            };
        }

        @Override
        public Stream<Column> getColumns() {
            return Stream.of(column);
        }
    }

    /** {@code IS NULL} or {@code IS NOT NULL}. */
    record NullCheck(Column column, boolean expectsNull) implements Filter {
        @Override
        public String toSql(Function<Column, String> columnSql) {
            return columnSql.apply(column) + (expectsNull ? " IS NULL" : " IS NOT NULL");
        }

        @Override
        public boolean mayMatch(Map<Long, ColumnStats> stats) {
            ColumnStats columnStats = stats.get(column.id());
            return columnStats == null
                    || (expectsNull ? columnStats.nullCount() : columnStats.valueCount()) != 0;
        }

        @Override
        public Stream<Column> getColumns() {
            return Stream.of(column);
        }
    }

    /** The {@code AND} or the {@code OR} of {@code operands}. */
    record Logical(boolean isAnd, List<Filter> operands) implements Filter {
        @Override
        public String toSql(Function<Column, String> columnSql) {
            var sql = new StringJoiner(isAnd ? " AND " : " OR ", "(", ")");
            operands.forEach(operand -> sql.add(operand.toSql(columnSql)));
            return sql.setEmptyValue(String.valueOf(isAnd)).toString();
        }

        @Override
        public boolean mayMatch(Map<Long, ColumnStats> stats) {
            return isAnd
                    ? operands.stream().allMatch(operand -> operand.mayMatch(stats))
                    : operands.stream().anyMatch(operand -> operand.mayMatch(stats));
        }

        @Override
        public Stream<Column> getColumns() {
            return operands.stream().flatMap(Filter::getColumns);
        }
    }
}
