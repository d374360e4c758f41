package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.core.backup.BackupTestUtil.assertRejected;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.InterceptingCatalog;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class BackupManagerTest {
    private static final String COUNT_ROWS = "SELECT sum(record_count) FROM ducklake_table_stats";

    private static String createBackup(TestLake lake, FileIO storage, int retainedCount)
            throws IOException {
        try (Lake connector = Lake.openReadOnly(lake.getConnectionConfig(), storage)) {
            return connector
                    .newBackupManager(new BackupSettings(true, retainedCount, null))
                    .createBackup();
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void backupIsNamedByUtcTimeAndListed(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
        Instant before = Instant.now().truncatedTo(ChronoUnit.SECONDS);

        String backup = lake.runCliSuccessfully("catalog", "backup");

        String prefix =
                (!lake.isPostgres()
                                ? lake.getCatalogFile()
                                : lake.getDataDirectory()
                                        + "/_catalog_backups/lake."
                                        + lake.getMetadataSchema())
                        + ".bak-";
        assertThat(backup).startsWith(prefix);
        assertThat(
                        OffsetDateTime.parse(
                                        backup.substring(prefix.length()),
                                        DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmssX"))
                                .toInstant())
                .isBetween(before, Instant.now());
        assertThat(BackupTestUtil.query(backup, COUNT_ROWS)).isEqualTo("3");
        assertThat(BackupTestUtil.query(backup, "SELECT batch_sequence FROM flink_ducklake_marker"))
                .isEqualTo("1");

        String second = lake.runCliSuccessfully("catalog", "backup");
        Files.setLastModifiedTime(
                Path.of(backup), FileTime.from(Instant.parse("2026-08-18T10:00:00.7Z")));
        Files.setLastModifiedTime(
                Path.of(second), FileTime.from(Instant.parse("2026-08-18T11:00:00Z")));
        assertThat(lake.runCli("catalog", "list").getOutputLines())
                .containsExactly(
                        second + "\t" + Files.size(Path.of(second)) + "\t2026-08-18T11:00:00Z",
                        backup + "\t" + Files.size(Path.of(backup)) + "\t2026-08-18T10:00:00Z");
    }

    @OnEachCatalog
    void rotationCoversManualAndMaintenanceBackups(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            job.commit(rangeIds(0, 3)).commit(rangeIds(3, 6));
        }
        List<String> created = new ArrayList<>();
        for (int i = 0; i < 5; i++) {
            created.add(0, lake.runCliSuccessfully("catalog", "backup", "--keep", "0"));
        }
        assertThat(BackupTestUtil.listBackups(lake)).isEqualTo(created).doesNotHaveDuplicates();
        Path unrelatedFile = Files.writeString(Path.of(created.get(4) + ".gz"), "unrelated");

        created.add(0, lake.runCliSuccessfully("catalog", "backup"));
        assertThat(BackupTestUtil.listBackups(lake)).isEqualTo(created.subList(0, 3));

        lake.newMaintenance().checkpoint();
        List<String> retained = BackupTestUtil.listBackups(lake);
        assertThat(retained).hasSize(3).endsWith(created.get(0), created.get(1));
        assertThat(BackupTestUtil.query(retained.get(0), "SELECT count(*) FROM ducklake_data_file"))
                .as("files before the merge")
                .isEqualTo("2");

        String last = lake.runCliSuccessfully("catalog", "backup", "--keep", "1");
        assertThat(BackupTestUtil.listBackups(lake)).containsExactly(last);
        assertThat(unrelatedFile).exists();
    }

    @Test
    void concurrentBackupsGetDistinctNames() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.create();
            // With a future timestamp in the directory, both backups choose the same name.
            Files.copy(
                    Path.of(lake.runCliSuccessfully("catalog", "backup")),
                    Path.of(lake.getCatalogFile() + ".bak-29990101T000000Z"));
            List<String> created = new ArrayList<>();
            FileIO racingStorage =
                    new LocalFileIO() {
                        /** Runs a second backup between the check of the target and the rename. */
                        @Override
                        public void move(Path source, Path target) throws IOException {
                            created.add(createBackup(lake, new LocalFileIO(), 0));
                            Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
                        }
                    };
            created.add(createBackup(lake, racingStorage, 0));

            assertThat(created)
                    .hasSize(2)
                    .doesNotHaveDuplicates()
                    .isSubsetOf(BackupTestUtil.listBackups(lake));
        }
    }

    @Test
    void failedUploadLeavesNoPartialBackup() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.create();
            FileIO failingStorage =
                    new LocalFileIO() {
                        @Override
                        public Optional<Path> findLocalPath(String location) {
                            return Optional.empty();
                        }

                        @Override
                        public void upload(InputStream source, String location) throws IOException {
                            Files.write(Path.of(location), source.readNBytes(4096));
                            throw new IOException("connection reset");
                        }
                    };
            assertThatThrownBy(() -> createBackup(lake, failingStorage, 3))
                    .hasMessage("connection reset");
            assertThat(BackupTestUtil.listBackups(lake)).isEmpty();
        }
    }

    @OnEachCatalog
    void backupAtExplicitLocationIsNeverRotatedOrOverwritten(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
        String rotated = lake.runCliSuccessfully("catalog", "backup");
        String out = lake.getDirectory() + "/it's off?site #1/" + Path.of(rotated).getFileName();

        assertThat(lake.runCliSuccessfully("catalog", "backup", "--out", out)).isEqualTo(out);
        assertThat(BackupTestUtil.listBackups(lake)).containsExactly(rotated);
        lake.runCliSuccessfully("catalog", "backup", "--keep", "1");

        assertRejected(lake.runCli("catalog", "backup", "--out", out), out, "exists already");
        assertRejected(
                lake.runCli("catalog", "backup", "--out", rotated), "named like the backups");
        assertThat(lake.runCliSuccessfully("catalog", "restore", "--from", out))
                .startsWith("Restored " + out);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3));
    }

    @Test
    void backupHasCatalogPermissionsInConfiguredDirectory() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.create();
            Set<PosixFilePermission> permissions = PosixFilePermissions.fromString("rw-r-----");
            Files.setPosixFilePermissions(lake.getCatalogFile(), permissions);
            String directory = lake.getDirectory() + "/elsewhere";

            Path backup =
                    Path.of(
                            lake.runCliSuccessfully(
                                    "catalog", "backup", "--backup-path", directory));
            lake.runCliSuccessfully("catalog", "restore", "--backup-path", directory);

            assertThat(Path.of(directory).toFile().listFiles()).containsExactly(backup.toFile());
            assertThat(Files.getPosixFilePermissions(backup)).isEqualTo(permissions);
            assertThat(Files.getPosixFilePermissions(lake.getCatalogFile())).isEqualTo(permissions);
            assertThat(lake.runCli("catalog", "list", "--backup-path", directory).getOutputLines())
                    .hasSize(2);
        }
    }

    @OnEachCatalog
    void backupIsConsistentDuringConcurrentCommits(TestLake lake) throws Exception {
        List<String> backups = new CopyOnWriteArrayList<>();
        ExecutorService other = Executors.newSingleThreadExecutor();
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 2));
            var commitCount = new AtomicInteger();
            Future<?> backupTask =
                    other.submit(() -> {
                        // Retains only the backups that overlapped a commit.
                        while (backups.size() < 4 && !Thread.currentThread().isInterrupted()) {
                            int countBefore = commitCount.get();
                            String backup =
                                    lake.runCliSuccessfully("catalog", "backup", "--keep", "0");
                            if (commitCount.get() > countBefore) {
                                backups.add(backup);
                            }
                        }
                    });
            for (long next = 2; !backupTask.isDone(); next += 2) {
                job.commit(rangeIds(next, next + 2));
                commitCount.incrementAndGet();
            }
            backupTask.get();
            assertThat(backups).as("backups that overlapped a commit").hasSize(4);
        } finally {
            other.shutdownNow();
        }

        for (String backup : List.of(backups.get(1), backups.get(3))) {
            lake.runCliSuccessfully("catalog", "restore", "--from", backup);
            long batches = lake.queryLong("SELECT batch_sequence FROM flink_ducklake_marker");
            assertThat(lake.countCommittedRows()).isEqualTo(2 * batches);
            assertThat(lake.countSnapshots()).isEqualTo(2 + batches);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 2 * batches));
        }
    }

    @Tag("interop")
    @Test
    void postgresBackupRetriesAfterConcurrentTableDrop() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            lake.create();
            lake.querySql("CREATE TABLE ducklake_inlined_data_9_9 (row_id BIGINT)");
            var attemptCount = new AtomicInteger();
            InterceptingCatalog.Hook expiry =
                    call -> {
                        if (call.endsWith("FROM \"ducklake_column\"")) {
                            attemptCount.incrementAndGet();
                            lake.querySql("DROP TABLE IF EXISTS ducklake_inlined_data_9_9");
                        }
                    };
            try (Lake connector =
                    InterceptingCatalog.open(
                            lake.getConnectionConfig(), new LocalFileIO(), expiry)) {
                String backup = connector.newBackupManager(BackupSettings.DEFAULTS).createBackup();
                assertThat(
                                BackupTestUtil.query(
                                        backup,
                                        "SELECT count(*) FROM sqlite_master WHERE name LIKE"
                                                + " '%9_9'"))
                        .isEqualTo("0");
                assertThat(attemptCount).hasValue(2);
            }
        }
    }

    @Tag("interop")
    @Test
    void backupKeepsSqliteWriteLockOfThisProcess() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
            DuckDbProcess duckDb = lake.getDuckDb();
            try (Connection writer = lake.connect();
                    Statement statement = writer.createStatement()) {
                statement.execute("BEGIN IMMEDIATE");
                statement.execute("UPDATE ducklake_table_stats SET record_count = 99");

                String backup = lake.runCliSuccessfully("catalog", "backup");
                lake.runCliSuccessfully("catalog", "list");
                lake.runCliSuccessfully("verify");

                assertThat(BackupTestUtil.query(backup, COUNT_ROWS)).isEqualTo("3");
                assertThat(duckDb.execute("CALL lake.set_option('auto_compact', false)").error())
                        .contains("locked");
            }
        }
    }

    @OnEachCatalog
    void backupRotatesAndRestoresOnRemoteFileSystem(TestLake lake) throws Exception {
        String directory = "remote://bucket" + lake.getDirectory() + "/pool/";
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
        lake.runCliSuccessfully("catalog", "backup", "--backup-path", directory);
        String kept =
                lake.runCliSuccessfully(
                        "catalog", "backup", "--backup-path", directory, "--keep", "1");
        assertThat(lake.runCli("catalog", "list", "--backup-path", directory).getOutputLines())
                .singleElement()
                .asString()
                .startsWith(kept + "\t")
                .startsWith(directory);
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(3, 6));

        assertThat(lake.runCliSuccessfully("catalog", "restore", "--backup-path", directory))
                .contains(kept, "rolls back 1 commits");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3));
    }
}
