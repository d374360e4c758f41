package io.github.flinkducklake.core.types;

import static io.github.flinkducklake.core.types.DateTimeUtil.DATE_INFINITY;
import static io.github.flinkducklake.core.types.DateTimeUtil.SECONDS_PER_DAY;
import static io.github.flinkducklake.core.types.DateTimeUtil.TIMESTAMP_INFINITY;
import static io.github.flinkducklake.core.types.DateTimeUtil.getPowerOfTen;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Formats and parses scalars as text that DuckDB can cast, for inlined rows and statistics. */
public final class ValueTextCodec {
    private static final Pattern DATE_TIME =
            Pattern.compile("(\\d+)-(\\d\\d)-(\\d\\d)( \\(BC\\))?(?: ([\\d:.]+)([+-][\\d:]+)?)?");
    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final String INFINITY = "infinity";

    private ValueTextCodec() {}

    public static String format(LakeType type, Object value) {
        return switch (type.getFamily()) {
            case BOOLEAN -> (Boolean) value ? "1" : "0";
            case INTEGER, FLOAT -> value.toString();
            case DECIMAL -> ((BigDecimal) value).toPlainString();
            case DATE -> formatDate((Long) value);
            case TIME -> appendTime(new StringBuilder(), (Long) value, 6).toString();
            case TIMESTAMP -> formatTimestamp(type.typeId(), (Long) value);
            case BLOB -> formatBlob((byte[]) value);
            case TEXT, TEXT_ENCODED -> new String((byte[]) value, UTF_8);
            case CONTAINER -> throw new IllegalArgumentException("Not a scalar: " + type);
        };
    }

    private static String formatBlob(byte[] bytes) {
        StringBuilder text = new StringBuilder(bytes.length * 4);
        for (byte b : bytes) {
            HEX.toHexDigits(text.append("\\x"), b);
        }
        return text.toString();
    }

    private static String formatDate(long day) {
        if (Math.abs(day) == DATE_INFINITY) {
            return day < 0 ? "-" + INFINITY : INFINITY;
        }
        return appendDate(new StringBuilder(), day).toString();
    }

    private static String formatTimestamp(TypeId typeId, long value) {
        if (Math.abs(value) == TIMESTAMP_INFINITY) {
            return value < 0 ? "-" + INFINITY : INFINITY;
        }
        long perDay = SECONDS_PER_DAY * getPowerOfTen(typeId.getFractionDigits());
        StringBuilder text = appendDate(new StringBuilder(32), Math.floorDiv(value, perDay));
        appendTime(text.append(' '), Math.floorMod(value, perDay), typeId.getFractionDigits());
        return text.append(typeId == TypeId.TIMESTAMP_TZ ? "+00" : "").toString();
    }

    private static StringBuilder appendDate(StringBuilder text, long day) {
        LocalDate date = LocalDate.ofEpochDay(day);
        int year = date.getYear();
        appendPadded(text, year > 0 ? year : 1 - year, 4).append('-');
        appendPadded(text, date.getMonthValue(), 2).append('-');
        return appendPadded(text, date.getDayOfMonth(), 2).append(year > 0 ? "" : " (BC)");
    }

    private static StringBuilder appendTime(StringBuilder text, long units, int digits) {
        long second = units / getPowerOfTen(digits);
        long fraction = units % getPowerOfTen(digits);
        appendPadded(text, second / 3600, 2).append(':');
        appendPadded(text, second / 60 % 60, 2).append(':');
        appendPadded(text, second % 60, 2);
        if (fraction != 0) {
            appendPadded(text.append('.'), fraction, digits);
            while (text.charAt(text.length() - 1) == '0') {
                text.setLength(text.length() - 1);
            }
        }
        return text;
    }

    private static StringBuilder appendPadded(StringBuilder text, long number, int digits) {
        for (int i = digits - 1; i > 0 && number < getPowerOfTen(i); i--) {
            text.append('0');
        }
        return text.append(number);
    }

    /**
     * Parses a scalar that DuckDB or {@link #format} has formatted.
     *
     * @throws RuntimeException for any other text
     */
    public static Object parse(LakeType type, String text) {
        return switch (type.getFamily()) {
            case BOOLEAN -> parseBoolean(text);
            case INTEGER -> Long.valueOf(text);
            case FLOAT -> parseFloat(type.typeId(), text);
            case DECIMAL -> new BigDecimal(text);
            case DATE, TIMESTAMP -> parseDateTime(type.typeId(), text);
            case TIME -> parseNanoOfDay(text) / 1_000;
            case BLOB -> parseBlob(text);
            case TEXT, TEXT_ENCODED -> text.getBytes(UTF_8);
            case CONTAINER -> throw new IllegalArgumentException("Not a scalar: " + type);
        };
    }

    private static boolean parseBoolean(String text) {
        return switch (text) {
            case "1", "true" -> true;
            case "0", "false" -> false;
            default -> throw new IllegalArgumentException("Not a boolean");
        };
    }

    private static Object parseFloat(TypeId typeId, String text) {
        String javaText =
                switch (text.toLowerCase(Locale.ROOT)) {
                    case "inf" -> "Infinity";
                    case "-inf" -> "-Infinity";
                    case "nan", "-nan" -> "NaN";
                    default -> text;
                };
        if (typeId == TypeId.FLOAT32) {
            return Float.valueOf(javaText);
        }
        return Double.valueOf(javaText);
    }

    private static long parseNanoOfDay(String text) {
        return text.equals("24:00:00")
                ? SECONDS_PER_DAY * 1_000_000_000
                : LocalTime.parse(text).toNanoOfDay();
    }

    private static long parseDateTime(TypeId typeId, String text) {
        if (text.endsWith(INFINITY)) {
            long infinity = typeId == TypeId.DATE ? DATE_INFINITY : TIMESTAMP_INFINITY;
            return text.startsWith("-") ? -infinity : infinity;
        }
        Matcher parts = DATE_TIME.matcher(text);
        // Text written before a change to TIMESTAMPTZ has no offset, so its instant is ambiguous.
        if (!parts.matches() || (typeId == TypeId.TIMESTAMP_TZ) != (parts.group(6) != null)) {
            throw new IllegalArgumentException("Not a " + typeId);
        }
        int year = Integer.parseInt(parts.group(1));
        int month = Integer.parseInt(parts.group(2));
        int isoYear = parts.group(4) == null ? year : 1 - year;
        long day = LocalDate.of(isoYear, month, Integer.parseInt(parts.group(3))).toEpochDay();
        if (typeId == TypeId.DATE) {
            return day;
        }
        long nanos = parts.group(5) == null ? 0 : parseNanoOfDay(parts.group(5));
        // DuckDB 2.0 inlines a zoned timestamp with the offset of its session.
        int offsetSeconds =
                parts.group(6) == null ? 0 : ZoneOffset.of(parts.group(6)).getTotalSeconds();
        long epochSecond = day * SECONDS_PER_DAY + nanos / 1_000_000_000 - offsetSeconds;
        return DateTimeUtil.toTimestampValue(typeId, epochSecond, (int) (nanos % 1_000_000_000));
    }

    private static byte[] parseBlob(String text) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        int offset = 0;
        while (offset < text.length()) {
            if (text.startsWith("\\x", offset)) {
                bytes.write(HexFormat.fromHexDigits(text, offset + 2, offset + 4));
                offset += 4;
            } else {
                bytes.write(text.charAt(offset++));
            }
        }
        return bytes.toByteArray();
    }
}
