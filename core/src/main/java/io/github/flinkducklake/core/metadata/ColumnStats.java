package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statistics of one leaf column over a set of rows. DuckDB prunes files and answers queries
 * from statistics, so uncertain bounds are omitted.
 *
 * @param bounds null if there are no values, or if their range is not known
 */
public record ColumnStats(
        long columnId,
        long valueCount,
        long nullCount,
        long sizeBytes,
        boolean containsNan,
        @Nullable ColumnBounds bounds) {

    /** Computes the statistics of each leaf column of {@code rows}. */
    public static List<ColumnStats> of(RowBatch rows) {
        List<ColumnStats> stats = new ArrayList<>();
        rows.getVectors().forEach(vector -> collectLeafStats(vector, 0, stats));
        return stats;
    }

    /** As in Parquet, an empty or NULL list counts as one NULL in each leaf below it. */
    private static void collectLeafStats(
            ColumnVector vector, long emptyListCount, List<ColumnStats> stats) {
        if (vector.getColumn().isLeaf()) {
            stats.add(ofLeaf(vector, emptyListCount));
            return;
        }
        long childEmptyListCount = emptyListCount;
        for (int i = 0; vector.getTypeId() != TypeId.STRUCT && i < vector.size(); i++) {
            childEmptyListCount += vector.getOffset(i) == vector.getOffset(i + 1) ? 1 : 0;
        }
        for (ColumnVector child : vector.getChildren()) {
            collectLeafStats(child, childEmptyListCount, stats);
        }
    }

    private static ColumnStats ofLeaf(ColumnVector vector, long emptyListCount) {
        Object min = null;
        Object max = null;
        for (int i = 0; i < vector.size(); i++) {
            if (!vector.isNull(i)) {
                Object value = VectorValues.get(vector, i);
                min = min == null || VectorValues.compare(value, min) < 0 ? value : min;
                max = max == null || VectorValues.compare(value, max) > 0 ? value : max;
            }
        }
        var column = vector.getColumn();
        int valueCount = vector.size() - vector.getNullCount();
        long nullCount = vector.getNullCount() + emptyListCount;
        boolean containsNan = ColumnBounds.isNan(max);
        var bounds = min == null || max == null ? null : ColumnBounds.of(column.type(), min, max);
        return new ColumnStats(
                column.id(), valueCount, nullCount, vector.getByteSize(), containsNan, bounds);
    }

    /** Returns the bounds as values of the column's current {@code type}, or null if unknown. */
    public @Nullable ColumnBounds promoteBounds(LakeType type) {
        return bounds == null ? null : bounds.promoteTo(type);
    }
}
