package io.github.flinkducklake.core.catalog.postgres;

import static io.github.flinkducklake.core.catalog.postgres.PostgresDriverApi.getMethod;
import static io.github.flinkducklake.core.catalog.postgres.PostgresDriverApi.invoke;

import io.github.flinkducklake.core.catalog.CatalogDialect.StorageEncoding;
import io.github.flinkducklake.core.catalog.InlinedRowCursor;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.VectorValues;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.StringJoiner;

/**
 * Reads inlined rows with a binary {@code COPY}, which halves the client's CPU time compared with a
 * result set and buffers only one row. The session is unusable until the cursor is closed.
 */
final class PostgresInlinedRowCursor implements InlinedRowCursor {
    /** The signature and flags that precede the first row in the first message. */
    private static final int HEADER_BYTES = 15;

    private final StorageEncoding[] encodings;
    private final Connection connection;
    private final Object copyOut;
    private final Method readMethod;
    private boolean isHeaderRead;

    PostgresInlinedRowCursor(JdbcSession session, List<SourceColumn> columns, String fromClause)
            throws SQLException {
        encodings = columns.stream().map(SourceColumn::encoding).toArray(StorageEncoding[]::new);
        var select = new StringJoiner(", ", "SELECT ", fromClause);
        for (SourceColumn column : columns) {
            boolean isText = column.encoding() == StorageEncoding.TEXT;
            select.add(
                    isText ? "CAST(" + column.expression() + " AS VARCHAR)" : column.expression());
        }
        var format = session.getFormat();
        String order = " ORDER BY " + format.getRowIdColumn() + ", " + format.getBeginColumn();
        String sql = "COPY (" + select + order + ") TO STDOUT (FORMAT binary)";
        // With the default of 4 MB, the sort would spill to disk.
        session.execute("SET LOCAL work_mem = '64MB'");
        connection = session.getConnection().unwrap(Connection.class);
        Object api = invoke(getMethod(connection, "getCopyAPI"), connection);
        copyOut = invoke(getMethod(api, "copyOut", String.class), api, sql);
        readMethod = getMethod(copyOut, "readFromCopy");
    }

    @Override
    public boolean readRow(ColumnVector[] vectors) throws SQLException {
        ByteBuffer row = ByteBuffer.wrap((byte[]) invoke(readMethod, copyOut));
        if (!isHeaderRead) {
            isHeaderRead = true;
            int extension = row.position(HEADER_BYTES).getInt();
            row.position(row.position() + extension);
        }
        if (row.getShort() < 0) {
            // Consumes the completion message, which may still report an error.
            invoke(readMethod, copyOut);
            return false;
        }
        for (int i = 0; i < encodings.length; i++) {
            addValue(row, encodings[i], vectors[i]);
        }
        return true;
    }

    private static void addValue(ByteBuffer row, StorageEncoding encoding, ColumnVector vector) {
        int length = row.getInt();
        if (length < 0) {
            vector.addNull();
        } else if (encoding == StorageEncoding.TEXT || encoding == StorageEncoding.BYTES) {
            int offset = vector.addUninitialized(length);
            row.get(vector.getData(), offset, length);
        } else if (encoding == StorageEncoding.FLOAT && length == Float.BYTES) {
            VectorValues.add(vector, row.getFloat());
        } else if (encoding == StorageEncoding.FLOAT) {
            VectorValues.add(vector, row.getDouble());
        } else {
            VectorValues.addInteger(
                    vector,
                    switch (length) {
                        case Byte.BYTES -> row.get();
                        case Short.BYTES -> row.getShort();
                        case Integer.BYTES -> row.getInt();
                        default -> row.getLong();
                    });
        }
    }

    @Override
    public void close() throws SQLException {
        if ((Boolean) invoke(getMethod(copyOut, "isActive"), copyOut)) {
            // Through a pooler, a cancel request could reach another client's statement.
            connection.abort(Runnable::run);
        }
    }
}
