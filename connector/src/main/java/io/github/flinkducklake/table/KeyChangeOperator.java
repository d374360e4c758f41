package io.github.flinkducklake.table;

import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Converts a source's retract changelog to an upsert changelog. It drops an {@code UPDATE_BEFORE}
 * that is followed by a row with the same key, and emits any other as a {@code DELETE}.
 */
final class KeyChangeOperator extends AbstractStreamOperator<RowData>
        implements OneInputStreamOperator<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final List<RowData.FieldGetter> keyGetters;
    private final TypeSerializer<RowData> serializer;

    /** Emitted before each barrier, so it is not state. */
    private transient @Nullable StreamRecord<RowData> pendingUpdateBefore;

    /** If {@code keyGetters} is empty, the key is unknown and every update may have changed it. */
    KeyChangeOperator(List<RowData.FieldGetter> keyGetters, TypeSerializer<RowData> serializer) {
        this.keyGetters = List.copyOf(keyGetters);
        this.serializer = serializer;
    }

    @Override
    public void processElement(StreamRecord<RowData> element) {
        RowData row = element.getValue();
        if (pendingUpdateBefore != null && hasSameKey(pendingUpdateBefore.getValue(), row)) {
            pendingUpdateBefore = null;
        }
        emitPendingDelete();
        if (row.getRowKind() == RowKind.UPDATE_BEFORE) {
            // The source may reuse the row.
            pendingUpdateBefore = element.copy(serializer.copy(row));
        } else {
            output.collect(element);
        }
    }

    private boolean hasSameKey(RowData left, RowData right) {
        for (RowData.FieldGetter getter : keyGetters) {
            if (!Objects.deepEquals(getter.getFieldOrNull(left), getter.getFieldOrNull(right))) {
                return false;
            }
        }
        return !keyGetters.isEmpty();
    }

    private void emitPendingDelete() {
        if (pendingUpdateBefore != null) {
            pendingUpdateBefore.getValue().setRowKind(RowKind.DELETE);
            output.collect(pendingUpdateBefore);
            pendingUpdateBefore = null;
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) {
        emitPendingDelete();
    }

    @Override
    public void finish() throws Exception {
        emitPendingDelete();
        super.finish();
    }
}
