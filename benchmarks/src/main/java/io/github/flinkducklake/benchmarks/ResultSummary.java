package io.github.flinkducklake.benchmarks;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Collects the ratios of one run, and prints their range for each comparison. */
final class ResultSummary {
    private static final Map<Comparison, List<Double>> RATIOS = new EnumMap<>(Comparison.class);

    private ResultSummary() {}

    /** Records {@code ratio}, and returns it. */
    static double addRatio(Comparison comparison, double ratio) {
        RATIOS.computeIfAbsent(comparison, first -> new ArrayList<>()).add(ratio);
        return ratio;
    }

    static void print() {
        if (RATIOS.isEmpty()) {
            return;
        }
        Benchmarks.printHeader("Workload", "Baseline", "Ratio", "Cases");
        for (var entry : RATIOS.entrySet()) {
            Comparison comparison = entry.getKey();
            List<Double> ratios = entry.getValue();
            String range =
                    Stream.of(Collections.min(ratios), Collections.max(ratios))
                            .map(ResultSummary::formatRatio)
                            .distinct()
                            .collect(joining(" to "));
            System.out.printf(
                    "| %s | %s | %s | %d |%n",
                    comparison.getWorkload(), comparison.getBaseline(), range, ratios.size());
        }
    }

    /** Rounds down, so that no result is overstated. */
    private static String formatRatio(double ratio) {
        return BigDecimal.valueOf(ratio)
                        .round(new MathContext(ratio < 10 ? 2 : 3, RoundingMode.DOWN))
                        .stripTrailingZeros()
                        .toPlainString()
                + "x";
    }
}
