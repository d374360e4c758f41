package io.github.flinkducklake.core.vector;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.types.ParquetLossyTypes;
import io.github.flinkducklake.core.types.TypeId;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Detects values that DuckDB could not read back unchanged. */
public final class ValueValidator {
    private ValueValidator() {}

    /** Throws for invalid UTF-8, and for a NULL or duplicate map key, at any depth. */
    public static void validate(ColumnVector vector) {
        if (vector.getTypeId() == TypeId.MAP) {
            validateMapKeys(vector);
        } else if (vector.getTypeId().getFamily() == TypeId.Family.TEXT && !vector.isAscii()) {
            validateUtf8(vector);
        }
        vector.getChildren().forEach(ValueValidator::validate);
    }

    /** Returns whether Parquet preserves value {@code index}; see {@link ParquetLossyTypes}. */
    public static boolean isPreservedByParquet(ColumnVector vector, int index) {
        TypeId typeId = vector.getTypeId();
        if (vector.isNull(index)) {
            return true;
        }
        if (vector.getColumn().isLeaf()) {
            return !ParquetLossyTypes.isLossy(typeId)
                    || ParquetLossyTypes.isPreserved(
                            typeId, new String(vector.getBytes(index), UTF_8));
        }
        int start = typeId == TypeId.STRUCT ? index : vector.getOffset(index);
        int end = typeId == TypeId.STRUCT ? index + 1 : vector.getOffset(index + 1);
        return vector.getChildren().stream()
                .allMatch(child ->
                        IntStream.range(start, end).allMatch(i -> isPreservedByParquet(child, i)));
    }

    public static InvalidValueException newInvalidUnicodeError() {
        return new InvalidValueException(
                "a string is not valid Unicode. Repair it, or write it to a binary column.");
    }

    public static InvalidValueException newNotNullError() {
        return new InvalidValueException(
                "it is NOT NULL and a row has no value for it. Supply one, or drop the"
                        + " constraint.");
    }

    private static void validateUtf8(ColumnVector vector) {
        CharsetDecoder decoder = UTF_8.newDecoder();
        CharBuffer decoded = CharBuffer.allocate(4096);
        ByteBuffer bytes = ByteBuffer.wrap(vector.getData());
        for (int i = 0; i < vector.size(); i++) {
            bytes.limit(vector.getOffset(i + 1));
            while (bytes.hasRemaining()) {
                if (decoder.reset().decode(bytes, decoded.clear(), true).isError()) {
                    throw newInvalidUnicodeError();
                }
            }
        }
    }

    private static void validateMapKeys(ColumnVector map) {
        ColumnVector keys = map.getChild(0);
        if (keys.getNullCount() > 0) {
            throw new InvalidValueException(
                    "a map has a NULL key, or a multiset a NULL element. Remove or replace it.");
        }
        Set<Integer> seen = new TreeSet<>((a, b) -> VectorValues.compareAt(keys, a, b));
        for (int row = 0; row < map.size(); row++) {
            if (map.getLength(row) > 1) {
                seen.clear();
                for (int key = map.getOffset(row); key < map.getOffset(row + 1); key++) {
                    if (!seen.add(key)) {
                        throw new InvalidValueException("a map has one key twice. Keep one entry.");
                    }
                }
            }
        }
    }
}
