package io.github.flinkducklake.core.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A test's own PgBouncer in transaction mode, in front of the shared PostgreSQL. */
public final class PgBouncer implements AutoCloseable {
    private final Path directory = Files.createTempDirectory("ducklake-pgbouncer");
    private final int port = Ports.findFreePort();
    private final Process process;

    /** All clients share {@code poolSize} server sessions. */
    public PgBouncer(int poolSize) throws IOException {
        Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
        Path configuration =
                Files.writeString(
                        directory.resolve("pgbouncer.ini"),
                        """
                        [databases]
                        lake = host=127.0.0.1 port=%d user=lake
                        [pgbouncer]
                        listen_addr = 127.0.0.1
                        listen_port = %d
                        unix_socket_dir =
                        auth_type = any
                        pool_mode = transaction
                        default_pool_size = %d
                        """
                                .formatted(LakeFixture.POSTGRES_PORT, port, poolSize));
        List<String> command = new ArrayList<>(List.of("/usr/sbin/pgbouncer"));
        if (PostgresServer.AS_ROOT) {
            command.addAll(List.of("--user", "postgres"));
        }
        command.add(configuration.toString());
        Path log = directory.resolve("log");
        process =
                new ProcessBuilder(command)
                        .redirectErrorStream(true)
                        .redirectOutput(log.toFile())
                        .start();
        await().atMost(Duration.ofMinutes(1))
                .until(() -> !process.isAlive() || Files.readString(log).contains("process up"));
        assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
    }

    public int getPort() {
        return port;
    }

    /** Runs {@code sql} as another application would, and returns the first column. */
    public List<String> query(String sql) throws SQLException {
        try (Connection connection =
                DriverManager.getConnection(
                        "jdbc:postgresql://127.0.0.1:"
                                + port
                                + "/lake?user=lake&prepareThreshold=0")) {
            return LakeFixture.queryFirstColumn(connection, sql);
        }
    }

    @Override
    public void close() throws IOException, InterruptedException {
        process.destroyForcibly().waitFor();
        Directories.deleteRecursively(directory);
    }
}
