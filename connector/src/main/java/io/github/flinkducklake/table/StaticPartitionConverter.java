package io.github.flinkducklake.table;

import static io.github.flinkducklake.core.types.DateTimeUtil.getPowerOfTen;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.table.types.logical.utils.LogicalTypeChecks.getPrecision;
import static org.apache.flink.table.utils.DateTimeUtils.parseTimestampData;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.write.WriteMode.StaticValue;
import io.github.flinkducklake.runtime.row.RowEncoder;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.utils.DateTimeUtils;
import org.jspecify.annotations.Nullable;

/**
 * Converts the values of a {@code PARTITION} clause to those that Flink's planner puts in the rows.
 * The planner passes a sink only the text of each literal, which is a string or a number.
 *
 * @param sessionZone the zone in which a {@code TIMESTAMP_LTZ} literal is a local time
 * @param truncatesStrings whether a character or binary string is cut to its type's length
 */
record StaticPartitionConverter(ZoneId sessionZone, boolean truncatesStrings) {

    static StaticPartitionConverter of(ReadableConfig sessionConfig) {
        String zone = sessionConfig.get(TableConfigOptions.LOCAL_TIME_ZONE);
        boolean isSystemZone = zone.equals(TableConfigOptions.LOCAL_TIME_ZONE.defaultValue());
        var legacyCast = sessionConfig.get(ExecutionConfigOptions.TABLE_EXEC_LEGACY_CAST_BEHAVIOUR);
        var enforcer =
                sessionConfig.get(ExecutionConfigOptions.TABLE_EXEC_SINK_TYPE_LENGTH_ENFORCER);
        boolean trims = enforcer == ExecutionConfigOptions.TypeLengthEnforcer.TRIM_PAD;
        ZoneId zoneId = isSystemZone ? ZoneId.systemDefault() : ZoneId.of(zone);
        return new StaticPartitionConverter(zoneId, !legacyCast.isEnabled() || trims);
    }

    /** Converts {@code literalsByColumn}, whose keys are fields of {@code rowType}. */
    Map<String, StaticValue> convertAll(
            TableName table, RowType rowType, Map<String, String> literalsByColumn) {
        Map<String, StaticValue> valuesByColumn = new HashMap<>();
        literalsByColumn.forEach((column, literal) -> {
            RowType.RowField field = rowType.getFields().get(rowType.getFieldIndex(column));
            valuesByColumn.put(column, convertLiteral(table, field, literal));
        });
        return valuesByColumn;
    }

    /** The value passes through the writer's encoder, as it does in a row. */
    private StaticValue convertLiteral(TableName table, RowType.RowField field, String literal) {
        GenericRowData row;
        try {
            row = GenericRowData.of(castLiteral(literal, field.getType()));
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
            throw new ValidationException(
                    "The PARTITION clause for table %s has a value for column '%s' that is not a"
                            + " valid %s. Correct the value.",
                    table, field.getName(), field.getType().asSummaryString());
        }
        RowType rowType = new RowType(List.of(field));
        RowBatch batch = RowBatch.empty(FlinkToLakeTypeConverter.toColumns(rowType));
        new RowEncoder(table, rowType, List.of(0), List.of()).addRecord(row, batch);
        var vector = batch.getVector(0);
        String text = VectorTextFormatter.format(vector, 0);
        return new StaticValue(vector.getColumn().type(), text);
    }

    /** Follows Flink's {@code CAST}, but rejects an integer overflow instead of wrapping around. */
    private Object castLiteral(String literal, LogicalType type) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> parseBoolean(literal);
            case TINYINT -> parseInteger(literal).byteValueExact();
            case SMALLINT -> parseInteger(literal).shortValueExact();
            case INTEGER -> parseInteger(literal).intValueExact();
            case BIGINT -> parseInteger(literal).longValueExact();
            case FLOAT -> Float.parseFloat(literal);
            case DOUBLE -> Double.parseDouble(literal);
            case DECIMAL -> parseDecimal(literal, (DecimalType) type);
            case CHAR, VARCHAR -> StringData.fromString(adjustStringLength(literal, type));
            case BINARY, VARBINARY -> adjustBinaryLength(literal.getBytes(UTF_8), type);
            case DATE -> requireParsed(DateTimeUtils.parseDate(literal));
            case TIME_WITHOUT_TIME_ZONE -> parseTime(literal, getPrecision(type));
            case TIMESTAMP_WITHOUT_TIME_ZONE -> parseTimestampData(literal, getPrecision(type));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    parseTimestampData(
                            literal, getPrecision(type), TimeZone.getTimeZone(sessionZone));
            default -> throw new IllegalArgumentException("No literal has the type " + type);
        };
    }

    private static boolean parseBoolean(String literal) {
        return switch (SqlQuoting.toLowerCaseAscii(literal.strip())) {
            case "t", "true", "y", "yes" -> true;
            case "f", "false", "n", "no" -> false;
            default -> new BigDecimal(literal).signum() != 0;
        };
    }

    private static BigDecimal parseInteger(String literal) {
        return new BigDecimal(literal.strip()).setScale(0, RoundingMode.DOWN);
    }

    private static DecimalData parseDecimal(String literal, DecimalType type) {
        var value = new BigDecimal(literal.strip());
        return requireParsed(
                DecimalData.fromBigDecimal(value, type.getPrecision(), type.getScale()));
    }

    private static int parseTime(String literal, int precision) {
        int millisOfDay = requireParsed(DateTimeUtils.parseTime(literal));
        return millisOfDay - millisOfDay % (int) getPowerOfTen(Math.max(0, 3 - precision));
    }

    private String adjustStringLength(String literal, LogicalType type) {
        int maxLength = LogicalTypeChecks.getLength(type);
        int length = literal.codePointCount(0, literal.length());
        if (length > maxLength) {
            return truncatesStrings
                    ? literal.substring(0, literal.offsetByCodePoints(0, maxLength))
                    : literal;
        }
        return type.is(LogicalTypeRoot.CHAR) ? literal + " ".repeat(maxLength - length) : literal;
    }

    private byte[] adjustBinaryLength(byte[] bytes, LogicalType type) {
        int maxLength = LogicalTypeChecks.getLength(type);
        boolean isResized =
                bytes.length > maxLength ? truncatesStrings : type.is(LogicalTypeRoot.BINARY);
        return isResized ? Arrays.copyOf(bytes, maxLength) : bytes;
    }

    /** Flink's parsers return null for invalid input. */
    private static <T> T requireParsed(@Nullable T value) {
        if (value == null) {
            throw new IllegalArgumentException("The literal is invalid or out of range");
        }
        return value;
    }
}
