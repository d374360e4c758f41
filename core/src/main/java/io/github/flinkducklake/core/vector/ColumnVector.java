package io.github.flinkducklake.core.vector;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.SchemaLimits;
import io.github.flinkducklake.core.types.TypeId;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;

/**
 * The values of one column, in Arrow's buffer layout but on the heap, so that small batches need no
 * native code and a cancelled task leaks no memory. {@link VectorValues} boxes and unboxes them.
 */
public final class ColumnVector {
    private static final VarHandle SHORTS = createView(short[].class);
    private static final VarHandle INTS = createView(int[].class);
    private static final VarHandle LONGS = createView(long[].class);
    private static final int MAX_BYTES = 1 << 30;
    private static final int SHORT_BYTES = 2 * Long.BYTES;

    /** Counts the bytes of all vectors of one batch as they grow. */
    static final class MemoryUsage {
        long bytes;
        long limit = Long.MAX_VALUE;
    }

    private final Column column;
    private final int width;
    private final boolean hasOffsets;
    private final ColumnVector[] children;
    private final MemoryUsage usage;
    private BitSet nulls = new BitSet(0);
    private byte[] data = new byte[0];
    private byte[] offsets = new byte[Integer.BYTES];
    private int dataSize;
    private int size;

    public ColumnVector(Column column) {
        this(column, new MemoryUsage());
    }

    ColumnVector(Column column, MemoryUsage usage) {
        this.column = column;
        this.usage = usage;
        this.width = column.getTypeId().getByteWidth();
        this.hasOffsets = width == 0 && column.getTypeId() != TypeId.STRUCT;
        this.children = new ColumnVector[column.children().size()];
        Arrays.setAll(children, i -> new ColumnVector(column.children().get(i), usage));
    }

    private static VarHandle createView(Class<?> arrayType) {
        return MethodHandles.byteArrayViewVarHandle(arrayType, LITTLE_ENDIAN);
    }

    /** Returns a vector for {@code other}, a column of the same type, that shares these buffers. */
    public ColumnVector shareBuffers(Column other, List<ColumnVector> otherChildren) {
        ColumnVector result = new ColumnVector(other);
        Arrays.setAll(result.children, otherChildren::get);
        result.nulls = nulls;
        result.data = data;
        result.offsets = offsets;
        result.dataSize = dataSize;
        result.size = size;
        return result;
    }

    /** Allocates 1/16 more than the size of {@code previous}, so that the buffers rarely grow. */
    void reserveLike(ColumnVector previous) {
        data = new byte[previous.dataSize + (previous.dataSize >> 4)];
        if (hasOffsets) {
            offsets = new byte[(previous.size + (previous.size >> 4) + 1) * Integer.BYTES];
        }
        for (int i = 0; i < children.length; i++) {
            children[i].reserveLike(previous.children[i]);
        }
    }

    public Column getColumn() {
        return column;
    }

    public TypeId getTypeId() {
        return column.getTypeId();
    }

    public int size() {
        return size;
    }

    public ColumnVector getChild(int index) {
        return children[index];
    }

    public List<ColumnVector> getChildren() {
        return List.of(children);
    }

    public int getNullCount() {
        return nulls.cardinality();
    }

    public boolean isNull(int index) {
        return nulls.get(index);
    }

    public long getByteSize() {
        long bytes = dataSize + (hasOffsets ? (long) size * Integer.BYTES : 0);
        for (ColumnVector child : children) {
            bytes += child.getByteSize();
        }
        return bytes;
    }

    public void addNull() {
        nulls.set(size);
        if (width > 0) {
            allocate(width);
        } else if (hasOffsets) {
            setEndOffset(getOffset(size));
        } else {
            for (ColumnVector child : children) {
                child.addNull();
            }
        }
        size++;
    }

    public void addByte(byte value) {
        int offset = allocate(Byte.BYTES);
        data[offset] = value;
        size++;
    }

    public void addShort(short value) {
        int offset = allocate(Short.BYTES);
        SHORTS.set(data, offset, value);
        size++;
    }

    public void addInt(int value) {
        int offset = allocate(Integer.BYTES);
        INTS.set(data, offset, value);
        size++;
    }

    public void addLong(long value) {
        int offset = allocate(Long.BYTES);
        LONGS.set(data, offset, value);
        size++;
    }

    public void addInt128(long high, long low) {
        int offset = allocate(2 * Long.BYTES);
        LONGS.set(data, offset, low);
        LONGS.set(data, offset + Long.BYTES, high);
        size++;
    }

    public void addBytes(byte[] value) {
        int offset = addUninitialized(value.length);
        System.arraycopy(value, 0, data, offset, value.length);
    }

    /** Adds a value that the caller copies into {@link #getData()} at the returned offset. */
    public int addUninitialized(int length) {
        int offset = allocate(length);
        setEndOffset(dataSize);
        size++;
        return offset;
    }

    /** Ends a list, map or struct whose contents were just added to the children. */
    public void endContainer() {
        if (hasOffsets) {
            setEndOffset(children[0].size);
        }
        size++;
    }

    /** Adds the values at {@code indexes} of {@code source}, which must have the same type. */
    public void addAll(ColumnVector source, int[] indexes) {
        if (children.length > 0) {
            for (int index : indexes) {
                addFrom(source, index);
            }
            return;
        }
        if (hasOffsets) {
            gatherVariable(source, indexes);
        } else {
            gatherFixed(source, indexes);
        }
        for (int i = 0; i < indexes.length && !source.nulls.isEmpty(); i++) {
            if (source.isNull(indexes[i])) {
                nulls.set(size + i);
            }
        }
        size += indexes.length;
    }

    private void gatherFixed(ColumnVector source, int[] indexes) {
        int offset = allocate(indexes.length * width);
        for (int index : indexes) {
            switch (width) {
                case Long.BYTES ->
                        LONGS.set(data, offset, (long) LONGS.get(source.data, index * Long.BYTES));
                case Integer.BYTES ->
                        INTS.set(data, offset, (int) INTS.get(source.data, index * Integer.BYTES));
                case Byte.BYTES -> data[offset] = source.data[index];
                default -> System.arraycopy(source.data, index * width, data, offset, width);
            }
            offset += width;
        }
    }

    private void gatherVariable(ColumnVector source, int[] indexes) {
        int bytes = 0;
        for (int index : indexes) {
            bytes += source.getLength(index);
        }
        int offset = allocate(bytes);
        int next = (size + 1) * Integer.BYTES;
        if (next + indexes.length * Integer.BYTES > offsets.length) {
            offsets = grow(offsets, next + (long) indexes.length * Integer.BYTES);
        }
        usage.bytes += (long) indexes.length * Integer.BYTES;
        for (int index : indexes) {
            int from = source.getOffset(index);
            int length = source.getOffset(index + 1) - from;
            // For a short value, copying two whole words is faster than an exact arraycopy.
            if (length <= SHORT_BYTES
                    && offset + SHORT_BYTES <= dataSize
                    && from + SHORT_BYTES <= source.data.length) {
                LONGS.set(data, offset, (long) LONGS.get(source.data, from));
                long secondWord = (long) LONGS.get(source.data, from + Long.BYTES);
                LONGS.set(data, offset + Long.BYTES, secondWord);
            } else {
                System.arraycopy(source.data, from, data, offset, length);
            }
            offset += length;
            INTS.set(offsets, next, offset);
            next += Integer.BYTES;
        }
    }

    /** Adds the values in [{@code from}, {@code to}) of {@code source}, which has the same type. */
    void addRange(ColumnVector source, int from, int to) {
        for (int i = source.nulls.nextSetBit(from);
                i >= 0 && i < to;
                i = source.nulls.nextSetBit(i + 1)) {
            nulls.set(size + i - from);
        }
        int end = size + to - from;
        int first = hasOffsets ? source.getOffset(from) : from;
        int last = hasOffsets ? source.getOffset(to) : to;
        if (hasOffsets) {
            for (int i = from, shift = getOffset(size) - first; i < to; i++, size++) {
                setEndOffset(source.getOffset(i + 1) + shift);
            }
        }
        size = end;
        if (children.length == 0) {
            int unit = Math.max(1, width);
            int offset = allocate((last - first) * unit);
            System.arraycopy(source.data, first * unit, data, offset, (last - first) * unit);
        }
        for (int i = 0; i < children.length; i++) {
            children[i].addRange(source.children[i], first, last);
        }
    }

    private void addFrom(ColumnVector source, int index) {
        if (source.isNull(index)) {
            addNull();
        } else if (width > 0) {
            int offset = allocate(width);
            System.arraycopy(source.data, index * width, data, offset, width);
            size++;
        } else if (children.length == 0) {
            int length = source.getLength(index);
            int offset = addUninitialized(length);
            System.arraycopy(source.data, source.getOffset(index), data, offset, length);
        } else {
            int end = hasOffsets ? source.getOffset(index + 1) : index + 1;
            for (int child = 0; child < children.length; child++) {
                for (int i = hasOffsets ? source.getOffset(index) : index; i < end; i++) {
                    children[child].addFrom(source.children[child], i);
                }
            }
            endContainer();
        }
    }

    private int allocate(int bytes) {
        int offset = dataSize;
        if (usage.bytes + bytes > usage.limit) {
            throw SchemaLimits.newRowTooLargeError();
        }
        if (bytes > data.length - offset) {
            data = grow(data, (long) offset + bytes);
        }
        dataSize = offset + bytes;
        usage.bytes += bytes;
        return offset;
    }

    private void setEndOffset(int end) {
        int offset = (size + 1) * Integer.BYTES;
        if (offset + Integer.BYTES > offsets.length) {
            offsets = grow(offsets, offset + (long) Integer.BYTES);
        }
        INTS.set(offsets, offset, end);
        usage.bytes += Integer.BYTES;
    }

    private static byte[] grow(byte[] array, long minCapacity) {
        if (minCapacity > MAX_BYTES) {
            throw new InvalidValueException("a value is larger than 1 GiB. Split it.");
        }
        long capacity = Math.max(Math.max(minCapacity, 128), 2L * array.length);
        return Arrays.copyOf(array, (int) Math.min(capacity, MAX_BYTES));
    }

    /** Returns the backing array, which is valid until the next value is added. */
    public byte[] getData() {
        return data;
    }

    /** Returns the start of a value in {@link #getData()}, or in the children of a list or map. */
    public int getOffset(int index) {
        return (int) INTS.get(offsets, index * Integer.BYTES);
    }

    /** Returns the byte count of a variable-length value, or the element count of a list or map. */
    public int getLength(int index) {
        return getOffset(index + 1) - getOffset(index);
    }

    /** Returns a fixed-width value, sign-extended; of a 128-bit value, the lower 64 bits. */
    public long getLong(int index) {
        return switch (width) {
            case 1 -> data[index];
            case 2 -> (short) SHORTS.get(data, index * 2);
            case 4 -> (int) INTS.get(data, index * 4);
            default -> (long) LONGS.get(data, index * width);
        };
    }

    public byte[] getBytes(int index) {
        return width > 0
                ? Arrays.copyOfRange(data, index * width, (index + 1) * width)
                : Arrays.copyOfRange(data, getOffset(index), getOffset(index + 1));
    }

    /** Compares with {@code index - 1}. Always false unless the width is one to eight bytes. */
    public boolean equalsPrevious(int index) {
        return width > 0
                && width <= Long.BYTES
                && getLong(index) == getLong(index - 1)
                && isNull(index) == isNull(index - 1);
    }

    /** Returns whether all bytes of this leaf vector are below 128. */
    boolean isAscii() {
        long bits = 0;
        int offset = 0;
        for (; offset + Long.BYTES <= dataSize; offset += Long.BYTES) {
            bits |= (long) LONGS.get(data, offset);
        }
        for (; offset < dataSize; offset++) {
            bits |= data[offset];
        }
        return (bits & 0x8080808080808080L) == 0;
    }

    /** Appends the validity, offset and data buffers, but not those of the children. */
    public void collectArrowBuffers(List<ByteBuffer> buffers) {
        byte[] validity = new byte[0];
        if (!nulls.isEmpty()) {
            validity = Arrays.copyOf(nulls.toByteArray(), (size + 7) / 8);
            for (int i = 0; i < validity.length; i++) {
                validity[i] = (byte) ~validity[i];
            }
        }
        buffers.add(ByteBuffer.wrap(validity));
        if (hasOffsets) {
            buffers.add(ByteBuffer.wrap(offsets, 0, (size + 1) * Integer.BYTES));
        }
        if (column.isLeaf()) {
            buffers.add(ByteBuffer.wrap(data, 0, dataSize));
        }
    }

    /** Takes ownership of the next buffers, in the order of {@link #collectArrowBuffers}. */
    public void adoptArrowBuffers(int length, int nullCount, Iterator<ByteBuffer> buffers) {
        size = length;
        ByteBuffer validity = buffers.next();
        if (nullCount > 0) {
            nulls = BitSet.valueOf(validity).get(0, length);
            nulls.flip(0, length);
        }
        if (hasOffsets) {
            byte[] offsetBytes = buffers.next().array();
            offsets = length == 0 ? offsets : offsetBytes;
        }
        if (column.isLeaf()) {
            data = buffers.next().array();
            dataSize = hasOffsets ? getOffset(length) : length * width;
        }
    }

    void writeTo(DataOutput out) throws IOException {
        out.writeInt(size);
        byte[] nullBits = nulls.toByteArray();
        writeBuffer(out, nullBits, nullBits.length);
        writeBuffer(out, offsets, (hasOffsets ? size + 1 : 1) * Integer.BYTES);
        writeBuffer(out, data, dataSize);
        for (ColumnVector child : children) {
            child.writeTo(out);
        }
    }

    void readFrom(DataInput in) throws IOException {
        size = in.readInt();
        nulls = BitSet.valueOf(readBuffer(in));
        offsets = readBuffer(in);
        data = readBuffer(in);
        dataSize = data.length;
        for (ColumnVector child : children) {
            child.readFrom(in);
        }
    }

    private static void writeBuffer(DataOutput out, byte[] buffer, int length) throws IOException {
        out.writeInt(length);
        out.write(buffer, 0, length);
    }

    private static byte[] readBuffer(DataInput in) throws IOException {
        byte[] buffer = new byte[in.readInt()];
        in.readFully(buffer);
        return buffer;
    }
}
