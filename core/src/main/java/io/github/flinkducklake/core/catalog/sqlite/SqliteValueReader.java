package io.github.flinkducklake.core.catalog.sqlite;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorValues;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;

/** Reads and validates inlined values, since a SQLite column accepts a value of any type. */
final class SqliteValueReader {
    private SqliteValueReader() {}

    static void readValue(ResultSet row, int index, ColumnVector target) throws SQLException {
        if (target.getColumn().getTypeId().getByteWidth() == 0) {
            byte[] bytes = row.getBytes(index + 1);
            if (bytes != null && target.getColumn().getTypeId() != TypeId.BLOB && !isUtf8(bytes)) {
                throw createException(target, "text that is not UTF-8");
            }
            VectorValues.add(target, bytes);
            return;
        }
        Object value = row.getObject(index + 1);
        if (value == null) {
            target.addNull();
        } else if (value instanceof Integer || value instanceof Long) {
            VectorValues.addInteger(target, ((Number) value).longValue());
        } else {
            throw createException(target, "a value that is not the integer that its type requires");
        }
    }

    /** Decoding replaces each invalid sequence with U+FFFD, which valid text may also contain. */
    private static boolean isUtf8(byte[] bytes) {
        String text = new String(bytes, UTF_8);
        return text.indexOf(0xFFFD) < 0 || Arrays.equals(text.getBytes(UTF_8), bytes);
    }

    private static SQLException createException(ColumnVector target, String defect) {
        return new SQLException("Inlined column '" + target.getColumn().name() + "' has " + defect);
    }
}
