package io.github.flinkducklake.core.types;

/**
 * The column types of DuckLake, with their names in the catalog, in DuckDB's SQL and in Arrow's C
 * data interface.
 *
 * <p>In Java a value is a {@code Boolean}, a {@code Long} (integers; days, microseconds or the
 * timestamp's own unit since 1970), a {@code Float}, a {@code Double}, a {@code BigDecimal} or a
 * {@code byte[]} (blobs, and UTF-8 for all text). The types in {@link Family#TEXT_ENCODED} have no
 * native representation here: their values are text, which DuckDB casts back to the type.
 */
public enum TypeId {
    BOOLEAN("boolean", "BOOLEAN", Family.BOOLEAN, 1, "c"),
    INT8("int8", "TINYINT", Family.INTEGER, 1, "c"),
    INT16("int16", "SMALLINT", Family.INTEGER, 2, "s"),
    INT32("int32", "INTEGER", Family.INTEGER, 4, "i"),
    INT64("int64", "BIGINT", Family.INTEGER, 8, "l"),
    FLOAT32("float32", "FLOAT", Family.FLOAT, 4, "f"),
    FLOAT64("float64", "DOUBLE", Family.FLOAT, 8, "g"),
    DECIMAL("decimal", "DECIMAL", Family.DECIMAL, 16, "d"),
    DATE("date", "DATE", Family.DATE, 4, "tdD"),
    TIME("time", "TIME", Family.TIME, 8, "ttu"),
    TIMESTAMP_S("timestamp_s", "TIMESTAMP_S", Family.TIMESTAMP, 8, "tss:"),
    TIMESTAMP_MS("timestamp_ms", "TIMESTAMP_MS", Family.TIMESTAMP, 8, "tsm:"),
    TIMESTAMP("timestamp", "TIMESTAMP", Family.TIMESTAMP, 8, "tsu:"),
    TIMESTAMP_NS("timestamp_ns", "TIMESTAMP_NS", Family.TIMESTAMP, 8, "tsn:"),
    TIMESTAMP_TZ("timestamptz", "TIMESTAMPTZ", Family.TIMESTAMP, 8, "tsu:UTC"),
    VARCHAR("varchar", "VARCHAR", Family.TEXT, 0, "u"),
    JSON("json", "JSON", Family.TEXT, 0, "u"),
    UUID("uuid", "UUID", Family.TEXT, 0, "u"),
    BLOB("blob", "BLOB", Family.BLOB, 0, "z"),
    LIST("list", "LIST", Family.CONTAINER, 0, "+l"),
    MAP("map", "MAP", Family.CONTAINER, 0, "+m"),
    STRUCT("struct", "STRUCT", Family.CONTAINER, 0, "+s"),
    UINT8("uint8", "UTINYINT"),
    UINT16("uint16", "USMALLINT"),
    UINT32("uint32", "UINTEGER"),
    UINT64("uint64", "UBIGINT"),
    INT128("int128", "HUGEINT"),
    UINT128("uint128", "UHUGEINT"),
    TIME_TZ("timetz", "TIMETZ"),
    TIME_NS("time_ns", "TIME_NS"),
    INTERVAL("interval", "INTERVAL"),
    VARIANT("variant", "VARIANT"),
    GEOMETRY("geometry", "GEOMETRY"),
    TIMESTAMP_TZ_NS("timestamptz_ns", "TIMESTAMPTZ_NS"),
    NULL("null", "INTEGER");

    /** A group of types with the same Java class and text format. */
    public enum Family {
        BOOLEAN,
        INTEGER,
        FLOAT,
        DECIMAL,
        DATE,
        TIME,
        TIMESTAMP,
        TEXT,
        BLOB,
        CONTAINER,
        TEXT_ENCODED
    }

    final String catalogName;
    final String sqlName;
    final String arrowFormat;
    private final Family family;
    private final int byteWidth;

    TypeId(String catalogName, String sqlName) {
        this(catalogName, sqlName, Family.TEXT_ENCODED, 0, "u");
    }

    TypeId(String catalogName, String sqlName, Family family, int byteWidth, String arrowFormat) {
        this.catalogName = catalogName;
        this.sqlName = sqlName;
        this.family = family;
        this.byteWidth = byteWidth;
        this.arrowFormat = arrowFormat;
    }

    public Family getFamily() {
        return family;
    }

    /** Returns the bytes per value in a vector, or 0 for variable-length types and containers. */
    public int getByteWidth() {
        return byteWidth;
    }

    /** Returns the fractional second digits of a timestamp type, and 6 for any other type. */
    public int getFractionDigits() {
        return switch (this) {
            case TIMESTAMP_S -> 0;
            case TIMESTAMP_MS -> 3;
            case TIMESTAMP_NS -> 9;
            default -> 6;
        };
    }

    /** Returns whether values can be formatted as text, cast back and written to Parquet. */
    public boolean supportsTextRoundTrip() {
        return this != VARIANT && this != GEOMETRY && this != TIME_NS && this != NULL;
    }
}
