package io.github.flinkducklake.runtime.row;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.runtime.types.FlinkDateTimeUtil;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Adds values of one Flink type to a vector, from Flink's internal classes or its external ones.
 * Flink's converters are not used, because they round and turn an overflow into NULL.
 */
final class ValueEncoder {
    private final LogicalTypeRoot root;
    private final int fieldIndex;
    private final int precision;
    private final RowData.FieldGetter fieldGetter;
    private final ArrayData.ElementGetter elementGetter;
    private final List<String> fieldNames;
    private final ValueEncoder[] children;

    /** {@code fieldIndex} is the value's index in the enclosing row; only addField uses it. */
    ValueEncoder(LogicalType declared, int fieldIndex) {
        LogicalType type = FlinkToLakeTypeConverter.unwrapDistinct(declared);
        this.root = type.getTypeRoot();
        this.fieldIndex = fieldIndex;
        this.precision = FlinkDateTimeUtil.getPrecision(type);
        this.fieldGetter = RowData.createFieldGetter(type, fieldIndex);
        this.elementGetter = ArrayData.createElementGetter(type.copy(true));
        boolean isRow = LogicalTypeChecks.isCompositeType(type);
        this.fieldNames = isRow ? LogicalTypeChecks.getFieldNames(type) : List.of();
        List<LogicalType> childTypes = FlinkToLakeTypeConverter.getChildTypes(type);
        this.children = new ValueEncoder[childTypes.size()];
        Arrays.setAll(children, i -> new ValueEncoder(childTypes.get(i), i));
    }

    /** Adds this encoder's field of {@code row}. The most common types avoid boxing. */
    void addField(RowData row, ColumnVector vector) {
        if (row.isNullAt(fieldIndex)) {
            vector.addNull();
            return;
        }
        switch (root) {
            case INTEGER -> vector.addInt(row.getInt(fieldIndex));
            case BIGINT -> vector.addLong(row.getLong(fieldIndex));
            case DOUBLE -> vector.addLong(Double.doubleToRawLongBits(row.getDouble(fieldIndex)));
            case CHAR, VARCHAR -> ScalarEncoders.addStringData(row.getString(fieldIndex), vector);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    ScalarEncoders.addTimestampData(
                            row.getTimestamp(fieldIndex, precision), precision, vector);
            default -> add(fieldGetter.getFieldOrNull(row), vector);
        }
    }

    /** Adds this encoder's field of {@code row}, by name unless {@code names} is null. */
    void addField(Row row, @Nullable List<String> names, ColumnVector vector) {
        add(names == null ? row.getField(fieldIndex) : row.getField(names.get(fieldIndex)), vector);
    }

    private void addElement(ArrayData array, int index, ColumnVector vector) {
        if (array.isNullAt(index)) {
            vector.addNull();
            return;
        }
        switch (root) {
            case INTEGER -> vector.addInt(array.getInt(index));
            case BIGINT -> vector.addLong(array.getLong(index));
            case FLOAT -> vector.addInt(Float.floatToRawIntBits(array.getFloat(index)));
            case CHAR, VARCHAR -> ScalarEncoders.addStringData(array.getString(index), vector);
            default -> add(elementGetter.getElementOrNull(array, index), vector);
        }
    }

    private void add(@Nullable Object value, ColumnVector vector) {
        if (value == null) {
            vector.addNull();
            return;
        }
        switch (root) {
            case BOOLEAN -> vector.addByte((byte) ((Boolean) value ? 1 : 0));
            case TINYINT -> vector.addByte((Byte) value);
            case SMALLINT -> vector.addShort((Short) value);
            case INTEGER -> vector.addInt((Integer) value);
            case BIGINT -> vector.addLong((Long) value);
            case FLOAT -> vector.addInt(Float.floatToRawIntBits((Float) value));
            case DOUBLE -> vector.addLong(Double.doubleToRawLongBits((Double) value));
            case DECIMAL -> ScalarEncoders.addDecimal(value, vector);
            case CHAR, VARCHAR -> ScalarEncoders.addString(value, vector);
            case BINARY, VARBINARY -> vector.addBytes((byte[]) value);
            case DATE -> ScalarEncoders.addDate(value, vector);
            case TIME_WITHOUT_TIME_ZONE -> ScalarEncoders.addTime(value, precision, vector);
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    ScalarEncoders.addLocalTimestamp(value, precision, vector);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    ScalarEncoders.addInstant(value, precision, vector);
            case ARRAY -> addArray(value, vector);
            case MAP, MULTISET -> addMap(value, vector);
            case ROW, STRUCTURED_TYPE -> addRow(value, vector);
            default -> throw new IllegalStateException("Unsupported Flink type: " + root);
        }
    }

    private void addArray(Object value, ColumnVector list) {
        children[0].addElements(value, list.getChild(0));
        list.endContainer();
    }

    private void addMap(Object value, ColumnVector map) {
        if (value instanceof MapData data) {
            children[0].addElements(data.keyArray(), map.getChild(0));
            children[1].addElements(data.valueArray(), map.getChild(1));
        } else {
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                children[0].add(entry.getKey(), map.getChild(0));
                children[1].add(entry.getValue(), map.getChild(1));
            }
        }
        map.endContainer();
    }

    private void addElements(Object elements, ColumnVector vector) {
        if (elements instanceof ArrayData array) {
            for (int i = 0; i < array.size(); i++) {
                addElement(array, i, vector);
            }
        } else if (elements.getClass().isArray()) {
            for (int i = 0; i < Array.getLength(elements); i++) {
                add(Array.get(elements, i), vector);
            }
        } else {
            ((Collection<?>) elements).forEach(element -> add(element, vector));
        }
    }

    private void addRow(Object value, ColumnVector struct) {
        if (value instanceof RowData row) {
            checkArity(row.getArity(), fieldNames);
            for (int i = 0; i < children.length; i++) {
                children[i].addField(row, struct.getChild(i));
            }
        } else {
            Row row = (Row) value;
            boolean byName = usesFieldNames(row, fieldNames);
            for (int i = 0; i < children.length; i++) {
                children[i].addField(row, byName ? fieldNames : null, struct.getChild(i));
            }
        }
        struct.endContainer();
    }

    /** Returns whether {@code row} is name-based. Throws if it does not match {@code names}. */
    static boolean usesFieldNames(Row row, List<String> names) {
        Set<String> actualNames = row.getFieldNames(false);
        if (actualNames == null) {
            checkArity(row.getArity(), names);
        } else if (!names.containsAll(actualNames)) {
            throw newFieldMismatchError("the fields " + actualNames, names);
        }
        return actualNames != null;
    }

    static void checkArity(int arity, List<String> names) {
        if (arity != names.size()) {
            throw newFieldMismatchError(arity + " fields", names);
        }
    }

    private static InvalidValueException newFieldMismatchError(String found, List<String> names) {
        return new InvalidValueException(
                "a row has %s, but its type has %s. Correct the row or the type.", found, names);
    }
}
