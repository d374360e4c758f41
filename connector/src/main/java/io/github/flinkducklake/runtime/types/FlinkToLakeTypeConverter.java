package io.github.flinkducklake.runtime.types;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.SchemaLimits;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Converts each Flink type to the narrowest lossless lake type, or rejects it. */
@Internal
public final class FlinkToLakeTypeConverter {
    private static final int MAX_MICROS_PRECISION = 6;

    /** The key for a struct's own field id in the FIELD_IDS option of DuckDB's COPY. */
    private static final String RESERVED_FIELD = "__duckdb_field_id";

    private long nextId = 1;

    private FlinkToLakeTypeConverter() {}

    /** Converts the fields of {@code rowType}, with ids from 1 in pre-order, as in a new table. */
    public static List<Column> toColumns(RowType rowType) {
        List<Column> columns = new FlinkToLakeTypeConverter().convertFields(rowType, "");
        SchemaLimits.validateColumns(columns);
        return columns;
    }

    /** Returns the column that DDL creates for {@code type}. The caller must assign its ids. */
    public static Column toNewColumn(String name, LogicalType type) {
        var rowType = new RowType(List.of(new RowType.RowField(name, type)));
        return WriteSchemaMapping.toNewTableColumn(toColumns(rowType).get(0));
    }

    public static LogicalType unwrapDistinct(LogicalType type) {
        return type instanceof DistinctType distinct
                ? unwrapDistinct(distinct.getSourceType())
                : type;
    }

    /** Returns the types of a container's children. A multiset is a map from element to count. */
    public static List<LogicalType> getChildTypes(LogicalType type) {
        return type.is(LogicalTypeRoot.MULTISET)
                ? List.of(type.getChildren().get(0), new IntType())
                : type.getChildren();
    }

    private List<Column> convertFields(LogicalType row, String prefix) {
        List<String> names = LogicalTypeChecks.getFieldNames(row);
        if (names.isEmpty()) {
            throw new ValidationException(
                    "The row type of '%s' has no fields, which DuckLake cannot store. Add a field.",
                    prefix.isEmpty() ? "the table" : prefix.substring(0, prefix.length() - 1));
        }
        Map<String, String> seen = new HashMap<>();
        List<Column> columns = new ArrayList<>();
        for (String name : names) {
            String duplicate = seen.put(SqlQuoting.toLowerCaseAscii(name), name);
            if (duplicate != null) {
                throw new ValidationException(
                        "Columns '%s' and '%s' differ only in case, which DuckDB ignores."
                                + " Rename one of them.",
                        prefix + duplicate, prefix + name);
            }
            if (name.indexOf('\0') >= 0
                    || SqlQuoting.toLowerCaseAscii(name).equals(RESERVED_FIELD)) {
                throw new ValidationException(
                        "DuckDB cannot store a column named '%s'. Rename it.",
                        prefix + name.replace("\0", "\\0"));
            }
            columns.add(convertColumn(name, row.getChildren().get(columns.size()), prefix + name));
        }
        return columns;
    }

    private Column convertColumn(String name, LogicalType declared, String path) {
        long id = nextId++;
        LogicalType flinkType = unwrapDistinct(declared);
        LakeType type =
                flinkType instanceof DecimalType decimal
                        ? LakeType.decimal(decimal.getPrecision(), decimal.getScale())
                        : LakeType.of(toTypeId(flinkType, path));
        List<LogicalType> childTypes = getChildTypes(flinkType);
        List<Column> children =
                switch (type.typeId()) {
                    case LIST ->
                            List.of(convertColumn("element", childTypes.get(0), path + ".element"));
                    case MAP ->
                            List.of(
                                    convertColumn("key", childTypes.get(0), path + ".key"),
                                    convertColumn("value", childTypes.get(1), path + ".value"));
                    case STRUCT -> convertFields(flinkType, path + ".");
                    default -> List.of();
                };
        return new Column(id, name, type, declared.isNullable(), Column.Defaults.NONE, children);
    }

    private static TypeId toTypeId(LogicalType type, String path) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> TypeId.BOOLEAN;
            case TINYINT -> TypeId.INT8;
            case SMALLINT -> TypeId.INT16;
            case INTEGER -> TypeId.INT32;
            case BIGINT -> TypeId.INT64;
            case FLOAT -> TypeId.FLOAT32;
            case DOUBLE -> TypeId.FLOAT64;
            case CHAR, VARCHAR -> TypeId.VARCHAR;
            case BINARY, VARBINARY -> TypeId.BLOB;
            case DATE -> TypeId.DATE;
            case TIME_WITHOUT_TIME_ZONE -> requireMicrosPrecision(TypeId.TIME, type, path);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    requireMicrosPrecision(TypeId.TIMESTAMP_TZ, type, path);
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    switch (LogicalTypeChecks.getPrecision(type)) {
                        case 0 -> TypeId.TIMESTAMP_S;
                        case 1, 2, 3 -> TypeId.TIMESTAMP_MS;
                        case 4, 5, 6 -> TypeId.TIMESTAMP;
                        default -> TypeId.TIMESTAMP_NS;
                    };
            case ARRAY -> TypeId.LIST;
            case MAP, MULTISET -> TypeId.MAP;
            case ROW, STRUCTURED_TYPE -> TypeId.STRUCT;
            default ->
                    throw new ValidationException(
                            "Column '%s' has type %s, which cannot be written to DuckLake without"
                                    + " loss. Cast it to a supported type, such as STRING, BIGINT"
                                    + " or BYTES.",
                            path, type.asSummaryString());
        };
    }

    private static TypeId requireMicrosPrecision(TypeId typeId, LogicalType type, String path) {
        if (LogicalTypeChecks.getPrecision(type) > MAX_MICROS_PRECISION) {
            throw new ValidationException(
                    "Column '%s' has type %s, but DuckLake keeps only microseconds for it. Declare"
                            + " or cast it with a precision of 6 or less.",
                    path, type.asSummaryString());
        }
        return typeId;
    }
}
