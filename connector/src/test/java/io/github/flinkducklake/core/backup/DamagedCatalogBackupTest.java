package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.core.backup.BackupTestUtil.assertRejected;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A damaged catalog never becomes a backup, and a damaged backup is never restored by default. */
class DamagedCatalogBackupTest {
    /** Commits ids 0 to 19 in two files, and ids 20 and 21 inlined. */
    private static void writeRows(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 10)).commit(rangeIds(10, 20)).commit(rangeIds(20, 22));
        }
    }

    private static List<String> listTables(TestLake lake) {
        return lake.querySql(
                lake.isPostgres()
                        ? "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
                        : "SELECT name FROM sqlite_master WHERE type = 'table'");
    }

    private static List<Long> readIds(TestLake lake) {
        if (!CatalogKind.INTEROP) {
            return lake.readIds("t");
        }
        try (DuckDbProcess reader = lake.newDuckDb()) {
            return reader.queryLongs("SELECT id FROM t ORDER BY id");
        }
    }

    @OnEachCatalog
    void backupFailsForEachMissingTable(TestLake lake) throws Exception {
        writeRows(lake);
        String backup = lake.runCliSuccessfully("catalog", "backup");
        List<String> tables = listTables(lake);
        assertThat(tables)
                .contains(
                        "ducklake_view",
                        "flink_ducklake_marker",
                        lake.querySql("SELECT table_name FROM ducklake_inlined_data_tables")
                                .get(0));

        for (String table : tables) {
            lake.querySql("ALTER TABLE " + table + " RENAME TO hidden");
            CliResult result = lake.runCli("catalog", "backup", "--keep", "1");
            lake.querySql("ALTER TABLE hidden RENAME TO " + table);

            assertRejected(result, table);
            assertThat(BackupTestUtil.listBackups(lake))
                    .as("backups without %s", table)
                    .containsExactly(backup);
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void backupOfDamagedCatalogRotatesNothingAndRestoreRepairsIt(TestLake lake) throws Exception {
        writeRows(lake);
        String backup = lake.runCliSuccessfully("catalog", "backup");
        Path out = lake.getDirectory().resolve("out.bak");

        for (String damage :
                List.of(
                        "DROP TABLE ducklake_tag",
                        "ALTER TABLE ducklake_view DROP COLUMN dialect",
                        "DELETE FROM ducklake_snapshot")) {
            lake.querySql(damage);

            assertRejected(
                    lake.runCli("catalog", "backup", "--keep", "1"),
                    "is damaged",
                    "catalog restore");
            assertRejected(lake.runCli("catalog", "backup", "--out", out.toString()), "is damaged");
            assertThat(out).doesNotExist();
            assertThat(lake.runCliSuccessfully("catalog", "restore"))
                    .startsWith("Restored " + backup);
        }

        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 22));
        assertThat(Path.of(backup).getParent().toFile().list())
                .noneMatch(name -> name.contains(".draft-"));
    }

    @OnEachCatalog
    void mergeFailsWithoutRotationWhenCatalogIsDamaged(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            for (long id : rangeIds(0, 8)) {
                job.commit(List.of(id));
            }
        }
        String backup = lake.runCliSuccessfully("catalog", "backup");
        lake.querySql("DROP TABLE ducklake_macro");

        assertThatThrownBy(lake.newMaintenance().setBackupKeep(1)::mergeAdjacentFiles)
                .hasMessageContaining("ducklake_macro");
        try (Lake connector = lake.open()) {
            assertThatThrownBy(
                            () -> TestLake.runScheduled(connector, MaintenanceAction.MERGE, null))
                    .hasMessageContaining("ducklake_macro");
        }

        assertThat(BackupTestUtil.listBackups(lake)).containsExactly(backup);
        assertThat(lake.countDataFiles()).isEqualTo(8);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void restoreSkipsNewerBackupsThatAreUnusable(TestLake lake) throws Exception {
        writeRows(lake);
        String usable = lake.runCliSuccessfully("catalog", "backup", "--keep", "0");
        SinkTestHarness.commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(22, 30));
        String withoutFile = lake.runCliSuccessfully("catalog", "backup", "--keep", "0");
        String withoutTable = lake.runCliSuccessfully("catalog", "backup", "--keep", "0");
        String truncated = lake.runCliSuccessfully("catalog", "backup", "--keep", "0");
        Files.delete(Path.of(lake.runCli("files").getOutputLines().get(3).split("\t")[1]));
        BackupTestUtil.execute(withoutTable, "DROP TABLE ducklake_macro");
        try (RandomAccessFile file = new RandomAccessFile(truncated, "rw")) {
            file.setLength(file.length() / 2);
        }

        assertRejected(lake.runCli("catalog", "restore", "--from", withoutTable), "ducklake_macro");
        CliResult result = lake.runCli("catalog", "restore");

        assertThat(result.out()).as("%s", result).startsWith("Restored " + usable);
        assertThat(result.err()).contains(withoutFile, withoutTable, truncated);
        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 22));

        Files.delete(Path.of(usable));
        assertRejected(lake.runCli("catalog", "restore"), "No backup", "ducklake_macro", "--force");
        assertThat(lake.runCliSuccessfully("catalog", "restore", "--force"))
                .startsWith("Restored " + withoutFile);
    }

    @Test
    void restoreSkipsBackupWithCorruptPageOfInlinedRows() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            writeRows(lake);
            String usable = lake.runCliSuccessfully("catalog", "backup");
            String corrupt = lake.runCliSuccessfully("catalog", "backup");
            long pageSize = Long.parseLong(BackupTestUtil.query(corrupt, "PRAGMA page_size"));
            long page =
                    Long.parseLong(
                            BackupTestUtil.query(
                                    corrupt,
                                    "SELECT rootpage FROM sqlite_master WHERE name IN (SELECT"
                                            + " table_name FROM ducklake_inlined_data_tables)"));
            try (RandomAccessFile file = new RandomAccessFile(corrupt, "rw")) {
                file.seek((page - 1) * pageSize);
                file.write(new byte[(int) pageSize]);
            }

            assertThat(lake.runCliSuccessfully("catalog", "restore"))
                    .startsWith("Restored " + usable);
            assertThat(readIds(lake)).isEqualTo(rangeIds(0, 22));
        }
    }

    @Tag("interop")
    @OnEachCatalog(withDuckDbFile = true, withTwoPhases = true)
    void backupAcceptsLakeThatOnlyDuckDbHasWritten(TestLake lake) {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT range AS id FROM range(100); INSERT INTO t VALUES (100);
                        ALTER TABLE t ADD COLUMN tags VARCHAR[]; INSERT INTO t VALUES (101, ['a']);
                        CALL ducklake_flush_inlined_data('lake'); DELETE FROM t WHERE id > 99;
                        CREATE TABLE dropped AS SELECT 1 AS id; DROP TABLE dropped
                        """);

        lake.runCliSuccessfully("catalog", "backup");
        lake.runCliSuccessfully("catalog", "restore");

        assertThat(readIds(lake)).isEqualTo(rangeIds(0, 100));
    }
}
