package io.github.flinkducklake.runtime.row;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RawValueData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.bitmap.Bitmap;
import org.apache.flink.types.variant.Variant;

/** Exposes the rows of a {@link RowBatch} as {@link RowData} views, without copying them. */
@Internal
public final class RowDecoder {
    private final TableName table;
    private final RowType rowType;
    private final ValueDecoder[] decoders;
    private ColumnVector[] batchVectors = {};
    private MemorySegment[][] segments = {};

    public RowDecoder(TableName table, RowType rowType) {
        this.table = table;
        this.rowType = rowType;
        this.decoders =
                rowType.getChildren().stream().map(ValueDecoder::new).toArray(ValueDecoder[]::new);
    }

    /** Validates and selects a batch whose first vectors are the fields. Older rows stay valid. */
    public void setBatch(RowBatch rows) {
        batchVectors = rows.getVectors().toArray(ColumnVector[]::new);
        segments = new MemorySegment[batchVectors.length][];
        Arrays.setAll(
                segments,
                i -> new MemorySegment[] {MemorySegmentFactory.wrap(batchVectors[i].getData())});
        for (int i = 0; i < decoders.length; i++) {
            try {
                decoders[i].validate(batchVectors[i]);
                if (!rowType.getTypeAt(i).isNullable() && batchVectors[i].getNullCount() > 0) {
                    throw ValueDecoder.newNotNullError();
                }
            } catch (InvalidValueException e) {
                throw toReadError(i, e);
            }
        }
    }

    private LakeException toReadError(int field, InvalidValueException cause) {
        return new LakeException(
                "Cannot read column '%s' of DuckLake table %s: %s",
                rowType.getFieldNames().get(field), table, cause.getMessage());
    }

    public RowData getRow(int index) {
        return new RowView(index);
    }

    private final class RowView implements RowData {
        private final ColumnVector[] vectors = batchVectors;
        private final MemorySegment[][] data = segments;
        private final int row;
        private RowKind kind = RowKind.INSERT;

        RowView(int row) {
            this.row = row;
        }

        @Override
        public int getArity() {
            return decoders.length;
        }

        @Override
        public RowKind getRowKind() {
            return kind;
        }

        @Override
        public void setRowKind(RowKind newKind) {
            kind = newKind;
        }

        @Override
        public boolean isNullAt(int pos) {
            return vectors[pos].isNull(row);
        }

        @Override
        public boolean getBoolean(int pos) {
            return vectors[pos].getLong(row) != 0;
        }

        @Override
        public byte getByte(int pos) {
            return (byte) vectors[pos].getLong(row);
        }

        @Override
        public short getShort(int pos) {
            return (short) vectors[pos].getLong(row);
        }

        @Override
        public int getInt(int pos) {
            return decoders[pos].decodeInt(vectors[pos], row);
        }

        @Override
        public long getLong(int pos) {
            return vectors[pos].getLong(row);
        }

        @Override
        public float getFloat(int pos) {
            return Float.intBitsToFloat((int) vectors[pos].getLong(row));
        }

        @Override
        public double getDouble(int pos) {
            return Double.longBitsToDouble(vectors[pos].getLong(row));
        }

        @Override
        public StringData getString(int pos) {
            int start = vectors[pos].getOffset(row);
            return BinaryStringData.fromAddress(data[pos], start, vectors[pos].getLength(row));
        }

        @Override
        public DecimalData getDecimal(int pos, int precision, int scale) {
            return ValueDecoder.decodeDecimal(vectors[pos], row);
        }

        @Override
        public TimestampData getTimestamp(int pos, int precision) {
            return decoders[pos].decodeTimestamp(vectors[pos], row);
        }

        @Override
        public byte[] getBinary(int pos) {
            return vectors[pos].getBytes(row);
        }

        @Override
        public ArrayData getArray(int pos) {
            return (ArrayData) decodeField(pos);
        }

        @Override
        public MapData getMap(int pos) {
            return (MapData) decodeField(pos);
        }

        @Override
        public RowData getRow(int pos, int numFields) {
            return (RowData) decodeField(pos);
        }

        @Override
        public <T> RawValueData<T> getRawValue(int pos) {
            throw new UnsupportedOperationException("DuckLake has no RAW type");
        }

        @Override
        public Variant getVariant(int pos) {
            throw new UnsupportedOperationException("VARIANT columns are read as STRING");
        }

        @Override
        public Bitmap getBitmap(int pos) {
            throw new UnsupportedOperationException("DuckLake has no BITMAP type");
        }

        private Object decodeField(int pos) {
            try {
                return requireNonNull(decoders[pos].decode(vectors[pos], row));
            } catch (InvalidValueException e) {
                throw toReadError(pos, e);
            }
        }

        @Override
        public String toString() {
            Object[] fields = new Object[getArity()];
            Arrays.setAll(fields, pos -> isNullAt(pos) ? null : decodeField(pos));
            return GenericRowData.ofKind(kind, fields).toString();
        }
    }
}
