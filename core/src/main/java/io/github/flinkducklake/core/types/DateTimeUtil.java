package io.github.flinkducklake.core.types;

import io.github.flinkducklake.core.exception.InvalidValueException;
import java.time.LocalDate;
import java.util.stream.LongStream;

/** Converts dates and timestamps to DuckDB's units, and rejects values outside DuckDB's range. */
public final class DateTimeUtil {
    public static final long SECONDS_PER_DAY = 86_400;
    public static final long DATE_INFINITY = Integer.MAX_VALUE;
    public static final long TIMESTAMP_INFINITY = Long.MAX_VALUE;

    // DuckDB cannot parse a timestamp in the first, partial day of the 64-bit range.
    private static final long MIN_NANOS_SECOND =
            LocalDate.of(1677, 9, 22).toEpochDay() * SECONDS_PER_DAY;
    private static final long MIN_SECOND =
            LocalDate.of(-290_307, 1, 1).toEpochDay() * SECONDS_PER_DAY;
    private static final long END_SECOND =
            LocalDate.of(294_247, 1, 1).toEpochDay() * SECONDS_PER_DAY;

    private static final long[] POWERS_OF_TEN =
            LongStream.iterate(1, power -> power * 10).limit(19).toArray();

    private DateTimeUtil() {}

    public static long getPowerOfTen(int exponent) {
        return POWERS_OF_TEN[exponent];
    }

    public static int toDateValue(long epochDay) {
        if (Math.abs(epochDay) >= DATE_INFINITY) {
            throw new InvalidValueException(
                    "a date is more than five million years from 1970. Correct or filter it.");
        }
        return (int) epochDay;
    }

    /** Returns the timestamp in the unit of {@code typeId}, or throws if that would lose digits. */
    public static long toTimestampValue(TypeId typeId, long epochSecond, int nano) {
        if (typeId == TypeId.TIMESTAMP_NS) {
            return toEpochNanos(epochSecond, nano);
        }
        if (epochSecond < MIN_SECOND || epochSecond >= END_SECOND) {
            throw new InvalidValueException(
                    "a timestamp is outside the years -290307 to 294246. Correct or filter it.");
        }
        int digits = typeId.getFractionDigits();
        // Microseconds, the common unit, use a constant divisor, which is several times as fast.
        int fraction = digits == 6 ? nano / 1_000 : nano / (int) POWERS_OF_TEN[9 - digits];
        if (fraction * POWERS_OF_TEN[9 - digits] != nano) {
            throw new InvalidValueException(
                    "a value has more than the %d fractional digits that %s holds. Declare the"
                            + " job's column with that precision, or widen the table's.",
                    digits, typeId.sqlName);
        }
        return epochSecond * POWERS_OF_TEN[digits] + fraction;
    }

    private static long toEpochNanos(long epochSecond, int nano) {
        long lastSecond = TIMESTAMP_INFINITY / 1_000_000_000;
        if (epochSecond < MIN_NANOS_SECOND
                || epochSecond > lastSecond
                || (epochSecond == lastSecond && nano >= TIMESTAMP_INFINITY % 1_000_000_000)) {
            throw new InvalidValueException(
                    "a nanosecond timestamp is outside 1677-09-22 to 2262-04-11. Correct or"
                            + " filter it, or use a column with a precision of 6 or less.");
        }
        return epochSecond * 1_000_000_000 + nano;
    }

    /** Converts {@code value} from the unit of {@code from} to the unit of {@code to}. */
    static long convertTimestamp(long value, TypeId from, TypeId to) {
        if (Math.abs(value) == TIMESTAMP_INFINITY) {
            return value;
        }
        long perSecond = POWERS_OF_TEN[from.getFractionDigits()];
        long nano = Math.floorMod(value, perSecond) * POWERS_OF_TEN[9 - from.getFractionDigits()];
        return toTimestampValue(to, Math.floorDiv(value, perSecond), (int) nano);
    }
}
