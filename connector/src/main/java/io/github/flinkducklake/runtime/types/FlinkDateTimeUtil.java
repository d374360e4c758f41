package io.github.flinkducklake.runtime.types;

import io.github.flinkducklake.core.types.DateTimeUtil;
import java.time.LocalDate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** The precision and range of Flink's temporal types, which the sink and the source both apply. */
@Internal
public final class FlinkDateTimeUtil {
    /** Flink converts a date through a 32-bit count of the days since -4800-03-01. */
    private static final int MIN_EPOCH_DAY = -2_472_632;

    private static final int MAX_EPOCH_DAY = Integer.MAX_VALUE + MIN_EPOCH_DAY;

    public static final String DATE_RANGE =
            LocalDate.ofEpochDay(MIN_EPOCH_DAY) + " to " + LocalDate.ofEpochDay(MAX_EPOCH_DAY);

    private FlinkDateTimeUtil() {}

    public static boolean isInDateRange(long epochDay) {
        return epochDay >= MIN_EPOCH_DAY && epochDay <= MAX_EPOCH_DAY;
    }

    /** Returns the fractional digits of a time or timestamp type, and 9 for any other type. */
    public static int getPrecision(LogicalType type) {
        LogicalType resolved = FlinkToLakeTypeConverter.unwrapDistinct(type);
        return resolved.isAnyOf(LogicalTypeFamily.TIME, LogicalTypeFamily.TIMESTAMP)
                ? LogicalTypeChecks.getPrecision(resolved)
                : 9;
    }

    /** Zeroes the digits after {@code precision} of {@code nanos}, which must not be negative. */
    public static long truncateNanos(long nanos, int precision) {
        // The common precisions get a constant divisor, which is several times as fast.
        return nanos
                - switch (precision) {
                    case 3 -> nanos % 1_000_000;
                    case 6 -> nanos % 1_000;
                    default -> nanos % DateTimeUtil.getPowerOfTen(9 - precision);
                };
    }
}
