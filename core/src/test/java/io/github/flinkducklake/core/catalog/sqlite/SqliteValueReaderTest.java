package io.github.flinkducklake.core.catalog.sqlite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.ResultSetRowCursor;
import io.github.flinkducklake.core.catalog.file.SqliteFiles;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HexFormat;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SqliteValueReaderTest {
    @TempDir private Path directory;

    private ColumnVector readValue(TypeId type, String expression) throws SQLException {
        var vector = new ColumnVector(Column.of(1, "c", type));
        try (JdbcSession session = SqliteFiles.open(directory.resolve("values.sqlite"));
                var cursor =
                        new ResultSetRowCursor(
                                session, "SELECT " + expression, SqliteValueReader::readValue)) {
            assertThat(cursor.readRow(new ColumnVector[] {vector})).isTrue();
        }
        return vector;
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "61", "610062", "EFBFBD", "F09FA686"})
    void readValuePreservesValidText(String hex) throws SQLException {
        ColumnVector vector = readValue(TypeId.VARCHAR, "CAST(x'" + hex + "' AS TEXT)");

        assertThat(vector.isNull(0)).isFalse();
        assertThat(vector.getBytes(0)).isEqualTo(HexFormat.of().parseHex(hex));
    }

    @ParameterizedTest
    @ValueSource(strings = {"FF", "C3", "EDA080", "EFBFBD80"})
    void readValueRejectsInvalidUtf8ExceptInBlobs(String hex) throws SQLException {
        assertThatThrownBy(() -> readValue(TypeId.VARCHAR, "CAST(x'" + hex + "' AS TEXT)"))
                .hasMessage("Inlined column 'c' has text that is not UTF-8");
        assertThat(readValue(TypeId.BLOB, "x'" + hex + "'").getBytes(0))
                .isEqualTo(HexFormat.of().parseHex(hex));
    }

    @ParameterizedTest
    @ValueSource(strings = {"'one'", "'12abc'", "1.5", "x'01'"})
    void readValueRejectsNonIntegerInIntegerColumn(String expression) {
        assertThatThrownBy(() -> readValue(TypeId.INT64, expression))
                .hasMessageContaining("not the integer");
    }
}
