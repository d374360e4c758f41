package io.github.flinkducklake.core.catalog.postgres;

import static io.github.flinkducklake.core.catalog.postgres.PostgresDriverApi.getMethod;
import static io.github.flinkducklake.core.catalog.postgres.PostgresDriverApi.invoke;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/**
 * Opens connections to a PostgreSQL database. They set nothing in the server's session, which a
 * transaction pooler such as PgBouncer shares among its clients.
 */
final class PostgresConnectionFactory {
    private static final String DEFAULT_PREPARE_THRESHOLD = "5";

    private final String url;
    private final Properties settings;

    /** {@code settings} are the user's connection settings, as JDBC driver properties. */
    PostgresConnectionFactory(String url, Properties settings) {
        this.url = url;
        this.settings = settings;
    }

    /** Returns a key that is equal for factories whose connections are interchangeable. */
    Object getKey() {
        return List.of(url, Map.copyOf(settings));
    }

    /** {@code forWriting} requires the primary: a standby's stale rows would mislead a writer. */
    JdbcSession connect(boolean forWriting) throws SQLException {
        Properties properties = new Properties();
        properties.setProperty("ApplicationName", "flink-connector-ducklake");
        properties.setProperty("tcpKeepAlive", "true");
        properties.setProperty("socketTimeout", "120");
        properties.setProperty("logServerErrorDetail", "false"); // details quote rows
        if (url.contains(",")) {
            properties.setProperty("targetServerType", "preferPrimary");
        }
        properties.putAll(settings);
        if (forWriting) {
            properties.setProperty("targetServerType", "primary");
        }
        // Lets the server read bound text as a uuid, a time or a number, as its column requires.
        properties.setProperty("stringtype", "unspecified");
        properties.setProperty("reWriteBatchedInserts", "true");
        // Either would create named statements, which outlive the transaction.
        properties.setProperty("prepareThreshold", "0");
        properties.setProperty("defaultRowFetchSize", "0");
        PostgresPasswordResolver.resolvePassword(url, properties);
        var session =
                new JdbcSession(JdbcDriverLoader.getPostgresDriver().connect(url, properties));
        try {
            enablePreparedStatementsIfDirect(session);
            session.getConnection().setAutoCommit(false);
            return session;
        } catch (SQLException | RuntimeException e) {
            session.close();
            throw e;
        }
    }

    /** A pooler sends a process id of its own at login, since it routes cancel requests by that. */
    private void enablePreparedStatementsIfDirect(JdbcSession session) throws SQLException {
        var connection = session.getConnection();
        Object announcedPid = invoke(getMethod(connection, "getBackendPID"), connection);
        var serverPids = session.queryListUncached("SELECT pg_backend_pid()", row -> row.getInt(1));
        if (serverPids.contains((Integer) announcedPid)) {
            int threshold = getPrepareThreshold();
            invoke(getMethod(connection, "setPrepareThreshold", int.class), connection, threshold);
        }
    }

    private int getPrepareThreshold() throws SQLException {
        String text = settings.getProperty("prepareThreshold", DEFAULT_PREPARE_THRESHOLD);
        try {
            return Integer.parseInt(text);
        } catch (NumberFormatException e) {
            throw new SQLException("prepareThreshold must be an integer, and is '" + text + "'", e);
        }
    }
}
