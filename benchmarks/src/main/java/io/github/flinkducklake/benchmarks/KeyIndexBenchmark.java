package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import io.github.flinkducklake.core.commit.CommitResult;
import io.github.flinkducklake.core.commit.LakeCommit;
import io.github.flinkducklake.core.commit.TableChange;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.upsert.KeyPrecision;
import io.github.flinkducklake.core.upsert.UpsertCommitter;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;

/**
 * Times commits of 1,000 random updates to a small and a large table, interleaved, and reports the
 * size and build time of the large table's key index.
 */
final class KeyIndexBenchmark {
    private static final int CHANGES = 1_000;
    private static final int COMMITS = 80;
    private static final List<String> KEY = List.of("id");

    private KeyIndexBenchmark() {}

    /** Drives only the committer, because the writers' cost is independent of the table size. */
    private static final class UpsertTable implements AutoCloseable {
        final TestLake testLake;
        final long size;
        final Lake lake;
        final Table table;
        final UpsertCommitter committer;
        final Random random = new Random(1);
        final UUID writer = UUID.randomUUID();
        final List<Double> millis = new ArrayList<>();
        final Set<Long> changed = new HashSet<>();

        UpsertTable(CatalogKind kind, long size) throws IOException {
            this.testLake = new TestLake(kind);
            this.size = size;
            testLake.getDuckDb()
                    .query(
                            "CREATE TABLE t AS SELECT range AS id, 0::BIGINT AS version FROM range("
                                    + size
                                    + ")");
            testLake.create();
            lake = testLake.open();
            table = TestLake.getTable(lake, "t");
            committer = lake.newUpsertCommitter(KEY, KeyPrecision.EXACT);
        }

        void commit(int sequence) throws Exception {
            RowBatch rows = RowBatch.empty(Column.concat(table.columns(), Column.IS_DELETE));
            random.longs(CHANGES, 0, size)
                    .forEach(id -> {
                        changed.add(id);
                        rows.getVector(0).addLong(id);
                        rows.getVector(1).addLong(sequence);
                        rows.getVector(2).addByte((byte) 0);
                    });
            CommitMarkerStore.CommitMarkerUpdate update =
                    new CommitMarkerStore.CommitMarkerUpdate(
                            writer,
                            sequence,
                            new UUID(0, sequence),
                            new UUID(0, sequence - 1L),
                            sequence,
                            null);
            var changes = List.of(TableWriteResult.of(table, KEY, List.of(), List.of(rows)));
            millis.add(Benchmarks.measureMillis(() -> commitChanges(changes, update)));
        }

        private CommitResult commitChanges(
                List<TableWriteResult> changes, CommitMarkerStore.CommitMarkerUpdate update)
                throws IOException {
            var prefix = new PendingFileName(writer, update.sequence());
            TableChange change = committer.newChange(changes, 10_000, TestLake.COMMIT_INFO, prefix);
            return new LakeCommit(
                            lake.getContext().catalog(), TestLake.COMMIT_INFO, List.of(change))
                    .commit(update);
        }

        /** Excludes the first half of the commits as JVM warm-up. */
        double getMedianMillis() {
            return Benchmarks.getMedian(millis.subList(COMMITS / 2, COMMITS));
        }

        @Override
        public void close() throws IOException {
            try (testLake;
                    lake;
                    committer) {
                assertThat(
                                testLake.getDuckDb()
                                        .query(
                                                "SELECT count(id), count(*) FILTER (version > 0)"
                                                        + " FROM t"))
                        .containsExactly(
                                List.of(Long.toString(size), Integer.toString(changed.size())));
            }
        }
    }

    static void run() throws Exception {
        Benchmarks.printHeader(
                "500,000 rows, ms",
                "50 million rows, ms",
                "Small / large",
                "Index bytes per key",
                "Index build s");
        try (UpsertTable small = new UpsertTable(CatalogKind.SQLITE, 500_000);
                UpsertTable large = new UpsertTable(CatalogKind.SQLITE, 50_000_000)) {
            for (int sequence = 1; sequence <= COMMITS; sequence++) {
                small.commit(sequence);
                large.commit(sequence);
            }
            UpsertCommitter.KeyIndexMetrics index = large.committer.getIndexMetrics();
            System.out.printf(
                    "| %.1f | %.1f | %.2f | %.0f | %.0f |%n",
                    small.getMedianMillis(),
                    large.getMedianMillis(),
                    ResultSummary.addRatio(
                            Comparison.LARGE_TABLE,
                            small.getMedianMillis() / large.getMedianMillis()),
                    (double) index.sizeBytes() / index.keyCount(),
                    index.buildMillis() / 1e3);
        }
    }
}
