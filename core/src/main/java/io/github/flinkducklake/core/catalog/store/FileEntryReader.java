package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.core.catalog.JdbcSession.readLifetime;
import static io.github.flinkducklake.core.catalog.JdbcSession.readLocation;
import static io.github.flinkducklake.core.catalog.JdbcSession.readNullableLong;
import static java.util.stream.Collectors.groupingBy;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.DataFileEntry.DeleteFile;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads {@code ducklake_data_file}, with each file's delete files, partition and statistics. */
public record FileEntryReader(JdbcSession session, CatalogDialect dialect) {
    private static final String RANGE = " WHERE table_id = ? AND data_file_id >= ? ORDER BY ";

    /** A data or delete file that some snapshot contains, as the catalog describes it. */
    public record FileReference(
            String location,
            long sizeBytes,
            long rowCount,
            @Nullable Long footerSize,
            boolean isLive) {}

    private record MappingRow(long id, long parentId, MappedField field) {}

    /** Lists the files of {@code table} in all retained snapshots, ordered by id. */
    public List<DataFileEntry> listAll(Table table) throws SQLException {
        var deletes = new InlinedDeleteStore(session, dialect, table.id());
        return listFrom(table, 0, deletes.countByFile());
    }

    /** Like {@link #listAll}, but reports no inlined deletes, which can take long to count. */
    public List<DataFileEntry> listWithoutInlinedDeletes(Table table) throws SQLException {
        return listFrom(table, 0, Map.of());
    }

    public List<DataFileEntry> listLive(Table table) throws SQLException {
        return listAll(table).stream().filter(file -> file.snapshotRange().isLive()).toList();
    }

    /** Lists the files that {@code snapshot} has added so far, which have no inlined deletes. */
    public List<DataFileEntry> listAddedBy(PendingSnapshot snapshot, Table table)
            throws SQLException {
        return listFrom(table, snapshot.getFirstFileId(), Map.of());
    }

    private List<DataFileEntry> listFrom(Table table, long firstId, Map<Long, Long> deleteCounts)
            throws SQLException {
        Object[] range = {table.id(), firstId};
        String sql =
                "SELECT data_file_id, delete_file_id, path, path_is_relative, delete_count,"
                        + " file_size_bytes, begin_snapshot, end_snapshot, format FROM"
                        + " ducklake_delete_file";
        var deleteFiles =
                session.queryGrouped(sql + RANGE + "2", row -> readDeleteFile(table, row), range);
        sql =
                "SELECT data_file_id, partition_value, partition_key_index FROM"
                        + " ducklake_file_partition_value";
        Map<Long, List<@Nullable String>> values =
                session.queryGrouped(sql + RANGE + "3", row -> row.getString(2), range);
        Map<Long, List<MappedField>> mappings = readMappings(table.id());
        sql =
                "SELECT data_file_id, path, path_is_relative, record_count, file_size_bytes,"
                        + " begin_snapshot, end_snapshot, partial_max, row_id_start, partition_id,"
                        + " coalesce(mapping_id, -1) FROM ducklake_data_file";
        return session.queryList(
                sql + RANGE + "1",
                row -> {
                    long id = row.getLong(1);
                    return new DataFileEntry(
                            id,
                            readLocation(table.location(), row, 2),
                            row.getLong(4),
                            row.getLong(5),
                            readLifetime(row, 6),
                            readNullableLong(row, 8),
                            readNullableLong(row, 9),
                            readPartition(row, values.getOrDefault(id, List.of())),
                            mappings.getOrDefault(row.getLong(11), List.of()),
                            deleteFiles.getOrDefault(id, List.of()),
                            deleteCounts.getOrDefault(id, 0L));
                },
                range);
    }

    private static DeleteFile readDeleteFile(Table table, ResultSet row) throws SQLException {
        String location = readLocation(table.location(), row, 3);
        SnapshotRange range = readLifetime(row, 7);
        boolean isVector = "puffin".equals(row.getString(9));
        return new DeleteFile(
                row.getLong(2), location, row.getLong(5), row.getLong(6), range, isVector);
    }

    private static Partition readPartition(ResultSet row, List<@Nullable String> values)
            throws SQLException {
        long id = row.getLong(10);
        boolean hasSpec = !row.wasNull() && !PendingReplacementStore.isSentinelPartitionId(id);
        return new Partition(hasSpec && !values.isEmpty() ? id : Partition.NONE.specId(), values);
    }

    /** Returns the top-level fields of each name mapping of a table, by mapping id. */
    private Map<Long, List<MappedField>> readMappings(long tableId) throws SQLException {
        String sql =
                "SELECT n.mapping_id, column_id, coalesce(parent_column, -1), source_name,"
                    + " target_field_id, is_partition FROM ducklake_name_mapping n JOIN"
                    + " ducklake_column_mapping m ON m.mapping_id = n.mapping_id WHERE table_id = ?"
                    + " ORDER BY 2";
        Map<Long, List<MappedField>> mappings = new HashMap<>();
        var rowsById = session.queryGrouped(sql, FileEntryReader::readMappingRow, tableId);
        for (var mapping : rowsById.entrySet()) {
            var byParent = mapping.getValue().stream().collect(groupingBy(MappingRow::parentId));
            mappings.put(mapping.getKey(), buildFields(-1, byParent));
        }
        return mappings;
    }

    private static MappingRow readMappingRow(ResultSet row) throws SQLException {
        var field = new MappedField(row.getString(4), row.getLong(5), row.getBoolean(6), List.of());
        return new MappingRow(row.getLong(2), row.getLong(3), field);
    }

    private static List<MappedField> buildFields(
            long parent, Map<Long, List<MappingRow>> byParent) {
        List<MappedField> fields = new ArrayList<>();
        for (MappingRow row : byParent.getOrDefault(parent, List.of())) {
            MappedField field = row.field;
            List<MappedField> children = buildFields(row.id, byParent);
            fields.add(new MappedField(field.name(), field.id(), field.isPartition(), children));
        }
        return List.copyOf(fields);
    }

    /** Lists the files of all tables, whose {@code locations} are given by table id. */
    public List<FileReference> listReferences(Map<Long, String> locations) throws SQLException {
        String select =
                "SELECT table_id, path, path_is_relative, file_size_bytes, footer_size, CASE WHEN"
                        + " end_snapshot IS NULL THEN 1 ELSE 0 END";
        return session.queryList(
                "%1$s, record_count FROM ducklake_data_file UNION ALL %1$s, delete_count FROM ducklake_delete_file"
                        .formatted(select),
                row ->
                        new FileReference(
                                readLocation(locations.getOrDefault(row.getLong(1), ""), row, 2),
                                row.getLong(4),
                                row.getLong(7),
                                readNullableLong(row, 5),
                                row.getInt(6) == 1));
    }

    /** Returns the statistics of {@code leaf} for each file of {@code table} that has some. */
    public List<FileColumnStatistics> listStatistics(Table table, Column leaf) throws SQLException {
        String sql = FileColumnStatistics.SELECT + " AND column_id = ?";
        return session.queryList(sql, FileColumnStatistics::read, table.id(), leaf.id());
    }

    /** Streams the statistics of each file and column. {@code action} must not use the catalog. */
    public void forEachStatistics(Table table, Consumer<FileColumnStatistics> action)
            throws SQLException {
        String sql = FileColumnStatistics.SELECT;
        session.forEachRow(sql, row -> action.accept(FileColumnStatistics.read(row)), table.id());
    }
}
