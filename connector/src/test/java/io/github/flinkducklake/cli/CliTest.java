package io.github.flinkducklake.cli;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CliTest {
    static Stream<String> commands() {
        return Stream.of(
                "checkpoint",
                "flush",
                "merge",
                "rewrite",
                "expire",
                "cleanup",
                "orphans",
                "catalog backup",
                "catalog list",
                "catalog restore",
                "catalog rebuild",
                "option get",
                "option set auto_compact true",
                "tables",
                "files",
                "snapshots",
                "verify",
                "plot");
    }

    private static void assertFails(CliResult result, int exitCode, String... fragments) {
        assertThat(result.exitCode()).as("%s", result).isEqualTo(exitCode);
        assertThat(result.err().lines().filter(line -> !line.matches("\\[\\d+ s] .*")))
                .singleElement()
                .asString()
                .startsWith("error: ")
                .contains(fragments)
                .doesNotContain("Exception");
    }

    private static List<List<String>> parseRows(CliResult result) {
        return result.getOutputLines().stream()
                .skip(1)
                .map(line -> List.of(line.split("\t", -1)))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("commands")
    void commandPrintsHelpAndOneLineErrors(String command, @TempDir Path directory)
            throws IOException {
        String name = command.replace(" auto_compact true", "");
        CliResult help = CliResult.runCli((name + " --help").split(" "));
        assertThat(help.exitCode()).isZero();
        assertThat(help.out())
                .startsWith("Usage: ducklake " + name)
                .contains("--catalog", "--config-path");
        assertThat(Files.readString(Path.of("../docs/reference/cli.md")))
                .contains("`" + name)
                .contains(
                        Pattern.compile("--[a-z-]+")
                                .matcher(help.out())
                                .results()
                                .map(MatchResult::group)
                                .toList());

        assertFails(
                CliResult.runCli(command.split(" ")),
                2,
                "Missing --catalog",
                "ducklake " + name + " --help");
        assertFails(CliResult.runCli((command + " --nonsense").split(" ")), 2, "--nonsense");
        if (!name.equals("catalog list")) {
            String[] arguments = (command + " --catalog sqlite:" + directory + "/typo").split(" ");
            assertFails(CliResult.runCli(arguments), 1, directory + "/typo");
            assertThat(directory).isEmptyDirectory();
            Files.writeString(directory.resolve("typo"), "no database ".repeat(50));
            assertFails(CliResult.runCli(arguments), 1, directory + "/typo");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "catalog | 2 | Missing required subcommand",
                "vacuum | 2 | vacuum",
                "catalog backup --keep -1 | 2 | 0 or more",
                "catalog backup --keep many | 2 | --keep",
                "merge --dry-run | 2 | --dry-run",
                "option set auto_compact | 2 | VALUE",
                "option get --table t --schema main | 2 | not both",
                "option get colour | 1 | Its options are",
                "option set auto_compact maybe | 1 | true or false",
                "option set expire_older_than 90 | 1 | 90 days",
                "option set expire_older_than soon | 1 | soon",
                "option set delete_older_than 1d --table t | 1 | whole lake",
                "option set auto_compact true --schema nowhere | 1 | nowhere",
                "expire --older-than soon | 1 | soon",
                "flush --table nowhere | 1 | nowhere",
                "files --table a.b.c | 1 | not a table name"
            })
    void commandReportsInvalidInput(String command, int exitCode, String cause) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.create();
            assertFails(lake.runCli(command.split(" ")), exitCode, cause);
        }
    }

    @Test
    void connectionArgumentsMayPrecedeTheCommand() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.create();
            assertThat(
                            CliResult.runCli("--catalog", lake.getCatalogUri(), "catalog", "backup")
                                    .out())
                    .startsWith(lake.getCatalogFile() + ".bak-");
            assertThat(
                            CliResult.runCli("catalog", "--catalog", lake.getCatalogUri(), "list")
                                    .getOutputLines())
                    .hasSize(1);
            assertFails(CliResult.runCli(), 2, "ducklake --help");
        }
    }

    @Tag("interop")
    @OnEachCatalog
    void optionCommandsAgreeWithDuckDb(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT); CALL lake.set_option('delete_older_than',"
                                + " '7d')");
        assertThat(lake.runCliSuccessfully("option", "get", "expire_older_than")).isEmpty();

        lake.runCliSuccessfully("option", "set", "expire_older_than", "90", "days");
        lake.runCliSuccessfully("option", "set", "target_file_size", "1MiB", "--schema", "main");
        lake.runCliSuccessfully("option", "set", "target_file_size", "5MB", "--table", "t");

        assertThat(lake.runCliSuccessfully("option", "get", "delete_older_than")).isEqualTo("7d");
        assertThat(lake.runCliSuccessfully("option", "get", "target_file_size", "--schema", "main"))
                .isEqualTo("1048576");
        assertThat(lake.runCli("option", "get", "--table", "t").getOutputLines())
                .containsExactly(
                        "expire_older_than\t90 days",
                        "delete_older_than\t7d",
                        "target_file_size\t5000000");
        lake.runCliSuccessfully("option", "set", "delete_older_than", "");
        assertThat(
                        lake.newDuckDb()
                                .queryColumn(
                                        "SELECT scope || ' ' || value FROM lake.options() WHERE"
                                                + " option_name SIMILAR TO '.*_(than|size)'"))
                .containsExactlyInAnyOrder("GLOBAL 90 days", "SCHEMA 1048576", "TABLE 5000000");
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void inspectionCommandsAgreeWithDuckDb(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(
                        newSink(lake)
                                .setInlineMaxRows(5)
                                .setCommitAuthor("etl")
                                .setCommitMessage("two\nlines"))) {
            job.commit(rangeIds(0, 40)).commit(rangeIds(40, 44));
        }
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "INSERT INTO t SELECT range, md5(range::VARCHAR) FROM range(100, 1100); DELETE FROM"
                        + " t WHERE id < 20; DELETE FROM t WHERE id IN (30, 41); CREATE SCHEMA s;"
                        + " CREATE TABLE s.empty (x INT)");
        String files = " FROM ducklake_list_files('lake', 't')";

        assertThat(parseRows(lake.runCli("tables")))
                .containsExactly(
                        List.of(
                                "main.t",
                                duckdb.queryString("SELECT count(*) FROM t"),
                                "3",
                                "2",
                                "2",
                                duckdb.queryString("SELECT sum(data_file_size_bytes)" + files)),
                        List.of("s.empty", "0", "0", "0", "0", "0"));
        List<List<String>> listed = parseRows(lake.runCli("files", "--table", "T"));
        assertThat(listed)
                .map(row -> List.of(row.get(1), row.get(4)))
                .containsExactlyInAnyOrderElementsOf(
                        duckdb.query("SELECT data_file, data_file_size_bytes" + files));
        assertThat(listed)
                .map(row -> row.subList(2, 4))
                .containsExactly(List.of("40", "21"), List.of("1000", "0"));
        assertThat(parseRows(lake.runCli("snapshots")))
                .map(row -> List.of(row.get(0), row.get(1), row.get(3), row.get(4)))
                .isEqualTo(
                        duckdb.query(
                                "SELECT snapshot_id, strftime(snapshot_time, '%Y-%m-%dT%H:%M:%SZ'),"
                                        + " coalesce(author, ''), coalesce(replace(commit_message,"
                                        + " chr(10), ' '), '') FROM lake.snapshots() ORDER BY 1"));
        assertThat(lake.runCliSuccessfully("plot"))
                .containsPattern("main.t: 2 files, [\\d.]+ kB, 3 inlined rows")
                .containsPattern("< 10 kB \\|#{12} {12}\\| +1 files")
                .containsPattern("< 100 kB \\|#{12} {12}\\| +1 files \\|#{20}")
                .containsPattern("< 1 MB \\| {24}\\| +0 files")
                .endsWith("s.empty: 0 files, 0 B, 0 inlined rows");

        lake.startFlush("t");
        assertThat(parseRows(lake.runCli("tables")).get(0).get(1))
                .isEqualTo(duckdb.queryString("SELECT count(*) FROM t"));
    }

    @OnEachCatalog
    void verifyReportsEachCorruptFile(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
            for (int i = 0; i < 5; i++) {
                job.commit(rangeIds(10 * i, 10 * i + 10));
            }
        }
        assertThat(lake.runCliSuccessfully("verify")).isEqualTo("5 files checked, 0 problems");
        List<Path> files =
                parseRows(lake.runCli("files")).stream().map(row -> Path.of(row.get(1))).toList();
        Files.delete(files.get(0));
        Files.write(files.get(1), new byte[9]);
        Files.write(files.get(2), new byte[(int) Files.size(files.get(2))]);
        lake.querySql("UPDATE ducklake_data_file SET record_count = 11 WHERE row_id_start = 30");
        lake.querySql("UPDATE ducklake_table_stats SET next_row_id = 40");

        CliResult result = lake.runCli("verify");

        assertThat(result.exitCode()).isOne();
        assertThat(result.getOutputLines()).containsExactly("5 files checked, 7 problems");
        assertThat(result.err())
                .contains(
                        files.get(0) + ": missing",
                        files.get(1) + ": has 9 bytes",
                        files.get(2) + ": ",
                        files.get(3) + ": has 10 rows, but the catalog says 11",
                        files.get(3) + ": the statistics of column 'id'",
                        files.get(3) + ": the statistics of column 'name'",
                        files.get(4) + ": has row ids");
    }

    @Tag("interop")
    @OnEachCatalog
    void maintenanceReportsResultsAndDryRunChangesNothing(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id FROM range(20); INSERT INTO t FROM range(20, 40); INSERT INTO t VALUES (40);
                CREATE TABLE other AS FROM t; INSERT INTO other VALUES (1); DELETE FROM other WHERE id > 1\
                """);
        Path orphan =
                Files.writeString(
                        lake.getDataDirectory().resolve("main/t/orphan.parquet"), "12345");
        Files.setLastModifiedTime(orphan, FileTime.fromMillis(0));
        assertThat(lake.runCliSuccessfully("checkpoint", "--dry-run"))
                .contains("expire_older_than is not set", "delete_older_than is not set");
        assertThatThrownBy(() -> lake.querySql("SELECT * FROM flink_ducklake_version"))
                .hasStackTraceContaining("flink_ducklake_version");

        assertThat(lake.runCliSuccessfully("flush", "--table", "t"))
                .startsWith("flush: 1 rows to 1 files");
        assertThat(lake.runCliSuccessfully("merge", "--table", "t"))
                .startsWith("merge: 3 files to 1, 41 rows")
                .contains("backup: ");
        assertThat(lake.runCliSuccessfully("rewrite", "--table", "t"))
                .isEqualTo("rewrite: 0 files to 0, 0 rows, 0 bytes");
        assertThat(lake.runCliSuccessfully("rewrite"))
                .startsWith("rewrite: 1 files to 1, 2 rows")
                .contains("backup: ");
        assertThat(lake.countInlinedRows()).as("of the other table").isOne();

        for (String action : List.of("expire", "cleanup", "orphans")) {
            List<Object> before = List.of(lake.listFilesOnDisk(), lake.countSnapshots());
            String dryRunOutput =
                    lake.runCliSuccessfully(action, "--older-than", "0s", "--dry-run");
            assertThat(List.of(lake.listFilesOnDisk(), lake.countSnapshots())).isEqualTo(before);
            String output = lake.runCliSuccessfully(action, "--older-than", "0s");
            assertThat(List.of(lake.listFilesOnDisk(), lake.countSnapshots())).isNotEqualTo(before);
            assertThat(dryRunOutput).contains(" (dry run)");
            assertThat(
                            dryRunOutput
                                    .replace(" (dry run)", "")
                                    .replaceAll("\\d+ files scheduled", ""))
                    .isEqualTo(output.replaceAll("\\d+ files scheduled", ""));
        }
        assertThat(orphan).doesNotExist();
        assertThat(lake.runCli("checkpoint").getOutputLines())
                .filteredOn(line -> line.matches("(?!backup)\\w+: .*"))
                .map(line -> line.split(":")[0])
                .containsExactly("flush", "expire", "merge", "rewrite", "cleanup", "orphans");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 41));
    }

    @Test
    void cleanupListsTenFilesUnlessVerbose() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0))) {
                for (long id : rangeIds(0, 14)) {
                    job.commit(List.of(id));
                }
            }
            lake.runCliSuccessfully("merge");

            assertThat(
                            lake.runCli("cleanup", "--older-than", "0s", "--dry-run", "--verbose")
                                    .getOutputLines())
                    .filteredOn(line -> line.endsWith(".parq"))
                    .hasSize(14);
            assertThat(lake.runCliSuccessfully("cleanup", "--older-than", "0s"))
                    .startsWith("cleanup: 14 files")
                    .hasLineCount(12)
                    .endsWith("... and 4 more (--verbose lists all)");
        }
    }

    @Test
    void checkpointContinuesAfterAFailedAction() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
                job.commit(rangeIds(0, 10)).commit(rangeIds(10, 12));
            }
            Path file = Files.createFile(lake.getDirectory().resolve("a file"));

            CliResult result = lake.runCli("checkpoint", "--backup-path", file + "/backups");

            assertFails(
                    result, 1, "merge failed on main.t", "could not be backed up", file.toString());
            assertThat(result.out()).contains("flush: 2 rows", "merge: 0 files", "orphans: ");
        }
    }

    @Test
    void flushPrintsProgressWhileCatalogIsLocked() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
            StringWriter err = new StringWriter();
            CompletableFuture<Integer> exitCode;
            try (Connection writer = lake.connect();
                    Statement statement = writer.createStatement()) {
                statement.execute("BEGIN IMMEDIATE");
                exitCode =
                        CompletableFuture.supplyAsync(() ->
                                Cli.run(
                                        new PrintWriter(new StringWriter()),
                                        new PrintWriter(err),
                                        "flush",
                                        "--catalog",
                                        lake.getCatalogUri()));
                await().untilAsserted(() ->
                        assertThat(err.toString()).containsPattern("^\\[\\d+ s] flush"));
            }
            assertThat(exitCode.get()).isZero();
            assertThat(lake.countInlinedRows()).isZero();
        }
    }
}
