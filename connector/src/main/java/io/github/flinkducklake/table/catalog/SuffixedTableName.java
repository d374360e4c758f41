package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.table.system.SystemTable;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.flink.table.catalog.ObjectPath;
import org.jspecify.annotations.Nullable;

/**
 * A table name in a query, split into the base table and its optional suffix, as in {@code t$files}
 * or {@code t$snapshot_5}. A real table with the full name takes precedence.
 */
record SuffixedTableName(
        TableName baseTable, @Nullable SystemTable systemTable, @Nullable Long snapshotId) {
    private static final Pattern SUFFIX =
            Pattern.compile("(?is)(.+)\\$(?:(snapshots|files|options)|snapshot_(\\d{1,18}))");

    /** Converts {@code path} without interpreting a suffix. */
    static TableName toTableName(ObjectPath path) {
        return new TableName(path.getDatabaseName(), path.getObjectName());
    }

    static SuffixedTableName parse(ObjectPath path) {
        var matcher = SUFFIX.matcher(path.getObjectName());
        if (!matcher.matches()) {
            return new SuffixedTableName(toTableName(path), null, null);
        }
        var baseTable = new TableName(path.getDatabaseName(), matcher.group(1));
        if (matcher.group(2) == null) {
            return new SuffixedTableName(baseTable, null, Long.valueOf(matcher.group(3)));
        }
        var systemTable = SystemTable.valueOf(matcher.group(2).toUpperCase(Locale.ROOT));
        return new SuffixedTableName(baseTable, systemTable, null);
    }
}
