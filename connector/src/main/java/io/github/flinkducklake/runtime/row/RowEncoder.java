package io.github.flinkducklake.runtime.row;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.vector.RowBatch;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Copies a stream's records, each a {@link RowData} or a {@link Row}, into batches. */
@Internal
public final class RowEncoder {
    private final TableName table;
    private final List<String> fieldNames;
    private final int[] fieldIndexes;
    private final ValueEncoder[] encoders;
    private final boolean[] isKey;
    private final boolean acceptsChangelog;

    /**
     * Vector {@code i} receives the field at {@code fieldIndexes[i]}. If {@code keyFields} is not
     * empty, the records may be a changelog, and a last vector receives {@link Column#IS_DELETE}.
     */
    public RowEncoder(
            TableName table, RowType rowType, List<Integer> fieldIndexes, List<Integer> keyFields) {
        this.acceptsChangelog = !keyFields.isEmpty();
        this.isKey = new boolean[fieldIndexes.size()];
        keyFields.forEach(field -> isKey[fieldIndexes.indexOf(field)] = true);
        this.table = table;
        this.fieldNames = rowType.getFieldNames();
        this.fieldIndexes = fieldIndexes.stream().mapToInt(Integer::intValue).toArray();
        this.encoders =
                fieldIndexes.stream()
                        .map(index -> new ValueEncoder(rowType.getTypeAt(index), index))
                        .toArray(ValueEncoder[]::new);
    }

    /** Appends {@code record}. After a failure, {@code batch} has a partial row and is unusable. */
    public void addRecord(@Nullable Object record, RowBatch batch) {
        int i = -1;
        batch.startRow();
        try {
            boolean isDelete;
            if (record instanceof RowData row) {
                isDelete = isDelete(row.getRowKind());
                ValueEncoder.checkArity(row.getArity(), fieldNames);
                for (i = 0; i < encoders.length; i++) {
                    if (isDelete && !isKey[i]) {
                        batch.getVector(i).addNull();
                    } else {
                        encoders[i].addField(row, batch.getVector(i));
                    }
                }
            } else if (record instanceof Row row) {
                isDelete = isDelete(row.getKind());
                boolean byName = ValueEncoder.usesFieldNames(row, fieldNames);
                for (i = 0; i < encoders.length; i++) {
                    if (isDelete && !isKey[i]) {
                        batch.getVector(i).addNull();
                    } else {
                        encoders[i].addField(row, byName ? fieldNames : null, batch.getVector(i));
                    }
                }
            } else {
                throw new InvalidValueException(
                        "it is null. Filter such records out before the sink.");
            }
            if (acceptsChangelog) {
                batch.getVector(encoders.length).addByte((byte) (isDelete ? 1 : 0));
            }
        } catch (InvalidValueException e) {
            if (i >= 0) {
                throw e.toWriteError(table.toString(), fieldNames.get(fieldIndexes[i]));
            }
            throw new LakeException(
                    "Cannot write a record to DuckLake table %s: %s", table, e.getMessage());
        } catch (ClassCastException e) {
            throw new InvalidValueException(
                            "a value is not of its declared type (%s). Convert it, or correct the"
                                    + " sink's row type.",
                            String.valueOf(e.getMessage()))
                    .toWriteError(table.toString(), fieldNames.get(fieldIndexes[i]))
                    .withCause(e);
        }
    }

    private boolean isDelete(RowKind kind) {
        if (kind != RowKind.INSERT && !acceptsChangelog) {
            throw new InvalidValueException(
                    "its kind is %s, and a sink without a primary key only appends. Set one, or"
                            + " send it an insert-only stream.",
                    kind);
        }
        return kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
    }
}
