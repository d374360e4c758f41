package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.JsonUtil;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Uncommitted rows of one table, in files and in memory.
 *
 * @param table the table as the writer saw it; files and rows have the {@link #getFileTable} schema
 * @param keyColumnIds the primary key in ascending order if the rows are upserts and deletes, and
 *     empty if they are appended
 */
public record TableWriteResult(
        Table table, List<Long> keyColumnIds, List<WrittenFile> files, List<RowBatch> rows) {
    /** The option that has the key in serialized state. */
    private static final String KEY_OPTION = "flink_ducklake_key";

    public TableWriteResult(Table table, List<WrittenFile> files, List<RowBatch> rows) {
        this(table, List.of(), files, rows);
    }

    /** Returns upserts and deletes by {@code keyNames}, or appended rows if that list is empty. */
    public static TableWriteResult of(
            Table table, List<String> keyNames, List<WrittenFile> files, List<RowBatch> rows) {
        return new TableWriteResult(table, getKeyIds(table, keyNames), files, rows);
    }

    private static List<Long> getKeyIds(Table table, List<String> keyNames) {
        List<Column> key = ChangelogAdapter.getKeyColumns(table, keyNames);
        return key.stream().map(Column::id).sorted().toList();
    }

    /** Restores a result from its {@link #getFileTable}, whose layout and compression it keeps. */
    public static TableWriteResult fromFileTable(
            Table fileTable, List<WrittenFile> files, List<RowBatch> rows) throws IOException {
        List<Column> columns = new ArrayList<>(fileTable.columns());
        if (!columns.remove(Column.IS_DELETE)) {
            return new TableWriteResult(fileTable, files, rows);
        }
        Map<String, String> options = new HashMap<>(fileTable.options().values());
        List<Long> keyIds =
                List.of(JsonUtil.MAPPER.readValue(options.remove(KEY_OPTION), Long[].class));
        return new TableWriteResult(copyTable(fileTable, columns, options), keyIds, files, rows);
    }

    /**
     * Returns the schema and options of the files and rows. A changelog has {@link
     * Column#IS_DELETE} last, no layout because its order matters, and fast compression because it
     * is read only once.
     */
    public Table getFileTable() {
        if (!isChangelog()) {
            return table;
        }
        Map<String, String> options = new HashMap<>(table.options().values());
        options.put(LakeOption.PARQUET_COMPRESSION.getKey(), "snappy");
        options.put(KEY_OPTION, keyColumnIds.toString());
        return copyTable(table, Column.concat(table.columns(), Column.IS_DELETE), options);
    }

    private static Table copyTable(Table table, List<Column> columns, Map<String, String> options) {
        Table copy = table.withColumns(columns).withOptions(new LakeOptions(options));
        return copy.withLayout(TableLayout.NONE);
    }

    public boolean isChangelog() {
        return !keyColumnIds.isEmpty();
    }

    /** A delete has values only for its own key, so under another key it would look up NULLs. */
    public boolean hasKey(List<String> keyNames) {
        return getKeyIds(table, keyNames).equals(keyColumnIds);
    }

    public TableWriteResult withContent(List<WrittenFile> newFiles, List<RowBatch> newRows) {
        return new TableWriteResult(table, keyColumnIds, newFiles, newRows);
    }

    public boolean isEmpty() {
        return files.isEmpty() && rows.isEmpty();
    }

    public long getRowCount() {
        return getFileRowCount() + getInMemoryRowCount();
    }

    public long getFileRowCount() {
        return files.stream().mapToLong(WrittenFile::rowCount).sum();
    }

    public long getInMemoryRowCount() {
        return rows.stream().mapToLong(RowBatch::getRowCount).sum();
    }

    public long getInMemoryBytes() {
        return rows.stream().mapToLong(RowBatch::getByteSize).sum();
    }
}
