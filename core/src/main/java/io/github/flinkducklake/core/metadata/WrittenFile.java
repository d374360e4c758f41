package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.types.Column;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;

/** A complete, durable Parquet file. {@code path} is relative to the table's location. */
public record WrittenFile(
        String path,
        long rowCount,
        long sizeBytes,
        long footerSize,
        List<ColumnStats> stats,
        Partition partition) {
    /** Returns the minimum and maximum of an integer {@code column}, which must have bounds. */
    public LongSummaryStatistics getValueRange(Column column) {
        var columnStats = stats.stream().filter(s -> s.columnId() == column.id()).findFirst();
        ColumnBounds bounds = columnStats.map(ColumnStats::bounds).orElseThrow();
        return LongStream.of((Long) bounds.min(), (Long) bounds.max()).summaryStatistics();
    }

    /** Replaces {@link PartitionSpec#UNASSIGNED_ID}, and no other id, with that of the spec. */
    public WrittenFile withPartitionSpec(PartitionSpec spec) {
        if (partition.specId() != PartitionSpec.UNASSIGNED_ID) {
            return this;
        }
        var assigned = new Partition(spec.id(), partition.values());
        return new WrittenFile(path, rowCount, sizeBytes, footerSize, stats, assigned);
    }
}
