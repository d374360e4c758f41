package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypePromotion;
import io.github.flinkducklake.core.types.ValueTextCodec;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.ValueValidator;
import io.github.flinkducklake.core.vector.VectorValues;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Converts row batches to a table's schema. It matches columns by id, promotes narrower types,
 * fills missing columns with defaults and enforces NOT NULL. Matching columns are not copied.
 */
public final class SchemaAdapter {

    private final Table table;
    private final ExpressionEvaluator evaluator;
    private final boolean isInsert;
    private final Map<Long, List<@Nullable String>> constantTextById = new HashMap<>();

    private SchemaAdapter(Table table, ExpressionEvaluator evaluator, boolean isInsert) {
        this.table = table;
        this.evaluator = evaluator;
        this.isInsert = isInsert;
    }

    /** Returns an adapter that validates values and applies the defaults of an {@code INSERT}. */
    public static SchemaAdapter forNewRows(Table table, ExpressionEvaluator evaluator) {
        return new SchemaAdapter(table, evaluator, /* isInsert= */ true);
    }

    /** Returns an adapter for rows that predate a schema change. It applies initial defaults. */
    public static SchemaAdapter forExistingRows(Table table, ExpressionEvaluator evaluator) {
        return new SchemaAdapter(table, evaluator, /* isInsert= */ false);
    }

    public RowBatch adapt(RowBatch rows) throws IOException {
        Map<Long, ColumnVector> sources = indexByColumnId(rows.getVectors());
        int rowCount = rows.getRowCount();
        List<ColumnVector> result = new ArrayList<>();
        for (Column column : table.columns()) {
            try {
                ColumnVector source = sources.get(column.id());
                ColumnVector vector =
                        source == null ? createDefaults(column, rowCount) : adapt(source, column);
                if (!column.nullable() && vector.getNullCount() > 0) {
                    throw ValueValidator.newNotNullError();
                }
                if (isInsert) {
                    ValueValidator.validate(vector);
                }
                result.add(vector);
            } catch (InvalidValueException e) {
                throw e.toWriteError(table.name().toString(), column.name());
            }
        }
        return new RowBatch(result);
    }

    private static Map<Long, ColumnVector> indexByColumnId(List<ColumnVector> vectors) {
        Map<Long, ColumnVector> vectorsById = new HashMap<>();
        vectors.forEach(vector -> vectorsById.put(vector.getColumn().id(), vector));
        return vectorsById;
    }

    private ColumnVector adapt(ColumnVector source, Column column) throws IOException {
        if (!source.getColumn().type().equals(column.type())) {
            return promote(source, column);
        }
        Map<Long, ColumnVector> sources = indexByColumnId(source.getChildren());
        List<ColumnVector> children = new ArrayList<>();
        for (Column field : column.children()) {
            ColumnVector child = sources.get(field.id());
            children.add(child == null ? createDefaultField(source, field) : adapt(child, field));
        }
        return source.shareBuffers(column, children);
    }

    private static ColumnVector promote(ColumnVector source, Column column) {
        ColumnVector result = new ColumnVector(column);
        LakeType sourceType = source.getColumn().type();
        for (int i = 0; i < source.size(); i++) {
            if (source.isNull(i)) {
                result.addNull();
            } else {
                Object value = VectorValues.get(source, i);
                VectorValues.add(result, TypePromotion.promote(value, sourceType, column.type()));
            }
        }
        return result;
    }

    /** Fills a missing field with its default, or with NULL where {@code struct} is NULL. */
    private ColumnVector createDefaultField(ColumnVector struct, Column field) throws IOException {
        ColumnVector defaults = createDefaults(field, struct.size());
        ColumnVector result = new ColumnVector(field);
        for (int i = 0; i < struct.size(); i++) {
            boolean isNull = struct.isNull(i) || defaults.isNull(i);
            VectorValues.add(result, isNull ? null : VectorValues.get(defaults, i));
        }
        return result;
    }

    private ColumnVector createDefaults(Column column, int count) throws IOException {
        Column.Defaults defaults = column.defaults();
        String expression = isInsert ? defaults.onInsert() : defaults.initial();
        ColumnVector result = new ColumnVector(column);
        if (expression != null && isInsert && defaults.computed()) {
            for (String text : evaluator.evaluate(expression, column, count)) {
                VectorValues.add(result, parse(column, text));
            }
            return result;
        }
        Object constant = expression == null ? null : evaluateConstant(column, expression);
        for (int i = 0; i < count; i++) {
            VectorValues.add(result, constant);
        }
        return result;
    }

    private @Nullable Object evaluateConstant(Column column, String expression) throws IOException {
        List<@Nullable String> text = constantTextById.get(column.id());
        if (text == null) {
            text = evaluator.evaluate(expression, column, 1);
            constantTextById.put(column.id(), text);
        }
        return parse(column, text.get(0));
    }

    private static @Nullable Object parse(Column column, @Nullable String text) {
        return text == null ? null : ValueTextCodec.parse(column.type(), text);
    }
}
