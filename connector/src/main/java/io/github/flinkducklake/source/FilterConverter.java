package io.github.flinkducklake.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.expression.Filter.Operator;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.DateTimeUtil;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.ApiExpressionUtils;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.UnresolvedCallExpression;
import org.apache.flink.table.expressions.UnresolvedReferenceExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Converts Flink's conditions to filters. A condition is converted only if DuckDB keeps every row
 * that Flink would: it must compare a column with a constant that the column's type holds exactly.
 *
 * @param columnResolver finds the columns that may be filtered on, by the job's names for them
 * @param precisionsByColumnId the fractional digits to which the job truncates each column
 */
@Internal
public record FilterConverter(
        Function<String, Optional<Column>> columnResolver,
        Map<Long, Integer> precisionsByColumnId) {
    private static final Map<FunctionDefinition, Operator> OPERATORS =
            Map.of(
                    BuiltInFunctionDefinitions.EQUALS, Operator.EQUAL,
                    BuiltInFunctionDefinitions.NOT_EQUALS, Operator.NOT_EQUAL,
                    BuiltInFunctionDefinitions.LESS_THAN, Operator.LESS,
                    BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL, Operator.LESS_OR_EQUAL,
                    BuiltInFunctionDefinitions.GREATER_THAN, Operator.GREATER,
                    BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL, Operator.GREATER_OR_EQUAL);

    /** Returns true if {@code condition}, on rows of {@code rowType}, converts to a filter. */
    public static boolean canPushDown(Expression condition, RowType rowType) {
        List<Column> declared = FlinkToLakeTypeConverter.toColumns(rowType);
        var converter = new FilterConverter(name -> Column.find(declared, name), Map.of());
        return converter.toFilter(condition).isPresent();
    }

    Optional<Filter> toFilter(Expression condition) {
        Expression node = ApiExpressionUtils.unwrapFromApi(condition);
        List<Expression> operands = node.getChildren();
        FunctionDefinition function;
        if (node instanceof CallExpression call) {
            function = call.getFunctionDefinition();
        } else if (node instanceof UnresolvedCallExpression call) {
            function = call.getFunctionDefinition();
        } else {
            return convertComparison(node, Operator.EQUAL, new ValueLiteralExpression(true));
        }
        boolean isAnd = function.equals(BuiltInFunctionDefinitions.AND);
        if (isAnd || function.equals(BuiltInFunctionDefinitions.OR)) {
            return combine(isAnd, operands.stream().map(this::toFilter));
        }
        boolean isNull = function.equals(BuiltInFunctionDefinitions.IS_NULL);
        if (isNull || function.equals(BuiltInFunctionDefinitions.IS_NOT_NULL)) {
            return resolveColumn(operands.get(0))
                    .map(column -> new Filter.NullCheck(column, isNull));
        }
        Operator operator = OPERATORS.get(function);
        if (operator != null) {
            Expression left = operands.get(0);
            Expression right = operands.get(1);
            return convertComparison(left, operator, right)
                    .or(() -> convertComparison(right, operator.swapOperands(), left));
        }
        if (function.equals(BuiltInFunctionDefinitions.IN)) {
            Stream<Expression> values = operands.stream().skip(1);
            return combine(
                    false, values.map(v -> convertComparison(operands.get(0), Operator.EQUAL, v)));
        }
        if (function.equals(BuiltInFunctionDefinitions.BETWEEN)) {
            Expression left = operands.get(0);
            var lower = convertComparison(left, Operator.GREATER_OR_EQUAL, operands.get(1));
            var upper = convertComparison(left, Operator.LESS_OR_EQUAL, operands.get(2));
            return combine(true, Stream.of(lower, upper));
        }
        return Optional.empty();
    }

    private static Optional<Filter> combine(boolean isAnd, Stream<Optional<Filter>> operands) {
        List<Optional<Filter>> all = operands.toList();
        List<Filter> converted = all.stream().flatMap(Optional::stream).toList();
        return converted.size() < all.size()
                ? Optional.empty()
                : Optional.of(new Filter.Logical(isAnd, converted));
    }

    private Optional<Column> resolveColumn(Expression operand) {
        Expression node = ApiExpressionUtils.unwrapFromApi(operand);
        // The planner casts a narrow integer to the type of the constant.
        if (node instanceof CallExpression cast
                && cast.getFunctionDefinition().equals(BuiltInFunctionDefinitions.CAST)) {
            var type = cast.getOutputDataType().getLogicalType();
            int width = type.is(LogicalTypeRoot.INTEGER) ? Integer.BYTES : Long.BYTES;
            if (type.isAnyOf(LogicalTypeRoot.INTEGER, LogicalTypeRoot.BIGINT)) {
                return resolveColumn(cast.getChildren().get(0))
                        .filter(column -> column.type().getFamily() == TypeId.Family.INTEGER)
                        .filter(column -> column.getTypeId().getByteWidth() <= width);
            }
        }
        Optional<Column> found = Optional.empty();
        if (node instanceof FieldReferenceExpression field) {
            found = columnResolver.apply(field.getName());
        } else if (node instanceof UnresolvedReferenceExpression field) {
            found = columnResolver.apply(field.getName());
        }
        return found.filter(Column::isLeaf)
                .filter(column -> column.type().getFamily() != TypeId.Family.TEXT_ENCODED);
    }

    private Optional<Filter> convertComparison(
            Expression operand, Operator operator, Expression constant) {
        Column column = resolveColumn(operand).orElse(null);
        Expression node = ApiExpressionUtils.unwrapFromApi(constant);
        if (column == null || !(node instanceof ValueLiteralExpression literal)) {
            return Optional.empty();
        }
        // Parquet's bounds exclude NaN, so NOT_EQUAL could prune a file that contains it.
        if (operator == Operator.NOT_EQUAL && column.type().getFamily() == TypeId.Family.FLOAT) {
            return Optional.empty();
        }
        try {
            return convertLiteral(column, literal)
                    .map(value -> createComparison(column, operator, value));
        } catch (ArithmeticException | InvalidValueException notRepresentable) {
            return Optional.empty();
        }
    }

    /** Returns a filter on stored values that matches a row if its truncated value matches. */
    private Filter createComparison(Column column, Operator operator, Object value) {
        int precision = precisionsByColumnId.getOrDefault(column.id(), 9);
        int droppedDigits = column.getTypeId().getFractionDigits() - precision;
        if (column.type().getFamily() != TypeId.Family.TIMESTAMP || droppedDigits <= 0) {
            return new Filter.Comparison(column, operator, value);
        }
        long constant = (Long) value;
        long step = DateTimeUtil.getPowerOfTen(droppedDigits);
        // The smallest stored values that truncate to more than, and to at least, the constant.
        long firstAbove = Math.addExact(constant, step - Math.floorMod(constant, step));
        long firstAtLeast = Math.floorMod(constant, step) == 0 ? constant : firstAbove;
        Filter less = new Filter.Comparison(column, Operator.LESS, firstAtLeast);
        Filter atLeast = new Filter.Comparison(column, Operator.GREATER_OR_EQUAL, firstAtLeast);
        Filter atMost = new Filter.Comparison(column, Operator.LESS, firstAbove);
        Filter greater = new Filter.Comparison(column, Operator.GREATER_OR_EQUAL, firstAbove);
        return switch (operator) {
            case LESS -> less;
            case GREATER_OR_EQUAL -> atLeast;
            case LESS_OR_EQUAL -> atMost;
            case GREATER -> greater;
            case EQUAL -> new Filter.Logical(true, List.of(atLeast, atMost));
            case NOT_EQUAL -> new Filter.Logical(false, List.of(less, greater));
        };
    }

    private static Optional<?> convertLiteral(Column column, ValueLiteralExpression literal) {
        var type = literal.getOutputDataType().getLogicalType();
        TypeId typeId = column.getTypeId();
        Optional<Number> number = literal.getValueAs(Number.class);
        Optional<BigDecimal> exact =
                number.filter(n -> type.is(LogicalTypeFamily.EXACT_NUMERIC))
                        .map(n -> new BigDecimal(n.toString()));
        return switch (typeId) {
            case BOOLEAN -> literal.getValueAs(Boolean.class);
            case INT8, INT16, INT32, INT64 ->
                    exact.map(BigDecimal::toBigIntegerExact)
                            .filter(n -> n.bitLength() < typeId.getByteWidth() * Byte.SIZE)
                            .map(BigInteger::longValue);
            case DECIMAL ->
                    exact.map(n -> n.setScale(column.type().scale()))
                            .filter(n -> n.precision() <= column.type().precision());
            case FLOAT64 ->
                    number.filter(n ->
                                    type.is(LogicalTypeFamily.NUMERIC)
                                            && !type.is(LogicalTypeRoot.FLOAT))
                            .map(Number::doubleValue)
                            .filter(Double::isFinite);
            case VARCHAR ->
                    literal.getValueAs(String.class)
                            .filter(text ->
                                    text.indexOf('\0') < 0 && UTF_8.newEncoder().canEncode(text))
                            .map(text -> text.getBytes(UTF_8));
            case DATE ->
                    literal.getValueAs(LocalDate.class)
                            .filter(date -> type.is(LogicalTypeRoot.DATE))
                            .map(date -> (long) DateTimeUtil.toDateValue(date.toEpochDay()));
            case TIMESTAMP_TZ ->
                    literal.getValueAs(Instant.class)
                            .filter(time -> type.is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE))
                            .map(time -> toStoredTimestamp(typeId, time));
            case TIMESTAMP_S, TIMESTAMP_MS, TIMESTAMP, TIMESTAMP_NS ->
                    literal.getValueAs(LocalDateTime.class)
                            .filter(time -> type.is(LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE))
                            .map(time -> toStoredTimestamp(typeId, time.toInstant(ZoneOffset.UTC)));
            default -> Optional.empty();
        };
    }

    @SuppressWarnings("JavaInstantGetSecondsGetNano")
    private static long toStoredTimestamp(TypeId typeId, Instant time) {
        return DateTimeUtil.toTimestampValue(typeId, time.getEpochSecond(), time.getNano());
    }
}
