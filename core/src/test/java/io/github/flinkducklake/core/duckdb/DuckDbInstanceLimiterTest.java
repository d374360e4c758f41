package io.github.flinkducklake.core.duckdb;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.util.CloseableUtil;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Tests the limit on running embedded DuckDB instances. */
@Timeout(120)
class DuckDbInstanceLimiterTest {
    private final List<Connection> keepAliveConnections = new CopyOnWriteArrayList<>();

    private static Connection openConnection() throws SQLException {
        return JdbcDriverLoader.getDuckDbDriver()
                .connect("jdbc:duckdb:", JdbcDriverLoader.createDuckDbSettings());
    }

    private DuckDbInstance createInstance(DuckDbInstanceLimiter limiter) {
        return new DuckDbInstance(
                limiter,
                () -> {
                    Connection connection = openConnection();
                    keepAliveConnections.add(connection);
                    return connection;
                });
    }

    private int countRunningInstances() throws SQLException {
        int count = 0;
        for (Connection connection : keepAliveConnections) {
            count += connection.isClosed() ? 0 : 1;
        }
        return count;
    }

    @AfterEach
    void closeInstances() throws Exception {
        CloseableUtil.closeAll(keepAliveConnections);
    }

    @Test
    void startStopsAnIdleInstanceAndNeverOneWithAnOpenConnection() throws Exception {
        DuckDbInstanceLimiter limiter = new DuckDbInstanceLimiter(2, Duration.ofHours(1));
        DuckDbInstance first = createInstance(limiter);
        DuckDbInstance second = createInstance(limiter);
        try (Connection unused =
                createInstance(limiter)
                        .connect(DuckDbInstanceLimiterTest::openConnection, () -> false)) {
            for (DuckDbInstance instance : List.of(first, second, first, second)) {
                assertThat(instance.<Boolean>run(Connection::isClosed)).isFalse();
                assertThat(countRunningInstances()).isEqualTo(2);
            }
            assertThat(keepAliveConnections.get(0).isClosed()).isFalse();
        }
    }

    @Test
    void startDoesNotWaitForStreamingInstances() throws Exception {
        assertFiveBusyInstancesStart(Duration.ofHours(1), true);
    }

    @Test
    void startExceedsTheLimitAfterTheTimeout() throws Exception {
        assertFiveBusyInstancesStart(Duration.ofMillis(20), false);
    }

    private void assertFiveBusyInstancesStart(Duration timeout, boolean streaming)
            throws Exception {
        DuckDbInstanceLimiter limiter = new DuckDbInstanceLimiter(1, timeout);
        List<Connection> connections = new ArrayList<>();
        for (int index = 0; index < 5; index++) {
            connections.add(
                    createInstance(limiter)
                            .connect(DuckDbInstanceLimiterTest::openConnection, () -> streaming));
        }

        assertThat(countRunningInstances()).isEqualTo(5);
        CloseableUtil.closeAll(connections);
    }
}
