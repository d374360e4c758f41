package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.types.TypeId;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.MurmurHash3;

/** A list of serialized primary keys. Two keys are equal if and only if their bytes are equal. */
public final class SerializedKeyBatch {
    private static final VarHandle WORDS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final int INDEX_BITS = 23;
    private static final int PREFIX_BYTES = 5;

    /** The most keys that {@link #sortIndexes} can order. */
    private static final int MAX_COUNT = 1 << INDEX_BITS;

    private byte[] bytes = new byte[256];
    private int[] offsets = new int[16];
    private int length;
    private int count;

    public int size() {
        return count;
    }

    public int getByteSize() {
        return length;
    }

    public void clear() {
        count = 0;
        length = 0;
    }

    /** Adds the key of every row of {@code vectors}, which are the key columns. */
    public SerializedKeyBatch addAll(List<ColumnVector> vectors) {
        for (int row = 0; row < vectors.get(0).size(); row++) {
            add(vectors, row);
        }
        return this;
    }

    public void add(List<ColumnVector> vectors, int row) {
        for (int i = 0; i < vectors.size(); i++) {
            appendValue(vectors.get(i), row);
        }
        if (count + 2 > offsets.length) {
            offsets = Arrays.copyOf(offsets, offsets.length * 2);
        }
        offsets[++count] = length;
    }

    /** Numbers are big-endian, so that consecutive ids are adjacent in the key index. */
    private void appendValue(ColumnVector vector, int row) {
        TypeId typeId = vector.getTypeId();
        int width = typeId.getByteWidth();
        writeBigEndian(vector.isNull(row) ? 0 : 1, 1);
        if (vector.isNull(row)) {
            return;
        }
        if (typeId.getFamily() == TypeId.Family.FLOAT) {
            writeBigEndian(VectorValues.getCanonicalDoubleBits(vector, row), Long.BYTES);
        } else if (width > Long.BYTES) {
            ensureCapacity(width);
            for (int i = (row + 1) * width - 1; i >= row * width; i--) {
                bytes[length++] = vector.getData()[i];
            }
        } else if (width > 0) {
            writeBigEndian(vector.getLong(row), width);
        } else if (typeId == TypeId.STRUCT) {
            vector.getChildren().forEach(field -> appendValue(field, row));
        } else {
            appendSequence(vector, vector.getOffset(row), vector.getOffset(row + 1));
        }
    }

    private void appendSequence(ColumnVector vector, int start, int end) {
        writeBigEndian(Math.min(end - start, 0xff), 1);
        if (end - start >= 0xff) {
            writeBigEndian(end - start, Integer.BYTES);
        }
        if (vector.getColumn().isLeaf()) {
            ensureCapacity(end - start);
            System.arraycopy(vector.getData(), start, bytes, length, end - start);
            length += end - start;
            return;
        }
        for (int i = start; i < end; i++) {
            appendValue(vector.getChild(0), i);
        }
    }

    private void writeBigEndian(long value, int width) {
        ensureCapacity(width);
        for (int shift = (width - 1) * Byte.SIZE; shift >= 0; shift -= Byte.SIZE) {
            bytes[length++] = (byte) (value >>> shift);
        }
    }

    private void ensureCapacity(int extraBytes) {
        if (extraBytes > bytes.length - length) {
            bytes = Arrays.copyOf(bytes, Math.max(length + extraBytes, bytes.length * 2));
        }
    }

    public byte[] get(int index) {
        return Arrays.copyOfRange(bytes, offsets[index], offsets[index + 1]);
    }

    private int getLength(int index) {
        return offsets[index + 1] - offsets[index];
    }

    public int hash(int index, int seed) {
        return MurmurHash3.hash32x86(bytes, offsets[index], getLength(index), seed);
    }

    /** Returns, for each key, the index of the last key that equals it, which may be itself. */
    public int[] findLastDuplicates() {
        int[] last = new int[count];
        int[] slots = new int[Integer.highestOneBit(Math.max(1, count)) * 4];
        for (int i = count - 1; i >= 0; i--) {
            int slot = hash(i, 0) & (slots.length - 1);
            while (slots[slot] != 0 && !areEqual(i, slots[slot] - 1)) {
                slot = (slot + 1) & (slots.length - 1);
            }
            slots[slot] = slots[slot] == 0 ? i + 1 : slots[slot];
            last[i] = slots[slot] - 1;
        }
        return last;
    }

    /** Compares a key with a range of {@code other}, in the order of {@link #sortIndexes}. */
    public int compare(int index, byte[] other, int from, int to) {
        int start = offsets[index];
        int end = offsets[index + 1];
        // For keys of 8 to 16 bytes, two word comparisons are much faster than the library call.
        if (end - start == to - from && to - from >= Long.BYTES && to - from <= 2 * Long.BYTES) {
            int order = compareWords(start, other, from);
            return order != 0 ? order : compareWords(end - Long.BYTES, other, to - Long.BYTES);
        }
        return Arrays.compareUnsigned(bytes, start, end, other, from, to);
    }

    private int compareWords(int offset, byte[] other, int otherOffset) {
        return Long.compareUnsigned(
                (long) WORDS.get(bytes, offset), (long) WORDS.get(other, otherOffset));
    }

    /** Returns a copy with the keys in {@code order}, so that a scan reads memory sequentially. */
    public SerializedKeyBatch select(int[] order) {
        SerializedKeyBatch selected = new SerializedKeyBatch();
        selected.offsets = new int[order.length + 1];
        for (int index : order) {
            selected.length += getLength(index);
            selected.offsets[++selected.count] = selected.length;
        }
        selected.bytes = new byte[selected.length];
        for (int i = 0; i < order.length; i++) {
            int start = offsets[order[i]];
            System.arraycopy(
                    bytes, start, selected.bytes, selected.offsets[i], getLength(order[i]));
        }
        return selected;
    }

    public boolean areEqual(int left, int right) {
        return compare(left, bytes, offsets[right], offsets[right + 1]) == 0;
    }

    /**
     * Returns the indexes of the keys in unsigned byte order. Each pass sorts longs that pack five
     * key bytes with the index; keys that tie are sorted again by their next bytes.
     */
    public int[] sortIndexes() {
        int[] order = IntStream.range(0, count).toArray();
        long[] packed = new long[count];
        Deque<int[]> ties = new ArrayDeque<>(List.of(new int[] {0, count}));
        while (!ties.isEmpty()) {
            int from = ties.element()[0];
            int to = ties.remove()[1];
            int prefixLength = getCommonPrefixLength(order, from, to);
            if (prefixLength == Integer.MAX_VALUE) {
                continue;
            }
            boolean hasMoreBytes = false;
            for (int i = from; i < to; i++) {
                packed[i] = readPrefix(order[i], prefixLength) << INDEX_BITS | order[i];
                hasMoreBytes |= getLength(order[i]) > prefixLength + PREFIX_BYTES;
            }
            Arrays.sort(packed, from, to);
            for (int i = from, first = from; i < to; i++) {
                order[i] = (int) (packed[i] & (MAX_COUNT - 1));
                if (i + 1 == to || packed[i + 1] >>> INDEX_BITS != packed[i] >>> INDEX_BITS) {
                    if (i > first && hasMoreBytes) {
                        ties.add(new int[] {first, i + 1});
                    }
                    first = i + 1;
                }
            }
        }
        return order;
    }

    /** Returns {@code Integer.MAX_VALUE} if all keys are equal. No key is a prefix of another. */
    private int getCommonPrefixLength(int[] order, int from, int to) {
        int prefixLength = Integer.MAX_VALUE;
        for (int i = from + 1; i < to; i++) {
            int mismatchIndex = findMismatch(order[i], order[from]);
            prefixLength = mismatchIndex < 0 ? prefixLength : Math.min(prefixLength, mismatchIndex);
        }
        return prefixLength;
    }

    private int findMismatch(int left, int right) {
        return Arrays.mismatch(
                bytes, offsets[left], offsets[left + 1], bytes, offsets[right], offsets[right + 1]);
    }

    private long readPrefix(int index, int skippedBytes) {
        long prefix = 0;
        int from = offsets[index] + skippedBytes;
        for (int offset = from; offset < from + PREFIX_BYTES; offset++) {
            prefix = prefix << Byte.SIZE | (offset < offsets[index + 1] ? bytes[offset] & 0xff : 0);
        }
        return prefix;
    }
}
