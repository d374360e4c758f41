package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;

/**
 * Runs one job that streams into a lake on each catalog, with frequent checkpoints and a retention
 * policy. It samples the values that must remain bounded, and measures write amplification.
 */
final class SoakBenchmark implements AutoCloseable {
    private static final Duration DURATION = Duration.ofMinutes(10);
    private static final Duration MAINTENANCE_INTERVAL = Duration.ofSeconds(5);
    private static final Duration RETENTION = Duration.ofSeconds(30);
    private static final int ROWS_PER_SECOND = 2_000;

    /**
     * Not aligned with the maintenance interval, so that the samples cover all phases of a cycle.
     */
    private static final Duration SAMPLE_INTERVAL = Duration.ofMillis(3_100);

    private static final Duration REPORT_INTERVAL = Duration.ofMinutes(1);

    private final TestLake lake;

    /** An unchanging lake, whose query time shows the variation that the machine causes. */
    private final TestLake control;

    private final Map<String, Long> replacedRows = new HashMap<>();
    private final List<List<Double>> samples = new ArrayList<>();

    private SoakBenchmark(CatalogKind kind) throws Exception {
        this.lake = new TestLake(kind);
        this.control = new TestLake(kind);
        SinkTestHarness.commitOnce(
                control.configure(DuckLakeSink.forRowData(Dataset.EVENTS.getRowType())),
                Dataset.EVENTS.createRows(0, 10));
        lake.create();
        for (String policy : List.of("expire_older_than", "delete_older_than")) {
            lake.runCliSuccessfully("option", "set", policy, RETENTION.toSeconds() + " seconds");
        }
    }

    static void run() throws Exception {
        try (SoakBenchmark sqlite = new SoakBenchmark(CatalogKind.SQLITE);
                SoakBenchmark postgres = new SoakBenchmark(CatalogKind.POSTGRES)) {
            List<SoakBenchmark> soaks = List.of(sqlite, postgres);
            long rows = DURATION.toSeconds() * ROWS_PER_SECOND;
            CompletableFuture<?> job = startJob(soaks, rows).getJobExecutionResult();
            Benchmarks.printHeader(
                    "Minute",
                    "Catalog",
                    "Live files",
                    "Files on disk",
                    "Snapshots",
                    "Catalog MB",
                    "Query ms",
                    "Control ms",
                    "Heap MB",
                    "Resident MB");
            Instant start = Instant.now();
            for (int minute = 1; minute <= DURATION.toMinutes(); minute++) {
                Instant end = start.plus(REPORT_INTERVAL.multipliedBy(minute));
                while (Instant.now().isBefore(end) && !job.isCompletedExceptionally()) {
                    Thread.sleep(SAMPLE_INTERVAL.toMillis());
                    for (SoakBenchmark soak : soaks) {
                        soak.recordSample();
                    }
                }
                if (job.isCompletedExceptionally()) {
                    break;
                }
                String memory = formatMemoryUsage();
                for (SoakBenchmark soak : soaks) {
                    System.out.printf(
                            "| %d | %s | %s | %s |%n",
                            minute, soak.lake, soak.formatMedians(), memory);
                }
            }
            job.get();
            Benchmarks.printHeader("Catalog", "Rows", "Commits", "Merges of a row, on average");
            for (SoakBenchmark soak : soaks) {
                soak.verifyAndPrintTotals(rows);
            }
        }
    }

    private static JobClient startJob(List<SoakBenchmark> soaks, long rows) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newConfig(2)
                                .set(
                                        CheckpointingOptions.CHECKPOINTING_INTERVAL,
                                        Duration.ofMillis(100))
                                .set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
        DataStream<RowData> events =
                new GeneratedInput(Dataset.EVENTS, rows)
                        .withRate(ROWS_PER_SECOND)
                        .createStream(env);
        for (SoakBenchmark soak : soaks) {
            events.sinkTo(
                            soak.lake
                                    .configure(DuckLakeSink.forRowData(Dataset.EVENTS.getRowType()))
                                    .setMaintenanceInterval(MAINTENANCE_INTERVAL)
                                    .build())
                    .uid(soak.lake.toString());
        }
        return env.executeAsync();
    }

    private void recordSample() throws IOException {
        if (lake.countCommittedRows() == 0) {
            return;
        }
        countReplacedRows();

        try (Lake open = lake.open()) {
            samples.add(
                    List.of(
                            (double) lake.countDataFiles(),
                            (double)
                                    lake.getDuckDb()
                                            .queryLong(
                                                    "SELECT count(*) FROM glob(%s)"
                                                            .formatted(
                                                                    SqlQuoting.quoteLiteral(
                                                                            lake.getDataDirectory()
                                                                                    + "/**"))),
                            (double) lake.countSnapshots(),
                            open.newInspector().getCatalogSizeBytes() / 1e6,
                            measureQueryMillis(lake),
                            measureQueryMillis(control)));
        }
    }

    /** Statistics prune every file, so the remaining time is that of the catalog. */
    private static double measureQueryMillis(TestLake lake) {
        return Benchmarks.measureMillis(lake.getDuckDb(), "SELECT * FROM t WHERE id < 0");
    }

    /** A replaced file remains scheduled for deletion for longer than the sample interval. */
    private void countReplacedRows() {
        for (String path :
                lake.querySql("SELECT path FROM ducklake_files_scheduled_for_deletion")) {
            replacedRows.computeIfAbsent(
                    lake.getDataDirectory().resolve(path).toString(),
                    file ->
                            lake.getDuckDb()
                                    .queryLong(
                                            "SELECT count(*) FROM read_parquet("
                                                    + SqlQuoting.quoteLiteral(file)
                                                    + ")"));
        }
    }

    private String formatMedians() {
        Object[] medians =
                IntStream.range(0, samples.getFirst().size())
                        .mapToObj(i ->
                                Benchmarks.getMedian(
                                        samples.stream().map(sample -> sample.get(i)).toList()))
                        .toArray();
        samples.clear();
        return "%.0f | %.0f | %.0f | %.1f | %.0f | %.0f".formatted(medians);
    }

    /** Formats the heap usage after a full collection, and the resident set size. */
    private static String formatMemoryUsage() throws IOException {
        System.gc();
        long residentKib =
                Files.readAllLines(Path.of("/proc/self/status")).stream()
                        .filter(line -> line.startsWith("VmRSS:"))
                        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                        .sum();
        return "%.0f | %,.0f"
                .formatted(
                        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1e6,
                        residentKib * 1024 / 1e6);
    }

    private void verifyAndPrintTotals(long rows) {
        countReplacedRows();
        assertThat(
                        lake.getDuckDb()
                                .query("SELECT count(*), count(DISTINCT id), max(id) + 1 FROM t")
                                .getFirst())
                .containsOnly(Long.toString(rows));
        System.out.printf(
                "| %s | %,d | %,d | %.2f |%n",
                lake,
                rows,
                lake.queryLong("SELECT batch_sequence FROM flink_ducklake_marker"),
                replacedRows.values().stream().mapToDouble(Long::doubleValue).sum() / rows);
    }

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(List.of(lake, control));
    }
}
