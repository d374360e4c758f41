package io.github.flinkducklake.core.metadata;

import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.exception.ValidationException;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The options that can be stored in {@code ducklake_metadata}, with their value formats. */
public enum LakeOption {
    EXPIRE_OLDER_THAN(ValueFormat.INTERVAL),
    DELETE_OLDER_THAN(ValueFormat.INTERVAL),
    /** The maximum age of a savepoint that can be restored. DuckDB ignores this option. */
    FLINK_SAVEPOINT_RETENTION(ValueFormat.INTERVAL),
    AUTO_COMPACT(ValueFormat.BOOLEAN),
    DATA_INLINING_ROW_LIMIT(ValueFormat.NON_NEGATIVE),
    HIVE_FILE_PATTERN(ValueFormat.BOOLEAN),
    PARQUET_COMPRESSION(ValueFormat.CODEC),
    PARQUET_COMPRESSION_LEVEL(ValueFormat.NON_NEGATIVE),
    PARQUET_ROW_GROUP_SIZE(ValueFormat.POSITIVE),
    PARQUET_ROW_GROUP_SIZE_BYTES(ValueFormat.SIZE),
    PARQUET_VERSION(ValueFormat.VERSION),
    PER_THREAD_OUTPUT(ValueFormat.BOOLEAN),
    REQUIRE_COMMIT_MESSAGE(ValueFormat.BOOLEAN),
    REWRITE_DELETE_THRESHOLD(ValueFormat.RATIO),
    SORT_ON_INSERT(ValueFormat.BOOLEAN),
    TARGET_FILE_SIZE(ValueFormat.SIZE),
    WRITE_DELETION_VECTORS(ValueFormat.BOOLEAN);

    private enum ValueFormat {
        INTERVAL("\\D.*|[\\d.]+[^\\d.].*", "a length of time with its unit, such as '90 days'"),
        BOOLEAN("true|false", "true or false"),
        NON_NEGATIVE("\\d{1,18}", "a whole number"),
        POSITIVE("0*[1-9]\\d{0,17}", "a whole number above 0"),
        SIZE(
                "(?=.*[1-9])(\\d{1,12}(?:\\.\\d+)?)\\s*(?:([kmgt])(i?))?(?:b|bytes?)?",
                "a size, such as 128MB or 64MiB"),
        RATIO("0?\\.\\d+|0|1(\\.0*)?", "a number from 0 to 1"),
        CODEC(
                "uncompressed|snappy|gzip|zstd|brotli|lz4|lz4_raw",
                "uncompressed, snappy, gzip, zstd, brotli, lz4 or lz4_raw"),
        VERSION("v?([12])", "1 or 2");

        private final String pattern;
        private final String description;

        ValueFormat(String pattern, String description) {
            this.pattern = pattern;
            this.description = description;
        }
    }

    private final ValueFormat format;

    LakeOption(ValueFormat format) {
        this.format = format;
    }

    /** Finds an option by name, ignoring case and accepting hyphens for underscores. */
    public static Optional<LakeOption> find(String name) {
        String key = toLowerCaseAscii(name.strip()).replace('-', '_');
        return Stream.of(values()).filter(option -> option.getKey().equals(key)).findFirst();
    }

    public static LakeOption fromName(String name) {
        String keys = Stream.of(values()).map(LakeOption::getKey).collect(joining(", "));
        String error = "DuckLake has no option '%s'. Its options are %s.";
        return find(name).orElseThrow(() -> new ValidationException(error, name, keys));
    }

    public String getKey() {
        return toLowerCaseAscii(name());
    }

    /** Returns whether this is a retention period, which can only be set for the whole lake. */
    public boolean isRetention() {
        return format == ValueFormat.INTERVAL;
    }

    /** Validates {@code input} and converts it to DuckDB's format. Intervals are not parsed. */
    public String normalizeValue(String input) {
        Matcher value = Pattern.compile(format.pattern).matcher(toLowerCaseAscii(input.strip()));
        if (!value.matches()) {
            throw new ValidationException(
                    "'%s' is not a valid value for %s. Use %s.",
                    input, getKey(), format.description);
        }
        return switch (format) {
            case SIZE -> parseSize(value).toBigInteger().toString();
            case RATIO -> String.format(Locale.ROOT, "%f", Double.valueOf(value.group()));
            case VERSION -> "V" + value.group(1);
            default -> value.group();
        };
    }

    private static BigDecimal parseSize(Matcher size) {
        int power = size.group(2) == null ? 0 : "kmgt".indexOf(size.group(2)) + 1;
        return new BigDecimal(size.group(1))
                .multiply(BigDecimal.valueOf("i".equals(size.group(3)) ? 1024 : 1000).pow(power))
                .min(BigDecimal.valueOf(Long.MAX_VALUE));
    }
}
