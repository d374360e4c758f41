package io.github.flinkducklake.runtime.row;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.DateTimeUtil;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.ValueValidator;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.runtime.types.FlinkDateTimeUtil;
import java.math.BigDecimal;
import java.sql.Date;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.data.binary.BinaryStringData;

/**
 * Encodes the scalar types that have several Java classes in Flink. Times and timestamps are
 * truncated to their declared precision; any other value is added exactly or rejected.
 */
final class ScalarEncoders {
    private static final int NANOS_PER_MILLI = 1_000_000;
    private static final int MAX_LONG_DIGITS = 18;

    private ScalarEncoders() {}

    static void addString(Object value, ColumnVector vector) {
        if (value instanceof StringData data) {
            addStringData(data, vector);
        } else {
            addJavaString((String) value, vector);
        }
    }

    /** Copies from the string's current representation, without an intermediate array. */
    static void addStringData(StringData value, ColumnVector vector) {
        var bytes = ((BinaryStringData) value).getBinarySection();
        if (bytes == null) {
            addJavaString(value.toString(), vector);
        } else {
            int length = bytes.getSizeInBytes();
            int offset = vector.addUninitialized(length);
            BinarySegmentUtils.copyToBytes(
                    bytes.getSegments(), bytes.getOffset(), vector.getData(), offset, length);
        }
    }

    @SuppressWarnings("deprecation") // this getBytes is right for ASCII, and copies in place
    private static void addJavaString(String value, ColumnVector vector) {
        int bits = 0;
        for (int i = 0; i < value.length(); i++) {
            bits |= value.charAt(i);
        }
        if (bits < 0x80) {
            int offset = vector.addUninitialized(value.length());
            value.getBytes(0, value.length(), vector.getData(), offset);
        } else if (bits >= Character.MIN_SURROGATE && hasLoneSurrogate(value)) {
            throw ValueValidator.newInvalidUnicodeError();
        } else {
            vector.addBytes(value.getBytes(UTF_8));
        }
    }

    private static boolean hasLoneSurrogate(String value) {
        return value.codePoints()
                .anyMatch(c -> c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE);
    }

    static void addDecimal(Object value, ColumnVector vector) {
        LakeType type = vector.getColumn().type();
        if (!(value instanceof DecimalData data)) {
            VectorValues.addDecimal(vector, (BigDecimal) value);
        } else if (data.isCompact()
                && data.scale() == type.scale()
                && type.precision() <= MAX_LONG_DIGITS) {
            long unscaled = data.toUnscaledLong();
            long limit = DateTimeUtil.getPowerOfTen(type.precision());
            if (unscaled >= limit || unscaled <= -limit) {
                throw VectorValues.newDecimalOverflowError(type);
            }
            vector.addInt128(unscaled >> (Long.SIZE - 1), unscaled);
        } else {
            VectorValues.addDecimal(vector, data.toBigDecimal());
        }
    }

    static void addDate(Object value, ColumnVector vector) {
        Object date = value instanceof Date sql ? sql.toLocalDate() : value;
        long epochDay = date instanceof Integer day ? day : ((LocalDate) date).toEpochDay();
        if (!FlinkDateTimeUtil.isInDateRange(epochDay)) {
            throw new InvalidValueException(
                    "a date is outside Flink's range, %s. Correct or filter it.",
                    FlinkDateTimeUtil.DATE_RANGE);
        }
        vector.addInt((int) epochDay);
    }

    @SuppressWarnings("JavaUtilDate") // toLocalTime drops the milliseconds
    static void addTime(Object value, int precision, ColumnVector vector) {
        long nanoOfDay;
        if (value instanceof Integer millis) {
            nanoOfDay = (long) millis * NANOS_PER_MILLI;
        } else if (value instanceof Time sql) {
            long milliOfSecond = Math.floorMod(sql.getTime(), 1_000L);
            nanoOfDay = sql.toLocalTime().toNanoOfDay() + milliOfSecond * NANOS_PER_MILLI;
        } else {
            nanoOfDay = ((LocalTime) value).toNanoOfDay();
        }
        if (nanoOfDay < 0 || nanoOfDay > LocalTime.MAX.toNanoOfDay()) {
            throw new InvalidValueException("a time is outside the day. Correct or filter it.");
        }
        vector.addLong(FlinkDateTimeUtil.truncateNanos(nanoOfDay, precision) / 1_000);
    }

    static void addLocalTimestamp(Object value, int precision, ColumnVector vector) {
        if (value instanceof TimestampData data) {
            addTimestampData(data, precision, vector);
        } else {
            LocalDateTime time =
                    value instanceof Timestamp sql ? sql.toLocalDateTime() : (LocalDateTime) value;
            addInstant(time.toInstant(ZoneOffset.UTC), precision, vector);
        }
    }

    @SuppressWarnings("JavaInstantGetSecondsGetNano")
    static void addInstant(Object value, int precision, ColumnVector vector) {
        if (value instanceof TimestampData data) {
            addTimestampData(data, precision, vector);
        } else {
            Instant time = value instanceof Timestamp sql ? sql.toInstant() : (Instant) value;
            addTimestamp(time.getEpochSecond(), time.getNano(), precision, vector);
        }
    }

    static void addTimestampData(TimestampData value, int precision, ColumnVector vector) {
        long millis = value.getMillisecond();
        int nano = Math.floorMod(millis, 1_000) * NANOS_PER_MILLI + value.getNanoOfMillisecond();
        addTimestamp(Math.floorDiv(millis, 1_000), nano, precision, vector);
    }

    private static void addTimestamp(
            long epochSecond, int nano, int precision, ColumnVector vector) {
        int truncatedNano = (int) FlinkDateTimeUtil.truncateNanos(nano, precision);
        vector.addLong(
                DateTimeUtil.toTimestampValue(vector.getTypeId(), epochSecond, truncatedNano));
    }
}
