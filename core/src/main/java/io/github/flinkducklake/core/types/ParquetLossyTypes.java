package io.github.flinkducklake.core.types;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The types for which DuckDB's Parquet encoding changes some values. A 128-bit integer becomes a
 * double, a {@code TIMETZ} is converted to UTC, and an interval has unsigned 32-bit fields with
 * millisecond precision.
 */
public final class ParquetLossyTypes {
    private static final Set<TypeId> LOSSY_TYPES =
            Set.of(TypeId.INT128, TypeId.UINT128, TypeId.TIME_TZ, TypeId.INTERVAL);
    private static final Pattern INTERVAL_TIME = Pattern.compile("(\\d+):(\\d\\d):([\\d.]+)$");
    private static final int MAX_INT128_BITS = 126;

    private ParquetLossyTypes() {}

    public static boolean containsLossyType(Column column) {
        return column.flatten().anyMatch(node -> isLossy(node.getTypeId()));
    }

    public static boolean isLossy(TypeId typeId) {
        return LOSSY_TYPES.contains(typeId);
    }

    /** Returns whether Parquet preserves {@code text}, a value in DuckDB's text format. */
    public static boolean isPreserved(TypeId typeId, String text) {
        return switch (typeId) {
            case INT128, UINT128 -> isExactDouble(new BigInteger(text));
            case TIME_TZ -> text.endsWith("+00") && !text.startsWith("24:");
            case INTERVAL -> !text.contains("-") && hasUnsigned32BitMillis(text);
            default -> true;
        };
    }

    private static boolean isExactDouble(BigInteger value) {
        return value.bitLength() <= MAX_INT128_BITS
                && new BigDecimal(value.doubleValue()).toBigInteger().equals(value);
    }

    private static boolean hasUnsigned32BitMillis(String interval) {
        Matcher time = INTERVAL_TIME.matcher(interval);
        if (!time.find()) {
            return true;
        }
        long minutes = Long.parseLong(time.group(1)) * 60 + Long.parseLong(time.group(2));
        BigDecimal seconds = new BigDecimal(time.group(3));
        return seconds.scale() <= 3
                && minutes * 60_000 + seconds.movePointRight(3).longValue() < 1L << Integer.SIZE;
    }
}
