package io.github.flinkducklake.core.metadata;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;

/**
 * Keeps DuckDB 1.5 from skipping a file whose float bound equals a filter's constant.
 *
 * <p>To prune files, DuckDB prints the constant and parses it again as a decimal or a double, which
 * changes the last bit of about one value in forty. Only those bounds are widened, because DuckDB's
 * rewrite copies file bounds to the table, where they answer {@code min} and {@code max}.
 */
final class FloatBounds {
    private static final double MIN_PLAIN_NOTATION = 1e-4;
    private static final double MIN_EXPONENT_NOTATION = 1e16;
    private static final int MAX_SHORT_DIGITS = 18;
    private static final int FLOAT_MANTISSA_BITS = 24;
    private static final int DOUBLE_MANTISSA_BITS = 53;

    private FloatBounds() {}

    /** {@code direction} is negative infinity for a minimum, positive infinity for a maximum. */
    static Object widenBound(Object bound, double direction) {
        if (bound instanceof Float value && Float.isFinite(value)) {
            double reparsed = parseLikeDuckDb(NumberOutput.toString(value, true), true);
            float result = value;
            while ((reparsed - result) * Math.signum(direction) > 0) {
                result = Math.nextAfter(result, direction);
            }
            return result;
        }
        if (bound instanceof Double value && Double.isFinite(value)) {
            double reparsed = parseLikeDuckDb(NumberOutput.toString(value, true), false);
            return direction > 0 ? Math.max(value, reparsed) : Math.min(value, reparsed);
        }
        return bound;
    }

    private static double parseLikeDuckDb(String text, boolean isFloat) {
        double exact = Double.parseDouble(text);
        if (Math.abs(exact) < MIN_PLAIN_NOTATION || Math.abs(exact) >= MIN_EXPONENT_NOTATION) {
            return exact;
        }
        BigDecimal decimal = new BigDecimal(text).stripTrailingZeros();
        decimal = decimal.setScale(Math.max(1, decimal.scale()));
        long unscaled = decimal.unscaledValue().longValue();
        boolean isExact =
                Math.abs(unscaled) <= 1L << (isFloat ? FLOAT_MANTISSA_BITS : DOUBLE_MANTISSA_BITS);
        long integerPart = isExact ? 0 : decimal.longValue();
        long remainder =
                decimal.subtract(BigDecimal.valueOf(integerPart)).unscaledValue().longValue();
        double divisor = Math.pow(10, decimal.scale());
        if (isFloat) {
            return (float) integerPart + (float) remainder / (float) divisor;
        }
        // A decimal of more than 18 digits has 128 bits, and a negative one is rounded twice.
        boolean roundsTwice = remainder < 0 && decimal.scale() >= MAX_SHORT_DIGITS;
        return (double) integerPart
                + (roundsTwice ? (double) (remainder + 1) - 1 : (double) remainder) / divisor;
    }
}
