package io.github.flinkducklake.benchmarks;

import io.github.flinkducklake.examples.Flights;
import io.github.flinkducklake.testing.Events;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.types.logical.RowType;

/** Generates rows as a cheap function of their id, so that the sink dominates the measured time. */
enum Dataset {
    /** Eight columns: ids, a timestamp, low-cardinality strings, numbers and a unique string. */
    EVENTS(
            20_000_000,
            "id BIGINT, user_id BIGINT, ts TIMESTAMP(6), kind STRING, page STRING, amount DOUBLE,"
                    + " quantity INT, token STRING") {
        @Override
        RowData createRow(long id) {
            long hash = computeHash(id);
            return GenericRowData.of(
                    id,
                    hash % 1_000_000,
                    TimestampData.fromEpochMillis(START_MILLIS + id),
                    getWord(hash >> 20, 8),
                    getWord(hash >> 24, 1_000),
                    (hash >> 34) % 100_000 / 100.0,
                    (int) ((hash >> 52) % 10),
                    StringData.fromString(HexFormat.of().toHexDigits(computeHash(hash))));
        }
    },

    /** The flights data set, repeated 24 times. */
    FLIGHTS(24 * 336_776, "") {
        @Override
        RowType getRowType() {
            return (RowType) Flights.TYPE.getLogicalType();
        }

        @Override
        RowData createRow(long id) {
            return RealFlights.ROWS.get((int) (id % RealFlights.ROWS.size()));
        }
    },

    /** 200 numeric and string columns. */
    WIDE(
            600_000,
            IntStream.range(0, 50)
                    .mapToObj(
                            i -> "a%1$d BIGINT, b%1$d INT, c%1$d DOUBLE, d%1$d STRING".formatted(i))
                    .collect(Collectors.joining(", "))) {
        @Override
        RowData createRow(long id) {
            GenericRowData row = new GenericRowData(200);
            for (int i = 0; i < 200; i += 4) {
                long hash = computeHash(id * 200 + i);
                row.setField(i, hash % 10_000_000);
                row.setField(i + 1, (int) ((hash >> 24) % 100));
                row.setField(i + 2, (hash >> 32) % 1_000_000 / 7.0);
                row.setField(i + 3, getWord(hash >> 52, 200));
            }
            return row;
        }
    },

    /** An id and about a kilobyte of text. */
    TEXT(1_000_000, "id BIGINT, body STRING") {
        @Override
        RowData createRow(long id) {
            long hash = computeHash(id);
            int length = 500 + (int) ((hash >> 40) % 1_000);
            return GenericRowData.of(
                    id,
                    StringData.fromBytes(
                            SampleText.BYTES,
                            (int) (hash % (SampleText.BYTES.length - length)),
                            length));
        }
    },

    /** An id and one number. */
    NARROW(40_000_000, "id BIGINT, reading INT") {
        @Override
        RowData createRow(long id) {
            return GenericRowData.of(id, (int) (computeHash(id) % 10_000));
        }
    },

    /** Decimals in each of Parquet's three physical representations. */
    DECIMALS(
            8_000_000,
            "id BIGINT, tax DECIMAL(4, 2), price DECIMAL(12, 2), total DECIMAL(18, 4), rate"
                    + " DECIMAL(24, 8), balance DECIMAL(38, 18)") {
        @Override
        RowData createRow(long id) {
            long hash = computeHash(id);
            return GenericRowData.of(
                    id,
                    DecimalData.fromUnscaledLong(hash % 25, 4, 2),
                    DecimalData.fromUnscaledLong((hash >> 8) % 100_000, 12, 2),
                    DecimalData.fromUnscaledLong((hash >> 16) % 10_000_000_000L, 18, 4),
                    DecimalData.fromBigDecimal(
                            BigDecimal.valueOf((hash >> 24) % 1_000_000_000, 8), 24, 8),
                    DecimalData.fromBigDecimal(
                            BigDecimal.valueOf((hash >> 32) % 10_000_000, 2), 38, 18));
        }
    },

    /** An id and 60 columns, of which three are non-null in each row. */
    SPARSE(
            5_000_000,
            IntStream.range(0, 20)
                    .mapToObj(i -> "a%1$d BIGINT, b%1$d DOUBLE, c%1$d STRING".formatted(i))
                    .collect(Collectors.joining(", ", "id BIGINT, ", ""))) {
        @Override
        RowData createRow(long id) {
            long hash = computeHash(id);
            GenericRowData row = new GenericRowData(61);
            row.setField(0, id);
            row.setField(1 + 3 * (int) (hash % 20), (hash >> 8) % 1_000_000);
            row.setField(2 + 3 * (int) ((hash >> 28) % 20), (hash >> 36) % 10_000 / 10.0);
            row.setField(3 + 3 * (int) ((hash >> 44) % 20), getWord(hash >> 50, 1_000));
            return row;
        }
    },

    /** A struct, a list, a map and decimals. */
    NESTED(
            5_000_000,
            "id BIGINT, price DECIMAL(12, 2), place ROW<city STRING, lat DOUBLE>, scores"
                    + " ARRAY<INT>, tags MAP<STRING, STRING>") {
        @Override
        RowData createRow(long id) {
            long hash = computeHash(id);
            return GenericRowData.of(
                    id,
                    DecimalData.fromUnscaledLong(hash % 10_000_000, 12, 2),
                    GenericRowData.of(getWord(hash >> 24, 500), (hash >> 32) % 90_000 / 1e3),
                    new GenericArrayData(
                            new int[] {
                                (int) (hash & 255),
                                (int) (hash >> 8 & 255),
                                (int) (hash >> 16 & 255)
                            }),
                    new GenericMapData(
                            Map.of(
                                    WORDS.getFirst(),
                                    getWord(hash >> 40, 20),
                                    WORDS.get(1),
                                    getWord(hash >> 48, 300))));
        }
    };

    private static final long START_MILLIS = 1_700_000_000_000L;
    private static final List<StringData> WORDS =
            IntStream.range(0, 1_000)
                    .mapToObj(i -> Long.toString(computeHash(i + 1), 36).substring(i % 6))
                    .map(word -> StringData.fromBytes(word.getBytes(StandardCharsets.UTF_8)))
                    .toList();

    private static final class SampleText {
        static final byte[] BYTES =
                IntStream.range(0, 3_000_000)
                        .mapToObj(i -> getWord(computeHash(i), 1_000).toString())
                        .collect(Collectors.joining(" "))
                        .getBytes(StandardCharsets.UTF_8);
    }

    private static final class RealFlights {
        static final List<RowData> ROWS = load();

        private static List<RowData> load() {
            DataStructureConverter<Object, Object> converter =
                    DataStructureConverters.getConverter(Flights.TYPE);
            converter.open(Dataset.class.getClassLoader());
            try {
                return Flights.readLines(System.getProperty("flights.csv")).stream()
                        .map(line -> (RowData) converter.toInternal(Flights.parse(line)))
                        .toList();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private final long rowCount;
    private final String fields;

    Dataset(long rowCount, String fields) {
        this.rowCount = rowCount;
        this.fields = fields;
    }

    long getRowCount() {
        return rowCount;
    }

    RowType getRowType() {
        return Events.parseRowType(fields);
    }

    abstract RowData createRow(long id);

    List<RowData> createRows(long first, int count) {
        return LongStream.range(first, first + count).mapToObj(this::createRow).toList();
    }

    /** Returns a uniformly distributed, non-negative hash of {@code value}. */
    static long computeHash(long value) {
        long x = (value + 1) * 0x9E3779B97F4A7C15L;
        x = (x ^ x >>> 31) * 0xD6E8FEB86659FD93L;
        return (x ^ x >>> 32) >>> 1;
    }

    private static StringData getWord(long hash, int choices) {
        return WORDS.get((int) (hash % choices));
    }
}
