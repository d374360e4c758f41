package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.VectorValues;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;

/**
 * One row of {@code ducklake_file_column_stats}, not yet validated. Other writers can store
 * statistics that contradict the file. An unknown count is -1.
 */
public record FileColumnStatistics(
        long fileId,
        long columnId,
        long valueCount,
        long nullCount,
        ColumnBounds.Text bounds,
        boolean mayContainNan) {
    static final String SELECT =
            "SELECT data_file_id, column_id, coalesce(value_count, -1), coalesce(null_count, -1),"
                    + " min_value, max_value, contains_nan FROM ducklake_file_column_stats WHERE"
                    + " table_id = ?";

    static FileColumnStatistics read(ResultSet row) throws SQLException {
        return new FileColumnStatistics(
                row.getLong(1),
                row.getLong(2),
                row.getLong(3),
                row.getLong(4),
                new ColumnBounds.Text(row.getString(5), row.getString(6)),
                row.getBoolean(7) || row.wasNull());
    }

    /** Describes why these statistics are impossible for {@code file}, or returns empty. */
    public Optional<String> findContradiction(DataFileEntry file, Column leaf) {
        // DuckDB stores two zero counts for an interval column.
        if (leaf.type().getFamily() != TypeId.Family.TEXT_ENCODED
                && valueCount >= 0
                && nullCount >= 0
                && valueCount + nullCount < file.rowCount()) {
            String counts = "count %s values and %s NULLs".formatted(valueCount, nullCount);
            return Optional.of(counts + " in " + file.rowCount() + " rows");
        }
        ColumnBounds parsed = ColumnBounds.parse(leaf.type(), bounds.min(), bounds.max());
        return parsed != null && VectorValues.compare(parsed.min(), parsed.max()) > 0
                ? Optional.of("have a minimum above the maximum")
                : Optional.empty();
    }

    /** Returns the statistics of the top-level column {@code leaf}, if pruning can rely on them. */
    public Optional<ColumnStats> toPruningStats(DataFileEntry file, Column leaf) {
        if (!bounds.listUnparsable(leaf.type()).isEmpty()
                || findContradiction(file, leaf).isPresent()
                || mayMisreadDirectory(file)) {
            return Optional.empty();
        }
        boolean mayHaveNan = mayContainNan && leaf.type().getFamily() == TypeId.Family.FLOAT;
        var parsed =
                mayHaveNan ? null : ColumnBounds.parse(leaf.type(), bounds.min(), bounds.max());
        return Optional.of(new ColumnStats(columnId, valueCount, nullCount, 0, mayHaveNan, parsed));
    }

    /**
     * DuckDB 1.5 derives the statistics of a column that an added file lacks from a directory name,
     * even from that of a transform. It also counts the string {@code NULL} there as NULL.
     */
    private boolean mayMisreadDirectory(DataFileEntry file) {
        return !file.mapping().isEmpty()
                && MappedField.find(file.mapping(), columnId)
                        .map(field -> field.isPartition() && valueCount == 0)
                        .orElse(true);
    }
}
