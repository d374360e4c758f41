package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Times small commits to a lake with a long history and to a new lake, interleaved. */
final class LargeHistoryBenchmark {
    private static final int SNAPSHOTS = 100_000;
    private static final int FILES = 10_000;
    private static final int ROWS = 10;

    private record CommitKind(String name, int inlineLimit, int commits) {}

    private LargeHistoryBenchmark() {}

    static void run() throws Exception {
        Benchmarks.printHeader("Catalog", "Commit", "New lake ms", "Old lake ms", "New / old");
        for (CatalogKind kind : List.of(CatalogKind.SQLITE, CatalogKind.POSTGRES)) {
            try (TestLake newLake = new TestLake(kind);
                    TestLake oldLake = new TestLake(kind)) {
                LargeHistoryGenerator.populate(oldLake, SNAPSHOTS, FILES, ROWS);
                long rows = 0;
                for (CommitKind commitKind :
                        List.of(
                                new CommitKind("Inlined", ROWS, 2_000),
                                new CommitKind("One file", 0, 200))) {
                    compare(newLake, oldLake, commitKind);
                    rows += (long) commitKind.commits() * ROWS;
                }
                assertThat(newLake.getDuckDb().queryLong("SELECT count(id) FROM t"))
                        .isEqualTo(rows);
                assertThat(oldLake.getDuckDb().queryLong("SELECT count(id) FROM t"))
                        .isEqualTo(rows + FILES * ROWS);
            }
        }
    }

    private static SinkTestHarness<RowData> createJob(TestLake lake, int inlineLimit)
            throws Exception {
        return new SinkTestHarness<>(
                lake.configure(DuckLakeSink.forRowData(Dataset.EVENTS.getRowType()))
                        .setInlineMaxRows(inlineLimit));
    }

    private static void compare(TestLake newLake, TestLake oldLake, CommitKind commitKind)
            throws Exception {
        List<Double> newMillis = new ArrayList<>();
        List<Double> oldMillis = new ArrayList<>();
        try (SinkTestHarness<RowData> newJob = createJob(newLake, commitKind.inlineLimit());
                SinkTestHarness<RowData> oldJob = createJob(oldLake, commitKind.inlineLimit())) {
            for (long i = 0; i < commitKind.commits(); i++) {
                List<RowData> rows = Dataset.EVENTS.createRows(i * ROWS, ROWS);
                newMillis.add(Benchmarks.measureMillis(() -> newJob.commit(rows)));
                oldMillis.add(Benchmarks.measureMillis(() -> oldJob.commit(rows)));
            }
        }
        // The first half is JVM warm-up.
        double newMedian =
                Benchmarks.getMedian(
                        newMillis.subList(commitKind.commits() / 2, commitKind.commits()));
        double oldMedian =
                Benchmarks.getMedian(
                        oldMillis.subList(commitKind.commits() / 2, commitKind.commits()));
        System.out.printf(
                "| %s | %s | %.2f | %.2f | %.2f |%n",
                oldLake,
                commitKind.name(),
                newMedian,
                oldMedian,
                ResultSummary.addRatio(Comparison.LARGE_HISTORY, newMedian / oldMedian));
    }
}
