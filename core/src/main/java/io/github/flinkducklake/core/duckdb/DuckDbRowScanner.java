package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ArrowLayout.getFieldName;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildDecode;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildInitialDefault;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildProjection;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.getSourceAlias;
import static io.github.flinkducklake.core.duckdb.ScanSqlBuilder.buildReadParquet;

import io.github.flinkducklake.core.expression.Filter;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.parquet.FileScan;
import io.github.flinkducklake.core.parquet.RowScanner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.InMemoryRows;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/** Scans files with DuckDB's {@code read_parquet}, and in-memory rows through an Arrow view. */
public record DuckDbRowScanner(EmbeddedDuckDb duckDb) implements RowScanner {

    @Override
    public BatchReader scanFiles(FileScan scan, Filter filter, List<Column> outputColumns)
            throws IOException {
        DuckDbRelation rows = new ScanSqlBuilder(scan, duckDb.getFooterReader()).build();
        return new DuckDbBatchReader(
                duckDb, rows.withFilter(filter, scan.columns()), outputColumns);
    }

    @Override
    public BatchReader scanRows(
            InMemoryRows rows, List<Column> columns, Filter filter, List<Column> outputColumns)
            throws IOException {
        var select = new StringJoiner(", ", "SELECT ", " FROM " + RowBatchQueue.VIEW);
        for (int i = 0; i < columns.size(); i++) {
            select.add(buildValue(rows, columns.get(i)) + " AS " + getFieldName(i));
        }
        var queue = new RowBatchQueue(rows.rows());
        queue.endInput();
        var query = DuckDbRelation.ofInput(select.toString(), queue).withFilter(filter, columns);
        return new DuckDbBatchReader(duckDb, query, outputColumns);
    }

    private static String buildValue(InMemoryRows rows, Column target) {
        int index = Column.indexOf(rows.columns(), target.id());
        if (index < 0) {
            return buildInitialDefault(target);
        }
        Column written = rows.columns().get(index);
        String field = RowBatchQueue.VIEW + "." + getFieldName(index);
        String value = buildDecode(field, rows.rows().getVector(index).getColumn(), written);
        return buildProjection(value, MappedField.of(written), target);
    }

    @Override
    public BatchReader scanDeleteFile(DataFileEntry.DeleteFile file, Path path) throws IOException {
        var fields = duckDb.getFooterReader().readLayout(file.location(), path).schema().fields();
        boolean hasIds =
                fields.size() > 2 && fields.get(2).name().equals(Column.SNAPSHOT_ID.name());
        String from = buildReadParquet(List.of(path), fields.size());
        String sql =
                "SELECT s1 AS c0, greatest(%s, %s) AS c1 FROM %s"
                        .formatted(hasIds ? "s2" : "0", file.snapshotRange().begin(), from);
        var query = DuckDbRelation.ofFile(sql, file.location(), path);
        return new DuckDbBatchReader(duckDb, query, DeleteFileIO.ENTRY_COLUMNS);
    }

    @Override
    public List<String> listReferencedDataFiles(Path path) throws IOException {
        String sql = "SELECT DISTINCT s0 FROM " + buildReadParquet(List.of(path), 1);
        return duckDb.queryFile(path.toString(), sql, row -> row.getString(1));
    }

    /** Searches the text of the values, so that one query covers any nesting. */
    @Override
    public boolean hasNanoseconds(DataFileEntry file, Path path, String fieldName)
            throws IOException {
        var schema = duckDb.getFooterReader().readLayout(file.location(), path).schema();
        int index = schema.indexOfName(fieldName);
        if (index < 0 || schema.types().stream().noneMatch(type -> type.contains("_NS"))) {
            return false;
        }
        String from = buildReadParquet(List.of(path), schema.fields().size());
        String sql =
                "SELECT 1 FROM %s WHERE regexp_matches(CAST(%s AS VARCHAR), '%s') LIMIT 1"
                        .formatted(from, getSourceAlias(index), ":\\d\\d\\.\\d{7}");
        return !duckDb.queryFile(file.location(), sql, row -> true).isEmpty();
    }

    /** Reads each file of a failed query in full, and returns the first error. */
    Optional<IOException> findUnreadableFile(DuckDbRelation query, Exception failure) {
        for (var file : query.files().entrySet()) {
            String from = buildReadParquet(List.of(file.getValue()), 1);
            try (Connection connection = duckDb.connect();
                    var statement = connection.createStatement()) {
                // Unlike a SELECT, this is not streamed, so the driver reports the cause.
                statement.execute(
                        "SET VARIABLE probe = (SELECT max(hash(file)) FROM " + from + ")");
            } catch (SQLException e) {
                e.addSuppressed(failure);
                return Optional.of(EmbeddedDuckDb.newReadException(file.getKey(), e));
            }
        }
        return Optional.empty();
    }
}
