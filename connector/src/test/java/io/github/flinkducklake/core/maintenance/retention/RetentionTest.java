package io.github.flinkducklake.core.maintenance.retention;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.coordinator.DuckLakeMaintenance;
import io.github.flinkducklake.coordinator.MaintenanceResult;
import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.sink.SinkTestHarness.Checkpoint;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.util.function.FunctionWithException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Expiry, cleanup and orphan deletion remove what is old enough, and nothing in use. */
class RetentionTest {
    private static void commitFiles(TestLake lake, int count) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            for (long id = 0; id < count; id++) {
                job.commit(List.of(id));
            }
        }
    }

    private static void setZeroRetention(TestLake lake) throws IOException {
        lake.newMaintenance().setOption("expire_older_than", "0 seconds");
        lake.newMaintenance().setOption("delete_older_than", "0 seconds");
    }

    private static void setAge(List<Path> files, Duration age) throws IOException {
        for (Path file : files) {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(age)));
        }
    }

    private static void backdateAllFiles(TestLake lake) throws IOException {
        setAge(lake.listFilesOnDisk(), Duration.ofDays(30));
    }

    private static Path createUnregisteredFile(TestLake lake, String path) throws IOException {
        Path file = lake.getDataDirectory().resolve(path);
        Files.createDirectories(file.getParent());
        return Files.writeString(file, "unregistered");
    }

    @OnEachCatalog
    void checkpointRemovesNothingWithoutRetentionPolicy(TestLake lake) throws Exception {
        commitFiles(lake, 3);
        lake.runAction(MaintenanceAction.MERGE);
        createUnregisteredFile(lake, "main/t/unregistered.parquet");
        backdateAllFiles(lake);
        lake.querySql("UPDATE ducklake_snapshot SET snapshot_time = '2001-01-01 00:00:00+00'");
        lake.querySql(
                "UPDATE ducklake_files_scheduled_for_deletion SET schedule_start = '2001-01-01"
                        + " 00:00:00+00'");
        List<Path> files = lake.listFilesOnDisk();
        long snapshots = lake.countSnapshots();

        assertThat(lake.newMaintenance().checkpoint())
                .flatMap(MaintenanceResult::skipped)
                .containsExactly(
                        "the lake: expire_older_than is not set",
                        "the lake: delete_older_than is not set",
                        "the lake: delete_older_than is not set");

        assertThat(lake.listFilesOnDisk()).hasSameElementsAs(files);
        assertThat(lake.countSnapshots()).isEqualTo(snapshots);
    }

    @Tag("interop")
    @OnEachCatalog
    void dryRunPredictsResultWithoutChanges(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT range AS id FROM range(100); DELETE FROM t WHERE id > 0; CALL ducklake_rewrite_data_files('lake');
                        CREATE TABLE dropped AS FROM range(20); INSERT INTO dropped VALUES (1); DROP TABLE dropped
                        """);
        setZeroRetention(lake);
        createUnregisteredFile(lake, "main/t/unregistered.parquet");
        backdateAllFiles(lake);

        List<Long> removed = new ArrayList<>();
        for (FunctionWithException<DuckLakeMaintenance, MaintenanceResult, IOException> action :
                List.<FunctionWithException<DuckLakeMaintenance, MaintenanceResult, IOException>>of(
                        DuckLakeMaintenance::expireSnapshots,
                        DuckLakeMaintenance::cleanupOldFiles,
                        DuckLakeMaintenance::deleteOrphanedFiles)) {
            List<Path> files = lake.listFilesOnDisk();
            long snapshots = lake.countSnapshots();
            MaintenanceResult dryRunResult = action.apply(lake.newMaintenance().setDryRun(true));
            assertThat(lake.listFilesOnDisk()).hasSameElementsAs(files);
            assertThat(lake.countSnapshots()).isEqualTo(snapshots);
            assertThat(action.apply(lake.newMaintenance())).isEqualTo(dryRunResult);
            removed.add(dryRunResult.filesRemoved());
        }

        assertThat(removed).containsExactly(3L, 3L, 1L);
        assertThat(lake.querySql("SELECT table_name FROM ducklake_table")).containsExactly("t");
        assertThat(lake.newDuckDb().queryLongs("FROM t")).containsExactly(0L);
        assertThatThrownBy(lake.newMaintenance().setDryRun(true)::mergeAdjacentFiles)
                .hasMessageContaining("no dry run");
    }

    @OnEachCatalog
    void expireAndCleanupCompareTimesAcrossZones(TestLake lake) throws Exception {
        commitFiles(lake, 3);
        lake.runAction(MaintenanceAction.MERGE);
        DateTimeFormatter duckDbFormat = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSxxx");
        String older =
                duckDbFormat.format(
                        Instant.now()
                                .minus(Duration.ofMinutes(70))
                                .atOffset(ZoneOffset.ofHours(9)));
        String newer =
                duckDbFormat.format(
                        Instant.now()
                                .minus(Duration.ofMinutes(50))
                                .atOffset(ZoneOffset.of("-09:30")));
        for (String update :
                List.of(
                        "UPDATE ducklake_snapshot SET snapshot_time = '%s' WHERE snapshot_id %s",
                        "UPDATE ducklake_files_scheduled_for_deletion SET schedule_start = '%s'"
                                + " WHERE data_file_id %s")) {
            lake.querySql(update.formatted(older, "< 2"));
            lake.querySql(update.formatted(newer, ">= 2"));
        }
        lake.newMaintenance().setOption("expire_older_than", "1 hour");
        lake.newMaintenance().setOption("delete_older_than", "1 hour");

        assertThat(lake.runAction(MaintenanceAction.EXPIRE).getSnapshotCount()).isEqualTo(2);
        assertThat(lake.runAction(MaintenanceAction.CLEANUP).getDeletedFiles()).hasSize(2);
        assertThat(lake.queryLong("SELECT min(snapshot_id) FROM ducklake_snapshot")).isEqualTo(2);
    }

    @OnEachCatalog
    void scheduledExpireRunsOncePerIntervalAcrossJobs(TestLake lake) throws Exception {
        List<Long> expired = new ArrayList<>();
        for (int job = 0; job < 2; job++) {
            commitFiles(lake, 1);
            setZeroRetention(lake);
            try (Lake connector = lake.open()) {
                expired.add(
                        connector
                                .newMaintenanceCycle(
                                        TestLake.newScheduledRequest(null, Duration.ofHours(1)),
                                        BackupSettings.DEFAULTS)
                                .runAction(MaintenanceAction.EXPIRE)
                                .getSnapshotCount());
            }
        }
        assertThat(expired).containsExactly(2L, 0L);
    }

    @OnEachCatalog
    void mergeAcceptsFilesOfExpiredSnapshots(TestLake lake) throws Exception {
        commitFiles(lake, 8);
        setZeroRetention(lake);
        lake.runAction(MaintenanceAction.EXPIRE);
        assertThat(lake.countSnapshots()).isOne();

        try (Lake connector = lake.open()) {
            TestLake.runScheduled(connector, MaintenanceAction.MERGE, null);
        }
        lake.newMaintenance().checkpoint();

        assertThat(lake.countDataFiles()).isOne();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 8));
    }

    @Tag("interop")
    @OnEachCatalog
    void checkpointPreservesTablesThatShareDirectory(TestLake lake) throws Exception {
        commitFiles(lake, 2);
        lake.getDuckDb().query("ALTER TABLE t RENAME TO renamed");
        commitOnce(newSink(lake).setTableName("renamed"), rangeIds(2, 5));
        commitFiles(lake, 3);
        setZeroRetention(lake);
        backdateAllFiles(lake);

        lake.newMaintenance().setTableName("t").checkpoint();
        lake.newMaintenance().checkpoint();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3));
        lake.getDuckDb().query("DROP TABLE t");
        lake.newMaintenance().checkpoint();

        assertThat(lake.newDuckDb().queryLongs("SELECT id FROM renamed ORDER BY id"))
                .isEqualTo(rangeIds(0, 5));
        assertThat(lake.listFilesOnDisk())
                .filteredOn(file -> file.getParent().endsWith("t"))
                .hasSize(1);
    }

    @Tag("interop")
    @OnEachCatalog
    void cleanupRetainsFileUntilLastReferenceIsRemoved(TestLake lake) throws Exception {
        Path file = lake.getDirectory().resolve("shared.parquet");
        lake.getDuckDb()
                .query(
                        """
                        COPY (SELECT 1 AS id) TO '%1$s'; CREATE TABLE t (id BIGINT); CREATE TABLE u (id BIGINT);
                        CALL ducklake_add_data_files('lake', 't', '%1$s'); CALL ducklake_add_data_files('lake', 't', '%1$s');
                        CALL ducklake_add_data_files('lake', 'u', '%2$s/./shared.parquet')
                        """
                                .formatted(file, lake.getDirectory()));
        setZeroRetention(lake);

        lake.newMaintenance().checkpoint();
        assertThat(lake.countDataFiles()).isEqualTo(2);
        assertThat(lake.getDuckDb().queryLongs("FROM t UNION ALL FROM u"))
                .containsExactly(1L, 1L, 1L);

        lake.getDuckDb().query("DROP TABLE u");
        lake.newMaintenance().checkpoint();
        assertThat(file).doesNotExist();
    }

    @OnEachCatalog
    void cleanupResumesAfterCrashAndUndeletableFile(TestLake lake) throws Exception {
        commitFiles(lake, 5);
        List<Path> inputs = lake.listFilesOnDisk();
        lake.runAction(MaintenanceAction.MERGE);
        setZeroRetention(lake);
        AtomicInteger deletes = new AtomicInteger();
        try (Lake killed =
                lake.open(
                        new InterceptingFileIO((call, location) -> {
                            if (call.equals("done delete") && deletes.incrementAndGet() == 2) {
                                throw new IllegalStateException("killed");
                            }
                        }))) {
            assertThatThrownBy(() -> TestLake.runScheduled(killed, MaintenanceAction.CLEANUP, null))
                    .hasMessage("killed");
        }
        Path undeletableFile = inputs.stream().filter(Files::exists).findFirst().orElseThrow();
        Files.delete(undeletableFile);
        Path nestedDirectory = Files.createDirectories(undeletableFile.resolve("child"));

        assertThatThrownBy(() -> lake.runAction(MaintenanceAction.CLEANUP))
                .hasMessageContaining(undeletableFile.toString());
        assertThat(inputs).filteredOn(Files::exists).containsExactly(undeletableFile);
        assertThat(lake.querySql("SELECT path FROM ducklake_files_scheduled_for_deletion"))
                .hasSize(1);

        Files.delete(nestedDirectory);
        lake.runAction(MaintenanceAction.CLEANUP);
        assertThat(lake.querySql("SELECT path FROM ducklake_files_scheduled_for_deletion"))
                .isEmpty();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
    }

    @OnEachCatalog
    void orphanDeletionKeepsLiveFilesUnderEquivalentPaths(TestLake lake) throws Exception {
        commitFiles(lake, 2);
        setZeroRetention(lake);
        Path link =
                Files.createSymbolicLink(
                        lake.getDirectory().resolve("link"), lake.getDataDirectory());
        List<Path> live = lake.listFilesOnDisk();
        // One file is registered under a path that is equivalent, but not equal, to its table's.
        lake.querySql(
                "UPDATE ducklake_data_file SET path = '%s//main/t/' || path, path_is_relative = false WHERE data_file_id = 0"
                        .formatted(link));
        for (String dataPath :
                List.of(
                        lake.getDirectory() + "//data//",
                        lake.getDataDirectory() + "/main/../",
                        link + "/",
                        "file://" + lake.getDataDirectory() + "/",
                        "file:" + link + "/./")) {
            lake.querySql(
                    "UPDATE ducklake_metadata SET value = '%s' WHERE key = 'data_path'"
                            .formatted(dataPath));
            createUnregisteredFile(lake, "main/t/k=1/unregistered.parquet");
            backdateAllFiles(lake);

            assertThat(lake.newMaintenance().deleteOrphanedFiles().filesRemoved())
                    .as(dataPath)
                    .isOne();
            assertThat(lake.listFilesOnDisk()).hasSameElementsAs(live);
        }
    }

    @OnEachCatalog
    void orphanDeletionFailsWhenListingLacksLiveFile(TestLake lake) throws Exception {
        commitFiles(lake, 1);
        setZeroRetention(lake);
        Path live = lake.listFilesOnDisk().get(0);
        Path renamed = Files.move(live, live.resolveSibling("renamed.parquet"));
        backdateAllFiles(lake);

        assertThatThrownBy(() -> lake.runAction(MaintenanceAction.ORPHANS))
                .hasMessageContainingAll(live.toString(), "nothing was deleted");
        assertThat(renamed).exists();
    }

    @Test
    void orphanDeletionKeepsUnrelatedFilesUnderDataPath() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            String catalog = "sqlite:" + lake.getDataDirectory().resolve("lake.sqlite");
            commitOnce(newSink(lake).setCatalog(catalog).setInlineMaxRows(0), rangeIds(0, 3));
            for (String inner : List.of("second", "main", "main/t/inner")) {
                String second =
                        "sqlite:" + lake.getDataDirectory().resolve(inner).resolve("second.sqlite");
                commitOnce(
                        newSink(lake)
                                .setCatalog(second)
                                .setDataPath(lake.getDataDirectory().resolve(inner).toString()),
                        rangeIds(0, 3));
                assertThat(DuckLakeMaintenance.forCatalog(second).flushInlinedData().filesWritten())
                        .isOne();
            }
            DuckLakeMaintenance first = DuckLakeMaintenance.forCatalog(catalog);
            first.setOption("delete_older_than", "0 seconds");
            first.backupCatalog();
            for (String other :
                    List.of(
                            "checkpoints/chk-1/_metadata",
                            "main/t/_metadata",
                            "export.parquet",
                            "main/t/notes.txt")) {
                createUnregisteredFile(lake, other);
            }
            Path orphan = createUnregisteredFile(lake, "main/t/crashed.parquet");
            backdateAllFiles(lake);
            setAge(
                    List.of(createUnregisteredFile(lake, "main/t/being-written.parquet")),
                    Duration.ofHours(47));
            List<Path> before = lake.listFilesOnDisk();

            assertThat(first.deleteOrphanedFiles().deletedFiles())
                    .containsExactly(orphan.toString());
            assertThat(before).filteredOn(Files::notExists).containsExactly(orphan);
        }
    }

    @OnEachCatalog
    void orphanDeletionKeepsPendingFileUntilMarkerPassesIt(TestLake lake) throws Exception {
        Checkpoint savepoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            savepoint = job.commit(rangeIds(0, 5)).write(rangeIds(5, 10)).takeCheckpoint();
        }
        commitOnce(newSink(lake), rangeIds(10, 15));
        setZeroRetention(lake);
        backdateAllFiles(lake);

        assertThat(lake.runAction(MaintenanceAction.ORPHANS).getSkipped())
                .singleElement()
                .asString()
                .contains("savepoint may still reference it");

        new SinkTestHarness<>(newSink(lake), 1, savepoint).close();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
        UUID sinkInstanceId =
                UUID.fromString(
                        lake.querySql(
                                        "SELECT run_id FROM flink_ducklake_run JOIN"
                                                + " flink_ducklake_marker USING (writer_id) WHERE"
                                                + " checkpoint_id = 2")
                                .get(0));
        Path abandoned =
                createUnregisteredFile(
                        lake, "main/t/" + new PendingFileName(sinkInstanceId, 1).generateName());
        createUnregisteredFile(
                lake, "main/t/" + new PendingFileName(sinkInstanceId, 2).generateName());
        backdateAllFiles(lake);
        assertThat(lake.runAction(MaintenanceAction.ORPHANS).getDeletedFiles())
                .containsExactly(abandoned.toString());
    }
}
