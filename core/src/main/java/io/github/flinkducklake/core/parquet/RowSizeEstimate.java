package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import java.util.List;

/**
 * An estimate of the rows of a new file, made from a sample.
 *
 * @param rowBytes the average in-memory size of a row
 * @param widestColumnBytes the part of {@code rowBytes} in the largest column, or 0 if unknown
 * @param nonNullRatio the fraction of the values that are not NULL
 * @param isBatchInput true if the rows arrive as {@link RowBatch}es, whose byte size is bounded.
 *     From a file, DuckDB reads 2,048 rows at a time regardless of their size.
 */
public record RowSizeEstimate(
        long minRowCount,
        long rowBytes,
        long widestColumnBytes,
        double nonNullRatio,
        boolean isBatchInput) {

    /** A low estimate of the ratio of in-memory size to Parquet size. */
    public static final int COMPRESSION_RATIO = 2;

    public static RowSizeEstimate of(RowBatch sample) {
        long rowCount = sample.getRowCount();
        List<ColumnVector> vectors = sample.getVectors();
        long widest = vectors.stream().mapToLong(ColumnVector::getByteSize).max().orElseThrow();
        double nullCount = vectors.stream().mapToLong(ColumnVector::getNullCount).sum();
        double nonNullRatio = 1 - nullCount / (rowCount * vectors.size());
        long rowBytes = sample.getByteSize() / rowCount;
        return new RowSizeEstimate(rowCount, rowBytes, widest / rowCount, nonNullRatio, true);
    }

    /**
     * Estimates the rows of Parquet files. In memory, even a NULL takes its column's width.
     *
     * @param rowsPerGroup the size of a full row group, which reveals large, compressible rows
     */
    public static RowSizeEstimate ofFiles(
            FileScan scan, long fileBytes, long rowsPerGroup, double nonNullRatio) {
        long minRowBytes = 0;
        for (Column column : scan.columns()) {
            int width = column.getTypeId().getByteWidth();
            minRowBytes += width == 0 ? Integer.BYTES : width;
        }
        long rowBytes = Math.max(minRowBytes, fileBytes * COMPRESSION_RATIO / scan.rowCount());
        long bytesByGroupSize = RowGroupSizer.estimateRowBytes(rowsPerGroup);
        if (RowGroupSizer.isLargeRow(bytesByGroupSize)) {
            rowBytes = Math.max(rowBytes, bytesByGroupSize);
        }
        return new RowSizeEstimate(scan.rowCount(), rowBytes, 0, nonNullRatio, false);
    }
}
