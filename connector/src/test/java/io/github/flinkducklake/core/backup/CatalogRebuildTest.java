package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.core.backup.BackupTestUtil.assertRejected;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.InterceptingCatalog;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("interop")
class CatalogRebuildTest {
    private static final RowType KEYED = parseRowType("id BIGINT, k STRING");

    private static void appendRows(TestLake lake, String table, long first, long end)
            throws Exception {
        SinkTestHarness.commitOnce(
                lake.configure(
                                DuckLakeSink.<Long>forType(
                                        KEYED,
                                        id -> Row.of(id, id % 3 == 0 ? null : "a/" + id % 3)))
                        .setTableName(table)
                        .setInlineMaxRows(5),
                rangeIds(first, end));
    }

    /** Destroys and rebuilds the catalog. Asserts that no row changed and no file was deleted. */
    private static String assertRebuilds(TestLake lake, String... tables) throws IOException {
        Map<String, List<List<String>>> before = readTables(lake, tables);
        String output = rebuild(lake);
        assertThat(readTables(lake, tables)).isEqualTo(before);
        before.forEach((table, rows) ->
                assertThat(output)
                        .contains(
                                "Recovered %s: %s rows"
                                        .formatted(TableName.parse(table), rows.size())));
        return output;
    }

    private static String rebuild(TestLake lake) throws IOException {
        List<Path> files = lake.listFilesOnDisk();
        BackupTestUtil.destroyCatalog(lake);
        String output = lake.runCliSuccessfully("catalog", "rebuild");
        assertThat(files).allMatch(Files::exists);
        assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
        return output;
    }

    private static Map<String, List<List<String>>> readTables(TestLake lake, String... tables) {
        try (DuckDbProcess reader = lake.newDuckDb()) {
            return Stream.of(tables)
                    .collect(
                            Collectors.toMap(
                                    table -> table,
                                    table -> reader.query("FROM " + table + " ORDER BY ALL")));
        }
    }

    private static void assertAcceptsFurtherWrites(TestLake lake, String table) throws Exception {
        DuckDbProcess reader = lake.newDuckDb();
        long rows = reader.queryLong("SELECT count(*) FROM " + table);
        appendRows(lake, table, 1000, 1010);
        reader.query("INSERT INTO " + table + " (id) VALUES (-1); CHECKPOINT lake");
        lake.runCliSuccessfully("checkpoint");
        assertThat(
                        reader.query(
                                        "SELECT count(*), count(DISTINCT rowid), count(DISTINCT id)"
                                                + " FROM "
                                                + table)
                                .get(0))
                .containsOnly(Long.toString(rows + 11));
        StatisticsAssertions.assertFiltersMatchFullScan(reader, table, List.of("id", "k"));
    }

    /** Runs {@code action} so that it writes its files and then fails to commit. */
    private static void runWithFailingCommit(TestLake lake, MaintenanceAction action)
            throws IOException {
        InterceptingCatalog.Hook hook =
                call -> {
                    if (call.startsWith("INSERT INTO ducklake_data_file")) {
                        throw new SQLException("injected");
                    }
                };
        try (Lake connector =
                InterceptingCatalog.open(lake.getConnectionConfig(), new LocalFileIO(), hook)) {
            assertThat(
                            connector
                                    .newMaintenanceCycle(
                                            MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO),
                                            BackupSettings.DEFAULTS)
                                    .runAction(action)
                                    .getFailures())
                    .isNotEmpty();
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void rebuildCountsMergedRowsOnceAndAppliesDeletes(TestLake lake) throws Exception {
        appendRows(lake, "t", 0, 40);
        lake.getDuckDb().query("INSERT INTO t SELECT range, 'duck' FROM range(40, 80)");
        appendRows(lake, "t", 80, 84);
        lake.getDuckDb().query("DELETE FROM t WHERE id = 81");
        lake.runCliSuccessfully("checkpoint");
        appendRows(lake, "t", 84, 120);
        lake.runCliSuccessfully("merge");
        appendRows(lake, "t", 120, 160);
        appendRows(lake, "\"odd schema\".\"a.b\"", 0, 10);
        lake.getDuckDb()
                .query(
                        "DELETE FROM t WHERE id < 12; DELETE FROM t WHERE id BETWEEN 30 AND 45;"
                                + " DELETE FROM t WHERE id = 150");
        lake.runCliSuccessfully("flush");

        String output = assertRebuilds(lake, "t", "\"odd schema\".\"a.b\"");

        assertThat(output).doesNotContain("other writers");
        assertAcceptsFurtherWrites(lake, "t");
    }

    @OnEachCatalog
    void rebuildRecoversPartitionSpecAndLatestSchema(TestLake lake) throws Exception {
        appendRows(lake, "t", 0, 10);
        appendRows(lake, "b", 0, 10);
        lake.getDuckDb()
                .query(
                        """
                        ALTER TABLE t SET PARTITIONED BY (k); ALTER TABLE b SET PARTITIONED BY (bucket(4, id));
                        CREATE TABLE c (id BIGINT, k VARCHAR); ALTER TABLE c SET PARTITIONED BY (bucket(4, id));
                        ALTER TABLE t ADD COLUMN n INTEGER DEFAULT 7; ALTER TABLE t ADD COLUMN s STRUCT(a INTEGER[])\
                        """);
        appendRows(lake, "t", 10, 20);
        lake.getDuckDb()
                .query(
                        "ALTER TABLE t RENAME n TO m; ALTER TABLE t ALTER m TYPE BIGINT; ALTER"
                                + " TABLE t RENAME TO u");
        for (String table : List.of("u", "b", "c")) {
            appendRows(lake, table, 20, 30);
        }
        List<List<String>> columns =
                lake.getDuckDb().query("SELECT column_name, column_type FROM (DESCRIBE u)");

        assertRebuilds(lake, "u", "b", "c");

        DuckDbProcess reader = lake.newDuckDb();
        assertThat(reader.query("SELECT column_name, column_type FROM (DESCRIBE u)"))
                .isEqualTo(columns);
        assertThat(
                        lake.querySql(
                                "SELECT table_name FROM ducklake_table JOIN"
                                        + " ducklake_partition_column USING (table_id)"))
                .containsExactlyInAnyOrder("u", "c");
        assertThat(reader.queryLong("SELECT count(*) FROM b WHERE id = 3")).isOne();
        assertThat(reader.queryLong("SELECT count(*) FROM c WHERE id = 23")).isOne();
        assertAcceptsFurtherWrites(lake, "u");
    }

    @Test
    void rebuildReportsForeignUnreadableAndUnverifiedFiles() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            assertRejected(
                    lake.runCli("catalog", "rebuild"),
                    "Found no data file of this connector",
                    "--data-path");
            assertThat(lake.getDirectory()).isEmptyDirectory();
            appendRows(lake, "t", 0, 10);
            appendRows(lake, "t", 10, 12);
            lake.getDuckDb().query("INSERT INTO t SELECT range, 'duck' FROM range(100, 150)");
            String foreignFile = lake.runCli("files").getOutputLines().get(2).split("\t")[1];
            List<Path> pending;
            try (SinkTestHarness<Row> job =
                    new SinkTestHarness<>(
                            lake.configure(DuckLakeSink.forRow(KEYED)).setInlineMaxRows(0))) {
                List<Path> committed = lake.listFilesOnDisk();
                job.write(List.of(Row.of(99L, "pending"))).takeCheckpoint();
                pending =
                        lake.listFilesOnDisk().stream()
                                .filter(file -> !committed.contains(file))
                                .toList();
            }
            Path truncatedFile =
                    Files.writeString(lake.getDataDirectory().resolve("main/t/torn.parq"), "PAR1");
            assertRejected(lake.runCli("catalog", "rebuild"), "holds a readable lake");

            String output = rebuild(lake);

            assertThat(output)
                    .containsSubsequence(
                            "Recovered main.t: 11 rows",
                            "The unreadable catalog is at "
                                    + BackupTestUtil.listBackups(lake).get(0),
                            "1 files of other writers",
                            foreignFile,
                            "1 files could not be read",
                            truncatedFile.toString(),
                            "2 files were registered, but may never have been committed",
                            pending.get(0).toString(),
                            "inlined rows",
                            "history");
            assertThat(lake.newDuckDb().queryLongs("SELECT id FROM t WHERE id > 8 ORDER BY id"))
                    .containsExactly(9L, 99L);
        }
    }

    @Test
    void rebuildRenamesReplacedTable() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            appendRows(lake, "t", 0, 10);
            String uuid = lake.querySql("SELECT table_uuid FROM ducklake_table").get(0);
            lake.getDuckDb().query("DROP TABLE t");
            appendRows(lake, "t", 50, 57);

            assertThat(assertRebuilds(lake, "t")).contains("main.t_" + uuid + ": 10 rows");
        }
    }

    @Test
    void rebuildIgnoresFilesOfFailedCommits() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            appendRows(lake, "t", 0, 4);
            runWithFailingCommit(lake, MaintenanceAction.FLUSH);
            lake.runCliSuccessfully("flush");
            appendRows(lake, "t", 4, 20);
            runWithFailingCommit(lake, MaintenanceAction.MERGE);
            appendRows(lake, "t", 20, 40);
            lake.runCliSuccessfully("merge");

            assertThat(assertRebuilds(lake, "t")).contains("may never have been committed");
            assertRebuilds(lake, "t");
        }
    }

    @Test
    void rebuildIgnoresRewriteThatMissedLaterDelete() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            appendRows(lake, "t", 0, 60);
            lake.getDuckDb()
                    .query(
                            "CALL lake.set_option('rewrite_delete_threshold', 0.1); DELETE FROM t"
                                    + " WHERE id < 20");
            runWithFailingCommit(lake, MaintenanceAction.REWRITE);
            lake.getDuckDb().query("DELETE FROM t WHERE id < 40");

            assertRebuilds(lake, "t");
        }
    }

    @Test
    void rebuildKeepsUpdatedRowAfterRewrite() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            appendRows(lake, "t", 0, 5);
            lake.runCliSuccessfully("flush");
            lake.getDuckDb()
                    .query(
                            "UPDATE t SET k = 'new' WHERE id = 1; INSERT INTO t VALUES (8, 'x');"
                                    + " DELETE FROM t WHERE id = 8");
            lake.runCliSuccessfully("flush");
            lake.runCliSuccessfully("option", "set", "rewrite_delete_threshold", "0.5");
            assertThat(lake.runCliSuccessfully("rewrite")).contains("1 files to 1, 1 rows");

            assertRebuilds(lake, "t");
        }
    }

    @Test
    void rebuildIgnoresRewrittenFileAfterSuccessorCleanup() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            appendRows(lake, "t", 0, 40);
            lake.getDuckDb()
                    .query(
                            "CALL lake.set_option('rewrite_delete_threshold', 0.1); DELETE FROM t"
                                    + " WHERE id < 20");
            lake.runCliSuccessfully("rewrite");
            appendRows(lake, "t", 40, 50);
            lake.runCliSuccessfully("merge");
            assertThat(lake.runCliSuccessfully("cleanup", "--older-than", "0s"))
                    .startsWith("cleanup: 2 files");

            assertRebuilds(lake, "t");
        }
    }

    @OnEachCatalog
    void rebuildDoesNotReuseDroppedColumnIds(TestLake lake) throws Exception {
        appendRows(lake, "t", 0, 10);
        lake.getDuckDb().query("ALTER TABLE t DROP COLUMN k");
        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.<Long>forType(parseRowType("id BIGINT"), Row::of))
                        .setInlineMaxRows(0),
                rangeIds(10, 20));

        assertRebuilds(lake, "t");

        DuckDbProcess reader = lake.newDuckDb();
        reader.query("ALTER TABLE t ADD COLUMN note VARCHAR");
        assertThat(reader.query("SELECT count(*), count(note) FROM t"))
                .containsExactly(List.of("20", "0"));
        lake.runCliSuccessfully("checkpoint");
        assertThat(reader.queryLong("CHECKPOINT lake; SELECT sum(id) FROM t WHERE note IS NULL"))
                .isEqualTo(190);
    }
}
