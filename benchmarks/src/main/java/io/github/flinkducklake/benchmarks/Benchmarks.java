package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;

/** Runs the cases named by the arguments. {@code all} excludes the soak test. */
public final class Benchmarks {
    /** The number of timed runs of a slow case, after one warm-up run. */
    static final int ROUNDS = Integer.getInteger("rounds", 3);

    private interface Case {
        void run() throws Exception;
    }

    private Benchmarks() {}

    public static void main(String[] args) throws Exception {
        Map<String, Case> cases = new LinkedHashMap<>();
        cases.put("commit", SmallCommitBenchmark::run);
        cases.put("aged", LargeHistoryBenchmark::run);
        cases.put("flush", MaintenanceBenchmark::runFlush);
        cases.put("merge", MaintenanceBenchmark::runMerge);
        cases.put("bulk", () -> BulkAppendBenchmark.run(List.of(Dataset.values())));
        cases.put("partitioned", BulkAppendBenchmark::runPartitioned);
        cases.put("scan", ScanBenchmark::run);
        cases.put("upsert", UpsertBenchmark::run);
        cases.put("index", KeyIndexBenchmark::run);
        cases.put("trickle", SmallCheckpointBenchmark::run);
        cases.put("checkpoints", CheckpointLatencyBenchmark::run);
        cases.put("growth", ScalabilityBenchmark::run);
        cases.put("interfaces", InterfaceBenchmark::run);
        List<Case> all = List.copyOf(cases.values());
        cases.put("all", () -> run(all));
        cases.put("soak", SoakBenchmark::run);
        for (Dataset dataset : Dataset.values()) {
            cases.put(
                    dataset.name().toLowerCase(Locale.ROOT),
                    () -> BulkAppendBenchmark.run(List.of(dataset)));
        }
        List<String> names =
                List.of(String.join(" ", args).toLowerCase(Locale.ROOT).split("[ ,]+", -1));
        if (!cases.keySet().containsAll(names)) {
            throw new IllegalArgumentException("Expected case names from " + cases.keySet());
        }
        run(names.stream().map(cases::get).toList());
        ResultSummary.print();
        // Iceberg and Paimon leave non-daemon threads running.
        System.exit(0);
    }

    private static void run(List<Case> cases) throws Exception {
        for (Case benchmark : cases) {
            benchmark.run();
        }
    }

    static void printHeader(String... columns) {
        String header = "| " + String.join(" | ", columns) + " |";
        System.out.printf("%n%s%n%s%n", header, header.replaceAll("[^|]+", "---"));
    }

    static double measureMillis(Callable<?> task) throws Exception {
        long start = System.nanoTime();
        task.call();
        return (System.nanoTime() - start) / 1e6;
    }

    /** Returns the duration of {@code sql}, measured inside the DuckDB process. */
    static double measureMillis(DuckDbProcess duckdb, String sql) {
        DuckDbProcess.QueryResult result = duckdb.execute(sql);
        assertThat(result.error()).isNull();
        return result.seconds() * 1e3;
    }

    static double getMedian(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
