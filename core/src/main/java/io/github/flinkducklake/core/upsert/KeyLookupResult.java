package io.github.flinkducklake.core.upsert;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import java.io.IOException;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.BitSet;
import org.roaringbitmap.RoaringBitmap;

/**
 * The result of looking up the changes of one commit in a {@link KeyIndex}. A change is effective
 * unless a later one has the same key.
 *
 * @param slots each change's slot, or {@link RowLocationFile#NONE} if it is not effective
 * @param effectiveChanges the indexes of the effective changes, in slot order
 * @param rowIds for each change, the row id that its new row keeps, or -1
 * @param upsertCount the number of effective changes that are not deletes
 * @param revision the {@link KeyIndex#revision} at the lookup
 */
@SuppressWarnings("ArrayRecordComponent")
record KeyLookupResult(
        int[] slots, int[] effectiveChanges, long[] rowIds, long upsertCount, long revision) {
    private static final int MAX_CHANGES = 1 << 30;

    static KeyLookupResult of(ChangelogReader changes, KeyIndex index) throws IOException {
        if (changes.countChanges() > MAX_CHANGES) {
            throw new ValidationException(
                    "One commit has %s changes, and the limit is %s. Take checkpoints more often,"
                            + " or load the table in parts.",
                    changes.countChanges(), MAX_CHANGES);
        }
        IntBuffer slotBuffer = IntBuffer.allocate((int) changes.countChanges());
        var deletes = new BitSet();
        var keys = new SerializedKeyBatch();
        changes.read(
                index.keyColumns,
                rows -> {
                    ColumnVector isDelete = rows.getVector(index.keyColumns.size());
                    int first = slotBuffer.position() + keys.size();
                    for (int row = 0; row < isDelete.size(); row++) {
                        deletes.set(first + row, isDelete.getLong(row) != 0);
                    }
                    if (KeyIndex.isFullChunk(keys.addAll(index.getKeyVectors(rows)))) {
                        slotBuffer.put(index.getOrAllocateSlots(keys));
                        keys.clear();
                    }
                });
        int[] slots = slotBuffer.put(index.getOrAllocateSlots(keys)).array();

        int[] order = RowLocationFile.sortIndexesByOffset(slots);
        var seenSlots = new RoaringBitmap();
        long upsertCount = 0;
        for (int orderIndex = order.length - 1; orderIndex >= 0; orderIndex--) {
            int i = order[orderIndex];
            if (!seenSlots.checkedAdd(slots[i])) {
                slots[i] = RowLocationFile.NONE;
            } else if (!deletes.get(i)) {
                upsertCount++;
            }
        }
        int[] effective =
                Arrays.stream(order).filter(i -> slots[i] != RowLocationFile.NONE).toArray();
        long[] rowIds = new long[slots.length];
        for (int i : effective) {
            rowIds[i] = index.findRowId(slots[i]);
        }
        return new KeyLookupResult(slots, effective, rowIds, upsertCount, index.revision);
    }

    boolean isEffective(int changeIndex) {
        return slots[changeIndex] != RowLocationFile.NONE;
    }

    int[] getAffectedSlots() {
        return Arrays.stream(effectiveChanges).map(i -> slots[i]).toArray();
    }

    /** Returns false if a key has lost its row id, which another row may then have. */
    boolean hasValidRowIds(KeyIndex index) throws IOException {
        if (index.revision == revision) {
            return true;
        }
        for (int i : effectiveChanges) {
            if (rowIds[i] >= 0 && rowIds[i] != index.findRowId(slots[i])) {
                return false;
            }
        }
        return true;
    }

    /** Makes the commit assign new ids to all rows. */
    void clearRowIds() {
        Arrays.fill(rowIds, -1);
    }
}
