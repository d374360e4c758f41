package io.github.flinkducklake.core.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A private PostgreSQL server that a test may restart. The role {@code lake} is a superuser. */
public final class PostgresServer implements AutoCloseable {
    public static final String PASSWORD = "pw-7f3a9c1e";

    static final boolean AS_ROOT = "root".equals(System.getProperty("user.name"));

    private final Path directory = Files.createTempDirectory("ducklake-postgres");
    private final int port = Ports.findFreePort();
    private boolean isRunning;

    public PostgresServer() throws IOException, InterruptedException {
        chownDirectory();
        runTool("initdb", "-D", directory.toString(), "-U", "lake", "-E", "UTF8", "--no-sync");
        Files.writeString(
                directory.resolve("pg_hba.conf"),
                "host all,replication lake 127.0.0.1/32 trust\n"
                        + "host all all 127.0.0.1/32 scram-sha-256\n");
        runPgCtl("start");
        runTool("createdb", "-h", "127.0.0.1", "-p", Integer.toString(port), "-U", "lake", "lake");
    }

    /** Starts a streaming standby of {@code primary}. */
    public PostgresServer(PostgresServer primary) throws IOException, InterruptedException {
        chownDirectory();
        runTool(
                "pg_basebackup",
                "-D",
                directory.toString(),
                "-d",
                "host=127.0.0.1 user=lake port=" + primary.port,
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-sync");
        runPgCtl("start");
    }

    private void chownDirectory() throws IOException, InterruptedException {
        if (AS_ROOT) {
            Commands.run("chown", "postgres", directory.toString());
        }
    }

    public void promote() throws IOException, InterruptedException {
        runTool("pg_ctl", "-D", directory.toString(), "-w", "promote");
    }

    /** Stops the server immediately, as a crash does. */
    public void stop() throws IOException, InterruptedException {
        if (isRunning) {
            runPgCtl("stop");
        }
    }

    /**
     * Creates the role {@code flink}, which may only create tables in the schema of {@code lake}.
     */
    public static void createRestrictedRole(LakeFixture lake) {
        lake.executeInTransaction(
                List.of(
                        "REVOKE ALL ON DATABASE lake FROM PUBLIC",
                        "CREATE ROLE flink LOGIN PASSWORD '" + PASSWORD + "'",
                        "GRANT CONNECT ON DATABASE lake TO flink",
                        "CREATE SCHEMA " + lake.getMetadataSchema(),
                        "GRANT USAGE, CREATE ON SCHEMA " + lake.getMetadataSchema() + " TO flink"));
    }

    public int getPort() {
        return port;
    }

    /** Restarts the server without a checkpoint, so that it recovers from its log. */
    public void restart() throws IOException, InterruptedException {
        runPgCtl("restart");
    }

    private void runPgCtl(String action) throws IOException, InterruptedException {
        runTool(
                "pg_ctl",
                "-D",
                directory.toString(),
                "-w",
                "-m",
                "immediate",
                "-l",
                directory.resolve("log").toString(),
                "-o",
                "-p " + port + " -c listen_addresses=127.0.0.1 -c unix_socket_directories=''",
                action);
        isRunning = !action.equals("stop");
    }

    /** PostgreSQL refuses to run as root. */
    private static void runTool(String name, String... arguments)
            throws IOException, InterruptedException {
        List<String> command =
                new ArrayList<>(AS_ROOT ? List.of("runuser", "-u", "postgres", "--") : List.of());
        command.add(
                Path.of(System.getProperty("services.dir"), "postgres-bin", name)
                        .toRealPath()
                        .toString());
        command.addAll(List.of(arguments));

        Commands.run(command.toArray(String[]::new));
    }

    @Override
    public void close() throws IOException, InterruptedException {
        stop();
        Directories.deleteRecursively(directory);
    }
}
