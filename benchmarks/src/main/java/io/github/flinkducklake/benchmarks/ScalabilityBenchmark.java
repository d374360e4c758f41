package io.github.flinkducklake.benchmarks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Measures the time and heap usage of workloads at a base size and at ten times that size. */
final class ScalabilityBenchmark {
    private static final int ROWS = 10;
    private static final long SAMPLE_MILLIS = 100;

    /** Populates a lake, and returns the task to measure, which returns the expected row count. */
    private interface Case {
        Callable<Long> prepare(TestLake lake, int size) throws Exception;
    }

    private record Measurement(double seconds, double heapMegabytes) {}

    private ScalabilityBenchmark() {}

    static void run() throws Exception {
        Benchmarks.printHeader("Workload", "Base size", "Seconds: base, 10x", "Heap MB: base, 10x");
        compare("Write rows", 2_000_000, ScalabilityBenchmark::writeRows);
        compare("Write partitions", 200, ScalabilityBenchmark::writePartitions);
        compare("`CHECKPOINT` of files", 1_000, ScalabilityBenchmark::checkpointFiles);
        compare("`CHECKPOINT` of partitions", 200, ScalabilityBenchmark::checkpointPartitions);
        compare("`CHECKPOINT` of tables", 100, ScalabilityBenchmark::checkpointTables);
        compare("`CHECKPOINT` of snapshots", 100_000, ScalabilityBenchmark::checkpointSnapshots);
    }

    private static void compare(String label, int baseSize, Case benchmark) throws Exception {
        measure(benchmark, baseSize);
        Measurement small = measure(benchmark, baseSize);
        Measurement large = measure(benchmark, 10 * baseSize);
        System.out.printf(
                "| %s | %,d | %.2f, %.2f | %.0f, %.0f |%n",
                label,
                baseSize,
                small.seconds,
                large.seconds,
                small.heapMegabytes,
                large.heapMegabytes);
    }

    private static Callable<Long> writeRows(TestLake lake, int rows) {
        return () -> write(lake, "", rows);
    }

    private static Callable<Long> writePartitions(TestLake lake, int partitions) {
        return () -> write(lake, "bucket(" + partitions + ", id)", partitions * 1_000);
    }

    private static long write(TestLake lake, String keys, int rows) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        BenchmarkJobs.createStreamingConfig(Duration.ofMinutes(1)));
        new GeneratedInput(Dataset.EVENTS, rows)
                .createStream(env)
                .sinkTo(
                        lake.configure(DuckLakeSink.forRowData(Dataset.EVENTS.getRowType()))
                                .setPartitionedBy(keys)
                                .build());
        env.execute();
        return rows;
    }

    private static Callable<Long> checkpointFiles(TestLake lake, int files) throws Exception {
        return prepareCheckpoint(LargeHistoryGenerator.populate(lake, files, files, ROWS));
    }

    private static Callable<Long> checkpointSnapshots(TestLake lake, int snapshots)
            throws Exception {
        return prepareCheckpoint(LargeHistoryGenerator.populate(lake, snapshots, 1, ROWS));
    }

    private static Callable<Long> checkpointPartitions(TestLake lake, int partitions)
            throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT, part BIGINT); ALTER TABLE t SET PARTITIONED BY"
                                + " (part)"
                                + "; INSERT INTO t SELECT range, range // %s FROM range(%s)"
                                        .formatted(ROWS, ROWS * partitions)
                                        .repeat(2));
        return prepareCheckpoint(lake);
    }

    /** Each table has one file and one inlined row. */
    private static Callable<Long> checkpointTables(TestLake lake, int tables) throws Exception {
        for (String statement :
                List.of(
                        "CREATE TABLE %s AS SELECT range AS id FROM range(100)",
                        "INSERT INTO %s VALUES (100)")) {
            lake.getDuckDb()
                    .query(
                            IntStream.range(0, tables)
                                    .mapToObj(i -> statement.formatted(i == 0 ? "t" : "t" + i))
                                    .collect(joining("; ", "BEGIN; ", "; COMMIT")));
        }
        return prepareCheckpoint(lake);
    }

    /** Sets a retention of zero, so that every action removes as much as possible. */
    private static Callable<Long> prepareCheckpoint(TestLake lake) throws Exception {
        long rows = lake.getDuckDb().queryLong("SELECT count(id) FROM t");
        lake.newMaintenance().setOption("expire_older_than", "0 seconds");
        lake.newMaintenance().setOption("delete_older_than", "0 seconds");
        return () -> {
            assertThat(lake.newMaintenance().checkpoint())
                    .anyMatch(result -> result.snapshots() > 0);
            return rows;
        };
    }

    /** Heap usage is the peak increase after full collections, whose duration is excluded. */
    private static Measurement measure(Case benchmark, int size) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            FutureTask<Long> task = new FutureTask<>(benchmark.prepare(lake, size));
            long before = measureLiveBytes();
            long peak = before;
            double start = getSecondsExcludingGc();
            for (new Thread(task).start(); !isDone(task); ) {
                peak = Math.max(peak, measureLiveBytes());
            }
            Measurement measurement =
                    new Measurement(getSecondsExcludingGc() - start, (peak - before) / 1e6);
            assertThat(lake.newDuckDb().queryLong("SELECT count(id) FROM t")).isEqualTo(task.get());
            return measurement;
        }
    }

    private static boolean isDone(Future<?> task) throws Exception {
        try {
            task.get(SAMPLE_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        }
    }

    private static long measureLiveBytes() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    private static double getSecondsExcludingGc() {
        return System.nanoTime() / 1e9
                - ManagementFactory.getGarbageCollectorMXBeans().stream()
                                .mapToLong(GarbageCollectorMXBean::getCollectionTime)
                                .sum()
                        / 1e3;
    }
}
