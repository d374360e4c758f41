package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.Commands;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.S3Server;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Appends and upserts with maintenance, on a real cluster with PostgreSQL and S3, under seeded
 * faults. {@code -Dfaults=N} sets the number of faults.
 */
@Tag("interop")
class ChaosIT {
    private enum Fault {
        KILL_TASK_MANAGER,
        RESTART_POSTGRES,
        DROP_COMMIT_RESPONSE,
        STOP_S3,
        FULL_DISK
    }

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path directory;

    private final Random random = new Random(Long.getLong("seed", 1));

    @Test
    void jobWritesExactlyOnceUnderRandomFaults() throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                TcpProxy proxy = new TcpProxy(postgres.getPort());
                S3Server s3 = new S3Server(directory.resolve("s3"));
                TestLake lake = TestLake.withLeastGrants(postgres, S3Server.BUCKET + "chaos/");
                FlinkCluster cluster =
                        new FlinkCluster(
                                directory.resolve("flink"),
                                2,
                                new FlinkCluster.Options()
                                        .withConnectorInLib()
                                        .withS3(s3, "hadoop")
                                        .withSettings(
                                                List.of(
                                                        "taskmanager.load-balance.mode: SLOTS",
                                                        "execution.checkpointing.tolerable-failed-checkpoints:"
                                                            + " 2",
                                                        "s3.retry.limit: 2",
                                                        "s3.attempts.maximum: 1")))) {
            String job =
                    cluster.submitJob(
                            cluster.uploadJar(JobJar.build(directory, false)),
                            ClusterJob.class,
                            List.of(
                                    "catalog=" + TestLake.getPostgresCatalogUri(proxy.getPort()),
                                    "schema=" + lake.getMetadataSchema(),
                                    "data=" + lake.getDataLocation(),
                                    "password=" + PostgresServer.PASSWORD,
                                    "upserts=",
                                    "restarts=",
                                    "rate=2300"));
            awaitCommits(cluster, job, lake, 1);
            lake.runCliSuccessfully("option", "set", "expire_older_than", "20 seconds");
            lake.runCliSuccessfully("option", "set", "delete_older_than", "20 seconds");

            List<Fault> pendingFaults = new ArrayList<>();
            for (int i = 0; i < Integer.getInteger("faults", 5); i++) {
                if (pendingFaults.isEmpty()) {
                    pendingFaults.addAll(List.of(Fault.values()));
                    Collections.shuffle(pendingFaults, random);
                }
                Fault fault = pendingFaults.remove(0);
                System.out.printf("Fault %s: %s%n", i + 1, fault);
                switch (fault) {
                    case KILL_TASK_MANAGER -> {
                        cluster.killTaskManager();
                        cluster.startTaskManager();
                    }
                    case RESTART_POSTGRES -> postgres.restart();
                    case DROP_COMMIT_RESPONSE -> {
                        int droppedCount = proxy.getDroppedResponseCount();
                        proxy.dropNextCommitResponse();
                        cluster.waitUntil(
                                job, () -> proxy.getDroppedResponseCount() > droppedCount);
                    }
                    case STOP_S3 -> {
                        s3.close();
                        Thread.sleep(random.nextInt(500, 5_000));
                        s3.start();
                    }
                    case FULL_DISK -> simulateFullDisks(cluster, job);
                }
                assertThat(cluster.getTaskManagers())
                        .as("TaskManagers that were not killed")
                        .allMatch(Process::isAlive);
                // Without this wait, the next fault occurs during the recovery from this one.
                if (fault == Fault.KILL_TASK_MANAGER || random.nextInt(3) > 0) {
                    awaitCommits(cluster, job, lake, random.nextInt(1, 8));
                }
            }
            awaitCommits(cluster, job, lake, 10);
            String restResponses = "";
            for (String page : List.of("", "/plan", "/config", "/exceptions")) {
                restResponses += cluster.getJson("/jobs/" + job + page);
            }
            System.out.println("Restores: " + getRestoreCount(cluster, job));
            cluster.stopWithSavepoint(job);
            cluster.waitUntil(job, () -> cluster.getJobStatus(job).equals("FINISHED"));

            assertRows(lake, s3);
            cluster.runScript(
                    "flink",
                    "run",
                    FlinkProcess.SHADED_JAR.toString(),
                    "verify",
                    "--catalog",
                    lake.getCatalogUri(),
                    "--metadata-schema",
                    lake.getMetadataSchema());
            assertThat(cluster.findLinesContaining("[] - merge: "))
                    .as("logs of merges")
                    .isNotEmpty();
            for (String secret : List.of(PostgresServer.PASSWORD, S3Server.SECRET)) {
                assertThat(restResponses).doesNotContain(secret);
                assertThat(cluster.findLinesContaining(secret)).isEmpty();
            }
        }
    }

    private static void assertRows(TestLake lake, S3Server s3) {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(s3.getCreateSecretSql());
        long rowCount = JobJar.assertEachIdOnce(duckdb);
        System.out.println("Rows: " + rowCount);
        String expected =
                "FROM (SELECT range * range %% %s AS k, max(range) AS id FROM range(%s) GROUP BY k) WHERE id %% 7 <> 0 ORDER BY k"
                        .formatted(ClusterJob.KEY_COUNT, rowCount);
        assertThat(duckdb.query("FROM latest ORDER BY k")).isEqualTo(duckdb.query(expected));
        assertThat(duckdb.queryLong("SELECT count(*) FROM latest"))
                .isEqualTo(duckdb.query(expected).size());
    }

    /** Waits until each of the two sinks has committed {@code count} more times. */
    private static void awaitCommits(FlinkCluster cluster, String job, TestLake lake, int count) {
        cluster.waitUntil(
                job,
                () ->
                        lake.exists()
                                && lake.queryLong("SELECT count(*) FROM flink_ducklake_marker")
                                        == 2);
        String markers = "SELECT batch_sequence FROM flink_ducklake_marker ORDER BY writer_id";
        List<String> before = lake.querySql(markers);
        cluster.waitUntil(
                job,
                () -> {
                    List<String> current = lake.querySql(markers);
                    return IntStream.range(0, 2)
                            .allMatch(i ->
                                    Long.parseLong(current.get(i))
                                            >= Long.parseLong(before.get(i)) + count);
                });
    }

    private static long getRestoreCount(FlinkCluster cluster, String job) throws Exception {
        return cluster.getJson("/jobs/" + job + "/checkpoints").at("/counts/restored").asLong();
    }

    /**
     * Limits the TaskManagers' file size to under 2 kB, until a random delay after the job has been
     * restored.
     */
    private void simulateFullDisks(FlinkCluster cluster, String job) throws Exception {
        cluster.awaitTaskManagers();
        long before = getRestoreCount(cluster, job);
        limitFileSize(cluster, Integer.toString(random.nextInt(2_000)));
        cluster.waitUntil(job, () -> getRestoreCount(cluster, job) > before);
        Thread.sleep(random.nextInt(1_500));
        limitFileSize(cluster, "unlimited");
    }

    private static void limitFileSize(FlinkCluster cluster, String bytes) throws Exception {
        for (Process process : cluster.getTaskManagers()) {
            Commands.run(
                    "prlimit", "--pid", Long.toString(process.pid()), "--fsize=" + bytes + ":");
        }
    }
}
