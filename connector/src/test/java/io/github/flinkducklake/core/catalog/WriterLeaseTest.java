package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.exception.CatalogRestoredException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the mutual exclusion of a restore and the writers of a lake. */
@Tag("interop")
class WriterLeaseTest {
    private static final String LEASES = "flink_ducklake_writer_lease";

    /** Expires all leases and restores. Repeats if a concurrent renewal blocks the restore. */
    private static void restoreAfterLeaseExpiry(TestLake lake, String backup) {
        await().pollInSameThread()
                .until(() -> {
                    lake.querySql(
                            "UPDATE " + LEASES + " SET expires_at = now() - INTERVAL '1 second'");
                    return lake.runCli("catalog", "restore", "--from", backup, "--force").exitCode()
                            == 0;
                });
    }

    private static void downgradeToVersion1(TestLake lake) {
        lake.executeInTransaction(
                List.of(
                        "DROP TABLE " + LEASES,
                        "DROP TABLE flink_ducklake_epoch",
                        "UPDATE flink_ducklake_version SET version = 1"));
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreNamesTheJobThatHoldsTheCatalog(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
        lake.runCliSuccessfully("catalog", "backup");
        try (MetadataCatalog catalog =
                MetadataCatalog.forWriting(
                        lake.getConnectionConfig().catalog(),
                        lake.getConnectionConfig().dataPath())) {
            catalog.setJob("0123abcd", "orders\0to lake");
            catalog.exists();

            assertThat(lake.runCli("catalog", "restore").err())
                    .contains(
                            "job 'orders to lake' (0123abcd) in process "
                                    + ProcessHandle.current().pid()
                                    + "@");
        }
        lake.runCliSuccessfully("catalog", "restore");
        try (Stream<Path> files = Files.list(lake.getDirectory())) {
            assertThat(files).noneMatch(file -> file.toString().contains(".lock-"));
        }
    }

    @Test
    void closeRemovesTheLeaseOnAnInterruptedThread() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            lake.create();
            try (Lake writer = lake.open()) {
                writer.exists();
                assertThat(lake.queryLong("SELECT count(*) FROM " + LEASES)).isOne();
                Thread.currentThread().interrupt();
            }
            assertThat(Thread.interrupted()).isTrue();
            assertThat(lake.queryLong("SELECT count(*) FROM " + LEASES)).isZero();
        }
    }

    @Test
    void restoreWaitsForTheLeaseOfAKilledWriter() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            lake.create();
            lake.runCliSuccessfully("catalog", "backup");
            lake.querySql(
                    "INSERT INTO "
                            + LEASES
                            + " VALUES (gen_random_uuid(), 'killed', now() + INTERVAL '2"
                            + " seconds')");
            String expiresAt = lake.querySql("SELECT expires_at FROM " + LEASES).get(0);

            lake.runCliSuccessfully("catalog", "restore");

            assertThat(lake.querySql("SELECT now() > '" + expiresAt + "'")).containsExactly("t");
        }
    }

    @Test
    void restoreDropsTheLeasesThatItsBackupHas() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
                job.commit(rangeIds(0, 5));
                lake.runCliSuccessfully("catalog", "backup");
            }
            lake.runCliSuccessfully("catalog", "restore");

            assertThat(lake.queryLong("SELECT count(*) FROM " + LEASES)).isZero();
        }
    }

    @Test
    void restoreIsRejectedBySessionLockOfOlderConnector() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            lake.create();
            lake.runCliSuccessfully("catalog", "backup");
            try (Connection connection = lake.connect();
                    Statement statement = connection.createStatement();
                    ResultSet row =
                            statement.executeQuery(
                                    "SELECT pg_backend_pid(), pg_advisory_lock_shared(1148543852, %d)"
                                            .formatted(lake.getMetadataSchema().hashCode()))) {
                row.next();

                assertThat(lake.runCli("catalog", "restore").err())
                        .contains(
                                "has it open for writing",
                                "an older connector on server process " + row.getInt(1));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void commitFailsAfterARestoreThatMissedTheWriter(boolean isVersion1Backup) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
            if (isVersion1Backup) {
                downgradeToVersion1(lake);
            }
            String backup = lake.runCliSuccessfully("catalog", "backup");
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
                job.commit(List.of());
                restoreAfterLeaseExpiry(lake, backup);

                // A first batch needs no marker, and the job may restart, as it is an IOException.
                assertThatThrownBy(() -> job.commit(rangeIds(5, 10)))
                        .isInstanceOf(CatalogRestoredException.class);
            }
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(10, 12));
            assertThat(lake.readIds("t")).containsExactly(0L, 1L, 2L, 3L, 4L, 10L, 11L);
            assertThat(lake.queryLong("SELECT version FROM flink_ducklake_version")).isEqualTo(2);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"CLEANUP", "ORPHANS"})
    void deletionStopsAfterARestoreThatMissedTheWriter(MaintenanceAction action) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
                job.commit(rangeIds(0, 5)).commit(rangeIds(5, 10)).commit(rangeIds(10, 15));
            }
            String backup = lake.runCliSuccessfully("catalog", "backup");
            lake.runCliSuccessfully("option", "set", "delete_older_than", "0s");
            if (action == MaintenanceAction.CLEANUP) {
                lake.runAction(MaintenanceAction.MERGE);
            } else {
                for (int i = 0; i < 3; i++) {
                    Files.setLastModifiedTime(
                            Files.createFile(
                                    lake.getDataDirectory().resolve("main/t/" + i + ".parquet")),
                            FileTime.fromMillis(0));
                }
            }
            List<String> deleted = new ArrayList<>();
            FileIO storage =
                    new InterceptingFileIO((call, location) -> {
                        if (call.equals("done delete")
                                && deleted.add(location)
                                && deleted.size() == 1) {
                            restoreAfterLeaseExpiry(lake, backup);
                        }
                    });

            try (Lake writer = lake.open(storage)) {
                assertThatThrownBy(() ->
                                writer.newMaintenanceCycle(
                                                MaintenanceRequest.ofManualRun(
                                                        TestLake.COMMIT_INFO),
                                                BackupSettings.DEFAULTS)
                                        .runAction(action)
                                        .throwIfFailed())
                        .hasStackTraceContaining("was restored");
            }
            assertThat(deleted).hasSize(1);
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void migrationFromVersion1KeepsTheMarker(TestLake lake) throws Exception {
        SinkTestHarness.Checkpoint savepoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            savepoint =
                    job.completeCheckpoint(
                            job.commit(rangeIds(0, 5)).write(rangeIds(5, 10)).takeCheckpoint());
        }
        downgradeToVersion1(lake);

        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, savepoint)) {
            job.commit(rangeIds(10, 15));
        }

        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
        assertThat(lake.querySql("SELECT version FROM flink_ducklake_version"))
                .containsExactly("2");
        assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_epoch")).isOne();
    }

    @Test
    void migrationByAnAdministratorKeepsTheJobsRoleWorking() throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                TestLake lake = TestLake.withLeastGrants(postgres, null)) {
            DuckLakeSinkBuilder<Long> sink =
                    newSink(lake).setUsername("flink").setPassword(PostgresServer.PASSWORD);
            SinkTestHarness.commitOnce(sink, rangeIds(0, 5));
            downgradeToVersion1(lake);
            String backup = lake.runCliSuccessfully("catalog", "backup");
            lake.create();
            SinkTestHarness.commitOnce(sink, rangeIds(5, 10));

            lake.runCliSuccessfully("catalog", "restore", "--from", backup);
            lake.create();
            SinkTestHarness.commitOnce(sink, rangeIds(5, 7));

            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 7));
            assertThat(
                            lake.querySql(
                                    "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname ="
                                            + " current_schema()"))
                    .containsExactly("flink");
        }
    }
}
