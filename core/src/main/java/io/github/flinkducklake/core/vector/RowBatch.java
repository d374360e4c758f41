package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.SchemaLimits;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** A batch of rows in columnar form, with one {@link ColumnVector} per column. */
public final class RowBatch {
    private static final long MIN_FULL_BYTES = 2 << 20;
    private static final long MAX_FULL_BYTES = 8 << 20;

    /** Passing a batch to DuckDB has a cost per column, so the size limit grows with the width. */
    private static final long FULL_BYTES_PER_COLUMN = 32 << 10;

    private final ColumnVector[] vectors;
    private final ColumnVector.MemoryUsage usage;
    private final long fullBytes;

    public RowBatch(List<ColumnVector> vectors) {
        this(vectors, new ColumnVector.MemoryUsage());
    }

    private RowBatch(List<ColumnVector> vectors, ColumnVector.MemoryUsage usage) {
        this.vectors = vectors.toArray(ColumnVector[]::new);
        this.usage = usage;
        long scaledBytes = vectors.size() * FULL_BYTES_PER_COLUMN;
        this.fullBytes = Math.min(MAX_FULL_BYTES, Math.max(MIN_FULL_BYTES, scaledBytes));
    }

    public static RowBatch empty(List<Column> columns) {
        ColumnVector.MemoryUsage usage = new ColumnVector.MemoryUsage();
        return new RowBatch(columns.stream().map(c -> new ColumnVector(c, usage)).toList(), usage);
    }

    /** Returns an empty batch with the same columns, and with capacity for this batch's size. */
    public RowBatch createEmptyLike() {
        RowBatch next = empty(getColumns());
        for (int i = 0; i < vectors.length; i++) {
            next.getVector(i).reserveLike(getVector(i));
        }
        return next;
    }

    public List<Column> getColumns() {
        return Arrays.stream(vectors).map(ColumnVector::getColumn).toList();
    }

    public List<ColumnVector> getVectors() {
        return Collections.unmodifiableList(Arrays.asList(vectors));
    }

    public ColumnVector getVector(int index) {
        return vectors[index];
    }

    /** Adds the rows at the indexes {@code rows} of a batch with the same columns. */
    public void addAll(RowBatch source, int[] rows) {
        for (int i = 0; i < vectors.length; i++) {
            vectors[i].addAll(source.vectors[i], rows);
        }
    }

    /** Returns a copy of the rows at the indexes {@code rows}. */
    public RowBatch selectRows(int[] rows) {
        RowBatch selected = empty(getColumns());
        selected.addAll(this, rows);
        return selected;
    }

    /** Returns a batch that shares these vectors and has {@code vector} as its last column. */
    public RowBatch withVector(ColumnVector vector) {
        return new RowBatch(Stream.concat(Stream.of(vectors), Stream.of(vector)).toList());
    }

    /** Returns the vectors of the {@code requested} columns, matched by id. */
    public List<ColumnVector> selectVectors(List<Column> requested) {
        List<Column> columns = getColumns();
        return requested.stream().map(c -> vectors[Column.indexOf(columns, c.id())]).toList();
    }

    public boolean isHalfFull() {
        return usage.bytes > fullBytes / 2;
    }

    /** Adds the rows in [{@code from}, {@code to}) of a batch with the same columns. */
    public void addRange(RowBatch source, int from, int to) {
        for (int i = 0; i < vectors.length; i++) {
            vectors[i].addRange(source.vectors[i], from, to);
        }
    }

    /** Limits the bytes added before the next call to {@link SchemaLimits#MAX_ROW_BYTES}. */
    public void startRow() {
        usage.limit = usage.bytes + SchemaLimits.MAX_ROW_BYTES;
    }

    public int getRowCount() {
        return vectors[0].size();
    }

    public long getByteSize() {
        return Arrays.stream(vectors).mapToLong(ColumnVector::getByteSize).sum();
    }

    /** Returns, in constant time, whether a batch from {@link #empty} exceeds its target size. */
    public boolean isFull() {
        return usage.bytes > fullBytes;
    }

    /** Writes the values only. The caller must store the columns for {@link #readFrom}. */
    public void writeTo(DataOutput out) throws IOException {
        for (ColumnVector vector : vectors) {
            vector.writeTo(out);
        }
    }

    public static RowBatch readFrom(DataInput in, List<Column> columns) throws IOException {
        RowBatch batch = empty(columns);
        for (ColumnVector vector : batch.vectors) {
            vector.readFrom(in);
        }
        return batch;
    }
}
