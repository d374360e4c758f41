package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.FooterMetadata;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.RowGroupSizer;
import io.github.flinkducklake.core.parquet.RowSizeEstimate;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Builds the {@code COPY} that writes a DuckLake file, and parses the statistics it returns. */
record CopyStatement(OutputFileSpec target, RowSizeEstimate estimate, long rowGroupBytes) {

    private static final long ROW_GROUP_ROWS = 245_760;

    private static final int WIDE_COLUMN_COUNT = 250;

    /** The hash table of a larger dictionary does not fit in the CPU cache. */
    private static final long MAX_DICTIONARY_SIZE = 12_000;

    /** The limit on the dictionary entries of all columns, which take up to 100 bytes each. */
    private static final long MAX_TOTAL_DICTIONARY_SIZE = 1_000_000;

    /** By default, DuckDB allows one dictionary entry per this many rows, including NULLs. */
    private static final long ROWS_PER_DICTIONARY_ENTRY = 5;

    /** Returns a statement with row groups of {@code requestedBytes}, or less for large rows. */
    static CopyStatement of(OutputFileSpec target, RowSizeEstimate estimate, long requestedBytes) {
        long rowGroupBytes = RowGroupSizer.limitForRows(estimate, target.table(), requestedBytes);
        return new CopyStatement(target, estimate, rowGroupBytes);
    }

    /** Returns true if DuckDB buffers about one row group. A sort needs a limit to spill at. */
    boolean hasBoundedMemory() {
        return estimate.isBatchInput()
                && target.sortKeys().isEmpty()
                && !RowGroupSizer.isLargeRow(estimate.rowBytes())
                && !isWide(target.columns());
    }

    /** Each column takes about 64 kB in each thread, whatever its values. */
    static boolean isWide(List<Column> columns) {
        return Column.getLeavesById(columns).size() > WIDE_COLUMN_COUNT;
    }

    String toSql(DuckDbRelation rows, Path file) {
        String select = buildSelect(rows.sql(), target.columns(), target.sortKeys());
        String options = "FIELD_IDS {" + buildFieldIds(target.columns()) + "}, " + buildOptions();
        return "COPY (%s) TO %s (FORMAT parquet, %s)"
                .formatted(select, quoteLiteral(file.toString()), options);
    }

    /** Returns {@code query} with its columns renamed to {@code columns}, and its rows sorted. */
    static String buildSelect(String query, List<Column> columns, List<SortField> sortKeys) {
        var names = new StringJoiner(", ", "FROM (" + query + ") AS named(", ")");
        columns.forEach(column -> names.add(quoteIdentifier(column.name())));
        var orderBy = new StringJoiner(", ", " ORDER BY ", "").setEmptyValue("");
        sortKeys.forEach(key -> orderBy.add(key.toSql()));
        return names.toString() + orderBy;
    }

    private String buildOptions() {
        LakeOptions options = target.table().options();
        var settings = new StringJoiner(", ").add("RETURN_STATS").add("USE_TMP_FILE false");
        if (!target.columns().contains(Column.DELETE_POSITION)
                && !target.columns().contains(Column.IS_DELETE)) {
            String json = quoteLiteral(FooterMetadata.of(target).toJson());
            settings.add("KV_METADATA {" + FooterMetadata.KEY + ": " + json + "}");
        }
        Collection<Column> leaves = Column.getLeavesById(target.columns()).values();
        var families = leaves.stream().map(leaf -> leaf.type().getFamily());
        if (options.isReadableByDuckDb15() && families.anyMatch(TypeId.Family.FLOAT::equals)) {
            // DuckDB 1.5.5 probes a Bloom filter with the bits of a constant, so 0.0 misses -0.0.
            settings.add("WRITE_BLOOM_FILTER false");
        }
        if (leaves.stream().anyMatch(leaf -> leaf.getTypeId() == TypeId.GEOMETRY)) {
            // DuckLake uses Parquet's own geometry type.
            settings.add("GEOPARQUET_VERSION 'NONE'");
        }
        String codec = options.getString(LakeOption.PARQUET_COMPRESSION).orElse("zstd");
        settings.add("COMPRESSION " + quoteLiteral(codec));
        if (codec.equalsIgnoreCase("zstd")) {
            long level = options.getLong(LakeOption.PARQUET_COMPRESSION_LEVEL).orElse(1L);
            settings.add("COMPRESSION_LEVEL " + level);
        }
        options.getString(LakeOption.PARQUET_VERSION)
                .ifPresent(v -> settings.add("PARQUET_VERSION " + (v.endsWith("2") ? "V2" : "V1")));
        long rows = options.getLong(LakeOption.PARQUET_ROW_GROUP_SIZE).orElse(ROW_GROUP_ROWS);

        long rowsPerGroup = Math.min(rows, rowGroupBytes / Math.max(1, estimate.rowBytes()));
        long defaultDictionarySize = rowsPerGroup / ROWS_PER_DICTIONARY_ENTRY;
        long maxSize = Math.min(MAX_DICTIONARY_SIZE, MAX_TOTAL_DICTIONARY_SIZE / leaves.size());
        long dictionarySize =
                Math.min(maxSize, (long) (defaultDictionarySize * estimate.nonNullRatio()));
        if (target.columns().contains(Column.IS_DELETE)) {
            // A changelog file is read only once, so a dictionary does not pay off.
            settings.add("DICTIONARY_SIZE_LIMIT 0");
        } else if (dictionarySize < Math.min(defaultDictionarySize, estimate.minRowCount())) {
            // An explicit limit is allocated in full for each column, so small files omit it.
            settings.add("DICTIONARY_SIZE_LIMIT " + dictionarySize);
        }
        return settings + ", ROW_GROUP_SIZE " + rows + ", ROW_GROUP_SIZE_BYTES " + rowGroupBytes;
    }

    private static String buildFieldIds(List<Column> columns) {
        return columns.stream()
                .map(column -> quoteIdentifier(column.name()) + ": " + buildFieldId(column))
                .collect(joining(", "));
    }

    private static String buildFieldId(Column column) {
        if (column.isLeaf()) {
            return Long.toString(column.id());
        }
        return "{__duckdb_field_id: " + column.id() + ", " + buildFieldIds(column.children()) + "}";
    }

    WrittenFile parseResult(ResultSet result) throws SQLException {
        result.next();
        Map<?, ?> reported = (Map<?, ?>) result.getObject("column_statistics");
        List<ColumnStats> stats = new ArrayList<>();
        for (Column column : target.columns()) {
            collectStats(column, quoteIdentifier(column.name()), reported, stats);
        }

        return new WrittenFile(
                target.path(),
                result.getLong("count"),
                result.getLong("file_size_bytes"),
                result.getLong("footer_size_bytes"),
                stats,
                target.partition());
    }

    private static void collectStats(
            Column column, String key, Map<?, ?> reported, List<ColumnStats> stats) {
        for (Column child : column.children()) {
            collectStats(child, key + "." + quoteIdentifier(child.name()), reported, stats);
        }
        // A leaf without statistics is never pruned, which is always safe.
        if (column.isLeaf()
                && column.type().getFamily() != TypeId.Family.TEXT_ENCODED
                && reported.get(key) instanceof Map<?, ?> leaf
                && leaf.get("null_count") instanceof String nulls
                && leaf.get("num_values") instanceof String values) {
            boolean hasNan = Boolean.parseBoolean((String) leaf.get("has_nan"));
            String min = (String) leaf.get("min");
            String max = (String) leaf.get("max");
            ColumnBounds bounds = hasNan ? null : ColumnBounds.parse(column.type(), min, max);
            long nullCount = Long.parseLong(nulls);
            long valueCount = Long.parseLong(values) - nullCount;
            long bytes = Long.parseLong(String.valueOf(leaf.get("column_size_bytes")));
            stats.add(new ColumnStats(column.id(), valueCount, nullCount, bytes, hasNan, bounds));
        }
    }
}
