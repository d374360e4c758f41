package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableResult;

/**
 * Measures a low-rate stream with frequent checkpoints. The baselines do not compact, which saves
 * them CPU time and files.
 */
final class SmallCheckpointBenchmark {
    private static final OperatingSystemMXBean PROCESS =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    /**
     * CPU time covers the entire process. The file count includes metadata, catalog and backups.
     */
    private record Measurement(double seconds, double cpuSeconds, long files, long commits) {
        double getCommitRate() {
            return commits / seconds;
        }
    }

    private SmallCheckpointBenchmark() {}

    static void run() throws Exception {
        GeneratedInput dense = new GeneratedInput(Dataset.EVENTS, 50_000).withRate(5_000);
        measureFormats(
                new GeneratedInput(Dataset.EVENTS, 30_000).withRate(5_000), Duration.ofMillis(10));
        Map<TableFormat, Measurement> fast = measureFormats(dense, Duration.ofMillis(10));
        GeneratedInput sparse = new GeneratedInput(Dataset.EVENTS, 20_000).withRate(1_000);
        Map<TableFormat, Measurement> slow = measureFormats(sparse, Duration.ofMillis(100));
        Benchmarks.printHeader(
                "Checkpoints",
                "Metric",
                "DuckLake",
                "Iceberg",
                "Paimon",
                "Better baseline against DuckLake");
        printRow(
                "10 ms | Commits per second",
                fast,
                Measurement::getCommitRate,
                Comparison.COMMIT_RATE);
        printRow("100 ms | CPU seconds", slow, Measurement::cpuSeconds, Comparison.LOW_RATE_CPU);
        printRow("100 ms | Files created", slow, Measurement::files, Comparison.LOW_RATE_FILES);
        System.out.printf(
                "%nWith no sink, the job takes %.1f CPU seconds.%n",
                measureBaselineCpuSeconds(sparse, Duration.ofMillis(100)));
    }

    private static Map<TableFormat, Measurement> measureFormats(
            GeneratedInput input, Duration checkpointInterval) throws Exception {
        Map<TableFormat, Measurement> measurements = new EnumMap<>(TableFormat.class);
        for (TableFormat format : TableFormat.values()) {
            String options =
                    format == TableFormat.DUCKLAKE
                            ? "'maintenance.interval' = '5s'"
                            : format.getNoCompactionOption();
            try (SqlTable table = SqlTable.create(format, input.dataset(), options)) {
                long files = table.countAllFiles();
                long snapshots = table.countSnapshots();
                TableResult job = table.startInsert(input, createConfig(checkpointInterval));
                double cpu = cpuSeconds();
                measurements.put(
                        format,
                        new Measurement(
                                BenchmarkJobs.awaitRuntimeSeconds(job),
                                cpuSeconds() - cpu,
                                table.countAllFiles() - files,
                                table.countSnapshots() - snapshots));
                assertThat(table.countRows()).isEqualTo(input.rowCount());
            }
        }
        return measurements;
    }

    /** Excludes JIT compilation, which dominates a short job and is negligible in a long one. */
    private static double cpuSeconds() {
        return PROCESS.getProcessCpuTime() / 1e9
                - ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3;
    }

    /** Returns the CPU time of the same job with a sink that discards its rows. */
    private static double measureBaselineCpuSeconds(
            GeneratedInput input, Duration checkpointInterval) throws Exception {
        TableResult job =
                input.createSession(createConfig(checkpointInterval))
                        .from("input")
                        .executeInsert(TableDescriptor.forConnector("blackhole").build());
        double cpu = cpuSeconds();
        job.await();
        return cpuSeconds() - cpu;
    }

    private static Configuration createConfig(Duration checkpointInterval) {
        return BenchmarkJobs.createStreamingConfig(checkpointInterval)
                .set(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS, Duration.ZERO);
    }

    private static void printRow(
            String label,
            Map<TableFormat, Measurement> measurements,
            ToDoubleFunction<Measurement> metric,
            Comparison comparison) {
        double[] all = measurements.values().stream().mapToDouble(metric).toArray();
        double ratio =
                comparison == Comparison.COMMIT_RATE
                        ? all[0] / Math.max(all[1], all[2])
                        : Math.min(all[1], all[2]) / all[0];
        System.out.printf(
                "| %s | %.1f | %.1f | %.1f | %.2f |%n",
                label, all[0], all[1], all[2], ResultSummary.addRatio(comparison, ratio));
    }
}
