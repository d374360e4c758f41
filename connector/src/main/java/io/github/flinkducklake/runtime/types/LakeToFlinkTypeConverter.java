package io.github.flinkducklake.runtime.types;

import static io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter.getChildTypes;
import static io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter.toNewColumn;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.RowType.RowField;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/** Maps lake types to the Flink types that they are read as. */
@Internal
public final class LakeToFlinkTypeConverter {
    private static final int TIME_PRECISION = 3;

    private LakeToFlinkTypeConverter() {}

    public static RowType toRowType(List<Column> columns) {
        return new RowType(false, convertFields(columns, List.of()));
    }

    private static List<RowField> convertFields(List<Column> columns, List<RowField> declared) {
        List<RowField> fields = new ArrayList<>();
        for (Column column : columns) {
            var match =
                    declared.stream().filter(f -> f.getName().equals(column.name())).findFirst();
            LogicalType type = toLogicalType(column, match.map(RowField::getType).orElse(null));
            String description = match.flatMap(RowField::getDescription).orElse(null);
            fields.add(new RowField(column.name(), type, description));
        }
        return fields;
    }

    /**
     * Returns the type that {@code column} is read as. Where {@code declared} still matches the
     * column, it supplies what the lake does not store, such as a length.
     */
    public static LogicalType toLogicalType(Column column, @Nullable LogicalType declared) {
        var type =
                column.isLeaf() ? convertLeaf(column, declared) : convertNested(column, declared);
        return type.copy(column.nullable());
    }

    private static LogicalType convertLeaf(Column column, @Nullable LogicalType declared) {
        if (declared != null
                && declared.getChildren().isEmpty()
                && toNewColumn(column.name(), declared).type().equals(column.type())) {
            return declared;
        }
        LakeType type = toSignedType(column.type());
        return switch (type.typeId()) {
            case BOOLEAN -> new BooleanType();
            case INT8 -> new TinyIntType();
            case INT16 -> new SmallIntType();
            case INT32 -> new IntType();
            case INT64 -> new BigIntType();
            case FLOAT32 -> new FloatType();
            case FLOAT64 -> new DoubleType();
            case DECIMAL -> new DecimalType(type.precision(), type.scale());
            case DATE -> new DateType();
            case TIME -> new TimeType(TIME_PRECISION);
            case TIMESTAMP_S, TIMESTAMP_MS, TIMESTAMP, TIMESTAMP_NS ->
                    new TimestampType(type.typeId().getFractionDigits());
            case TIMESTAMP_TZ -> new LocalZonedTimestampType(type.typeId().getFractionDigits());
            case BLOB -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
            default -> VarCharType.STRING_TYPE;
        };
    }

    /** Maps an unsigned type to the narrowest signed type for its values; keeps any other type. */
    static LakeType toSignedType(LakeType type) {
        return switch (type.typeId()) {
            case UINT8 -> LakeType.of(TypeId.INT16);
            case UINT16 -> LakeType.of(TypeId.INT32);
            case UINT32 -> LakeType.of(TypeId.INT64);
            case UINT64 -> LakeType.decimal(20, 0);
            default -> type;
        };
    }

    private static LogicalType convertNested(Column column, @Nullable LogicalType declared) {
        List<Column> children = column.children();
        if (column.getTypeId() == TypeId.STRUCT) {
            List<RowField> fields = declared instanceof RowType row ? row.getFields() : List.of();
            return new RowType(convertFields(children, fields));
        }
        List<LogicalType> declaredTypes = declared == null ? List.of() : getChildTypes(declared);
        boolean isSameArity = declaredTypes.size() == children.size();
        var first = toLogicalType(children.get(0), isSameArity ? declaredTypes.get(0) : null);
        if (column.getTypeId() == TypeId.LIST) {
            return new ArrayType(first);
        }
        var value = toLogicalType(children.get(1), isSameArity ? declaredTypes.get(1) : null);
        return declared instanceof MultisetType && children.get(1).getTypeId() == TypeId.INT32
                ? new MultisetType(first)
                : new MapType(first, value);
    }
}
