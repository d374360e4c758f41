package io.github.flinkducklake.table.catalog;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.StoredPrimaryKey;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.JsonUtil;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.runtime.types.LakeToFlinkTypeConverter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Schema.UnresolvedColumn;
import org.apache.flink.table.api.Schema.UnresolvedComputedColumn;
import org.apache.flink.table.api.Schema.UnresolvedMetadataColumn;
import org.apache.flink.table.catalog.Column.ComputedColumn;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.expressions.DefaultSqlFactory;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.SqlCallExpression;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.utils.EncodingUtils;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a Flink schema that DuckLake has no metadata for. They are stored as JSON in a tag
 * of the table, so the names of these records' components are a stored format. DuckDB may change
 * the columns at any time; the parts that such a change invalidates are ignored on reading.
 *
 * @param types the declared Flink type by column id, where it differs from the default mapping
 * @param uses the name and type, by id, of each column that an expression references
 */
record FlinkSchemaMetadata(
        int version,
        Map<Long, String> types,
        @Nullable StoredPrimaryKey primaryKey,
        List<Computed> computed,
        @Nullable Watermark watermark,
        Map<Long, String> uses) {
    private static final FlinkSchemaMetadata EMPTY =
            new FlinkSchemaMetadata(1, Map.of(), null, List.of(), null, Map.of());

    record Computed(int position, String name, String expression, @Nullable String comment) {}

    record Watermark(String column, String expression) {}

    /** Extracts the metadata of {@code schema}, whose physical columns are {@code columns}. */
    static FlinkSchemaMetadata of(ResolvedSchema schema, List<Column> columns) {
        List<Computed> computed = new ArrayList<>();
        for (var column : schema.getColumns()) {
            if (column instanceof ComputedColumn computedColumn) {
                int position = schema.getColumns().indexOf(column);
                String expression = serializeExpression(computedColumn.getExpression());
                String comment = column.getComment().orElse(null);
                computed.add(new Computed(position, column.getName(), expression, comment));
            } else if (!column.isPhysical()) {
                throw new ValidationException(
                        "Column '%s' is a metadata column, and a DuckLake table has no metadata."
                                + " Remove METADATA.",
                        column.getName());
            }
        }
        String expressions = computed.stream().map(Computed::expression).collect(joining(" "));
        Watermark watermark = null;
        if (!schema.getWatermarkSpecs().isEmpty()) {
            var spec = schema.getWatermarkSpecs().get(0);
            String expression = serializeExpression(spec.getWatermarkExpression());
            watermark = new Watermark(spec.getRowtimeAttribute(), expression);
            expressions += EncodingUtils.escapeIdentifier(watermark.column) + expression;
        }
        StoredPrimaryKey primaryKey =
                schema.getPrimaryKey()
                        .map(key -> StoredPrimaryKey.of(key.getName(), key.getColumns(), columns))
                        .orElse(null);
        Map<Long, String> types = findDeclaredTypes(schema, columns);
        Map<Long, String> uses = findReferencedColumns(expressions, columns);
        return new FlinkSchemaMetadata(EMPTY.version, types, primaryKey, computed, watermark, uses);
    }

    private static Map<Long, String> findDeclaredTypes(
            ResolvedSchema schema, List<Column> columns) {
        Map<Long, String> types = new TreeMap<>();
        for (var declared : schema.getColumns()) {
            Column column = Column.find(columns, declared.getName()).orElse(null);
            if (declared.isPhysical() && column != null) {
                String type = serializeType(column, declared.getDataType().getLogicalType());
                if (!type.equals(serializeType(column, null))) {
                    types.put(column.id(), type);
                }
            }
        }
        return types;
    }

    private static Map<Long, String> findReferencedColumns(String sql, List<Column> columns) {
        Map<Long, String> signatures = new TreeMap<>();
        for (Column column : columns) {
            String name = Pattern.quote(column.name().replace("`", "``"));
            if (Pattern.compile("(?<!\\w)" + name + "(?!\\w)").matcher(sql).find()) {
                signatures.put(column.id(), formatSignature(column));
            }
        }
        return signatures;
    }

    private static String serializeType(Column column, @Nullable LogicalType declaredType) {
        return LakeToFlinkTypeConverter.toLogicalType(column, declaredType).asSerializableString();
    }

    private static String serializeExpression(ResolvedExpression expression) {
        return expression.asSerializableString(DefaultSqlFactory.INSTANCE);
    }

    private static String formatSignature(Column column) {
        return SqlQuoting.quoteIdentifier(column.name()) + " " + column.toSqlType();
    }

    /** Reads the metadata from the tag of {@code table}. Without that tag, it is empty. */
    static FlinkSchemaMetadata of(TableDefinition table) {
        String json = table.tags().get(StoredPrimaryKey.TAG);
        if (json == null) {
            return EMPTY;
        }
        try {
            if (JsonUtil.MAPPER.readTree(json).path("version").asInt() != EMPTY.version) {
                throw new LakeException(
                        "A newer connector has declared this table. Upgrade the connector.");
            }
            return JsonUtil.MAPPER.readValue(json, FlinkSchemaMetadata.class);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns {@code table} with this metadata in its tag, or without the tag if it is empty. */
    TableDefinition storeIn(TableDefinition table) {
        return table.withTag(StoredPrimaryKey.TAG, equals(EMPTY) ? null : JsonUtil.toJson(this));
    }

    FlinkSchemaMetadata withPrimaryKey(@Nullable StoredPrimaryKey key) {
        return new FlinkSchemaMetadata(version, types, key, computed, watermark, uses);
    }

    /** Returns an empty list if there is no primary key, or if one of its columns was dropped. */
    List<Column> findKeyColumns(List<Column> columns) {
        return primaryKey == null ? List.of() : primaryKey.resolveColumns(columns);
    }

    /**
     * Flink rejects an {@code INSERT} that omits a NOT NULL column, so one that has a default is
     * displayed as nullable. The writer still rejects NULL in it.
     */
    static boolean isDisplayedAsNullable(Column column) {
        return column.nullable() || column.defaults().onInsert() != null;
    }

    LogicalType getFlinkType(Column column) {
        String declared = types.get(column.id());
        ClassLoader loader = getClass().getClassLoader();
        return LakeToFlinkTypeConverter.toLogicalType(
                column, declared == null ? null : LogicalTypeParser.parse(declared, loader));
    }

    /**
     * Builds the Flink schema of {@code table}. Flink's planner deduplicates scans of one table
     * name, even at different times, unless their metadata keys differ. A non-null {@code
     * metadataKeyPrefix} therefore declares the columns as metadata columns with that prefix.
     */
    Schema toSchema(TableDefinition table, @Nullable String metadataKeyPrefix) {
        List<Column> key = metadataKeyPrefix == null ? findKeyColumns(table.columns()) : List.of();
        List<UnresolvedColumn> columns = new ArrayList<>();
        for (Column column : table.columns()) {
            boolean isNullable = !key.contains(column) && isDisplayedAsNullable(column);
            var type = DataTypes.of(getFlinkType(column.withNullable(isNullable)));
            String name = column.name();
            String comment = table.columnComments().get(column.id());
            if (metadataKeyPrefix == null) {
                columns.add(new Schema.UnresolvedPhysicalColumn(name, type, comment));
            } else {
                String metadataKey = metadataKeyPrefix + ": " + name;
                columns.add(new UnresolvedMetadataColumn(name, type, metadataKey, false, comment));
            }
        }
        Schema.Builder schema = Schema.newBuilder();
        if (areExpressionsValid(table.columns())) {
            for (Computed column : computed) {
                var expression = new SqlCallExpression(column.expression);
                var declared =
                        new UnresolvedComputedColumn(column.name, expression, column.comment);
                columns.add(Math.min(column.position, columns.size()), declared);
            }
            if (watermark != null) {
                schema.watermark(watermark.column, watermark.expression);
            }
        }
        if (primaryKey != null && !key.isEmpty()) {
            schema.primaryKeyNamed(primaryKey.name(), key.stream().map(Column::name).toList());
        }
        return schema.fromColumns(columns).build();
    }

    /** Returns false if a referenced column has changed, or a column has a computed one's name. */
    private boolean areExpressionsValid(List<Column> columns) {
        Map<Long, String> signatures = new HashMap<>();
        columns.forEach(column -> signatures.put(column.id(), formatSignature(column)));
        return signatures.entrySet().containsAll(uses.entrySet())
                && computed.stream()
                        .allMatch(column -> Column.find(columns, column.name).isEmpty());
    }
}
