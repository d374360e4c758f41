package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The DuckLake format versions. A lake can be migrated at any time, without a snapshot. */
public enum FormatVersion {
    V1_0("1.0", ""),
    V1_1("1.1", "_ducklake_");

    /** A schema whose parent no longer exists counts as dropped. */
    private static final String NESTED_SCHEMAS =
            """
            (WITH RECURSIVE nested AS (
                SELECT schema_id, CAST(schema_name AS VARCHAR) AS schema_name, path, path_is_relative,
                    CASE WHEN parent_schema_id IS NULL THEN end_snapshot ELSE begin_snapshot END AS end_snapshot
                FROM ducklake_schema
                WHERE parent_schema_id IS NULL OR parent_schema_id NOT IN (SELECT schema_id FROM ducklake_schema)
                UNION ALL
                SELECT c.schema_id, CAST(n.schema_name || '.' || c.schema_name AS VARCHAR), c.path, c.path_is_relative,
                    coalesce(c.end_snapshot, n.end_snapshot)
                FROM ducklake_schema c JOIN nested n ON c.parent_schema_id = n.schema_id)
            SELECT * FROM nested)\
            """;

    private final String text;
    private final String prefix;

    FormatVersion(String text, String prefix) {
        this.text = text;
        this.prefix = prefix;
    }

    private static Optional<FormatVersion> find(String version) {
        return Stream.of(values()).filter(format -> format.text.equals(version)).findFirst();
    }

    /** Parses the value of the {@code format-version} option. */
    public static FormatVersion parseOption(String text) {
        String error =
                "'format-version' is '%s'. Use 1.0, which DuckDB 1.5 also opens, or 1.1, which"
                        + " needs DuckDB 2.0.";
        return find(PathUtil.trimWhitespace(text))
                .orElseThrow(() -> new ValidationException(error, text));
    }

    public static FormatVersion of(String version) {
        String error =
                "The lake has DuckLake format %s; only formats 1.0 and 1.1 are supported. Migrate"
                        + " an older lake with DuckDB, or upgrade the connector for a newer one.";
        return find(version).orElseThrow(() -> new LakeException(error, version));
    }

    /**
     * Returns the system columns of an inlined table. They are used without quotes, because SQLite
     * would treat a quoted name that does not exist as a string.
     */
    public List<String> getSystemColumns() {
        return List.of(getRowIdColumn(), getBeginColumn(), getEndColumn());
    }

    public String getRowIdColumn() {
        return prefix + "row_id";
    }

    public String getBeginColumn() {
        return prefix + "begin_snapshot";
    }

    public String getEndColumn() {
        return prefix + "end_snapshot";
    }

    /** Returns whether an inlined table cannot have a user's column with this name. */
    public boolean isReservedColumn(String column) {
        String name = SqlQuoting.toLowerCaseAscii(column);
        return getSystemColumns().contains(name)
                || name.equals(Column.ROW_ID.name())
                || name.equals(Column.SNAPSHOT_ID.name());
    }

    /** Rejects the column names that DuckDB rejects in this format. */
    public void validateColumnNames(List<Column> columns) {
        for (Column column : columns) {
            if (this != V1_0 && SqlQuoting.toLowerCaseAscii(column.name()).startsWith(prefix)) {
                throw new ValidationException(
                        "DuckLake format %s reserves the prefix %s. Rename the column '%s'.",
                        text, prefix, column.name());
            }
        }
    }

    public void validatePartitionKey(PartitionSpec.PartitionField key) {
        if (this == V1_0 && key.transform().countsFromEpoch()) {
            throw new ValidationException(
                    "The partition transform %s needs DuckLake format 1.1, and this lake has 1.0."
                            + " Use year, month, day and hour.",
                    key.formatTransform());
        }
    }

    /** Returns whether DuckDB 1.5 can open this format, so that its bugs must be avoided. */
    public boolean isReadableByDuckDb15() {
        return this == V1_0;
    }

    public boolean supportsNestedSchemas() {
        return this != V1_0;
    }

    /** Returns SQL for {@code ducklake_schema} in which nested schemas have dot-separated names. */
    public String getSchemaRelation() {
        return supportsNestedSchemas() ? NESTED_SCHEMAS : "ducklake_schema";
    }

    public boolean supportsViewColumnTags() {
        return this != V1_0;
    }

    /** Returns the assignments that mark updated bounds as inexact: a string's may be truncated. */
    public String getExactnessResetSql() {
        return this == V1_0 ? "" : ", min_is_exact = NULL, max_is_exact = NULL";
    }

    @Override
    public String toString() {
        return text;
    }
}
