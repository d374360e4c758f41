package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs both CDC examples concurrently on a real cluster, and kills the TaskManager. */
@Tag("interop")
class ChangeDataIT {
    private static final List<String> LAKES = List.of("mirror", "debezium");

    @Test
    void cdcJobsMatchTheSourceAfterAKill() throws Exception {
        try (TestLake workspace = new TestLake(CatalogKind.SQLITE);
                OrdersDatabase orders = new OrdersDatabase();
                DuckDbProcess duckdb = new DuckDbProcess();
                KafkaBroker kafka =
                        new KafkaBroker(
                                getServiceJars("kafka"),
                                workspace.getDirectory().resolve("kafka"),
                                "shop.public.orders");
                FlinkCluster cluster =
                        new FlinkCluster(
                                workspace.getDirectory().resolve("flink"),
                                1,
                                // Flink CDC 3.6 calls a method that Flink 2.4 no longer has.
                                new FlinkCluster.Options()
                                        .withRelease(FlinkCluster.Release.V2_3))) {
            orders.insertOrders(30_000);
            kafka.sendMessages(orders.takeMessages());
            cluster.runSqlClient(
                    readExampleScript("postgres-cdc.sql", workspace)
                            .replace("'5432'", "'" + TestLake.POSTGRES_PORT + "'")
                            .replace("'shop'", SqlQuoting.quoteLiteral(orders.getName())),
                    getServiceJars("flink-postgres-cdc"));
            cluster.runSqlClient(
                    readExampleScript("kafka-debezium.sql", workspace)
                            .replace("127.0.0.1:9092", kafka.getAddress()),
                    getServiceJars("flink-kafka"));
            duckdb.query(
                    "ATTACH 'host=127.0.0.1 port=%d user=lake dbname=%s' AS shop (TYPE postgres)"
                            .formatted(TestLake.POSTGRES_PORT, orders.getName()));
            for (String lake : LAKES) {
                duckdb.query(
                        "ATTACH %s AS %s"
                                .formatted(
                                        SqlQuoting.quoteLiteral(
                                                "ducklake:sqlite:"
                                                        + workspace
                                                                .getDirectory()
                                                                .resolve(lake + "/lake.sqlite")),
                                        lake));
            }

            changeOrdersUntilBothLakesAdvance(orders, kafka, duckdb);
            cluster.killTaskManager();
            cluster.startTaskManager();
            changeOrdersUntilBothLakesAdvance(orders, kafka, duckdb);

            for (String lake : LAKES) {
                await().pollInterval(Duration.ofMillis(500))
                        .untilAsserted(() ->
                                assertThat(queryDifferences(duckdb, lake)).as(lake).isEmpty());
                assertThat(duckdb.queryLong("SELECT count(*) FROM " + lake + ".orders"))
                        .isEqualTo(duckdb.queryLong("SELECT count(*) FROM shop.orders"));
                for (long snapshot :
                        duckdb.queryLongs(
                                "SELECT snapshot_id FROM "
                                        + lake
                                        + ".snapshots() WHERE snapshot_id > 0")) {
                    assertThat(
                                    duckdb.query(
                                            "SELECT id FROM %s.orders AT (VERSION => %d) GROUP BY id HAVING count(*) > 1"
                                                    .formatted(lake, snapshot)))
                            .as("keys that %s has twice at snapshot %s", lake, snapshot)
                            .isEmpty();
                }
            }
            assertJobsWereRestored(cluster);
        }
    }

    private static Path getServiceJars(String service) {
        Path directory = Path.of(System.getProperty("services.dir"), service, "lib");
        assertThat(directory).as("%s; run .ci/services start", service).isDirectory();
        return directory;
    }

    private static String readExampleScript(String script, TestLake workspace) throws IOException {
        return Files.readString(Path.of("../examples/sql", script))
                .replace("/tmp/", workspace.getDirectory() + "/");
    }

    /** Waits twice, so that both jobs are streaming and have uncommitted changes on return. */
    private static void changeOrdersUntilBothLakesAdvance(
            OrdersDatabase orders, KafkaBroker kafka, DuckDbProcess duckdb) {
        for (int i = 0; i < 2; i++) {
            long maxId = duckdb.queryLong("SELECT max(id) FROM shop.orders");
            await().pollInterval(Duration.ofMillis(400))
                    .until(() -> {
                        boolean haveAdvanced =
                                LAKES.stream()
                                        .allMatch(lake ->
                                                duckdb.queryLong(
                                                                "SELECT count(*)"
                                                                        + " FROM "
                                                                        + lake
                                                                        + ".orders"
                                                                        + " WHERE"
                                                                        + " id > "
                                                                        + maxId)
                                                        > 0);
                        orders.changeOrders();
                        kafka.sendMessages(orders.takeMessages());
                        return haveAdvanced;
                    });
        }
    }

    private static List<List<String>> queryDifferences(DuckDbProcess duckdb, String lake) {
        return duckdb.query(
                """
                SELECT 'missing', * FROM (FROM shop.orders EXCEPT ALL FROM %1$s.orders) UNION ALL
                SELECT 'extra', * FROM (FROM %1$s.orders EXCEPT ALL FROM shop.orders) ORDER BY id LIMIT 20
                """
                        .formatted(lake));
    }

    private static void assertJobsWereRestored(FlinkCluster cluster) throws Exception {
        JsonNode jobs = cluster.getJson("/jobs").get("jobs");
        assertThat(jobs).hasSize(LAKES.size());
        for (JsonNode job : jobs) {
            assertThat(job.get("status").asText()).isEqualTo("RUNNING");
            JsonNode checkpoints =
                    cluster.getJson("/jobs/" + job.get("id").asText() + "/checkpoints");
            assertThat(checkpoints.at("/counts/restored").asInt()).isPositive();
        }
    }
}
