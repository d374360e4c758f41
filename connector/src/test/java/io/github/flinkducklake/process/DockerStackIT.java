package io.github.flinkducklake.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import io.github.flinkducklake.core.testing.Commands;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.S3Server;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the scripts, the SQL, the README's query and the alert rules of {@code docker/}, on local
 * services instead of containers.
 */
@Tag("interop")
class DockerStackIT {
    private static final Path STACK = Path.of("../docker").toAbsolutePath().normalize();
    private static final Path SERVICES = Path.of(System.getProperty("services.dir", ""));

    /** Exceeds the job's flush threshold. */
    private static final int EVENT_COUNT = 6000;

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path directory;

    @Test
    void stackCommitsEachEventOnceAndExportsAlertMetrics() throws Exception {
        String password = findFirstGroup("POSTGRES_PASSWORD: (.+)", readStackFile("compose.yaml"));
        try (PostgresServer postgres = new PostgresServer();
                TestLake catalog = TestLake.withLeastGrants(postgres, null);
                S3Server s3 = new S3Server(directory.resolve("s3"));
                KafkaBroker kafka =
                        new KafkaBroker(
                                SERVICES.resolve("kafka/lib"),
                                directory.resolve("kafka"),
                                "unused");
                PushGateway gateway = new PushGateway();
                DuckDbProcess duckdb = new DuckDbProcess()) {
            catalog.executeInTransaction(
                    List.of(
                            "ALTER ROLE flink PASSWORD '" + password + "'",
                            "ALTER DATABASE lake OWNER TO flink"));
            seedTopic(kafka);
            FlinkCluster.Options setup =
                    createClusterSetup(postgres, s3)
                            .withPrometheus()
                            .withSettings(gateway.getFlinkSettings());
            try (FlinkCluster cluster = new FlinkCluster(directory.resolve("flink"), 1, setup)) {
                setup.withEnvironmentVariable(
                        "FLINK_URL",
                        "http://127.0.0.1:"
                                + findFirstGroup(
                                        "rest.port: '?(\\d+)",
                                        Files.readString(
                                                directory.resolve("flink/conf/config.yaml"))));
                String sql =
                        readStackFile("job.sql")
                                .replace(
                                        "host=postgres port=5432",
                                        "host=127.0.0.1 port=" + postgres.getPort())
                                .replace("kafka:9092", kafka.getAddress());

                assertThatThrownBy(() -> submitSql(cluster, "USE CATALOG missing;"))
                        .hasMessageContaining("job.sql failed.");
                String job = submitSql(cluster, sql);
                assertThat(submitSql(cluster, sql))
                        .as("the job after a second \"up\"")
                        .isEqualTo(job);

                duckdb.query(
                        findFirstGroup("(?s)```sql(.+?)```", readStackFile("README.md"))
                                .replace("demo-key", getS3Setting(s3, "access-key"))
                                .replace("demo-secret", S3Server.SECRET)
                                .replace("127.0.0.1:8333", s3.getEndpoint().replace("http://", ""))
                                .replace("port=15432", "port=" + postgres.getPort()));
                cluster.waitUntil(
                        job,
                        () ->
                                duckdb.queryLong("SELECT count(*) FROM lake.events") == EVENT_COUNT
                                        && duckdb.queryLong(
                                                        "SELECT count(*) FROM"
                                                                + " ducklake_list_files('lake',"
                                                                + " 'events') WHERE data_file LIKE"
                                                                + " 's3://demo/lake/%'")
                                                > 0);
                assertEachEventOnce(duckdb);
                await().untilAsserted(
                                () -> assertThat(gateway.names).containsAll(listAlertMetrics()));

                // As after a restart of the stack, which loses the job but not the lake.
                cluster.cancelJob(job);
                cluster.waitUntil(
                        submitSql(cluster, sql),
                        () ->
                                catalog.queryLong(
                                                "SELECT next_row_id FROM"
                                                        + " public.ducklake_table_stats")
                                        == 2 * EVENT_COUNT);
                assertEachEventOnce(duckdb);
                assertThat(cluster.findLinesContaining(password)).isEmpty();
            }
        }
    }

    private static String readStackFile(String file) throws IOException {
        return Files.readString(STACK.resolve(file));
    }

    private static String findFirstGroup(String pattern, String text) {
        Matcher matcher = Pattern.compile(pattern).matcher(text);
        assertThat(matcher.find()).as("%s in:%n%s", pattern, text).isTrue();
        return matcher.group(1);
    }

    private static String getS3Setting(S3Server s3, String key) {
        return findFirstGroup(key + ": (.+)", String.join("\n", s3.getFlinkSettings()));
    }

    /** Configures Flink as the image and the compose file do. */
    private FlinkCluster.Options createClusterSetup(PostgresServer postgres, S3Server s3)
            throws IOException {
        String kafkaJar =
                "flink-sql-connector-kafka-"
                        + findFirstGroup(
                                "flink-sql-connector-kafka:(\\S+)", readStackFile("Dockerfile"))
                        + ".jar";
        Files.createSymbolicLink(
                Files.createDirectories(directory.resolve("flink/lib")).resolve(kafkaJar),
                SERVICES.resolve("flink-kafka/lib").resolve(kafkaJar).toRealPath());
        Path passwords =
                Files.writeString(
                        directory.resolve("pgpass"),
                        readStackFile("pgpass")
                                .replace("postgres:5432", "127.0.0.1:" + postgres.getPort()));
        return new FlinkCluster.Options()
                .withConnectorInLib()
                .withS3(s3, "hadoop")
                .withEnvironmentVariable("PGPASSFILE", passwords.toString())
                .withEnvironmentVariable("S3_URL", s3.getEndpoint())
                .withEnvironmentVariable("AWS_ACCESS_KEY_ID", getS3Setting(s3, "access-key"))
                .withEnvironmentVariable("AWS_SECRET_ACCESS_KEY", S3Server.SECRET);
    }

    private void seedTopic(KafkaBroker kafka) throws Exception {
        // Kafka's jars come without the scripts that start its tools.
        for (Map.Entry<String, String> tool :
                Map.of(
                                "kafka-topics.sh",
                                "TopicCommand",
                                "kafka-console-producer.sh",
                                "ConsoleProducer")
                        .entrySet()) {
            Path script =
                    Files.writeString(
                            directory.resolve(tool.getKey()),
                            "#!/bin/sh\nexec '%s/bin/java' -XX:TieredStopAtLevel=1 -cp '%s/*' org.apache.kafka.tools.%s \"$@\"\n"
                                    .formatted(
                                            System.getProperty("java.home"),
                                            SERVICES.resolve("kafka/lib"),
                                            tool.getValue()));
            assertThat(script.toFile().setExecutable(true)).isTrue();
        }
        Commands.run(
                "env",
                "KAFKA_BIN=" + directory,
                "TMPDIR=" + directory,
                "KAFKA_ADDRESS=" + kafka.getAddress(),
                "EVENTS=" + EVENT_COUNT,
                "RATE=" + EVENT_COUNT,
                STACK.resolve("seed").toString());
        assertThat(
                        directory.resolve(
                                findFirstGroup(
                                        "test, -e, /tmp/([\\w-]+)", readStackFile("compose.yaml"))))
                .as("what the health check looks for")
                .exists();
    }

    /** Returns the job's id. */
    private String submitSql(FlinkCluster cluster, String sql) throws Exception {
        return findFirstGroup(
                "is running as (\\w+)",
                cluster.runScript(
                        STACK.resolve("submit").toString(),
                        Files.writeString(directory.resolve("job.sql"), sql).toString()));
    }

    private static void assertEachEventOnce(DuckDbProcess duckdb) {
        List<String> kinds = List.of("view", "view", "view", "click", "click", "purchase");
        List<List<String>> expected = new ArrayList<>();
        long random = 1;
        for (int id = 1; id <= EVENT_COUNT; id++) {
            random = random * 48271 % Integer.MAX_VALUE;
            expected.add(
                    List.of(
                            Integer.toString(id),
                            Long.toString(random % 1000),
                            kinds.get((int) (random / 1000 % kinds.size()))));
        }
        assertThat(duckdb.query("SELECT id, user_id, kind FROM lake.events ORDER BY id"))
                .isEqualTo(expected);
        assertThat(
                        duckdb.queryLong(
                                "SELECT count(*) FROM lake.events WHERE ts BETWEEN now() - INTERVAL"
                                        + " 1 HOUR AND now()"))
                .isEqualTo(EVENT_COUNT);
    }

    /** Expands a pattern such as {@code a(b|c)d} to each name that it matches. */
    private static List<String> listAlertMetrics() throws IOException {
        List<String> names =
                Pattern.compile("(flink_\\w+)(?:\\(([\\w|]+)\\)(\\w+))?")
                        .matcher(readStackFile("prometheus/alerts.yml"))
                        .results()
                        .flatMap(name ->
                                name.group(2) == null
                                        ? Stream.of(name.group(1))
                                        : Stream.of(name.group(2).split("\\|"))
                                                .map(action ->
                                                        name.group(1) + action + name.group(3)))
                        .toList();
        assertThat(names)
                .anyMatch(name -> name.endsWith("_commits"))
                .anyMatch(name -> name.endsWith("_orphansFailures"));
        return names;
    }

    /**
     * Records the metric names that the Prometheus plugin pushes. Its other reporter exports the
     * same names, but listens on every address.
     */
    private static final class PushGateway implements AutoCloseable {
        /** Only series with the labels by which the rules group. */
        private static final Pattern SERIES =
                Pattern.compile("(?m)^(\\w+)\\{(?=.*job_name=\")(?=.*operator_name=\")");

        private final Set<String> names = ConcurrentHashMap.newKeySet();
        private final HttpServer server =
                HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);

        PushGateway() throws IOException {
            server.createContext(
                    "/",
                    exchange -> {
                        SERIES.matcher(new String(exchange.getRequestBody().readAllBytes(), UTF_8))
                                .results()
                                .forEach(series -> names.add(series.group(1)));
                        exchange.sendResponseHeaders(202, -1);
                        exchange.close();
                    });
            server.start();
        }

        List<String> getFlinkSettings() {
            return List.of(
                    "metrics.reporter.push.factory.class:"
                        + " org.apache.flink.metrics.prometheus.PrometheusPushGatewayReporterFactory",
                    "metrics.reporter.push.hostUrl: http://127.0.0.1:"
                            + server.getAddress().getPort(),
                    "metrics.reporter.push.interval: 2s");
        }

        @Override
        public void close() {
            server.stop(0);
        }
    }
}
