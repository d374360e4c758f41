package io.github.flinkducklake.process;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;

/** A job is killed at random moments while another job and DuckDB write to its table. */
class KillIT {
    private static final String FROM_JOB_SNAPSHOTS =
            " FROM ducklake_snapshot_changes WHERE commit_extra_info LIKE '%Flink Streaming Job%'";

    private final List<Long> expected = new ArrayList<>(rangeIds(0, CountingJob.ROW_COUNT));

    @OnEachCatalog(withDuckDbFile = true)
    void restoreAfterKillCommitsEachRowOnce(TestLake lake) throws Exception {
        long seed = Long.getLong("seed", 1);
        Random random = new Random(seed);
        int kills = Integer.getInteger("kills", 2);
        try (SinkTestHarness<Long> concurrentJob = new SinkTestHarness<>(newSink(lake))) {
            for (int kill = 0; kill < kills; kill++) {
                long targetSnapshotCount = countJobSnapshots(lake) + random.nextInt(5, 25);
                // Every other run has few enough rows to inline them.
                try (FlinkProcess job = startJob(lake, 1 + kill % 3, kill % 2 == 0 ? 150 : 450)) {
                    await().until(() -> {
                        writeConcurrently(lake, concurrentJob);
                        return countJobSnapshots(lake) >= targetSnapshotCount || !job.isAlive();
                    });
                    // Randomizes the time of the kill relative to the commits.
                    Thread.sleep(random.nextInt(60));
                    assertThat(job.isAlive() ? "" : job.awaitSuccess() + "ended early").isEmpty();
                }
            }
        }
        try (FlinkProcess job = startJob(lake, 4, CountingJob.ROW_COUNT)) {
            job.awaitSuccess();
        }

        assertThat(lake.readIds("t").equals(expected))
                .as("each id once, with seed %d", seed)
                .isTrue();
        assertThat(lake.queryLong("SELECT max(snapshot_id) + 1 FROM ducklake_snapshot"))
                .isEqualTo(lake.countSnapshots());
        assertThat(lake.querySql("SELECT changes_made" + FROM_JOB_SNAPSHOTS))
                .contains("inlined_insert:1", "inserted_into_table:1", "inline_flush:1");
        if (lake.isSqlite()) {
            assertThat(lake.querySql("PRAGMA integrity_check")).containsExactly("ok");
        }
    }

    private static long countJobSnapshots(TestLake lake) {
        return lake.queryLong("SELECT count(*)" + FROM_JOB_SNAPSHOTS);
    }

    private void writeConcurrently(TestLake lake, SinkTestHarness<Long> concurrentJob)
            throws Exception {
        long id = expected.size();
        concurrentJob.commit(List.of(id));
        expected.add(id);
        if (CatalogKind.INTEROP) {
            // On SQLite, DuckDB's commit fails at once while the connector holds the lock.
            String error =
                    lake.getDuckDb()
                            .execute("INSERT INTO t VALUES (" + (id + 1) + ", 'duck')")
                            .error();
            if (error == null) {
                expected.add(id + 1);
            } else {
                assertThat(error).containsAnyOf("database is locked", "Exceeded the maximum retry");
            }
        }
    }

    private static FlinkProcess startJob(TestLake lake, int parallelism, int rate)
            throws IOException {
        return new FlinkProcess(
                lake.getDirectory(),
                List.of(FlinkProcess.SHADED_JAR),
                CountingJob.class,
                lake.getCatalogUri(),
                Objects.requireNonNullElse(lake.getMetadataSchema(), ""),
                Integer.toString(parallelism),
                Integer.toString(rate),
                findNewestCheckpoint(lake));
    }

    private static String findNewestCheckpoint(TestLake lake) throws IOException {
        try (Stream<Path> files =
                Files.walk(Files.createDirectories(lake.getDirectory().resolve("checkpoints")))) {
            return files.filter(file -> file.endsWith("_metadata"))
                    .map(Path::getParent)
                    .max(
                            Comparator.comparingLong(chk ->
                                    Long.parseLong(
                                            chk.getFileName()
                                                    .toString()
                                                    .substring("chk-".length()))))
                    .map(Path::toString)
                    .orElse("");
        }
    }
}
