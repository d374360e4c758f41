package io.github.flinkducklake.core.maintenance.retention;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.sink.SinkTestHarness.Checkpoint;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What jobs that have ended leave behind is deleted, unless a savepoint may need it. */
class EndedJobCleanupTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final AtomicBoolean HAS_ROWS = new AtomicBoolean();

    private static void backdateMarkers(TestLake lake) {
        lake.querySql("UPDATE flink_ducklake_marker SET written_at = '2001-01-01 00:00:00+00'");
    }

    private static void setAge(List<Path> files, Duration age) throws IOException {
        for (Path file : files) {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(age)));
        }
    }

    private static long countMarkers(TestLake lake) {
        return lake.queryLong("SELECT count(*) FROM flink_ducklake_marker");
    }

    @OnEachCatalog(withDuckDbFile = true)
    void orphanDeletionRemovesOldMarkersOfInsertStatements(TestLake lake) throws Exception {
        Checkpoint savepoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            savepoint =
                    job.completeCheckpoint(job.write(rangeIds(0, 1)).endInput().takeCheckpoint());
        }
        SqlSession session = new SqlSession(lake).execute("INSERT INTO t VALUES (1, 'batch')");
        new SqlSession(lake, LocalFlink.newConfig(1), ", 'maintenance.mode' = 'off'")
                .execute("INSERT INTO t VALUES (2, 'streaming')");
        backdateMarkers(lake);
        session.execute("INSERT INTO t VALUES (3, 'recent')");

        lake.runCliSuccessfully("orphans");
        lake.runCliSuccessfully("orphans", "--older-than", "0s", "--dry-run");
        assertThat(countMarkers(lake)).isEqualTo(4);
        lake.runCliSuccessfully("orphans", "--older-than", "0s");

        assertThat(countMarkers(lake)).isEqualTo(2);
        assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_run")).isEqualTo(2);
        new SinkTestHarness<>(newSink(lake), 1, savepoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 4));

        lake.runCliSuccessfully("option", "set", "flink_savepoint_retention", "90 days");
        lake.runCliSuccessfully("orphans", "--older-than", "0s");
        assertThat(countMarkers(lake)).isOne();
    }

    @Test
    void orphanDeletionKeepsMarkerOfJobThatWasDrainedWithoutCheckpoints() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {

            StreamExecutionEnvironment env = LocalFlink.newEnvironment(LocalFlink.newConfig(1));
            LocalFlink.generateIds(env, Long.MAX_VALUE, 100)
                    .filter(id -> {
                        HAS_ROWS.set(true);
                        return true;
                    })
                    .sinkTo(newSink(lake).build());
            JobClient job = env.executeAsync();
            await().untilTrue(HAS_ROWS);
            await().ignoreExceptions()
                    .until(() ->
                            job.stopWithSavepoint(
                                                    true,
                                                    lake.getDirectory().toUri().toString(),
                                                    SavepointFormatType.CANONICAL)
                                            .get()
                                    != null);
            backdateMarkers(lake);

            lake.runCliSuccessfully("orphans", "--older-than", "0s");

            assertThat(countMarkers(lake)).isOne();
        }
    }

    @OnEachCatalog
    void orphanDeletionRemovesPendingFilesOlderThanSavepointRetention(TestLake lake)
            throws Exception {
        try (SinkTestHarness<Long> neverCommitted =
                        new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0));
                SinkTestHarness<Long> cancelled =
                        new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0));
                SinkTestHarness<Long> upserts =
                        new SinkTestHarness<>(
                                newSink(lake)
                                        .setTableName("keyed")
                                        .setPrimaryKey("id")
                                        .setInlineMaxRows(0))) {
            neverCommitted.write(rangeIds(100, 105)).takeCheckpoint();
            cancelled.commit(rangeIds(0, 5)).write(rangeIds(200, 205)).takeCheckpoint();
            upserts.write(rangeIds(0, 5)).takeCheckpoint();
        }
        List<Path> oldFiles = lake.listFilesOnDisk();
        Checkpoint savepoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            savepoint = job.write(rangeIds(5, 10)).takeCheckpoint();
        }
        setAge(lake.listFilesOnDisk(), Duration.ofDays(80));
        setAge(oldFiles, Duration.ofDays(100));
        lake.newMaintenance().setOption("delete_older_than", "0s");
        assertThat(lake.runAction(MaintenanceAction.ORPHANS).getDeletedFiles()).isEmpty();

        lake.newMaintenance().setOption("flink_savepoint_retention", "90 days");

        assertThat(lake.runAction(MaintenanceAction.ORPHANS).getDeletedFiles()).hasSize(3);
        new SinkTestHarness<>(newSink(lake), 1, savepoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }
}
