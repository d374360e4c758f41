package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.Table;

/** Chooses row group sizes, in bytes of in-memory rows. A writer buffers one entire row group. */
public final class RowGroupSizer {

    private static final long DEFAULT_BYTES = 32L << 20;
    private static final long FANOUT_BYTES = 8L << 20;
    private static final long MIN_FANOUT_ROWS = 32_768;
    private static final long PIPELINED_BYTES = 4L << 20;
    private static final long LONG_VALUE_BYTES = 64;

    /**
     * DuckDB never splits a chunk of 2,048 rows, so row groups of rows this large can grow with
     * each merge, and must start small.
     */
    private static final long LARGE_ROW_BYTES = 32L << 10;

    /** DuckDB copies each column twice. Above this size, each copy allocates new pages. */
    private static final long MAX_COLUMN_BYTES = 8L << 20;

    /**
     * Below this ratio, a row group has too few values to amortize its dictionaries. NULLs take no
     * space in DuckDB's copies, so the row group can be larger.
     */
    private static final double SPARSE_NON_NULL_RATIO = 0.2;

    private RowGroupSizer() {}

    public static long getDefaultBytes(Table table) {
        var configured = table.options().getLong(LakeOption.PARQUET_ROW_GROUP_SIZE_BYTES);
        return configured.orElse(DEFAULT_BYTES);
    }

    public static boolean isLargeRow(long rowBytes) {
        return rowBytes >= LARGE_ROW_BYTES;
    }

    /** Returns the size for a writer's only file: twice the default for sparse rows. */
    public static long getSingleFileBytes(RowSizeEstimate estimate, Table table, long requested) {
        boolean isSparse = estimate.nonNullRatio() < SPARSE_NON_NULL_RATIO;
        boolean isDefault = requested == DEFAULT_BYTES && !hasFixedSize(table);
        return isSparse && isDefault ? 2 * requested : requested;
    }

    /** Reduces the {@code requested} size for large rows, and for one dominant column. */
    public static long limitForRows(RowSizeEstimate estimate, Table table, long requested) {
        long maxBytes = requested;
        if (isLargeRow(estimate.rowBytes())) {
            maxBytes = FANOUT_BYTES;
        } else if (estimate.widestColumnBytes() >= LONG_VALUE_BYTES) {
            maxBytes = MAX_COLUMN_BYTES * estimate.rowBytes() / estimate.widestColumnBytes();
        }
        return maxBytes < requested ? limitToDefault(table, maxBytes) : requested;
    }

    /** Returns the row size at which a default row group has {@code rowsPerGroup} rows. */
    static long estimateRowBytes(long rowsPerGroup) {
        return DEFAULT_BYTES / Math.max(1, rowsPerGroup);
    }

    /** Returns the size for one of several files that are open at the same time. */
    public static long getFanoutBytes(Table table, long rowBytes) {
        return limitToDefault(table, Math.max(FANOUT_BYTES, MIN_FANOUT_ROWS * rowBytes));
    }

    /** Returns the size for slowly arriving rows, so that few remain to encode at the end. */
    public static long getPipelinedBytes(Table table) {
        return limitToDefault(table, PIPELINED_BYTES);
    }

    /** Caps {@code requested} at the default. A table with a fixed size always gets that size. */
    public static long limitToDefault(Table table, long requested) {
        return hasFixedSize(table) ? getDefaultBytes(table) : Math.min(DEFAULT_BYTES, requested);
    }

    /** Returns true if the lake's options set the size, or if the table is sorted. */
    private static boolean hasFixedSize(Table table) {
        return table.options().getLong(LakeOption.PARQUET_ROW_GROUP_SIZE_BYTES).isPresent()
                || table.options().getLong(LakeOption.PARQUET_ROW_GROUP_SIZE).isPresent()
                || !table.layout().sortFields().isEmpty();
    }
}
