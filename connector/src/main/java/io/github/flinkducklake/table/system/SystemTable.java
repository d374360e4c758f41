package io.github.flinkducklake.table.system;

import static io.github.flinkducklake.table.TableOptionMapper.toFlinkOptions;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.ddl.LakeOptionStore;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.jspecify.annotations.Nullable;

/** The read-only tables that describe a table. A constant's name is its suffix: {@code t$files}. */
@Internal
public enum SystemTable {
    SNAPSHOTS(
            "snapshot_id BIGINT, snapshot_time TIMESTAMP_LTZ(6), changes STRING, author STRING,"
                    + " commit_message STRING, commit_extra_info STRING"),
    FILES(
            "file_id BIGINT, path STRING, partition_values ARRAY<STRING>, record_count BIGINT,"
                    + " deleted_count BIGINT, file_size_bytes BIGINT, begin_snapshot BIGINT,"
                    + " delete_file STRING"),
    OPTIONS("name STRING, option_value STRING, option_scope STRING");

    private static final String MARKER_OPTION = "system-table";

    private final String rowType;

    SystemTable(String fields) {
        rowType = "ROW<" + fields + ">";
    }

    /** Returns the system table whose {@link #toCatalogTable} created {@code table}, if any. */
    public static Optional<SystemTable> of(CatalogBaseTable table) {
        return Optional.ofNullable(table.getOptions().get(MARKER_OPTION)).map(SystemTable::valueOf);
    }

    public CatalogTable toCatalogTable() {
        var type = DataTypes.of(LogicalTypeParser.parse(rowType, getClass().getClassLoader()));
        return CatalogTable.newBuilder()
                .schema(Schema.newBuilder().fromRowDataType(type).build())
                .options(Map.of(MARKER_OPTION, name()))
                .build();
    }

    /** {@code $snapshots} also exists for a dropped table, so that users can recover its rows. */
    public boolean existsFor(Lake lake, TableName table) throws IOException {
        return this == SNAPSHOTS
                ? lake.newSnapshotResolver().hasEverExisted(table)
                : lake.findTable(table).isPresent();
    }

    List<RowData> readRows(Lake lake, TableName table) throws IOException {
        return switch (this) {
            case SNAPSHOTS ->
                    lake.newSnapshotResolver().listTableSnapshots(table).stream()
                            .map(SystemTable::toSnapshotRow)
                            .toList();
            case FILES ->
                    lake.newInspector().findTableFiles(lake.requireTable(table).uuid()).stream()
                            .flatMap(tableFiles -> tableFiles.files().stream())
                            .map(SystemTable::toFileRow)
                            .toList();
            case OPTIONS -> readOptions(lake, table);
        };
    }

    private static RowData toSnapshotRow(Snapshot snapshot) {
        var time = TimestampData.fromInstant(snapshot.time());
        CommitInfo info = snapshot.commitInfo();
        String changes = snapshot.changes();
        return createRow(
                snapshot.id(), time, changes, info.author(), info.message(), info.extraInfo());
    }

    private static RowData toFileRow(DataFileEntry file) {
        var partition = file.partition().values().stream().map(StringData::fromString);
        var liveDeletes = file.deleteFiles().stream().filter(each -> each.snapshotRange().isLive());
        return createRow(
                file.id(),
                file.location(),
                new GenericArrayData(partition.toArray(StringData[]::new)),
                file.rowCount(),
                file.getDeletedRowCount(),
                file.sizeBytes(),
                file.snapshotRange().begin(),
                liveDeletes.map(DataFileEntry.DeleteFile::location).findFirst().orElse(null));
    }

    private static List<RowData> readOptions(Lake lake, TableName name) throws IOException {
        var lakeOptions = lake.newOptionStore().getOptions(LakeOptionStore.OptionTarget.LAKE);
        var schema = lake.newSchemaDdl(CommitInfo.EMPTY).findProperties(name.schema());
        var table = lake.newTableDdl(CommitInfo.EMPTY).findDescription(name);
        // A narrower scope overwrites the rows of a wider one.
        Map<String, RowData> rows = new TreeMap<>();
        putOptionRows(rows, "lake", toFlinkOptions(lakeOptions));
        schema.ifPresent(found -> putOptionRows(rows, "schema", toFlinkOptions(found.options())));
        table.ifPresent(found -> putOptionRows(rows, "table", toFlinkOptions(found.definition())));
        return List.copyOf(rows.values());
    }

    private static void putOptionRows(
            Map<String, RowData> rows, String scope, Map<String, String> options) {
        options.forEach((key, value) -> rows.put(key, createRow(key, value, scope)));
    }

    private static RowData createRow(@Nullable Object... values) {
        var row = new GenericRowData(values.length);
        for (int i = 0; i < values.length; i++) {
            row.setField(i, values[i] instanceof String s ? StringData.fromString(s) : values[i]);
        }
        return row;
    }
}
