package io.github.flinkducklake.sink;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness.Checkpoint;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;

/** The commit protocol in Flink's operators, with explicit barriers, crashes and restores. */
public class ExactlyOnceTest {
    public static void assertFailsWithoutRestart(ThrowingCallable action, String... messageParts) {
        assertThatThrownBy(action)
                .isInstanceOf(SuppressRestartsException.class)
                .cause()
                .hasMessageContainingAll(messageParts);
    }

    /** Commits the ids below 20, and returns the savepoint taken after the ids below 10. */
    private static Checkpoint createOutdatedSavepoint(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            Checkpoint savepoint =
                    job.completeCheckpoint(job.write(rangeIds(0, 10)).takeCheckpoint());
            job.commit(rangeIds(10, 20));
            return savepoint;
        }
    }

    private static Checkpoint crashBeforeCommit(DuckLakeSinkBuilder<Long> sink) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink)) {
            return job.write(rangeIds(0, 10)).takeCheckpoint();
        }
    }

    @OnEachCatalog
    void commitWaitsForCheckpointCompletion(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 3, null)) {
            Checkpoint first = job.write(rangeIds(0, 10)).takeCheckpoint();
            job.write(rangeIds(10, 20));
            assertThat(lake.readIds("t")).isEmpty();
            job.completeCheckpoint(first);
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void rescaledRestoreSkipsCommittedCheckpoint(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5), 2, null)) {
            checkpoint = job.completeCheckpoint(job.write(rangeIds(0, 10)).takeCheckpoint());
        }
        List<Path> files = lake.listFilesOnDisk();
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 5, checkpoint)) {
            job.commit(rangeIds(10, 12));
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 12));
        assertThat(lake.listFilesOnDisk()).hasSize(1).isEqualTo(files);
    }

    @OnEachCatalog
    void restoreCommitsOnlyUncommittedCheckpoints(TestLake lake) throws Exception {
        Checkpoint last;
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(10))) {
            job.write(rangeIds(0, 5)).takeCheckpoint();
            job.takeCheckpoint();
            Checkpoint third = job.write(rangeIds(5, 30)).takeCheckpoint();
            job.write(rangeIds(30, 35)).takeCheckpoint();
            job.write(rangeIds(35, 60)).takeCheckpoint();
            last = job.takeCheckpoint();
            job.completeCheckpoint(third);
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 30));
        new SinkTestHarness<>(newSink(lake), 1, last).close();
        new SinkTestHarness<>(newSink(lake), 2, last).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 60));
    }

    @OnEachCatalog(withDuckDbFile = true)
    void commitByStaleAttemptAddsNoRows(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> staleAttempt = new SinkTestHarness<>(newSink(lake))) {
            Checkpoint first = staleAttempt.write(rangeIds(0, 10)).takeCheckpoint();
            Checkpoint second = staleAttempt.write(rangeIds(10, 20)).takeCheckpoint();
            try (SinkTestHarness<Long> newAttempt =
                    new SinkTestHarness<>(newSink(lake), 1, first)) {
                staleAttempt.completeCheckpoint(first);
                newAttempt.commit(rangeIds(10, 25));
                assertFailsWithoutRestart(
                        () -> staleAttempt.completeCheckpoint(second), "is ahead");
            }
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 25));
    }

    @OnEachCatalog
    void restoreRecoversTwoSinksOnOneTable(TestLake lake) throws Exception {
        Checkpoint left;
        Checkpoint right;
        try (SinkTestHarness<Long> a = new SinkTestHarness<>(newSink(lake));
                SinkTestHarness<Long> b = new SinkTestHarness<>(newSink(lake))) {
            left = a.write(rangeIds(0, 10)).takeCheckpoint();
            right = b.write(rangeIds(10, 20)).takeCheckpoint();
            a.completeCheckpoint(left);
        }
        new SinkTestHarness<>(newSink(lake), 1, left).close();
        new SinkTestHarness<>(newSink(lake), 1, right).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20));
    }

    @OnEachCatalog
    void restoreAcceptsOutdatedSavepointOncePerGeneration(TestLake lake) throws Exception {
        Checkpoint savepoint = createOutdatedSavepoint(lake);
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake), 1, savepoint),
                "is ahead",
                "flink stop",
                "'sink.generation' to 1");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20));

        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, savepoint)) {
            job.commit(rangeIds(20, 30));
        }
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, savepoint)) {
            assertFailsWithoutRestart(
                    () -> job.commit(rangeIds(20, 30)), "is ahead", "'sink.generation' to 2");
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 30));
    }

    @OnEachCatalog
    void restoreRejectsSavepointBeforeFirstRow(TestLake lake) throws Exception {
        Checkpoint idle;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            idle = job.takeCheckpoint();
            job.commit(rangeIds(0, 10));
        }
        assertFailsWithoutRestart(() -> new SinkTestHarness<>(newSink(lake), 1, idle), "is ahead");
    }

    @OnEachCatalog
    void restoreRejectsOutdatedSavepointOfIdleCheckpoint(TestLake lake) throws Exception {
        Checkpoint idle;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.write(rangeIds(0, 10)).takeCheckpoint();
            idle = job.takeCheckpoint();
            job.commit(rangeIds(10, 20));
        }
        assertFailsWithoutRestart(() -> new SinkTestHarness<>(newSink(lake), 1, idle), "is ahead");
    }

    @OnEachCatalog
    void restoreRejectsSavepointOfDivergedHistory(TestLake lake) throws Exception {
        Checkpoint start;
        Checkpoint abandoned;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            start = job.completeCheckpoint(job.write(rangeIds(0, 10)).takeCheckpoint());
            abandoned = job.write(rangeIds(10, 20)).takeCheckpoint();
        }
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, start)) {
            job.commit(rangeIds(10, 15));
        }
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake), 1, abandoned), "is ahead");
    }

    @OnEachCatalog
    void restoreRejectsRolledBackCatalog(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            checkpoint = job.commit(rangeIds(0, 10)).write(rangeIds(10, 20)).takeCheckpoint();
        }
        lake.querySql("DELETE FROM flink_ducklake_marker");
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake), 1, checkpoint),
                "is behind",
                "'sink.generation'");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void restoreWithRaisedGenerationCommitsPendingBatch(TestLake lake) throws Exception {
        Checkpoint checkpoint = crashBeforeCommit(newSink(lake));
        new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, checkpoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void restoreCreatesLakeOnlyWithRaisedGeneration(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (TestLake other = new TestLake(CatalogKind.SQLITE)) {
            checkpoint = crashBeforeCommit(newSink(other));
        }
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake), 2, checkpoint),
                "was restored",
                "main.t");
        assertThat(lake.exists()).isFalse();

        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setGeneration(1), 2, checkpoint)) {
            job.commit(rangeIds(10, 20));
        }
        // The restored batch was the first, and its rows are committed to the new table.
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20));
    }

    @OnEachCatalog
    void restoreFailsIfPendingFileIsMissing(TestLake lake) throws Exception {
        Checkpoint checkpoint = crashBeforeCommit(newSink(lake).setInlineMaxRows(0));
        Path file = lake.listFilesOnDisk().get(0);
        Path movedFile = Files.move(file, lake.getDirectory().resolve("moved"));
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake), 1, checkpoint),
                file.toString(),
                "missing");
        assertThat(lake.countDataFiles()).isZero();

        Files.move(movedFile, file);
        new SinkTestHarness<>(newSink(lake), 1, checkpoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Tag("interop")
    @OnEachCatalog
    void restoreCommitsFileAfterDuckDbOrphanDeletion(TestLake lake) throws Exception {
        Checkpoint checkpoint = crashBeforeCommit(newSink(lake).setInlineMaxRows(0));
        lake.getDuckDb().query("CALL ducklake_delete_orphaned_files('lake', cleanup_all => true)");
        new SinkTestHarness<>(newSink(lake), 1, checkpoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Tag("interop")
    @OnEachCatalog
    void restoreSkipsCommitAfterSnapshotExpiry(TestLake lake) throws Exception {
        Checkpoint checkpoint;
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(10))) {
            checkpoint =
                    job.completeCheckpoint(
                            job.commit(rangeIds(0, 5)).write(rangeIds(5, 30)).takeCheckpoint());
        }
        lake.getDuckDb().query("INSERT INTO t SELECT range, 'duck' FROM range(30, 60)");
        lake.getDuckDb().query("CALL ducklake_flush_inlined_data('lake')");
        lake.getDuckDb().query("CALL ducklake_merge_adjacent_files('lake')");
        lake.getDuckDb()
                .query(
                        "CALL ducklake_expire_snapshots('lake', older_than => now() + INTERVAL 2"
                                + " DAY)");
        lake.getDuckDb().query("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)");
        assertThat(lake.countSnapshots()).isOne();
        assertThat(lake.listFilesOnDisk()).hasSize(1);

        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, checkpoint)) {
            job.commit(rangeIds(60, 65));
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 65));
    }

    @Tag("interop")
    @OnEachCatalog
    void commitRejectsReplacementTableWithoutColumn(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            lake.getDuckDb().query("CREATE OR REPLACE TABLE t (other BIGINT, id BIGINT)");
            assertFailsWithoutRestart(
                    () -> job.commit(rangeIds(0, 10)), "main.t", "no column 'name'");
        }
        assertThat(lake.readIds("t")).isEmpty();
    }
}
