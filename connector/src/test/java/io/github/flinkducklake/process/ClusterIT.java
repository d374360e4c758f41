package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.Commands;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The shaded jar and its native code on real clusters. {@code -Dsubmissions=N} and {@code
 * -Dmegabytes=N} make the long tests longer.
 */
@Tag("interop")
class ClusterIT {
    private static final long PROCESS_MEGABYTES = 1_728;

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    private FlinkCluster startCluster(int size, FlinkCluster.Options setup) throws IOException {
        return new FlinkCluster(lake.getDirectory().resolve("flink"), size, setup);
    }

    private static void runToCompletion(FlinkCluster cluster, String jar, List<String> arguments)
            throws Exception {
        String job = cluster.submitJob(jar, ClusterJob.class, arguments);
        cluster.waitUntil(job, () -> cluster.getJobStatus(job).equals("FINISHED"));
    }

    private String buildCopyScript(String table) {
        return """
        SET 'table.dml-sync' = 'true';
        SET 'execution.runtime-mode' = 'batch';
        SET 'sql-client.execution.result-mode' = 'tableau';
        CREATE CATALOG lake WITH (%s);
        USE CATALOG lake;
        CREATE TABLE %2$s WITH ('sink.inline.max-rows' = '0') AS SELECT id, ARRAY[id] AS ids FROM t;
        SELECT 'rows: ' || CAST(count(ids) AS STRING) AS answer FROM %2$s;
        """
                .formatted(lake.getCatalogOptions(), table);
    }

    @Test
    void jarInLibRunsOnOldestFlinkWithRocksDb() throws Exception {
        try (FlinkCluster cluster =
                        startCluster(
                                2,
                                new FlinkCluster.Options()
                                        .withRelease(FlinkCluster.Release.V2_2)
                                        .withConnectorInLib()
                                        .withSettings(
                                                List.of("taskmanager.load-balance.mode: SLOTS")));
                TestLake secondLake = new TestLake(CatalogKind.DUCKDB)) {
            assertThat(cluster.getJson("/overview").get("flink-version").asText())
                    .startsWith("2.2.");
            String jar = cluster.uploadJar(JobJar.build(lake.getDirectory(), false));
            runToCompletion(cluster, jar, JobJar.buildArguments(lake, "rows=2000", "inline=0"));
            runToCompletion(
                    cluster,
                    jar,
                    JobJar.buildArguments(secondLake, "rows=3000", "upserts=", "state=rocksdb"));

            assertThat(cluster.runSqlClient(buildCopyScript("copied") + "CALL sys.checkpoint();"))
                    .contains("rows: 2000");
            assertThat(lake.readIds("copied")).isEqualTo(Events.rangeIds(0, 2_000));
            assertThat(JobJar.assertEachIdOnce(secondLake.getDuckDb())).isEqualTo(3_000);
        }
    }

    @Test
    void resubmittingAFatJarLeaksNoResources() throws Exception {
        try (FlinkCluster cluster = startCluster(1, new FlinkCluster.Options())) {
            String jar = cluster.uploadJar(JobJar.build(lake.getDirectory(), true));
            runToCompletion(cluster, jar, List.of("rows=100", "state=rocksdb"));
            Process taskManager = cluster.getTaskManagers().get(0);
            int count = Integer.getInteger("submissions", 8);
            ResourceUsage halfway = null;
            for (int i = 0; i < count; i++) {
                try (TestLake jobLake =
                        new TestLake(
                                List.of(
                                                CatalogKind.SQLITE,
                                                CatalogKind.POSTGRES,
                                                CatalogKind.DUCKDB)
                                        .get(i % 3))) {
                    // At this rate a file is always open, so the cancellation interrupts a write.
                    String job =
                            cluster.submitJob(
                                    jar,
                                    ClusterJob.class,
                                    JobJar.buildArguments(
                                            jobLake,
                                            "rate=200000",
                                            "bytes=200",
                                            "upserts=",
                                            "state=rocksdb"));
                    cluster.waitUntil(job, () -> jobLake.countCommittedRows() > 0);
                    cluster.cancelJob(job);
                }
                if (i == count / 2 - 1) {
                    halfway = measureResourceUsage(cluster, taskManager);
                }
            }
            ResourceUsage before = halfway;
            // Flink may still be releasing the last job's resources.
            await().untilAsserted(() -> {
                ResourceUsage after = measureResourceUsage(cluster, taskManager);
                System.out.println(List.of(before, after));
                assertThat(after.jobLoaders).isLessThanOrEqualTo(before.jobLoaders + 1);
                assertThat(after.threads).isLessThan(before.threads + 8);
                assertThat(after.temporaryFiles).isSubsetOf(before.temporaryFiles);
                assertThat(after.residentMegabytes)
                        .isLessThan(Math.min(PROCESS_MEGABYTES, before.residentMegabytes + 200));
            });

            runToCompletion(cluster, jar, JobJar.buildArguments(lake, "rows=500"));
            assertThat(
                            cluster.runSqlClient(
                                    "ADD JAR "
                                            + SqlQuoting.quoteLiteral(
                                                    FlinkProcess.SHADED_JAR.toString())
                                            + ";\n"
                                            + buildCopyScript("added")))
                    .contains("rows: 500");
            assertThat(lake.readIds("added")).isEqualTo(Events.rangeIds(0, 500));
        }
    }

    /** Metaspace is freed with the class loaders, which are counted after a full collection. */
    private record ResourceUsage(
            long jobLoaders, long threads, long residentMegabytes, List<String> temporaryFiles) {}

    private static ResourceUsage measureResourceUsage(FlinkCluster cluster, Process taskManager)
            throws Exception {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        String histogram =
                Commands.run(jcmd, Long.toString(taskManager.pid()), "GC.class_histogram");
        System.out.println(Commands.run(jcmd, Long.toString(taskManager.pid()), "GC.heap_info"));
        Matcher loaders =
                Pattern.compile(":\\s+(\\d+)\\s+\\d+\\s+\\S+\\.ChildFirstClassLoader\\s")
                        .matcher(histogram);
        try (Stream<Path> files = Files.list(cluster.getTemporaryDirectory())) {
            return new ResourceUsage(
                    loaders.find() ? Long.parseLong(loaders.group(1)) : 0,
                    ProcessStatus.readField(taskManager, "Threads"),
                    ProcessStatus.readField(taskManager, "VmRSS") >> 10,
                    files.map(file -> file.getFileName().toString())
                            .filter(name ->
                                    name.matches("flink-ducklake.*|.*(duckdb|sqlite|jnilib).*"))
                            .sorted()
                            .toList());
        }
    }

    @Test
    void writingLargeRowsStaysWithinProcessMemory() throws Exception {
        try (FlinkCluster cluster =
                startCluster(1, new FlinkCluster.Options().withConnectorInLib())) {
            Process taskManager = cluster.getTaskManagers().get(0);
            long rows = Long.getLong("megabytes", 1_200) * 10;
            lake.create();
            lake.runCliSuccessfully("option", "set", "expire_older_than", "5 seconds");
            lake.runCliSuccessfully("option", "set", "delete_older_than", "5 seconds");
            String job =
                    cluster.submitJob(
                            cluster.uploadJar(JobJar.build(lake.getDirectory(), false)),
                            ClusterJob.class,
                            JobJar.buildArguments(
                                    lake,
                                    "rows=" + rows,
                                    "bytes=100000",
                                    "rate=700",
                                    "checkpoints=1s"));
            List<Long> resident = new ArrayList<>();
            await().atMost(Duration.ofHours(1))
                    .pollInterval(Duration.ofMillis(300))
                    .until(() ->
                            resident.add(ProcessStatus.readField(taskManager, "VmRSS") >> 10)
                                    && cluster.getJobStatus(job).matches("FINISHED|FAILED"));

            assertThat(cluster.getJobStatus(job)).isEqualTo("FINISHED");
            assertThat(cluster.findLinesContaining("will be tried again")).isEmpty();
            List<Long> peaks =
                    IntStream.range(0, 4)
                            .mapToObj(i ->
                                    Collections.max(
                                            resident.subList(
                                                    i * resident.size() / 4,
                                                    (i + 1) * resident.size() / 4)))
                            .toList();
            System.out.println("Resident MiB in each quarter: " + peaks);
            assertThat(peaks.get(3)).isLessThan(Collections.max(peaks.subList(0, 3)) + 200);
            assertThat(
                            cluster.runSqlClient(
                                    "SET 'execution.runtime-mode' = 'batch';\nSET 'sql-client.execution.result-mode' = 'tableau';\nCREATE TABLE t (id BIGINT, body BYTES) WITH (%s);\nSELECT 'rows: ' || CAST(count(body) AS STRING) AS answer FROM t;"
                                            .formatted(lake.getSqlOptions())))
                    .contains("rows: " + rows);
            System.out.println(
                    "Highest resident MiB: "
                            + (ProcessStatus.readField(taskManager, "VmHWM") >> 10));
            assertThat(ProcessStatus.readField(taskManager, "VmHWM") >> 10)
                    .isLessThan(PROCESS_MEGABYTES);
            assertThat(JobJar.assertEachIdOnce(lake.getDuckDb())).isEqualTo(rows);
        }
    }
}
