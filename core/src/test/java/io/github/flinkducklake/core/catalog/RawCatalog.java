package io.github.flinkducklake.core.catalog;

import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * Lends a test the connection to a DuckDB file, which only one instance in a process may have open.
 */
public final class RawCatalog {
    /** Work on a JDBC connection. */
    public interface Callback<T> {
        T apply(Connection connection) throws SQLException;
    }

    private RawCatalog() {}

    public static <T> T runInTransaction(CatalogUri uri, Callback<T> callback) throws SQLException {
        CatalogDialect dialect = uri.createDialect();
        try (JdbcSession session = dialect.connectToInspect()) {
            await().pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .until(() -> tryBegin(dialect, session));
            T result = callback.apply(session.getConnection());
            dialect.commit(session);
            return result;
        }
    }

    private static boolean tryBegin(CatalogDialect dialect, JdbcSession session)
            throws SQLException, IOException {
        try {
            dialect.beginRead(session, null);
            return true;
        } catch (SQLException e) {
            if (dialect.isTransient(e)) {
                return false;
            }
            throw e;
        }
    }
}
