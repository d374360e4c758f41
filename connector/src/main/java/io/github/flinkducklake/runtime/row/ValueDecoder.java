package io.github.flinkducklake.runtime.row;

import static io.github.flinkducklake.runtime.types.FlinkDateTimeUtil.truncateNanos;
import static io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter.getChildTypes;
import static java.lang.Math.floorDiv;
import static java.lang.Math.floorMod;
import static java.util.Objects.requireNonNull;
import static org.apache.flink.table.data.TimestampData.fromEpochMillis;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.DateTimeUtil;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.runtime.types.FlinkDateTimeUtil;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongPredicate;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.jspecify.annotations.Nullable;

/** Decodes vector values, which DuckDB has already cast, to one Flink type's internal class. */
final class ValueDecoder {
    private static final int NANOS_PER_MILLI = 1_000_000;
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final String DATE_OUT_OF_RANGE =
            "a date is infinite or outside Flink's range, " + FlinkDateTimeUtil.DATE_RANGE;

    private final LogicalType type;
    private final int precision;
    private final ValueDecoder[] children;

    ValueDecoder(LogicalType declared) {
        this.type = FlinkToLakeTypeConverter.unwrapDistinct(declared);
        this.precision = FlinkDateTimeUtil.getPrecision(type);
        this.children =
                getChildTypes(type).stream().map(ValueDecoder::new).toArray(ValueDecoder[]::new);
    }

    /** Throws if {@code vector} has a date or time that Flink cannot represent. */
    void validate(ColumnVector vector) {
        switch (vector.getTypeId().getFamily()) {
            case DATE -> validateEach(vector, FlinkDateTimeUtil::isInDateRange, DATE_OUT_OF_RANGE);
            case TIME -> validateEach(vector, time -> time < MICROS_PER_DAY, "a time is 24:00:00");
            case TIMESTAMP ->
                    validateEach(
                            vector, t -> Math.abs(t) < Long.MAX_VALUE, "a timestamp is infinite");
            default -> {
                for (int i = 0; i < children.length; i++) {
                    children[i].validate(vector.getChild(i));
                }
            }
        }
    }

    private static void validateEach(ColumnVector vector, LongPredicate isValid, String problem) {
        for (int i = 0; i < vector.size(); i++) {
            if (!isValid.test(vector.getLong(i)) && !vector.isNull(i)) {
                throw new InvalidValueException(
                        "%s. Declare the column as STRING, in a table with 'connector' = 'ducklake'"
                                + " or with setRowType.",
                        problem);
            }
        }
    }

    static InvalidValueException newNotNullError() {
        return new InvalidValueException(
                "it is declared NOT NULL, and has a NULL. Declare it nullable.");
    }

    @Nullable Object decode(ColumnVector vector, int index) {
        if (vector.isNull(index)) {
            if (!type.isNullable()) {
                throw newNotNullError();
            }
            return null;
        }
        return switch (type.getTypeRoot()) {
            case TINYINT -> (byte) vector.getLong(index);
            case SMALLINT -> (short) vector.getLong(index);
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE -> decodeInt(vector, index);
            case DECIMAL -> decodeDecimal(vector, index);
            case CHAR, VARCHAR ->
                    StringData.fromBytes(
                            vector.getData(), vector.getOffset(index), vector.getLength(index));
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    decodeTimestamp(vector, index);
            case ARRAY -> decodeArray(vector, index);
            case MAP, MULTISET -> decodeMap(vector, index);
            case ROW, STRUCTURED_TYPE -> decodeRow(vector, index);
            default -> VectorValues.get(vector, index);
        };
    }

    int decodeInt(ColumnVector vector, int index) {
        long value = vector.getLong(index);
        if (vector.getTypeId() == TypeId.TIME) {
            return (int) (truncateNanos(value * 1_000, precision) / NANOS_PER_MILLI);
        }
        return (int) value;
    }

    static DecimalData decodeDecimal(ColumnVector vector, int index) {
        LakeType type = vector.getColumn().type();
        if (DecimalData.isCompact(type.precision())) {
            return DecimalData.fromUnscaledLong(
                    vector.getLong(index), type.precision(), type.scale());
        }
        var value = (BigDecimal) VectorValues.get(vector, index);
        return requireNonNull(DecimalData.fromBigDecimal(value, type.precision(), type.scale()));
    }

    TimestampData decodeTimestamp(ColumnVector vector, int index) {
        long value = vector.getLong(index);
        return switch (vector.getTypeId()) {
            case TIMESTAMP_S -> fromEpochMillis(value * 1_000);
            case TIMESTAMP_MS -> truncateTimestamp(value, 0);
            case TIMESTAMP_NS ->
                    truncateTimestamp(floorDiv(value, 1_000_000), floorMod(value, 1_000_000));
            default -> truncateTimestamp(floorDiv(value, 1_000), floorMod(value, 1_000) * 1_000);
        };
    }

    private TimestampData truncateTimestamp(long epochMillis, int nanoOfMilli) {
        if (precision < 3) {
            long millisPerUnit = DateTimeUtil.getPowerOfTen(3 - precision);
            return fromEpochMillis(epochMillis - floorMod(epochMillis, millisPerUnit));
        }
        return fromEpochMillis(epochMillis, (int) truncateNanos(nanoOfMilli, precision));
    }

    /** Creates a typed array, because Flink casts it to an array of the element class. */
    private ArrayData decodeArray(ColumnVector list, int index) {
        int start = list.getOffset(index);
        Class<?> elementClass = LogicalTypeUtils.toInternalConversionClass(children[0].type);
        @Nullable Object[] elements =
                (Object[]) Array.newInstance(elementClass, list.getLength(index));
        for (int i = 0; i < elements.length; i++) {
            elements[i] = children[0].decode(list.getChild(0), start + i);
        }
        return new GenericArrayData(elements);
    }

    private MapData decodeMap(ColumnVector map, int index) {
        Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
        for (int i = map.getOffset(index); i < map.getOffset(index + 1); i++) {
            entries.put(
                    children[0].decode(map.getChild(0), i), children[1].decode(map.getChild(1), i));
        }
        return new GenericMapData(entries);
    }

    private RowData decodeRow(ColumnVector struct, int index) {
        GenericRowData row = new GenericRowData(children.length);
        for (int i = 0; i < children.length; i++) {
            row.setField(i, children[i].decode(struct.getChild(i), index));
        }
        return row;
    }
}
