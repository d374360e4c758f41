package io.github.flinkducklake.core.partition;

import static io.github.flinkducklake.core.types.DateTimeUtil.DATE_INFINITY;
import static io.github.flinkducklake.core.types.DateTimeUtil.SECONDS_PER_DAY;
import static io.github.flinkducklake.core.types.DateTimeUtil.TIMESTAMP_INFINITY;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.temporal.ChronoField.YEAR;
import static java.time.temporal.ChronoField.YEAR_OF_ERA;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.PartitionSpec.Transform;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.DateTimeUtil;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.ValueTextCodec;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.vector.VectorValues;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/** Applies the transform of one partition field to rows, with the same results as DuckDB. */
final class PartitionTransformEvaluator {
    private static final int MAX_LONG_DIGITS = 18;

    private final PartitionField field;
    private final Column column;
    private final TypeId typeId;
    private final ExpressionEvaluator evaluator;
    private final Map<String, String> normalizedIntervals = new HashMap<>();
    private final ByteBuffer hashBuffer =
            ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);

    PartitionTransformEvaluator(
            PartitionField field, Column column, ExpressionEvaluator evaluator) {
        this.field = field;
        this.column = column;
        this.typeId = column.getTypeId();
        this.evaluator = evaluator;
        field.validateSourceColumn(column);
    }

    /** Returns the source column of {@code rows}, parsed if inlined rows contain it as text. */
    ColumnVector getSourceVector(RowBatch rows) throws IOException {
        ColumnVector vector = rows.getVector(Column.indexOf(rows.getColumns(), column.id()));
        if (vector.getTypeId().getByteWidth() == typeId.getByteWidth()
                && typeId != TypeId.INTERVAL) {
            return vector;
        }
        ColumnVector parsed = new ColumnVector(column);
        for (int i = 0; i < vector.size(); i++) {
            VectorValues.add(
                    parsed, vector.isNull(i) ? null : parse(VectorTextFormatter.format(vector, i)));
        }
        return parsed;
    }

    /** Normalizes intervals: PostgreSQL formats them differently, and DuckDB's text is hashed. */
    private Object parse(String text) throws IOException {
        if (typeId == TypeId.INTERVAL && !normalizedIntervals.containsKey(text)) {
            normalizedIntervals.put(text, formatWithDuckDb(text));
        }
        return ValueTextCodec.parse(column.type(), normalizedIntervals.getOrDefault(text, text));
    }

    private String formatWithDuckDb(String text) throws IOException {
        return requireNonNull(evaluator.evaluate(quoteLiteral(replaceNul(text)), column, 1).get(0));
    }

    /** Returns an object that is equal for rows with the same partition value, without SQL. */
    @Nullable Object getGroupingKey(ColumnVector vector, int row) {
        if (vector.isNull(row)) {
            return null;
        }
        return switch (field.transform()) {
            case IDENTITY -> getIdentityKey(vector, row);
            case BUCKET ->
                    (long) (hashValue(vector, row) & Integer.MAX_VALUE) % field.bucketCount();
            default -> getCalendarPart(vector.getLong(row));
        };
    }

    private static Object getIdentityKey(ColumnVector vector, int row) {
        if (!vector.getColumn().isLeaf()) {
            return VectorTextFormatter.format(vector, row);
        }
        if (vector.getTypeId().getByteWidth() > 0) {
            return VectorValues.get(vector, row);
        }
        int offset = vector.getOffset(row);
        return new String(vector.getData(), offset, vector.getLength(row), ISO_8859_1);
    }

    /** Applies a date or time transform. Returns null for infinity. */
    private @Nullable Long getCalendarPart(long value) {
        if (Math.abs(value) == (typeId == TypeId.DATE ? DATE_INFINITY : TIMESTAMP_INFINITY)) {
            return null;
        }
        long second = toEpochSecond(value);
        if (field.transform() == Transform.HOUR) {
            return (typeId == TypeId.TIME ? second : Math.floorMod(second, SECONDS_PER_DAY)) / 3600;
        }
        LocalDate date = LocalDate.ofEpochDay(Math.floorDiv(second, SECONDS_PER_DAY));
        long epochYear = (long) date.getYear() - LocalDate.EPOCH.getYear();
        return switch (field.transform()) {
            // For TIMESTAMPTZ, DuckDB returns the year of the era, which is positive for BC.
            case YEAR -> date.getLong(typeId == TypeId.TIMESTAMP_TZ ? YEAR_OF_ERA : YEAR);
            case MONTH -> (long) date.getMonthValue();
            case DAY -> (long) date.getDayOfMonth();
            case EPOCH_YEAR -> epochYear;
            case EPOCH_MONTH -> epochYear * 12 + date.getMonthValue() - 1;
            case EPOCH_DAY -> date.toEpochDay();
            default -> Math.floorDiv(second, 3600);
        };
    }

    private long toEpochSecond(long value) {
        if (typeId == TypeId.DATE) {
            return value * SECONDS_PER_DAY;
        }
        // For a calendar part, DuckDB 1.5 truncates nanoseconds towards zero. DuckDB 2.0 rounds
        // them, but neither version prunes files by a calendar part.
        if (typeId == TypeId.TIMESTAMP_NS && !field.transform().countsFromEpoch()) {
            return Math.floorDiv(value / 1_000, 1_000_000);
        }
        return Math.floorDiv(value, DateTimeUtil.getPowerOfTen(typeId.getFractionDigits()));
    }

    /** Unlike Iceberg, DuckDB hashes a decimal as a long up to 18 digits, and as text above. */
    private int hashValue(ColumnVector vector, int row) {
        if (typeId.getByteWidth() == 0) {
            return hashBytes(vector.getData(), vector.getOffset(row), vector.getLength(row));
        }
        long bits;
        if (typeId == TypeId.DECIMAL) {
            BigDecimal value = (BigDecimal) VectorValues.get(vector, row);
            if (column.type().precision() > MAX_LONG_DIGITS) {
                byte[] text = formatDecimal(value).getBytes(UTF_8);
                return hashBytes(text, 0, text.length);
            }
            bits = value.unscaledValue().longValue();
        } else if (column.type().getFamily() == TypeId.Family.FLOAT) {
            bits = VectorValues.getCanonicalDoubleBits(vector, row);
        } else {
            bits = vector.getLong(row);
        }
        return hashBytes(hashBuffer.putLong(0, bits).array(), 0, Long.BYTES);
    }

    private static int hashBytes(byte[] bytes, int offset, int length) {
        return MurmurHash3.hash32x86(bytes, offset, length, 0);
    }

    private String formatDecimal(BigDecimal value) {
        String text = value.toPlainString();
        return column.type().precision() == column.type().scale() ? text.replace("0.", ".") : text;
    }

    /** Returns the partition value in DuckDB's format. DuckDB merges only files with equal text. */
    @Nullable String formatValue(ColumnVector vector, int row) throws IOException {
        Object value = getGroupingKey(vector, row);
        if (value == null) {
            return null;
        }
        if (field.transform() != Transform.IDENTITY || value instanceof Boolean) {
            return value.toString();
        }
        String text = VectorTextFormatter.format(vector, row);
        return switch (column.type().getFamily()) {
            case DECIMAL -> formatDecimal((BigDecimal) value);
            case FLOAT, BLOB, CONTAINER -> formatWithDuckDb(text);
            default -> replaceNul(text);
        };
    }

    /** PostgreSQL cannot store NUL. This text only groups files, which contain the exact value. */
    private static String replaceNul(String text) {
        return text.replace('\0', '\uFFFD');
    }
}
