package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.Table;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The engine-neutral configuration that a sink's writers, aggregator and committer share.
 *
 * @param targets the tables that each commit changes in one snapshot
 * @param generation raised by the user to accept one gap or overlap with the restored state
 * @param maxInlinedRows overrides the table's {@code data_inlining_row_limit}, unless null
 * @param flushRowCount the inlined row count that triggers a flush; 0 if flushing is disabled
 */
public record SinkConfig(
        List<TargetTable> targets,
        WriteMode mode,
        int generation,
        @Nullable Integer maxInlinedRows,
        long flushRowCount,
        @Nullable String author,
        @Nullable String message)
        implements Serializable {
    private static final long DEFAULT_MAX_INLINED_ROWS = 10_000;

    /** Returns the only target, which may have been renamed, or the one named as {@code table}. */
    public TargetTable getTarget(Table table) {
        for (TargetTable target : targets) {
            if (targets.size() == 1 || target.name().equals(table.name())) {
                return target;
            }
        }
        throw new LakeException("Table %s is not a target of this sink. Add it.", table.name());
    }

    public String formatTableNames() {
        return String.join(", ", targets.stream().map(t -> t.name().toString()).toList());
    }

    /** Returns the maximum number of rows that one commit inlines into {@code table}. */
    public long getInliningLimit(Table table) {
        if (maxInlinedRows != null) {
            return maxInlinedRows;
        }
        return table.options().getInliningRowLimit().orElse(DEFAULT_MAX_INLINED_ROWS);
    }
}
