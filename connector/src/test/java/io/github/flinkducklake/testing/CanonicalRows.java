package io.github.flinkducklake.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;

/**
 * One exact text for a value, made twice: by Java from the job's input, and by DuckDB from what it
 * reads. Neither side uses the connector's own text representation.
 */
public final class CanonicalRows {
    private static final String NULL = "N";

    private CanonicalRows() {}

    public static List<String> formatRows(RowType type, List<Row> rows) {
        return rows.stream().map(row -> formatValue(type, row)).sorted().toList();
    }

    public static List<String> readRows(DuckDbProcess duckDb, RowType type, String from) {
        return duckDb
                .queryColumn("SELECT " + buildFieldsSql(type, "", 0) + " FROM " + from)
                .stream()
                .sorted()
                .toList();
    }

    private static String formatValue(LogicalType type, Object value) {
        if (value == null) {
            return NULL;
        }
        List<LogicalType> children = getChildTypes(type);
        return switch (type.getTypeRoot()) {
            case FLOAT ->
                    ((Float) value).isNaN()
                            ? "NaN"
                            : formatBits(Float.floatToIntBits((Float) value), 32);
            case DOUBLE ->
                    ((Double) value).isNaN()
                            ? "NaN"
                            : formatBits(Double.doubleToLongBits((Double) value), 64);
            case DECIMAL ->
                    ((BigDecimal) value)
                            .setScale(LogicalTypeChecks.getScale(type))
                            .unscaledValue()
                            .toString();
            case CHAR, VARCHAR -> formatHex(((String) value).getBytes(UTF_8));
            case BINARY, VARBINARY -> formatHex((byte[]) value);
            case DATE -> Long.toString(((LocalDate) value).toEpochDay());
            case TIME_WITHOUT_TIME_ZONE -> Long.toString(((LocalTime) value).toNanoOfDay() / 1000);
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    formatEpochNanos(((LocalDateTime) value).toInstant(ZoneOffset.UTC));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> formatEpochNanos((Instant) value);
            case ARRAY ->
                    Arrays.stream((Object[]) value)
                            .map(element -> formatValue(children.get(0), element))
                            .collect(joining(",", "[", "]"));
            case MAP, MULTISET ->
                    ((Map<?, ?>) value)
                            .entrySet().stream()
                                    .map(e ->
                                            formatValue(children.get(0), e.getKey())
                                                    + "="
                                                    + formatValue(children.get(1), e.getValue()))
                                    .sorted()
                                    .collect(joining(",", "[", "]"));
            case ROW ->
                    IntStream.range(0, children.size())
                            .mapToObj(i -> formatValue(children.get(i), ((Row) value).getField(i)))
                            .collect(joining(",", "(", ")"));
            default -> value.toString();
        };
    }

    private static List<LogicalType> getChildTypes(LogicalType type) {
        return switch (type.getTypeRoot()) {
            case MULTISET -> List.of(type.getChildren().get(0), new IntType());
            default -> type.getChildren();
        };
    }

    private static String formatBits(long value, int width) {
        String all = "0".repeat(64) + Long.toBinaryString(value);
        return all.substring(all.length() - width);
    }

    private static String formatHex(byte[] bytes) {
        return "x" + HexFormat.of().withUpperCase().formatHex(bytes);
    }

    private static String formatEpochNanos(Instant time) {
        return BigInteger.valueOf(time.getEpochSecond())
                .multiply(BigInteger.valueOf(1_000_000_000))
                .add(BigInteger.valueOf(time.getNano()))
                .toString();
    }

    private static String buildFieldsSql(RowType type, String struct, int depth) {
        return type.getFields().stream()
                .map(field ->
                        buildValueSql(
                                field.getType(),
                                struct.isEmpty()
                                        ? SqlQuoting.quoteIdentifier(field.getName())
                                        : "struct_extract("
                                                + struct
                                                + ", "
                                                + SqlQuoting.quoteLiteral(field.getName())
                                                + ")",
                                depth))
                .collect(joining(" || ',' || ", "'(' || ", " || ')'"));
    }

    private static String buildValueSql(LogicalType type, String value, int depth) {
        List<LogicalType> children = getChildTypes(type);
        String item = "item" + depth;
        String text =
                switch (type.getTypeRoot()) {
                    case FLOAT, DOUBLE ->
                            "if(isnan(%1$s), 'NaN', %1$s::BIT::VARCHAR)".formatted(value);
                    case DECIMAL ->
                            "replace(%s::VARCHAR, '.', '')::HUGEINT::VARCHAR".formatted(value);
                    case CHAR, VARCHAR -> "'x' || hex(encode(%s))".formatted(value);
                    case BINARY, VARBINARY -> "'x' || hex(%s)".formatted(value);
                    case DATE -> "(%s - DATE '1970-01-01')::VARCHAR".formatted(value);
                    case TIME_WITHOUT_TIME_ZONE -> "epoch_us(%s)::VARCHAR".formatted(value);
                    case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                            (LogicalTypeChecks.getPrecision(type) > 6
                                            ? "epoch_ns(%s)::VARCHAR"
                                            : "(epoch_us(%s)::HUGEINT * 1000)::VARCHAR")
                                    .formatted(value);
                    case ARRAY ->
                            buildListJoin(
                                    buildListTransform(
                                            value,
                                            item,
                                            buildValueSql(children.get(0), item, depth + 1)));
                    case MAP, MULTISET ->
                            buildListJoin(
                                    "list_sort("
                                            + buildListTransform(
                                                    "map_entries(" + value + ")",
                                                    item,
                                                    buildValueSql(
                                                                    children.get(0),
                                                                    item + ".key",
                                                                    depth + 1)
                                                            + " || '=' || "
                                                            + buildValueSql(
                                                                    children.get(1),
                                                                    item + ".value",
                                                                    depth + 1))
                                            + ")");
                    case ROW -> buildFieldsSql((RowType) type, value, depth);
                    default -> value + "::VARCHAR";
                };
        return "(CASE WHEN " + value + " IS NULL THEN '" + NULL + "' ELSE " + text + " END)";
    }

    private static String buildListTransform(String list, String item, String itemText) {
        return "list_transform(%s, lambda %s: %s)".formatted(list, item, itemText);
    }

    private static String buildListJoin(String list) {
        return "'[' || coalesce(list_aggregate(" + list + ", 'string_agg', ','), '') || ']'";
    }
}
