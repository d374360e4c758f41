package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads, adds and compares scalars as the boxed Java objects that {@link TypeId} lists. */
public final class VectorValues {
    private VectorValues() {}

    /** Returns the value at {@code index}, which must not be NULL. */
    public static Object get(ColumnVector vector, int index) {
        LakeType type = vector.getColumn().type();
        int width = type.typeId().getByteWidth();
        return switch (type.typeId()) {
            case BOOLEAN -> vector.getLong(index) != 0;
            case FLOAT32 -> Float.intBitsToFloat((int) vector.getLong(index));
            case FLOAT64 -> Double.longBitsToDouble(vector.getLong(index));
            case DECIMAL -> new BigDecimal(fromLittleEndian(vector.getBytes(index)), type.scale());
            default -> width > 0 ? vector.getLong(index) : vector.getBytes(index);
        };
    }

    /** Returns a FLOAT or DOUBLE as double bits, with one encoding each for NaN and zero. */
    public static long getCanonicalDoubleBits(ColumnVector vector, int index) {
        return Double.doubleToLongBits(((Number) get(vector, index)).doubleValue() + 0.0);
    }

    private static BigInteger fromLittleEndian(byte[] bytes) {
        byte[] reversed = new byte[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            reversed[i] = bytes[bytes.length - 1 - i];
        }
        return new BigInteger(reversed);
    }

    public static void add(ColumnVector vector, @Nullable Object value) {
        if (value == null) {
            vector.addNull();
        } else if (value instanceof Long number) {
            addInteger(vector, number);
        } else if (value instanceof byte[] bytes) {
            vector.addBytes(bytes);
        } else if (value instanceof Boolean bool) {
            addInteger(vector, bool ? 1 : 0);
        } else if (value instanceof Float number) {
            vector.addInt(Float.floatToIntBits(number));
        } else if (value instanceof Double number) {
            vector.addLong(Double.doubleToLongBits(number));
        } else {
            addDecimal(vector, (BigDecimal) value);
        }
    }

    public static void addInteger(ColumnVector vector, long value) {
        switch (vector.getTypeId().getByteWidth()) {
            case 1 -> vector.addByte((byte) value);
            case 2 -> vector.addShort((short) value);
            case 4 -> vector.addInt((int) value);
            default -> vector.addLong(value);
        }
    }

    /** Adds a decimal of any scale, or throws if the column's type would lose a digit. */
    public static void addDecimal(ColumnVector vector, BigDecimal value) {
        LakeType type = vector.getColumn().type();
        BigDecimal exact = value.scale() > type.scale() ? value.stripTrailingZeros() : value;
        long integerDigits = (long) exact.precision() - exact.scale();
        if (exact.scale() > type.scale()
                || (exact.signum() != 0 && integerDigits > type.precision() - type.scale())) {
            throw newDecimalOverflowError(type);
        }
        BigInteger unscaled = exact.setScale(type.scale()).unscaledValue();
        vector.addInt128(unscaled.shiftRight(Long.SIZE).longValue(), unscaled.longValue());
    }

    public static InvalidValueException newDecimalOverflowError(LakeType type) {
        return new InvalidValueException(
                "a value has more digits than %s holds. Round it, or declare a wider decimal.",
                type.toSql());
    }

    /** Orders two values of one type as DuckDB does: text by its bytes, and -0.0 equal to 0.0. */
    public static int compare(Object left, Object right) {
        if (left instanceof Long a) {
            return a.compareTo((Long) right);
        } else if (left instanceof byte[] a) {
            return Arrays.compareUnsigned(a, (byte[]) right);
        } else if (left instanceof BigDecimal a) {
            return a.compareTo((BigDecimal) right);
        } else if (left instanceof Boolean a) {
            return a.compareTo((Boolean) right);
        }
        return Double.compare(
                ((Number) left).doubleValue() + 0.0, ((Number) right).doubleValue() + 0.0);
    }

    /** Orders two values of one vector, containers and NULLs included. */
    static int compareAt(ColumnVector vector, int left, int right) {
        if (vector.isNull(left) || vector.isNull(right)) {
            return Boolean.compare(vector.isNull(left), vector.isNull(right));
        }
        if (vector.getTypeId().getByteWidth() > 0) {
            return compare(get(vector, left), get(vector, right));
        }
        if (vector.getTypeId() == TypeId.STRUCT) {
            return compareChildren(vector, left, right);
        }
        int leftStart = vector.getOffset(left);
        int rightStart = vector.getOffset(right);
        int leftEnd = vector.getOffset(left + 1);
        int rightEnd = vector.getOffset(right + 1);
        if (vector.getColumn().isLeaf()) {
            byte[] data = vector.getData();
            return Arrays.compareUnsigned(data, leftStart, leftEnd, data, rightStart, rightEnd);
        }
        int order = Integer.compare(leftEnd - leftStart, rightEnd - rightStart);
        for (int i = 0; order == 0 && i < leftEnd - leftStart; i++) {
            order = compareChildren(vector, leftStart + i, rightStart + i);
        }
        return order;
    }

    private static int compareChildren(ColumnVector vector, int left, int right) {
        for (ColumnVector child : vector.getChildren()) {
            int order = compareAt(child, left, right);
            if (order != 0) {
                return order;
            }
        }
        return 0;
    }
}
