package io.github.flinkducklake.core.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.InterceptingCatalog;
import io.github.flinkducklake.core.exception.CommitStateUnknownException;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.sink.StandaloneSink.Checkpoint;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;

/** The exactly-once protocol with no engine, on two tables. Stock DuckDB reads the results. */
@Tag("interop")
class ExactlyOnceCommitterTest {
    /** One row count that is inlined, and one that is written to files. */
    private static final int SMALL = StandaloneSink.MAX_INLINED_ROWS / 2;

    private static final int LARGE = StandaloneSink.MAX_INLINED_ROWS * 3;

    /** Fails one call in the first transaction that advances the commit marker. */
    private static final class CommitFault implements InterceptingCatalog.Hook {
        private final String failingCall;
        private final SQLException failure;
        private boolean hasAdvancedMarker;
        private boolean hasFailed;

        CommitFault(String failingCall, SQLException failure) {
            this.failingCall = failingCall;
            this.failure = failure;
        }

        @Override
        public void onCall(String call) throws SQLException {
            hasAdvancedMarker |= call.startsWith("INSERT INTO flink_ducklake_marker");
            if (hasAdvancedMarker && !hasFailed && call.equals(failingCall)) {
                hasFailed = true;
                throw failure;
            }
        }

        Lake openLake(LakeFixture lake) {
            return InterceptingCatalog.open(lake.getConnectionConfig(), new LocalFileIO(), this);
        }
    }

    /** Appends the ids to {@code events}, and upserts them into {@code users}. */
    private static Checkpoint writeCheckpoint(StandaloneSink sink, long start, long end)
            throws IOException {
        return sink.write("events", start, end, "v1")
                .write("users", start, end, "v1")
                .takeCheckpoint();
    }

    private static void assertBothTablesHaveIds(LakeFixture lake, long end) {
        List<Long> expected = LongStream.range(0, end).boxed().toList();
        assertThat(lake.readIds("events")).isEqualTo(expected);
        assertThat(lake.readIds("users")).isEqualTo(expected);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void commitChangesTwoTablesInOneSnapshot(LakeFixture lake) throws IOException {
        try (var sink = new StandaloneSink(lake.open(), null)) {
            long snapshotCount = lake.countSnapshots();
            writeCheckpoint(sink, 0, SMALL);
            assertBothTablesHaveIds(lake, 0);
            assertThat(sink.commitAll()).isOne();
            assertThat(lake.listFilesOnDisk()).isEmpty();

            sink.write("users", 0, 2, "v2").write("users", 2, 3, null);
            writeCheckpoint(sink, SMALL, LARGE);
            assertThat(sink.commitAll()).isOne();

            assertThat(lake.countSnapshots()).isEqualTo(snapshotCount + 2);
            assertThat(lake.queryLong("SELECT count(DISTINCT table_id) FROM ducklake_data_file"))
                    .as("tables with data files")
                    .isEqualTo(2);
        }
        long latest = lake.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot");
        String counts =
                "SELECT (SELECT count(*) FROM events AT (VERSION => %1$s)) || ' ' || (SELECT"
                        + " count(*) FROM users AT (VERSION => %1$s))";
        assertThat(List.of(latest - 2, latest - 1, latest))
                .map(snapshot -> lake.getDuckDb().queryString(counts.formatted(snapshot)))
                .containsExactly("0 0", SMALL + " " + SMALL, LARGE + " " + (LARGE - 1));
        assertThat(
                        lake.getDuckDb()
                                .queryColumn(
                                        "SELECT id || name FROM users WHERE id < 4 ORDER BY id"))
                .containsExactly("0v2", "1v2", "3v1");
    }

    @OnEachCatalog
    void commitSkipsReplayedCommittable(LakeFixture lake) throws IOException {
        try (var sink = new StandaloneSink(lake.open(), null)) {
            Checkpoint checkpoint = writeCheckpoint(sink, 0, SMALL);
            assertThat(sink.commitAll()).isOne();
            long snapshotCount = lake.countSnapshots();

            assertThat(sink.replay(checkpoint).replay(checkpoint).commitAll()).isZero();

            assertThat(lake.countSnapshots()).isEqualTo(snapshotCount);
        }
        assertBothTablesHaveIds(lake, SMALL);
    }

    @OnEachCatalog
    void restoreCommitsOnlyUncommittedCheckpoints(LakeFixture lake) throws IOException {
        Checkpoint first;
        Checkpoint last;
        try (var sink = new StandaloneSink(lake.open(), null)) {
            first = writeCheckpoint(sink, 0, LARGE);
            sink.takeCheckpoint();
            writeCheckpoint(sink, LARGE, LARGE + SMALL);
            last = writeCheckpoint(sink, LARGE + SMALL, 2 * LARGE);
            writeCheckpoint(sink, 1_000, 1_000 + LARGE);
        }
        try (var earlierAttempt = new StandaloneSink(lake.open(), first)) {
            assertThat(earlierAttempt.commitAll()).isOne();
        }
        assertBothTablesHaveIds(lake, LARGE);

        try (var sink = new StandaloneSink(lake.open(), last)) {
            assertThat(sink.commitAll()).isEqualTo(2);
        }
        try (var sink = new StandaloneSink(lake.open(), last)) {
            assertThat(sink.commitAll()).isZero();
            writeCheckpoint(sink, 2 * LARGE, 3 * LARGE);
            assertThat(sink.commitAll()).isOne();
        }
        assertBothTablesHaveIds(lake, 3 * LARGE);

        try (var outdated = new StandaloneSink(lake.open(), last)) {
            assertThatThrownBy(outdated::commitAll)
                    .isInstanceOf(LakeException.class)
                    .hasMessageContaining("is ahead")
                    .hasMessageNotContaining("sink.generation");
        }
        assertBothTablesHaveIds(lake, 3 * LARGE);
    }

    @OnEachCatalog
    void commitRetryDetectsItsOwnUnacknowledgedCommit(LakeFixture lake) throws IOException {
        var fault =
                new CommitFault(
                        InterceptingCatalog.COMMITTED,
                        InterceptingCatalog.createTransientFailure());
        try (var sink = new StandaloneSink(fault.openLake(lake), null)) {
            writeCheckpoint(sink, 0, LARGE);
            assertThat(sink.commitAll()).isZero();
            assertThat(fault.hasFailed).isTrue();
            writeCheckpoint(sink, LARGE, LARGE + SMALL);
            assertThat(sink.commitAll()).isOne();
        }
        assertBothTablesHaveIds(lake, LARGE + SMALL);
    }

    @OnEachCatalog
    void restoreSkipsAppliedCommitOfUnknownState(LakeFixture lake) throws IOException {
        assertThat(restoreAfterFailureOf(InterceptingCatalog.COMMITTED, lake)).isZero();
    }

    @OnEachCatalog
    void restoreRepeatsUnappliedCommitOfUnknownState(LakeFixture lake) throws IOException {
        assertThat(restoreAfterFailureOf("COMMIT", lake)).isOne();
    }

    /** Returns the number of commits that the restored sink made. */
    private static int restoreAfterFailureOf(String call, LakeFixture lake) throws IOException {
        var fault = new CommitFault(call, new SQLException("injected", "XX000"));
        Checkpoint checkpoint;
        try (var sink = new StandaloneSink(fault.openLake(lake), null)) {
            checkpoint = writeCheckpoint(sink, 0, LARGE);
            assertThatThrownBy(sink::commitAll).isInstanceOf(CommitStateUnknownException.class);
        }
        try (var sink = new StandaloneSink(lake.open(), checkpoint)) {
            int commitCount = sink.commitAll();
            assertBothTablesHaveIds(lake, LARGE);
            return commitCount;
        }
    }
}
