package io.github.flinkducklake.core.metadata;

import java.util.List;

/** How a table's rows are partitioned into files, and sorted within each file. */
public record TableLayout(PartitionSpec partitionSpec, List<SortField> sortFields) {
    public static final TableLayout NONE = new TableLayout(PartitionSpec.NONE, List.of());

    public TableLayout withPartitionSpec(PartitionSpec spec) {
        return new TableLayout(spec, sortFields);
    }
}
