package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Adapts upserts and deletes to a table's columns. The last column of each batch is {@link
 * Column#IS_DELETE}, and a delete has values only for its key.
 */
public final class ChangelogAdapter {
    private final List<Column> key;
    private final SchemaAdapter upsertAdapter;
    private final SchemaAdapter deleteAdapter;

    public ChangelogAdapter(Table table, List<String> keyNames, ExpressionEvaluator evaluator) {
        this.key = getKeyColumns(table, keyNames).stream().map(c -> c.withNullable(false)).toList();
        var columns = table.columns().stream().map(c -> Column.find(key, c.id()).orElse(c));
        this.upsertAdapter =
                SchemaAdapter.forNewRows(table.withColumns(columns.toList()), evaluator);
        this.deleteAdapter = SchemaAdapter.forNewRows(table.withColumns(key), evaluator);
    }

    public static List<Column> getKeyColumns(Table table, List<String> keyNames) {
        List<Column> key = new ArrayList<>();
        for (String name : keyNames) {
            Optional<Column> column = Column.find(table.columns(), name);
            if (column.isEmpty()) {
                throw new ValidationException(
                        "DuckLake table %s has no column '%s' for the primary key. Restore the job"
                                + " with the key that it had.",
                        table.name(), name);
            }
            key.add(column.get());
        }
        return key;
    }

    /** Returns the last change of each key, which is {@code rows} itself if no key repeats. */
    public RowBatch keepLastPerKey(RowBatch rows) {
        int[] last = new SerializedKeyBatch().addAll(rows.selectVectors(key)).findLastDuplicates();
        int[] retained = findRows(rows, row -> last[row] == row);
        return retained.length == last.length ? rows : rows.selectRows(retained);
    }

    /** Returns the upserts followed by the deletes, so no key may repeat in {@code rows}. */
    public RowBatch adapt(RowBatch rows) throws IOException {
        ColumnVector isDelete = rows.selectVectors(List.of(Column.IS_DELETE)).get(0);
        int[] deletes = findRows(rows, row -> isDelete.getLong(row) != 0);
        if (deletes.length == 0) {
            return upsertAdapter.adapt(rows).withVector(isDelete);
        }
        RowBatch upserts = rows.selectRows(findRows(rows, row -> isDelete.getLong(row) == 0));
        ColumnVector flags = upserts.getVector(upserts.getVectors().size() - 1);
        // Selecting all rows copies the vectors, to which the deletes are then added.
        int[] allUpserts = findRows(upserts, row -> true);
        RowBatch result = upsertAdapter.adapt(upserts).withVector(flags).selectRows(allUpserts);
        var keys = deleteAdapter.adapt(new RowBatch(rows.selectVectors(key)).selectRows(deletes));
        for (ColumnVector vector : result.getVectors()) {
            int keyIndex = Column.indexOf(key, vector.getColumn().id());
            if (keyIndex >= 0) {
                vector.addAll(keys.getVector(keyIndex), findRows(keys, row -> true));
            }
            for (int i = 0; keyIndex < 0 && i < deletes.length; i++) {
                VectorValues.add(vector, vector.getColumn().equals(Column.IS_DELETE) ? true : null);
            }
        }
        return result;
    }

    private static int[] findRows(RowBatch rows, IntPredicate filter) {
        return IntStream.range(0, rows.getRowCount()).filter(filter).toArray();
    }
}
