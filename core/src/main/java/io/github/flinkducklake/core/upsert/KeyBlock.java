package io.github.flinkducklake.core.upsert;

import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A sorted range of keys, each stored as length, bytes and slot. Lookups merge new keys in. */
final class KeyBlock {
    /** Two blocks fit in one SQLite page. */
    private static final int MAX_BYTES = 1_960;

    private static final int ENTRY_OVERHEAD_BYTES = 2 * Integer.BYTES;

    private final ByteBuffer entries;
    private ByteBuffer merged = ByteBuffer.allocate(0);
    private int offset;
    private int copiedBytes;

    KeyBlock(byte[] entries) {
        this.entries = ByteBuffer.wrap(entries);
    }

    /** Returns the slot of a key, which must be greater than all keys of earlier calls. */
    int getOrAllocateSlot(SerializedKeyBatch keys, int index, RowLocationFile slots) {
        while (offset < entries.limit()) {
            int end = offset + Integer.BYTES + entries.getInt(offset);
            int comparison = keys.compare(index, entries.array(), offset + Integer.BYTES, end);
            if (comparison == 0) {
                return entries.getInt(end);
            }
            if (comparison < 0) {
                break;
            }
            offset = end + Integer.BYTES;
        }
        byte[] key = keys.get(index);
        int slot = slots.allocate();
        copyUpTo(offset, key.length + ENTRY_OVERHEAD_BYTES);
        merged.putInt(key.length).put(key).putInt(slot);
        return slot;
    }

    private void copyUpTo(int end, int extraBytes) {
        int requiredBytes = merged.position() + end - copiedBytes + extraBytes;
        if (requiredBytes > merged.capacity()) {
            int capacity = Math.max(2 * requiredBytes, entries.limit() + extraBytes);
            merged = ByteBuffer.allocate(capacity).put(merged.flip());
        }
        merged.put(entries.array(), copiedBytes, end - copiedBytes);
        copiedBytes = end;
    }

    /** Returns similarly sized blocks that replace this one, or none if it has no new key. */
    List<byte[]> splitIfModified() {
        List<byte[]> blocks = new ArrayList<>();
        if (merged.position() == 0) {
            return blocks;
        }
        copyUpTo(entries.limit(), 0);
        int size = merged.position();
        int targetBlockBytes = size / ((size - 1) / MAX_BYTES + 1);
        for (int start = 0, end = 0; end < size; ) {
            end += merged.getInt(end) + ENTRY_OVERHEAD_BYTES;
            if (end - start >= targetBlockBytes || end == size) {
                blocks.add(Arrays.copyOfRange(merged.array(), start, end));
                start = end;
            }
        }
        return blocks;
    }

    static byte[] getFirstKey(byte[] block) {
        return Arrays.copyOfRange(
                block, Integer.BYTES, Integer.BYTES + ByteBuffer.wrap(block).getInt());
    }
}
