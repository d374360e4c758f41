package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ScanSqlBuilder.buildFileList;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.util.stream.Collectors.toSet;

import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.parquet.FooterMetadata;
import io.github.flinkducklake.core.parquet.FooterSchemaExtractor;
import io.github.flinkducklake.core.parquet.ParquetFooterReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads footers with DuckDB's {@code parquet_*} table functions. */
public final class DuckDbFooterReader implements ParquetFooterReader {

    private static final int MAX_CACHED_SCHEMAS = 64;

    /** A file's top-level fields, and the DuckDB types of all its schema elements. */
    record Schema(List<MappedField> fields, List<String> types) {

        /** Returns the index of the first field with this name, ignoring ASCII case, or -1. */
        int indexOfName(String name) {
            var names = fields.stream().map(field -> toLowerCaseAscii(field.name())).toList();
            return names.indexOf(toLowerCaseAscii(name));
        }
    }

    record FileLayout(Schema schema, long rowGroupCount) {}

    private record Element(String name, int childCount, long id, boolean repeated, String type) {}

    private final EmbeddedDuckDb duckDb;
    private final Map<ByteBuffer, Schema> schemaCache = new HashMap<>();

    DuckDbFooterReader(EmbeddedDuckDb duckDb) {
        this.duckDb = duckDb;
    }

    /** Queries DuckDB once for each distinct schema. An error names {@code location}. */
    FileLayout readLayout(String location, Path file) throws IOException {
        var rawSchema = FooterSchemaExtractor.extract(file).orElse(null);
        if (rawSchema == null) {
            return new FileLayout(readSchema(location, file), 1);
        }
        if (schemaCache.size() > MAX_CACHED_SCHEMAS) {
            schemaCache.clear();
        }
        Schema schema = schemaCache.get(rawSchema.bytes());
        if (schema == null) {
            schema = readSchema(location, file);
            schemaCache.put(rawSchema.bytes(), schema);
        }
        return new FileLayout(schema, rawSchema.rowGroupCount());
    }

    private Schema readSchema(String location, Path file) throws IOException {
        String sql =
                """
                SELECT name, num_children, coalesce(field_id, -1), repetition_type = 'REPEATED',
                    coalesce(duckdb_type, '') FROM parquet_schema(%s) ORDER BY column_id\
                """
                        .formatted(buildFileList(List.of(file)));
        List<Element> elements = duckDb.queryFile(location, sql, DuckDbFooterReader::toElement);
        Iterator<Element> remaining = elements.iterator();
        List<MappedField> fields = readChildren(remaining.next(), remaining);
        return new Schema(fields, elements.stream().map(Element::type).toList());
    }

    private static Element toElement(ResultSet row) throws SQLException {
        return new Element(
                row.getString(1),
                row.getInt(2),
                row.getLong(3),
                row.getBoolean(4),
                row.getString(5));
    }

    private static List<MappedField> readChildren(Element parent, Iterator<Element> remaining) {
        List<MappedField> fields = new ArrayList<>();
        for (int i = 0; i < parent.childCount; i++) {
            Element child = remaining.next();
            List<MappedField> nested = readChildren(child, remaining);
            // The repeated group between a list or map and its elements is not a column.
            if (child.repeated && child.id == MappedField.NO_ID && parent.id != MappedField.NO_ID) {
                fields.addAll(nested);
            } else {
                fields.add(new MappedField(child.name, child.id, false, nested));
            }
        }
        return fields;
    }

    @Override
    public Counts readCounts(Path file) throws IOException {
        String sql = "SELECT num_rows, footer_size FROM parquet_file_metadata(%s)";
        return query(sql, file, row -> new Counts(row.getLong(1), row.getLong(2))).get(0);
    }

    /** Returns the fraction of the file's values that are not NULL. */
    double readNonNullRatio(Path file) throws IOException {
        String sql =
                """
                SELECT coalesce(1 - sum(stats_null_count) / nullif(sum(num_values), 0), 1)
                FROM parquet_metadata(%s)\
                """;
        return query(sql, file, row -> row.getDouble(1)).get(0);
    }

    @Override
    public Footer readFooter(Path file) throws IOException {
        List<MappedField> fields = readSchema(file.toString(), file).fields();
        Set<Long> fieldIds = fields.stream().map(MappedField::id).collect(toSet());
        String sql = "SELECT decode(value) FROM parquet_kv_metadata(%s) WHERE key = ";
        var json = query(sql + quoteLiteral(FooterMetadata.KEY), file, row -> row.getString(1));
        FooterMetadata metadata = json.isEmpty() ? null : FooterMetadata.parse(json.get(0));
        Counts counts = readCounts(file);
        return new Footer(counts.rowCount(), counts.footerSize(), fieldIds, metadata);
    }

    private <T> List<T> query(String sqlFormat, Path file, EmbeddedDuckDb.RowReader<T> reader)
            throws IOException {
        String sql = sqlFormat.formatted(buildFileList(List.of(file)));
        return duckDb.queryFile(file.toString(), sql, reader);
    }
}
