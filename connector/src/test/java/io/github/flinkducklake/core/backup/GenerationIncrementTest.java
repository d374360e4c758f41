package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.sink.SinkTestHarness.Checkpoint;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** After a catalog restore, a job with an incremented generation commits all rows in its state. */
@Tag("interop")
class GenerationIncrementTest {
    private static List<String> query(TestLake lake, String sql) {
        try (DuckDbProcess reader = lake.newDuckDb()) {
            return reader.queryColumn(sql);
        }
    }

    private static void assertIds(TestLake lake, List<List<Long>> expectedRanges) {
        List<Long> expected = expectedRanges.stream().flatMap(List::stream).toList();
        try (DuckDbProcess reader = lake.newDuckDb()) {
            assertThat(reader.queryLongs("SELECT id FROM t ORDER BY id")).isEqualTo(expected);
            assertThat(reader.queryLong("SELECT count(*) FROM t")).isEqualTo(expected.size());
        }
    }

    /**
     * Returns the state of a job that lost ids 2 and 3, and has 4 to 5 inlined and 6 to 19 in a
     * file.
     */
    private static Checkpoint writeAndRestoreCatalog(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 2));
            lake.runCliSuccessfully("catalog", "backup");
            job.commit(rangeIds(2, 4)).write(rangeIds(4, 6)).takeCheckpoint();
            checkpoint = job.write(rangeIds(6, 20)).takeCheckpoint();
        }
        lake.runCliSuccessfully("catalog", "restore");
        return checkpoint;
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreCommitsPendingBatchesOnceAcrossFailovers(TestLake lake) throws Exception {
        Checkpoint checkpoint = writeAndRestoreCatalog(lake);

        new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, checkpoint).close();
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setGeneration(1), 2, checkpoint)) {
            job.commit(rangeIds(20, 22));
        }

        assertIds(lake, List.of(rangeIds(0, 2), rangeIds(4, 22)));
    }

    @OnEachCatalog
    void restoreSkipsOnlyTheRowsOfAMissingFile(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0).setPartitionedBy("id"))) {
            job.write(rangeIds(0, 3)).takeCheckpoint();
            job.write(rangeIds(3, 4)).takeCheckpoint();
            checkpoint = job.write(rangeIds(4, 6)).takeCheckpoint();
        }
        for (Path file : lake.listFilesOnDisk()) {
            if (file.toString().matches(".*/id=[13]/.*")) {
                Files.delete(file);
            }
        }

        new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, checkpoint).close();

        assertIds(lake, List.of(List.of(0L, 2L, 4L, 5L)));
    }

    @OnEachCatalog
    void restoreCommitsRowsOfATableThatTheBackupLacks(TestLake lake) throws Exception {
        lake.create();
        lake.runCliSuccessfully("catalog", "backup");
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 2)).write(rangeIds(2, 4)).takeCheckpoint();
            checkpoint = job.write(rangeIds(4, 20)).takeCheckpoint();
        }
        lake.runCliSuccessfully("catalog", "restore");

        // Without writers, as when the committer's task starts first.
        new SinkTestHarness<>(newSink(lake).setGeneration(1), 0, checkpoint).close();

        assertIds(lake, List.of(rangeIds(2, 20)));
    }

    private static DuckLakeSinkBuilder<Row> newRowSink(TestLake lake) {
        return lake.configure(
                        DuckLakeSink.forRow(Events.parseRowType("id BIGINT, a STRING, b STRING")))
                .setInlineMaxRows(1);
    }

    @OnEachCatalog
    void restoreMatchesColumnsByNameWhenTheirIdsWereReused(TestLake lake) throws Exception {
        query(lake, "CREATE TABLE t (id BIGINT); SELECT 1");
        lake.runCliSuccessfully("catalog", "backup");
        query(
                lake,
                "ALTER TABLE t ADD COLUMN a VARCHAR; ALTER TABLE t ADD COLUMN b VARCHAR; SELECT 1");
        Checkpoint checkpoint;
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(newRowSink(lake))) {
            job.commit(List.of(Row.of(0L, "a", "b")))
                    .write(List.of(Row.of(1L, "a", "b")))
                    .takeCheckpoint();
            checkpoint =
                    job.write(List.of(Row.of(2L, "a", "b"), Row.of(3L, "a", "b"))).takeCheckpoint();
        }
        lake.runCliSuccessfully("catalog", "restore");
        query(
                lake,
                "ALTER TABLE t ADD COLUMN b VARCHAR; ALTER TABLE t ADD COLUMN a VARCHAR; SELECT 1");

        new SinkTestHarness<>(newRowSink(lake).setGeneration(1), 1, checkpoint).close();

        assertThat(query(lake, "SELECT id || a || b FROM t ORDER BY id"))
                .containsExactly("1ab", "2ab", "3ab");
    }

    @OnEachCatalog
    void restoreAppliesPendingUpserts(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(newRowSink(lake).setPrimaryKey("id"))) {
            job.commit(
                    List.of(Row.of(1L, "old", ""), Row.of(2L, "old", ""), Row.of(3L, "old", "")));
            lake.runCliSuccessfully("catalog", "backup");
            job.commit(List.of(Row.of(3L, "lost", "")))
                    .write(List.of(Row.of(1L, "new", "")))
                    .takeCheckpoint();
            checkpoint =
                    job.write(
                                    List.of(
                                            Row.ofKind(RowKind.DELETE, 2L, "old", ""),
                                            Row.of(4L, "new", "")))
                            .takeCheckpoint();
        }
        lake.runCliSuccessfully("catalog", "restore");

        new SinkTestHarness<>(newRowSink(lake).setPrimaryKey("id").setGeneration(1), 1, checkpoint)
                .close();

        assertThat(query(lake, "SELECT id || a FROM t ORDER BY id"))
                .containsExactly("1new", "3old", "4new");
    }

    @Test
    void restoreAfterRebuildDoesNotRegisterAFileTwice() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            Checkpoint checkpoint = writeAndRestoreCatalog(lake);
            BackupTestUtil.destroyCatalog(lake);
            lake.runCliSuccessfully("catalog", "rebuild");

            new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, checkpoint).close();

            assertIds(lake, List.of(rangeIds(4, 20)));
        }
    }
}
