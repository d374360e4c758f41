package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.CatalogDialect.StorageEncoding;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.VariantEncoding;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.vector.VectorValues;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;

/** Maps a table column to its representation in an inlined data table. */
public record InlinedColumnMapping(
        Column column, StorageEncoding encoding, boolean hasEncodedVariants) {
    private static final int BATCH_ROW_COUNT = 1_024;

    public static InlinedColumnMapping of(Column column, CatalogDialect dialect) {
        return of(column, dialect, !dialect.supportsVariantAsText());
    }

    /** If {@code encodesVariants} is set, each variant in {@code column} is stored as a blob. */
    public static InlinedColumnMapping of(
            Column column, CatalogDialect dialect, boolean encodesVariants) {
        boolean isEncoded = encodesVariants && VariantEncoding.containsVariant(column);
        Column stored = isEncoded ? VariantEncoding.toEncodedColumn(column) : column;
        return new InlinedColumnMapping(
                stored, dialect.getInlinedType(stored).encoding(), isEncoded);
    }

    /** Executes {@code insert}, which has one parameter per vector, for each row. */
    static void insertRows(
            PreparedStatement insert, List<ColumnVector> vectors, CatalogDialect dialect)
            throws SQLException {
        List<InlinedColumnMapping> columns =
                vectors.stream().map(vector -> of(vector.getColumn(), dialect)).toList();
        int rowCount = vectors.get(0).size();
        for (int row = 0; row < rowCount; row++) {
            for (int i = 0; i < columns.size(); i++) {
                columns.get(i).bindValue(insert, i + 1, vectors.get(i), row);
            }
            insert.addBatch();
            if ((row + 1) % BATCH_ROW_COUNT == 0 || row + 1 == rowCount) {
                insert.executeBatch();
            }
        }
    }

    /** Every NULL is bound with its column's type: PostgreSQL plans again when a type changes. */
    private void bindValue(PreparedStatement insert, int index, ColumnVector vector, int row)
            throws SQLException {
        if (vector.isNull(row)) {
            insert.setNull(index, getJdbcType());
            return;
        }
        switch (encoding) {
            case BOOLEAN -> insert.setBoolean(index, vector.getLong(row) != 0);
            case INTEGER -> insert.setLong(index, vector.getLong(row));
            case FLOAT -> insert.setObject(index, VectorValues.get(vector, row));
            case BYTES -> insert.setBytes(index, vector.getBytes(row));
            case TEXT -> insert.setString(index, VectorTextFormatter.format(vector, row));
        }
    }

    private int getJdbcType() {
        return switch (encoding) {
            case BOOLEAN -> Types.BOOLEAN;
            case INTEGER -> Types.BIGINT;
            case FLOAT -> column.getTypeId() == TypeId.FLOAT32 ? Types.REAL : Types.DOUBLE;
            case BYTES -> Types.BINARY;
            case TEXT -> Types.OTHER;
        };
    }

    /** Returns the column that a cursor fills. Text stays text, which DuckDB casts later. */
    public Column getReadColumn() {
        if (!hasEncodedVariants && encoding != StorageEncoding.TEXT) {
            return column;
        }
        return Column.of(
                column.id(), column.name(), hasEncodedVariants ? TypeId.BLOB : TypeId.VARCHAR);
    }
}
