package io.github.flinkducklake.testing;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;

/** Seeded schemas and rows with a bias towards boundary values and special characters. */
public final class RandomRows {
    private static final List<String> SCALARS =
            List.of(
                    "BOOLEAN",
                    "TINYINT",
                    "SMALLINT",
                    "INT",
                    "BIGINT",
                    "FLOAT",
                    "DOUBLE",
                    "DECIMAL",
                    "STRING",
                    "BYTES",
                    "DATE",
                    "TIME(6)",
                    "TIMESTAMP(0)",
                    "TIMESTAMP(3)",
                    "TIMESTAMP(6)",
                    "TIMESTAMP(9)",
                    "TIMESTAMP_LTZ(3)",
                    "TIMESTAMP_LTZ(6)");
    private static final List<String> NAMES =
            List.of(
                    "a",
                    "B",
                    "select",
                    "two words",
                    "it's",
                    "quo\"te",
                    "back\\slash",
                    "größe",
                    "a.b",
                    "key",
                    "element",
                    "x,y",
                    "?",
                    "{}",
                    "c0",
                    "🦆",
                    "a:b",
                    "%s");
    private static final List<String> FRAGMENTS =
            List.of(
                    "",
                    " ",
                    "a",
                    "Zebra",
                    "NULL",
                    "null",
                    "'",
                    "\"",
                    "\\",
                    "\\'",
                    ",",
                    "=",
                    ":",
                    "[",
                    "]",
                    "{",
                    "}",
                    "(",
                    "\n",
                    "\t",
                    "é",
                    "\uFFFD",
                    "🦆",
                    "\\x41",
                    "$1",
                    "?",
                    "1e3",
                    "ü".repeat(200),
                    "z".repeat(300));

    private final Random random;

    public RandomRows(long seed) {
        this.random = new Random(seed);
    }

    /** Every scalar type, at the top and inside each kind of container. */
    public RowType newSchemaWithEveryType() {
        List<RowType.RowField> fields = new ArrayList<>();
        SCALARS.forEach(name ->
                fields.add(new RowType.RowField("c" + fields.size(), nextScalarType(name))));
        RowType scalars = new RowType(List.copyOf(fields));
        fields.add(new RowType.RowField("s", scalars));
        fields.add(new RowType.RowField("l", new ArrayType(scalars)));
        fields.add(new RowType.RowField("m", new MapType(nextScalarType("STRING"), scalars)));
        return new RowType(fields);
    }

    public RowType nextSchema() {
        return nextRowType(3, 2 + random.nextInt(5));
    }

    private RowType nextRowType(int depth, int fieldCount) {
        List<String> names = new ArrayList<>(NAMES);
        Collections.shuffle(names, random);
        return new RowType(
                names.stream()
                        .limit(fieldCount)
                        .map(n -> new RowType.RowField(n, nextType(depth)))
                        .toList());
    }

    private LogicalType nextType(int depth) {
        return switch (depth == 0 ? -1 : random.nextInt(9)) {
            case 0 -> new ArrayType(nextType(depth - 1));
            case 1 -> new MapType(nextType(depth / 2), nextType(depth - 1));
            case 2 -> new MultisetType(nextType(0));
            case 3 -> nextRowType(depth - 1, 1 + random.nextInt(3));
            default -> nextScalarType(pickRandom(SCALARS));
        };
    }

    private LogicalType nextScalarType(String name) {
        int precision = pickRandom(List.of(1, 4, 9, 18, 19, 38, 1 + random.nextInt(38)));
        String decimal = "DECIMAL(" + precision + ", " + random.nextInt(precision + 1) + ")";
        return LogicalTypeParser.parse(
                name.equals("DECIMAL") ? decimal : name, getClass().getClassLoader());
    }

    public List<Row> nextRows(RowType type, int count) {
        return Stream.generate(() -> nextRow(type, 0)).limit(count).toList();
    }

    private Row nextRow(LogicalType type, int depth) {
        return Row.of(type.getChildren().stream().map(t -> nextNullableValue(t, depth)).toArray());
    }

    private Object nextNullableValue(LogicalType type, int depth) {
        return random.nextInt(6) == 0 ? null : nextValue(type, depth);
    }

    private Object nextValue(LogicalType type, int depth) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> random.nextBoolean();
            case TINYINT -> (byte) nextLong(Byte.MIN_VALUE, Byte.MAX_VALUE);
            case SMALLINT -> (short) nextLong(Short.MIN_VALUE, Short.MAX_VALUE);
            case INTEGER -> (int) nextLong(Integer.MIN_VALUE, Integer.MAX_VALUE);
            case BIGINT -> nextLong(Long.MIN_VALUE, Long.MAX_VALUE);
            case FLOAT ->
                    random.nextInt(4) == 0
                            ? pickRandom(
                                    List.of(
                                            Float.NaN,
                                            -0f,
                                            0.1f,
                                            Float.MIN_VALUE,
                                            Float.MAX_VALUE,
                                            Float.NEGATIVE_INFINITY))
                            : Float.intBitsToFloat(random.nextInt());
            case DOUBLE ->
                    random.nextInt(4) == 0
                            ? pickRandom(
                                    List.of(
                                            Double.NaN,
                                            -0d,
                                            0.1,
                                            Double.MIN_VALUE,
                                            -Double.MAX_VALUE,
                                            Double.POSITIVE_INFINITY))
                            : Double.longBitsToDouble(random.nextLong());
            case DECIMAL -> nextDecimal(type);
            case VARCHAR -> nextString(depth);
            case VARBINARY -> nextBytes();
            case DATE ->
                    LocalDate.ofEpochDay(
                            Math.max(-2_472_632, nextLongInEitherRange(2_145_011_015, 1_000_000)));
            case TIME_WITHOUT_TIME_ZONE ->
                    LocalTime.ofNanoOfDay(nextLong(0, 86_399_999_999L) * 1000);
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    LocalDateTime.ofInstant(nextInstant(type), ZoneOffset.UTC);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> nextInstant(type);
            case ARRAY ->
                    Stream.generate(() -> nextNullableValue(type.getChildren().get(0), depth + 1))
                            .limit(random.nextInt(4))
                            .toArray();
            case MAP, MULTISET -> nextMap(type, depth + 1);
            default -> nextRow(type, depth + 1);
        };
    }

    private Map<Object, Object> nextMap(LogicalType type, int depth) {
        LogicalType keyType = type.getChildren().get(0);
        RowType keyRow = RowType.of(keyType);
        Map<Object, Object> map = new LinkedHashMap<>();
        Set<List<String>> seen = new HashSet<>();
        for (int i = random.nextInt(4); i > 0; i--) {
            Object key = nextValue(keyType, depth);
            if (seen.add(CanonicalRows.formatRows(keyRow, List.of(Row.of(key))))) {
                map.put(
                        key,
                        type.is(LogicalTypeRoot.MAP)
                                ? nextNullableValue(type.getChildren().get(1), depth)
                                : nextValue(new IntType(), depth));
            }
        }
        return map;
    }

    private long nextLong(long min, long max) {
        return random.nextInt(4) == 0
                ? pickRandom(List.of(min, max, 0L))
                : random.nextLong(min, max);
    }

    private long nextLongInEitherRange(long wideLimit, long narrowLimit) {
        return random.nextInt(4) == 0
                ? nextLong(-wideLimit, wideLimit)
                : nextLong(-narrowLimit, narrowLimit);
    }

    private BigDecimal nextDecimal(LogicalType type) {
        BigInteger limit = BigInteger.TEN.pow(LogicalTypeChecks.getPrecision(type));
        BigInteger unscaled =
                random.nextInt(5) == 0
                        ? limit.subtract(BigInteger.ONE)
                        : new BigInteger(1 + random.nextInt(130), random).mod(limit);
        return new BigDecimal(
                random.nextBoolean() ? unscaled : unscaled.negate(),
                LogicalTypeChecks.getScale(type));
    }

    /** A NUL within a container sends its batch to Parquet, so only top-level strings get one. */
    private String nextString(int depth) {
        StringBuilder text = new StringBuilder();
        for (int i = random.nextInt(4); i > 0; i--) {
            text.append(depth == 0 && random.nextInt(30) == 0 ? "\0" : pickRandom(FRAGMENTS));
        }
        return text.toString();
    }

    private byte[] nextBytes() {
        byte[] bytes = new byte[random.nextInt(6)];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (int) pickRandom(List.of(0, 39, 92, 255, random.nextInt(256)));
        }
        return bytes;
    }

    private Instant nextInstant(LogicalType type) {
        int precision = LogicalTypeChecks.getPrecision(type);
        long second =
                precision > 6
                        ? nextLong(-9_223_286_400L, 9_223_372_035L)
                        : nextLongInEitherRange(9_000_000_000_000L, 70_000_000_000L);
        int step = (int) Math.pow(10, 9 - precision);
        return Instant.ofEpochSecond(second, nextLong(0, 999_999_999) / step * step);
    }

    private <T> T pickRandom(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
