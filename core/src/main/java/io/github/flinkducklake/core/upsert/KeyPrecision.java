package io.github.flinkducklake.core.upsert;

import io.github.flinkducklake.core.types.DateTimeUtil;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import java.util.ArrayList;
import java.util.List;

/**
 * The fractional digits that a job declares for each column of its key. A stored time or timestamp
 * may have more, and is the same key as the truncated value that the job reads and writes.
 *
 * @param fractionDigits by position in the key; a column beyond the list keeps all digits
 */
public record KeyPrecision(List<Integer> fractionDigits) {
    public static final KeyPrecision EXACT = new KeyPrecision(List.of());

    /** Returns {@code keyVectors} without the digits that the job does not declare. */
    List<ColumnVector> truncate(List<ColumnVector> keyVectors) {
        List<ColumnVector> truncated = new ArrayList<>(keyVectors);
        for (int i = 0; i < fractionDigits.size(); i++) {
            TypeId typeId = keyVectors.get(i).getColumn().getTypeId();
            int extraDigits = typeId.getFractionDigits() - fractionDigits.get(i);
            if (extraDigits > 0
                    && (typeId == TypeId.TIME || typeId.getFamily() == TypeId.Family.TIMESTAMP)) {
                long unitsPerStep = DateTimeUtil.getPowerOfTen(extraDigits);
                truncated.set(i, truncate(keyVectors.get(i), unitsPerStep));
            }
        }
        return truncated;
    }

    private static ColumnVector truncate(ColumnVector source, long unitsPerStep) {
        var truncated = new ColumnVector(source.getColumn());
        for (int row = 0; row < source.size(); row++) {
            if (source.isNull(row)) {
                truncated.addNull();
            } else {
                truncated.addLong(Math.floorDiv(source.getLong(row), unitsPerStep) * unitsPerStep);
            }
        }
        return truncated;
    }
}
