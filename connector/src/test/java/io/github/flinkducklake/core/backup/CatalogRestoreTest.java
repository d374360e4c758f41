package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.core.backup.BackupTestUtil.assertRejected;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.RawCatalog;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class CatalogRestoreTest {
    private static final Pattern PRE_RESTORE_LOCATION =
            Pattern.compile("The previous catalog is at (.*\\.pre-restore-\\d{8}T\\d{6}Z)");

    /** Backs up ids 0 to 9, and then commits ids 10 to 29 in two snapshots. */
    private static String backUpAndCommitMore(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5).setCommitMessage("load"))) {
            job.commit(rangeIds(0, 8)).commit(rangeIds(8, 10));
            String backup = lake.runCliSuccessfully("catalog", "backup");
            job.commit(rangeIds(10, 28)).commit(rangeIds(28, 30));
            return backup;
        }
    }

    private static String parsePreRestoreLocation(String output) {
        return PRE_RESTORE_LOCATION
                .matcher(output)
                .results()
                .map(match -> match.group(1))
                .findFirst()
                .orElseThrow(() -> new AssertionError(output));
    }

    private static List<Long> readIds(TestLake lake) {
        if (!CatalogKind.INTEROP) {
            return lake.readIds("t");
        }
        try (DuckDbProcess reader = lake.newDuckDb()) {
            return reader.queryLongs("SELECT id FROM t ORDER BY id");
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreReportsRolledBackCommitsAndIsReversible(TestLake lake) throws Exception {
        lake.create();
        lake.runCliSuccessfully("catalog", "backup");
        String backup = backUpAndCommitMore(lake);

        String output = lake.runCliSuccessfully("catalog", "restore");

        assertThat(output)
                .startsWith("Restored " + backup)
                .contains(
                        "at snapshot 3, of 2",
                        "rolls back 2 commits after snapshot 3",
                        "sink.generation");
        assertThat(output.lines().filter(line -> line.startsWith("\t")))
                .map(line -> line.split("\t"))
                .map(row -> row[1] + " " + row[3] + " " + row[4])
                .containsExactly("5 inlined_insert:1 load", "4 inserted_into_table:1 load");
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 10));
        assertThat(BackupTestUtil.listBackups(lake))
                .hasSize(3)
                .contains(parsePreRestoreLocation(output));

        // This commit reuses a snapshot id of the rolled-back commits.
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(100, 101));
        String undone =
                lake.runCliSuccessfully(
                        "catalog", "restore", "--from", parsePreRestoreLocation(output));
        assertThat(undone).contains("at snapshot 5", "rolls back 1 commits after snapshot 3");
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 30));

        lake.runCliSuccessfully("catalog", "backup", "--keep", "1");
        assertThat(BackupTestUtil.listBackups(lake))
                .hasSize(3)
                .contains(parsePreRestoreLocation(output), parsePreRestoreLocation(undone));
    }

    @OnEachCatalog
    void restoreCountsExpiredRolledBackCommits(TestLake lake) throws Exception {
        backUpAndCommitMore(lake);
        lake.runCliSuccessfully("expire", "--older-than", "0s");

        assertThat(lake.runCliSuccessfully("catalog", "restore"))
                .contains("rolls back 2 commits after snapshot 3");
    }

    @OnEachCatalog
    void restoreResolvesBackupByNamePathOrUri(TestLake lake) throws Exception {
        Path backup = Path.of(backUpAndCommitMore(lake));
        lake.runCliSuccessfully("catalog", "backup");

        for (Object input :
                List.of(
                        backup.getFileName(),
                        backup,
                        Path.of("").toAbsolutePath().relativize(backup),
                        backup.toUri())) {
            assertThat(lake.runCliSuccessfully("catalog", "restore", "--from", input.toString()))
                    .startsWith("Restored " + backup + System.lineSeparator());
            assertThat(lake.countCommittedRows()).isEqualTo(10);
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreRejectsFilesThatAreNotBackups(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
        assertRejected(lake.runCli("catalog", "restore"), "There is no backup", "--from");
        String backup = lake.runCliSuccessfully("catalog", "backup");
        Path database = lake.getDirectory().resolve("other.db");
        try (Connection other = TestLake.connectToSqlite(database, 0);
                Statement statement = other.createStatement()) {
            statement.execute("CREATE TABLE notes (text)");
        }
        byte[] backupBytes = Files.readAllBytes(Path.of(backup));

        assertRejected(
                lake.runCli("catalog", "restore", "--from", "nowhere"),
                "There is no file",
                "catalog list");
        for (Path file :
                List.of(
                        database,
                        lake.getDirectory(),
                        Files.writeString(
                                lake.getDirectory().resolve("text"), "some text ".repeat(50)),
                        Files.createFile(lake.getDirectory().resolve("empty")),
                        Files.write(
                                lake.getDirectory().resolve("half"),
                                Arrays.copyOf(backupBytes, backupBytes.length / 2)))) {
            assertRejected(
                    lake.runCli("catalog", "restore", "--from", file.toString()),
                    file + " is not a readable DuckLake catalog");
        }
        if (!lake.isPostgres()) {
            assertRejected(
                    lake.runCli("catalog", "restore", "--from", lake.getCatalogFile().toString()),
                    "is the catalog itself");
        }
        assertThat(BackupTestUtil.listBackups(lake)).containsExactly(backup);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3));
    }

    @Tag("interop")
    @Test
    void restoreRejectsBackupOfAnotherDatabaseType() throws Exception {
        try (TestLake sqlite = new TestLake(CatalogKind.SQLITE);
                TestLake postgres = new TestLake(CatalogKind.POSTGRES)) {
            sqlite.create();
            postgres.create();
            String ofSqlite = sqlite.runCliSuccessfully("catalog", "backup");
            String ofPostgres = postgres.runCliSuccessfully("catalog", "backup");

            assertRejected(
                    CliResult.runCli(
                            "catalog",
                            "restore",
                            "--catalog",
                            sqlite.getCatalogUri(),
                            "--from",
                            ofPostgres),
                    "Restore it into PostgreSQL");
            assertRejected(
                    CliResult.runCli(
                            "catalog",
                            "restore",
                            "--catalog",
                            postgres.getCatalogUri(),
                            "--metadata-schema",
                            postgres.getMetadataSchema(),
                            "--from",
                            ofSqlite),
                    "Restore it into SQLite");
            assertThat(BackupTestUtil.listBackups(sqlite)).containsExactly(ofSqlite);
            assertThat(BackupTestUtil.listBackups(postgres)).containsExactly(ofPostgres);
        }
    }

    @Tag("interop")
    @OnEachCatalog
    void restoreIsRejectedDuringJobOrReadTransaction(TestLake lake) throws Exception {
        String backup = backUpAndCommitMore(lake);
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(30, 31));
            assertRejected(lake.runCli("catalog", "restore"), "a job or a command has it open");
            job.commit(rangeIds(31, 32));
        }
        DuckDbProcess reader = lake.getDuckDb();
        reader.query("BEGIN; SELECT count(*) FROM t");
        assertRejected(lake.runCli("catalog", "restore"), "a reader has it open");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 32));
        assertThat(BackupTestUtil.listBackups(lake)).containsExactly(backup);

        reader.query("COMMIT");
        lake.runCliSuccessfully("catalog", "restore");
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 10));
    }

    @OnEachCatalog
    void restoreRejectsMissingDataFilesUnlessForced(TestLake lake) throws Exception {
        backUpAndCommitMore(lake);
        String merged = lake.runCli("files").getOutputLines().get(1).split("\t")[1];
        lake.runCliSuccessfully("merge");
        lake.runCliSuccessfully("cleanup", "--older-than", "0s");

        assertRejected(lake.runCli("catalog", "restore"), "references 2 missing files", "--force");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 30));

        String forced = lake.runCliSuccessfully("catalog", "restore", "--force");
        assertThat(forced).contains("Missing: " + merged);
        assertThat(lake.runCli("verify").err()).contains(merged + ": missing");

        lake.runCliSuccessfully("catalog", "restore", "--from", parsePreRestoreLocation(forced));
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 30));
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreReplacesDestroyedCatalog(TestLake lake) throws Exception {
        backUpAndCommitMore(lake);
        BackupTestUtil.destroyCatalog(lake);

        String output = lake.runCliSuccessfully("catalog", "restore");

        assertThat(output)
                .contains(
                        !lake.isPostgres() ? "It cannot be read" : "There was no catalog to keep");
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(10, 12));
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 12));
    }

    @Test
    void restoreKeepsWalCommitsInPreRestoreBackup() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            String backup = backUpAndCommitMore(lake);
            Path crashed = lake.getDirectory().resolve("crashed.sqlite");
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
                job.commit(rangeIds(30, 33));
                for (String suffix : List.of("", "-wal", "-shm")) {
                    Files.copy(Path.of(lake.getCatalogFile() + suffix), Path.of(crashed + suffix));
                }
            }

            String previous =
                    parsePreRestoreLocation(
                            CliResult.runCli(
                                            "catalog",
                                            "restore",
                                            "--catalog",
                                            "sqlite:" + crashed,
                                            "--from",
                                            backup)
                                    .out());

            assertThat(Path.of(crashed + "-wal")).doesNotExist();
            assertThat(Path.of(crashed + "-shm")).doesNotExist();
            String rows = "SELECT record_count FROM ducklake_table_stats";
            assertThat(BackupTestUtil.query(crashed.toString(), rows)).isEqualTo("10");
            assertThat(BackupTestUtil.query(previous, rows)).isEqualTo("33");
        }
    }

    @Test
    void failedRestoreHoldsLockUntilMovesAreReverted() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            String backup = backUpAndCommitMore(lake);
            List<Throwable> lockFailures = new ArrayList<>();
            FileIO failing =
                    new InterceptingFileIO((call, target) -> {
                        if (call.equals("move")
                                && target.equals(lake.getCatalogFile().toString())) {
                            lockFailures.add(
                                    catchThrowable(() ->
                                            BackupTestUtil.query(
                                                    target + ".lock",
                                                    "SELECT count(*) FROM" + " sqlite_master")));
                            if (lockFailures.size() == 1) {
                                throw new IOException("disk full");
                            }
                        }
                    });
            try (Lake connector = Lake.openReadOnly(lake.getConnectionConfig(), failing)) {
                assertThatThrownBy(() ->
                                connector
                                        .newCatalogRestore(BackupSettings.DEFAULTS)
                                        .restoreFrom(backup))
                        .hasMessage("disk full");
            }

            assertThat(lockFailures)
                    .hasSize(2)
                    .allSatisfy(lockFailure ->
                            assertThat(lockFailure).hasStackTraceContaining("SQLITE_BUSY"));
            assertThat(BackupTestUtil.listBackups(lake)).containsExactly(backup);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 30));
        }
    }

    @Test
    void failedRevertReportsPreRestoreLocation() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            String backup = backUpAndCommitMore(lake);
            FileIO failing =
                    new InterceptingFileIO((call, target) -> {
                        if (call.equals("move")
                                && target.equals(lake.getCatalogFile().toString())) {
                            throw new IOException("disk full");
                        }
                    });
            try (Lake connector = Lake.openReadOnly(lake.getConnectionConfig(), failing)) {
                String message =
                        catchThrowable(() ->
                                        connector
                                                .newCatalogRestore(BackupSettings.DEFAULTS)
                                                .restoreFrom(backup))
                                .getMessage();
                lake.runCliSuccessfully(
                        "catalog", "restore", "--from", parsePreRestoreLocation(message));
            }
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 30));
        }
    }

    @OnEachCatalog
    void cleanupAfterRestoreRetainsFilesOfPreRestoreBackup(TestLake lake) throws Exception {
        SinkTestHarness.Checkpoint older;
        SinkTestHarness.Checkpoint newer;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            older = job.completeCheckpoint(job.write(rangeIds(0, 2)).takeCheckpoint());
            lake.runCliSuccessfully("option", "set", "delete_older_than", "0s");
            lake.runCliSuccessfully("catalog", "backup");
            job.completeCheckpoint(job.write(rangeIds(2, 20)).takeCheckpoint());
            lake.runAction(MaintenanceAction.FLUSH);
            newer = job.completeCheckpoint(job.write(rangeIds(20, 22)).takeCheckpoint());
        }
        List<Path> newerFiles =
                lake.listFilesOnDisk().stream()
                        .filter(file -> file.toString().contains(".parq"))
                        .toList();
        for (Path file : newerFiles) {
            Files.setLastModifiedTime(file, FileTime.fromMillis(0));
        }
        String previous = parsePreRestoreLocation(lake.runCliSuccessfully("catalog", "restore"));

        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, older)) {
            job.commit(rangeIds(2, 4)).commit(rangeIds(4, 6));
        }
        assertThat(lake.runCliSuccessfully("checkpoint")).contains(previous + " references it");
        assertThat(newerFiles).hasSize(2).allMatch(Files::exists);
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 6));

        lake.runCliSuccessfully("catalog", "restore", "--from", previous);
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, newer)) {
            job.commit(rangeIds(22, 24));
        }
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 24));
    }

    @OnEachCatalog
    void jobAheadOfRestoredCatalogRequiresNewGeneration(TestLake lake) throws Exception {
        SinkTestHarness.Checkpoint savepoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 2));
            lake.runCliSuccessfully("catalog", "backup");
            savepoint =
                    job.completeCheckpoint(
                            job.commit(rangeIds(2, 4)).write(rangeIds(4, 6)).takeCheckpoint());
        }
        lake.runCliSuccessfully("catalog", "restore");

        assertThatThrownBy(() -> new SinkTestHarness<>(newSink(lake), 1, savepoint).close())
                .hasStackTraceContaining("is behind this job's state");
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setGeneration(1), 1, savepoint)) {
            job.commit(rangeIds(6, 7));
        }
        assertThat(lake.readIds("t")).containsExactly(0L, 1L, 4L, 5L, 6L);
    }

    /** Never regenerate these files: they represent the backups that users have. */
    @OnEachCatalog(withDuckDbFile = true)
    void restoreAcceptsBackupOfFirstRelease(TestLake lake) throws Exception {
        Path backup = lake.getDirectory().resolve("saved");
        try (InputStream saved =
                new GZIPInputStream(
                        getClass()
                                .getResourceAsStream(
                                        SqlQuoting.toLowerCaseAscii(lake.toString()) + ".v1.gz"))) {
            Files.copy(saved, backup);
        }
        RawCatalog.runInTransaction(
                CatalogUri.parse(
                        (lake.isSqlite() || lake.isPostgres() ? "sqlite:" : "") + backup,
                        CatalogUri.ConnectionProperties.NONE,
                        lake.getDirectory()),
                connection -> {
                    try (Statement statement = connection.createStatement()) {
                        return statement.execute(
                                "UPDATE ducklake_metadata SET value = %s WHERE key = 'data_path'"
                                        .formatted(
                                                SqlQuoting.quoteLiteral(lake.getDataLocation())));
                    }
                });

        lake.runCliSuccessfully("catalog", "restore", "--from", backup.toString());

        assertThat(lake.queryLong("SELECT batch_sequence FROM flink_ducklake_marker")).isEqualTo(2);
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(5, 7));
        lake.runCliSuccessfully("checkpoint");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 7));
    }

    @Tag("interop")
    @OnEachCatalog(withDuckDbFile = true)
    void restorePreservesInlinedValuesAndSnapshots(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                """
                CREATE TABLE t AS SELECT true AS "a ""flag"" {fn?}", (-128)::TINYINT AS i, 9223372036854775807 AS l, 18446744073709551615::UBIGINT AS u,
                  0.1::FLOAT AS f, 0.1::DOUBLE + 0.2::DOUBLE AS d, 1.50::DECIMAL(38, 10) AS n, '007' AS s, '\\x00\\xFF'::BLOB AS b,
                  DATE '0001-01-01' AS day, TIME '23:59:59.999999' AS tm, TIMESTAMPTZ '2020-01-01 00:00:00.000001+05' AS tz,
                  INTERVAL '1 month 2 days 3 seconds' AS iv, uuid() AS id, [1, NULL] AS list;
                INSERT INTO t (d, s) VALUES ('nan', 'it''s \\ 🦆'), ('-inf', ''), (5e-324, NULL);
                ALTER TABLE t ADD COLUMN more INTEGER DEFAULT 7;
                INSERT INTO t (i) VALUES (1);
                DELETE FROM t WHERE s = '';
                CREATE VIEW v AS SELECT count(*) FROM t\
                """);
        assertThat(lake.countInlinedRows()).isEqualTo(5);
        Map<Long, List<List<String>>> history = TableHistory.readAll(duckDb, "t");
        lake.runCliSuccessfully("catalog", "backup");
        duckDb.query("DROP TABLE t; CREATE TABLE later AS SELECT 1 AS x");
        lake.runCliSuccessfully("expire", "--older-than", "0s");

        lake.runCliSuccessfully("catalog", "restore");

        DuckDbProcess reader = lake.newDuckDb();
        assertThat(TableHistory.readAll(reader, "t")).isEqualTo(history);
        assertThat(reader.queryLong("INSERT INTO t (i) VALUES (2); CHECKPOINT lake; FROM v"))
                .isEqualTo(5);
        assertThat(reader.queryColumn("CREATE TABLE later AS SELECT 2 AS x; FROM later"))
                .containsExactly("2");
    }
}
