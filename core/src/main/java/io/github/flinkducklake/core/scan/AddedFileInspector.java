package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Inspects files that {@code ducklake_add_data_files} registered with a column mapping. */
public final class AddedFileInspector {

    private AddedFileInspector() {}

    /**
     * Returns the first of {@code columns} that DuckDB 1.5 and 2.0 read differently from {@code
     * file}. For a string column, 1.5 reads the directory {@code key=NULL} as NULL, and 2.0 as
     * text. For a microsecond timestamp column, 1.5 truncates nanoseconds, and 2.0 rounds them.
     */
    public static Optional<Column> findVersionDependentColumn(
            ParquetEngine engine, FileIO fileIO, DataFileEntry file, List<Column> columns)
            throws IOException {
        String location = file.location();
        try (var cache = new LocalFileCache(engine, fileIO)) {
            for (Column column : columns) {
                MappedField field = MappedField.find(file.mapping(), column.id()).orElse(null);
                if (field != null && field.isPartition()) {
                    if (column.getTypeId() == TypeId.VARCHAR
                            && PathUtil.getPartitionValue(location, field.name())
                                    .equalsIgnoreCase("null")) {
                        return Optional.of(column);
                    }
                } else if (field != null && containsCoarseTimestamp(column)) {
                    Path path = cache.getLocalPath(location);
                    if (engine.getScanner().hasNanoseconds(file, path, field.name())) {
                        return Optional.of(column);
                    }
                }
            }
            return Optional.empty();
        }
    }

    private static boolean containsCoarseTimestamp(Column column) {
        return column.flatten()
                .map(Column::getTypeId)
                .anyMatch(id ->
                        id.getFamily() == TypeId.Family.TIMESTAMP && id != TypeId.TIMESTAMP_NS);
    }
}
