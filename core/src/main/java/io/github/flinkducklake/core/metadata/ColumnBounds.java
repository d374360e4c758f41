package io.github.flinkducklake.core.metadata;

import static io.github.flinkducklake.core.types.TypePromotion.isLossless;
import static io.github.flinkducklake.core.types.TypePromotion.promote;

import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId.Family;
import io.github.flinkducklake.core.types.ValueTextCodec;
import io.github.flinkducklake.core.vector.VectorValues;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An inclusive range that contains all values of a column, and that DuckDB can prune by. */
public record ColumnBounds(LakeType type, Object min, Object max) {
    private static final int MAX_TEXT_BYTES = 256;

    /** Bounds as the catalog stores them. */
    public record Text(@Nullable String min, @Nullable String max) {
        /** Returns the bounds that {@link ValueTextCodec#parse} rejects for {@code type}. */
        public List<String> listUnparsable(LakeType type) {
            // Blob bounds have two formats, and are never used.
            return Stream.of(min, max)
                    .filter(text -> text != null && type.getFamily() != Family.BLOB)
                    .filter(text -> !isParsable(type, text))
                    .toList();
        }

        private static boolean isParsable(LakeType type, String text) {
            try {
                ValueTextCodec.parse(type, text);
                return true;
            } catch (RuntimeException e) {
                return false;
            }
        }
    }

    /** Returns null if DuckDB would not use these bounds, or would prune incorrectly by them. */
    static @Nullable ColumnBounds of(LakeType type, Object min, Object max) {
        boolean usable =
                switch (type.getFamily()) {
                    case BLOB, TEXT_ENCODED -> false;
                    case TEXT -> isStorableText((byte[]) min) && isStorableText((byte[]) max);
                    // Bounds that omit a NaN would make "x <> 1" skip a file of 1 and NaN.
                    default -> !isNan(min) && !isNan(max);
                };
        return usable ? new ColumnBounds(type, min, max) : null;
    }

    /** Returns null if {@code min} or {@code max} is null, unparsable or unusable as a bound. */
    public static @Nullable ColumnBounds parse(
            LakeType type, @Nullable String min, @Nullable String max) {
        if (min == null || max == null) {
            return null;
        }
        try {
            return of(type, ValueTextCodec.parse(type, min), ValueTextCodec.parse(type, max));
        } catch (RuntimeException e) {
            return null;
        }
    }

    static boolean isNan(@Nullable Object value) {
        return (value instanceof Double d && d.isNaN()) || (value instanceof Float f && f.isNaN());
    }

    private static boolean isStorableText(byte[] text) {
        return text.length <= MAX_TEXT_BYTES
                && IntStream.range(0, text.length).noneMatch(i -> text[i] == 0);
    }

    public String formatMin() {
        return ValueTextCodec.format(type, min);
    }

    public String formatMax() {
        return ValueTextCodec.format(type, max);
    }

    /** Returns the bounds to store for a data file; see {@link FloatBounds}. */
    public ColumnBounds widenForPruning() {
        Object widenedMin = FloatBounds.widenBound(min, Double.NEGATIVE_INFINITY);
        Object widenedMax = FloatBounds.widenBound(max, Double.POSITIVE_INFINITY);
        return new ColumnBounds(type, widenedMin, widenedMax);
    }

    /** Returns the range that covers both: this instance, if it already covers {@code other}. */
    public ColumnBounds union(ColumnBounds other) {
        boolean hasLowerMin = VectorValues.compare(other.min, min) < 0;
        boolean hasHigherMax = VectorValues.compare(other.max, max) > 0;
        if (!hasLowerMin && !hasHigherMax) {
            return this;
        }
        return new ColumnBounds(
                type, hasLowerMin ? other.min : min, hasHigherMax ? other.max : max);
    }

    @Nullable ColumnBounds promoteTo(LakeType targetType) {
        if (targetType.equals(type)) {
            return this;
        }
        if (targetType.getFamily() == Family.TEXT_ENCODED || !isLossless(type, targetType)) {
            return null;
        }
        return of(targetType, promote(min, type, targetType), promote(max, type, targetType));
    }
}
