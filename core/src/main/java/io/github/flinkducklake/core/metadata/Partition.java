package io.github.flinkducklake.core.metadata;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The partition of a file: one value per field of the spec, in DuckDB's text format. */
public record Partition(long specId, List<@Nullable String> values) {
    public static final Partition NONE = new Partition(PartitionSpec.NONE.id(), List.of());

    /** Represents NULL in the name of a partition directory. */
    public static final String NULL_IN_PATH = "__HIVE_DEFAULT_PARTITION__";

    /** Returns the value for {@code partition_id}, which is null for an unpartitioned file. */
    public @Nullable Long getStoredSpecId() {
        return specId == NONE.specId ? null : specId;
    }
}
