package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ArrowLayout.getFieldName;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildCast;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildInitialDefault;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildProjection;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.getSourceAlias;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.parquet.FileScan;
import io.github.flinkducklake.core.parquet.FileScan.LocalDataFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Translates a {@link FileScan} into one {@code read_parquet} for each group of similar files. */
final class ScanSqlBuilder {

    private static final Pattern WILDCARD = Pattern.compile("[*?\\[]");

    /** Files with equal keys are read by one {@code read_parquet}. */
    private record GroupKey(
            DuckDbFooterReader.Schema schema, List<MappedField> mapping, boolean hasDeletes) {}

    private final FileScan scan;
    private final Map<GroupKey, List<LocalDataFile>> groups = new LinkedHashMap<>();
    private long rowGroupCount;

    ScanSqlBuilder(FileScan scan, DuckDbFooterReader footerReader) throws IOException {
        this.scan = scan;
        for (LocalDataFile file : scan.files()) {
            var layout = footerReader.readLayout(file.entry().location(), file.path());
            rowGroupCount += layout.rowGroupCount();
            var key = new GroupKey(layout.schema(), file.entry().mapping(), file.hasDeletes());
            groups.computeIfAbsent(key, unused -> new ArrayList<>()).add(file);
        }
    }

    /**
     * Returns {@code files} as a function argument, with wildcards escaped. DuckDB parses one
     * string much faster than a list, and no path contains two consecutive slashes.
     */
    static String buildFileList(List<Path> files) {
        String paths = files.stream().map(Path::toString).collect(joining("//"));
        String patterns = WILDCARD.matcher(paths).replaceAll("[$0]");
        return "string_split(" + quoteLiteral(patterns) + ", '//')";
    }

    /** Returns a table reference whose first {@code columnCount} columns have source aliases. */
    static String buildReadParquet(List<Path> files, int columnCount) {
        var aliases =
                IntStream.range(0, columnCount).mapToObj(ProjectionSqlBuilder::getSourceAlias);
        return "read_parquet(%s, hive_partitioning = false) AS file(%s)"
                .formatted(buildFileList(files), aliases.collect(joining(", ")));
    }

    /** Returns true if the files average two row groups or more, so that most groups are full. */
    boolean hasFullRowGroups() {
        return rowGroupCount >= 2L * scan.files().size();
    }

    DuckDbRelation build() {
        var sql = new StringJoiner(" UNION ALL ");
        groups.forEach((key, files) -> sql.add(buildSelect(key, files)));
        Map<String, Path> paths = new LinkedHashMap<>();
        scan.files().forEach(file -> paths.put(file.entry().location(), file.path()));
        long rowsPerGroup = countRows(scan.files().stream()) / Math.max(1, rowGroupCount);
        return new DuckDbRelation(sql.toString(), this::attachDeletedRows, paths, rowsPerGroup);
    }

    private static long countRows(Stream<LocalDataFile> files) {
        return files.mapToLong(file -> file.entry().rowCount()).sum();
    }

    /** Sets the variable {@code deleted} to the bitmap of deleted rows. */
    private AutoCloseable attachDeletedRows(Connection connection) throws SQLException {
        int bitCount = (int) countRows(scan.files().stream().filter(LocalDataFile::hasDeletes));
        if (bitCount > 0) {
            byte[] bytes =
                    Arrays.copyOf(scan.deletedRows().toByteArray(), bitCount / Byte.SIZE + 1);
            // DuckDB numbers the bits of a byte from the most significant one.
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = (byte) (Integer.reverse(bytes[i]) >>> (Integer.SIZE - Byte.SIZE));
            }
            String sql = "SET VARIABLE deleted = CAST(CAST(? AS BLOB) AS BIT)";
            try (var statement = connection.prepareStatement(sql)) {
                statement.setBytes(1, bytes);
                statement.execute();
            }
        }
        return () -> {};
    }

    private String buildSelect(GroupKey key, List<LocalDataFile> files) {
        List<MappedField> fields = key.schema.fields();
        if (key.mapping.isEmpty() && fields.stream().allMatch(f -> f.id() == MappedField.NO_ID)) {
            throw new LakeException(
                    "%s has neither field ids nor a column mapping. Register it again with"
                            + " ducklake_add_data_files in DuckDB.",
                    files.get(0).entry().location());
        }
        var select = new StringJoiner(", ", "SELECT ", " FROM ");
        for (int i = 0; i < scan.columns().size(); i++) {
            select.add(buildValue(scan.columns().get(i), key, files) + " AS " + getFieldName(i));
        }
        var where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
        if (scan.endRow() != Long.MAX_VALUE) {
            where.add("file_row_number >= " + scan.firstRow());
            where.add("file_row_number < " + scan.endRow());
        }
        if (key.hasDeletes) {
            String bit = buildPerFileLong(files, LocalDataFile::firstBit) + " + file_row_number";
            where.add("get_bit(getvariable('deleted'), CAST(" + bit + " AS INTEGER)) = 0");
        }
        if (files.stream().anyMatch(file -> file.entry().getLastSnapshotId() > scan.snapshotId())) {
            where.add(buildValue(Column.SNAPSHOT_ID, key, files) + " <= " + scan.snapshotId());
        }
        List<Path> paths = files.stream().map(LocalDataFile::path).toList();
        return select + buildReadParquet(paths, fields.size()) + where;
    }

    private static String buildValue(Column column, GroupKey key, List<LocalDataFile> files) {
        List<MappedField> fields = key.mapping.isEmpty() ? key.schema.fields() : key.mapping;
        MappedField field = MappedField.find(fields, column.id()).orElse(null);
        Optional<String> stored = Optional.empty();
        if (field != null && field.isPartition()) {
            var values = new StringJoiner(", ", "[", "]");
            files.forEach(file -> values.add(buildPartitionLiteral(file, field.name(), column)));
            return buildCast(buildElementOfFile(values.toString()), column);
        }
        if (field != null) {
            int index =
                    key.mapping.isEmpty()
                            ? fields.indexOf(field)
                            : key.schema.indexOfName(field.name());
            if (index >= 0) {
                stored = Optional.of(buildProjection(getSourceAlias(index), field, column));
            }
        }
        if (column.equals(Column.ROW_ID)) {
            return stored.orElseGet(() ->
                    buildPerFileLong(files, file -> file.entry().rowIdStart())
                            + " + file_row_number");
        }
        if (column.equals(Column.SNAPSHOT_ID)) {
            // Readers use the stored id only in a partial file, and only from its begin snapshot.
            String begin = buildPerFileLong(files, file -> file.entry().snapshotRange().begin());
            String last = buildPerFileLong(files, file -> file.entry().getLastSnapshotId());
            return stored.map(id -> "least(greatest(%s, %s), %s)".formatted(id, begin, last))
                    .orElse(begin);
        }
        if (column.equals(Column.DELETE_POSITION)) {
            return "file_row_number";
        }
        return stored.orElseGet(() -> buildInitialDefault(column));
    }

    /** Returns the value of the directory {@code key=value} as DuckDB 2.0 reads it. */
    private static String buildPartitionLiteral(LocalDataFile file, String key, Column column) {
        String text = PathUtil.getPartitionValue(file.entry().location(), key);
        boolean isNull =
                text.equals(Partition.NULL_IN_PATH)
                        || (column.getTypeId() != TypeId.VARCHAR
                                && (text.isEmpty() || text.equalsIgnoreCase("null")));
        return isNull ? "NULL" : quoteLiteral(PathUtil.decodePercentEscapes(text));
    }

    /** Returns the current file's {@code value}. One string parses faster than a list literal. */
    private static String buildPerFileLong(
            List<LocalDataFile> files, Function<LocalDataFile, @Nullable Object> value) {
        var list = new StringJoiner(", ", "CAST('[", "]' AS BIGINT[])");
        files.forEach(file -> list.add(Objects.toString(value.apply(file), "NULL")));
        return buildElementOfFile(list.toString());
    }

    private static String buildElementOfFile(String list) {
        return "(" + list + ")[CAST(file_index AS BIGINT) + 1]";
    }
}
