package io.github.flinkducklake.core.catalog;

import java.io.IOException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** One session that is not shared. It connects on first use, and again after a failure. */
final class DedicatedSessionSource implements SessionSource {
    private final CatalogDialect.ConnectionFactory connector;
    private @Nullable JdbcSession session;

    DedicatedSessionSource(CatalogDialect.ConnectionFactory connector) {
        this.connector = connector;
    }

    @Override
    public <T> T withSession(Purpose purpose, Action<T> action) throws SQLException, IOException {
        if (session == null) {
            session = connector.connect();
        }
        try {
            session.reset();
            return action.run(session);
        } catch (Throwable e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (session != null) {
            session.close();
            session = null;
        }
    }
}
