package io.github.flinkducklake.benchmarks;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Times one workload in each format, interleaved, after a warm-up run. */
final class FormatComparison {
    interface TimedRun {
        double measureSeconds(TableFormat format, boolean warmUp) throws Exception;
    }

    private FormatComparison() {}

    /** The column headers for the cells that {@link #run} returns. */
    static final String COLUMNS = "DuckLake s | Iceberg s | Paimon s | Faster baseline / DuckLake";

    static String run(Comparison comparison, TimedRun timedRun) throws Exception {
        Map<TableFormat, List<Double>> times = new EnumMap<>(TableFormat.class);
        for (TableFormat format : TableFormat.values()) {
            timedRun.measureSeconds(format, true);
        }
        for (int round = 0; round < Benchmarks.ROUNDS; round++) {
            for (TableFormat format : TableFormat.values()) {
                times.computeIfAbsent(format, key -> new ArrayList<>())
                        .add(timedRun.measureSeconds(format, false));
            }
        }
        List<Double> medians = times.values().stream().map(Benchmarks::getMedian).toList();
        return "%.2f | %.2f | %.2f | %.2f"
                .formatted(
                        medians.get(0),
                        medians.get(1),
                        medians.get(2),
                        ResultSummary.addRatio(
                                comparison,
                                Math.min(medians.get(1), medians.get(2)) / medians.get(0)));
    }
}
