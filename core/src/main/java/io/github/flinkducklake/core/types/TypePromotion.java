package io.github.flinkducklake.core.types;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.TypeId.Family;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Pattern;

/** Decides which types can be promoted to which others, and converts their values. */
public final class TypePromotion {
    private static final Pattern UUID_TEXT =
            Pattern.compile(
                    "([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})");

    /** Keeps Jackson unloaded until a JSON column is written. */
    private static final class Json {
        static final JsonFactory FACTORY = new JsonFactory();
    }

    private TypePromotion() {}

    /**
     * Returns whether type {@code to} can represent every value of type {@code from}. Timestamp
     * units are ignored: the caller must compare them with the declared precision.
     */
    public static boolean isLossless(LakeType from, LakeType to) {
        TypeId source = from.typeId();
        TypeId target = to.typeId();
        boolean isSameFamily = from.getFamily() == to.getFamily();
        boolean isZoneKept = (source == TypeId.TIMESTAMP_TZ) == (target == TypeId.TIMESTAMP_TZ);
        return switch (from.getFamily()) {
            case INTEGER -> canRepresentInteger(to, source.getByteWidth());
            case FLOAT -> isSameFamily && target.getByteWidth() >= source.getByteWidth();
            case DECIMAL ->
                    isSameFamily
                            && to.scale() >= from.scale()
                            && to.precision() - to.scale() >= from.precision() - from.scale();
            case DATE, TIMESTAMP ->
                    (isSameFamily || to.getFamily() == Family.TIMESTAMP) && isZoneKept;
            case TEXT -> isSameFamily;
            default -> from.equals(to);
        };
    }

    /**
     * Returns whether DuckDB 1.5 filters a file of type {@code from} incorrectly once its column
     * has type {@code to}: it rounds the filter's constant to the file's type. DuckDB 2.0 does not.
     */
    public static boolean roundsFilterConstants(LakeType from, LakeType to) {
        return !from.equals(to)
                && switch (to.getFamily()) {
                    case FLOAT -> true;
                    case DECIMAL -> to.scale() > from.scale();
                    case TIMESTAMP -> from.typeId() == TypeId.DATE;
                    default -> false;
                };
    }

    private static boolean canRepresentInteger(LakeType to, int width) {
        int digits = Long.toString(-1L >>> (Long.SIZE + 1 - width * Byte.SIZE)).length();
        return switch (to.getFamily()) {
            case INTEGER -> to.typeId().getByteWidth() >= width;
            case FLOAT -> to.typeId().getByteWidth() > width;
            case DECIMAL -> to.precision() - to.scale() >= digits;
            default -> to.typeId() == TypeId.INT128;
        };
    }

    /**
     * Converts a value for a {@link #isLossless} pair, or for any change of type that DuckDB's
     * {@code ALTER COLUMN} allows. A timestamp without a time zone is interpreted in UTC.
     */
    public static Object promote(Object value, LakeType from, LakeType to) {
        if (from.equals(to)) {
            return value;
        }
        return switch (to.getFamily()) {
            case FLOAT -> toFloat(toNumber(value), to.typeId());
            case DECIMAL -> new BigDecimal(toNumber(value).toString()).setScale(to.scale());
            case INTEGER -> toNumber(value).longValue();
            case TIMESTAMP -> toTimestamp((Long) value, from.typeId(), to.typeId());
            case TEXT -> toText((byte[]) value, to.typeId());
            case TEXT_ENCODED -> toTextEncoded(ValueTextCodec.format(from, value), to);
            default ->
                    throw new InvalidValueException(
                            "its type changed from %s to %s. Revert the change.", from, to);
        };
    }

    private static byte[] toTextEncoded(String text, LakeType to) {
        if (!ParquetLossyTypes.isPreserved(to.typeId(), text)) {
            throw new InvalidValueException(
                    "Parquet cannot store one of its values exactly as %s. Use a BIGINT or DECIMAL"
                            + " column.",
                    to.toSql());
        }
        return text.getBytes(UTF_8);
    }

    private static Number toNumber(Object value) {
        return value instanceof byte[] unsigned
                ? new BigInteger(new String(unsigned, UTF_8))
                : (Number) value;
    }

    private static Object toFloat(Number value, TypeId to) {
        if (to == TypeId.FLOAT32) {
            return value.floatValue();
        }
        return value.doubleValue();
    }

    private static long toTimestamp(long value, TypeId from, TypeId to) {
        if (from != TypeId.DATE) {
            return DateTimeUtil.convertTimestamp(value, from, to);
        }
        return Math.abs(value) == DateTimeUtil.DATE_INFINITY
                ? Long.signum(value) * DateTimeUtil.TIMESTAMP_INFINITY
                : DateTimeUtil.toTimestampValue(to, value * DateTimeUtil.SECONDS_PER_DAY, 0);
    }

    private static byte[] toText(byte[] value, TypeId to) {
        if (to == TypeId.UUID) {
            var uuid = UUID_TEXT.matcher(new String(value, UTF_8).toLowerCase(Locale.ROOT));
            if (!uuid.matches()) {
                throw new InvalidValueException("a value is not a UUID. Correct or filter it.");
            }
            return uuid.replaceFirst("$1-$2-$3-$4-$5").getBytes(UTF_8);
        }
        if (to == TypeId.JSON && !isJson(new String(value, UTF_8))) {
            throw new InvalidValueException("a value is not JSON. Correct or filter it.");
        }
        return value;
    }

    private static boolean isJson(String text) {
        try (JsonParser parser = Json.FACTORY.createParser(text)) {
            if (parser.nextToken() == null) {
                return false;
            }
            // DuckDB rejects an escaped unpaired surrogate, which Jackson accepts.
            while (UTF_8.newEncoder().canEncode(parser.getText())) {
                if (parser.getParsingContext().inRoot()) {
                    return parser.nextToken() == null;
                }
                parser.nextToken();
            }
            return false;
        } catch (IOException e) {
            return false;
        }
    }
}
