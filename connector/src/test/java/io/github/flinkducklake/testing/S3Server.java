package io.github.flinkducklake.testing;

import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.Commands;
import io.github.flinkducklake.core.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** SeaweedFS on the loopback address, with one bucket. */
public final class S3Server implements AutoCloseable {
    public static final String BUCKET = "s3://lake/";
    public static final String SECRET = "sk-52d8b6e0";

    private static final String KEY = "testkey";

    private final Path directory;
    private final int port = Ports.findFreePort();
    private final List<String> command = new ArrayList<>();
    private Process process;

    public S3Server(Path directory) throws Exception {
        this.directory = Files.createDirectories(directory);
        Files.writeString(
                directory.resolve("keys.json"),
                """
                {"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                  "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}
                """
                        .formatted(KEY, SECRET));
        command.add(Path.of(System.getProperty("services.dir"), "seaweedfs/bin/weed").toString());
        command.addAll(
                List.of(
                        "server",
                        "-dir=.",
                        "-ip=127.0.0.1",
                        "-ip.bind=127.0.0.1",
                        "-master.telemetry=false",
                        "-master.volumeSizeLimitMB=256",
                        "-master.raftHashicorp",
                        "-master.electionTimeout=300ms",
                        "-master.heartbeatInterval=100ms",
                        "-volume.max=60",
                        "-volume.preStopSeconds=0",
                        "-s3",
                        "-s3.config=keys.json",
                        "-s3.port.iceberg=0",
                        "-s3.port=" + port));
        for (String other :
                List.of(
                        "master.port",
                        "master.port.grpc",
                        "volume.port",
                        "volume.port.grpc",
                        "filer.port",
                        "filer.port.grpc",
                        "s3.port.grpc")) {
            command.add("-" + other + "=" + Ports.findFreePort());
        }
        start();
    }

    /** Returns once the server accepts writes. */
    public void start() throws IOException {
        process =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(
                                ProcessBuilder.Redirect.appendTo(directory.resolve("log").toFile()))
                        .start();
        try {
            await().atMost(Duration.ofMinutes(2))
                    .pollInterval(Duration.ofMillis(200))
                    .untilAsserted(() -> {
                        sendRequest("", "-X", "PUT", "--no-fail");
                        putObject("ready", "yes");
                    });
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    public void putObject(String key, String content) throws IOException, InterruptedException {
        sendRequest(
                key,
                "-X",
                "PUT",
                "-H",
                "Content-Type: text/plain",
                "-H",
                "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                "--data-binary",
                content);
    }

    private void sendRequest(String key, String... arguments)
            throws IOException, InterruptedException {
        List<String> curl =
                new ArrayList<>(
                        List.of(
                                "curl",
                                "-fsS",
                                "--noproxy",
                                "*",
                                "--aws-sigv4",
                                "aws:amz:us-east-1:s3",
                                "-u",
                                KEY + ":" + SECRET,
                                getEndpoint() + "/lake/" + key));
        curl.addAll(List.of(arguments));
        Commands.run(curl.toArray(String[]::new));
    }

    public String getEndpoint() {
        return "http://127.0.0.1:" + port;
    }

    /** For any of Flink's three plugins. */
    public List<String> getFlinkSettings() {
        return List.of(
                "s3.endpoint: " + getEndpoint(),
                "s3.path.style.access: true",
                "s3.region: us-east-1",
                "s3.access-key: " + KEY,
                "s3.secret-key: " + SECRET);
    }

    public static Path getPluginDirectory(String name) {
        return Path.of(System.getProperty("services.dir"), "s3-plugins", name);
    }

    /** Returns the statement that gives DuckDB the endpoint and the keys. */
    public String getCreateSecretSql() {
        return "CREATE SECRET (TYPE s3, KEY_ID '%s', SECRET '%s', REGION 'us-east-1', ENDPOINT '127.0.0.1:%s', URL_STYLE 'path', USE_SSL false)"
                .formatted(KEY, SECRET, port);
    }

    /** Kills the server. It can be started again. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
