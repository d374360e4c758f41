package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.vector.ColumnVector;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** An {@link InlinedRowCursor} over a plain JDBC result set. */
public final class ResultSetRowCursor implements InlinedRowCursor {
    /** Converts one database's JDBC values. */
    public interface ValueReader {
        /** Appends the value of the zero-based column {@code index} to {@code target}. */
        void readValue(ResultSet row, int index, ColumnVector target) throws SQLException;
    }

    private final ValueReader reader;
    private final Statement statement;
    private final ResultSet result;

    public ResultSetRowCursor(JdbcSession session, String query, ValueReader reader)
            throws SQLException {
        this.reader = reader;
        this.statement = session.getConnection().createStatement();
        try {
            this.result = statement.executeQuery(query);
        } catch (Throwable e) {
            try (statement) {
                throw e;
            }
        }
    }

    @Override
    public boolean readRow(ColumnVector[] vectors) throws SQLException {
        if (!result.next()) {
            return false;
        }
        for (int i = 0; i < vectors.length; i++) {
            reader.readValue(result, i, vectors[i]);
        }
        return true;
    }

    @Override
    public void close() throws SQLException {
        statement.close();
    }
}
