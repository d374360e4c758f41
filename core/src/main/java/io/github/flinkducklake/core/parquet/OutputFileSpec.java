package io.github.flinkducklake.core.parquet;

import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.util.List;
import java.util.UUID;

/**
 * Describes a file to be written.
 *
 * @param table the current table, which supplies the location, the options and the footer metadata
 * @param columns the file's columns, which may be older than the table's and include internal ones
 * @param path relative to the table's location
 * @param replacedFileNames the files whose rows and deletes this file replaces
 */
public record OutputFileSpec(
        Table table,
        List<Column> columns,
        String path,
        Partition partition,
        List<SortField> sortKeys,
        List<String> replacedFileNames) {
    /** Returns a unique name for a file that is registered as soon as it is written. */
    public static String generateFileName() {
        return "ducklake-" + UUID.randomUUID() + ".parquet";
    }

    public String getLocation() {
        return table.location() + path;
    }
}
