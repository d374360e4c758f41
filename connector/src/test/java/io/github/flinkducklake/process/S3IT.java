package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.S3Server;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A lake on S3 with a PostgreSQL catalog, through the plugins that {@code -Dplugins} names. The
 * password is in a file, and the role has the least grants.
 */
@Tag("interop")
class S3IT {
    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path directory;

    /** Its first file is large enough to be uploaded while it is written. */
    private static final String WRITE_READ_AND_MERGE =
            """
            SET 'table.dml-sync' = 'true';
            SET 'execution.runtime-mode' = 'batch';
            SET 'sql-client.execution.result-mode' = 'tableau';
            CREATE CATALOG lake WITH (%s);
            USE CATALOG lake;
            CREATE TEMPORARY TABLE ids (id BIGINT) WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '299999', 'number-of-rows' = '300000');
            CREATE TABLE t (id BIGINT, kind STRING, body STRING, PRIMARY KEY (id) NOT ENFORCED) PARTITIONED BY (kind) WITH ('parquet_row_group_size' = '20000', 'maintenance.mode' = 'off');
            INSERT INTO t SELECT id, 'a b/c%%', SHA256(CAST(id AS STRING)) FROM ids;
            INSERT INTO t /*+ OPTIONS('sink.inline.max-rows' = '0') */ VALUES (300000, 'a b/c%%', 'in a file');
            CALL sys.merge_adjacent_files();
            INSERT INTO t VALUES (300001, 'x', 'later'), (7, 'x', 'moved');
            SELECT 'rows: ' || CAST(count(body) AS STRING) AS answer FROM t;
            """;

    private static final String CREATE_AND_SHOW =
            """
            CREATE TABLE small AS SELECT id FROM t WHERE id < 2;
            SHOW CREATE CATALOG lake;
            SHOW CREATE TABLE t;
            EXPLAIN JSON_EXECUTION_PLAN INSERT INTO t SELECT * FROM t;
            """;

    static List<String> plugins() {
        return List.of(System.getProperty("plugins", "hadoop").split(",", -1));
    }

    /** Only Hadoop's plugin runs all checks, and passes the connector's jar with {@code -j}. */
    @ParameterizedTest
    @MethodSource("plugins")
    void sqlAndCliWriteReadAndMaintainOnS3(String plugin) throws Exception {
        boolean runsAllChecks = plugin.equals("hadoop");
        Path passwords =
                Files.writeString(
                        Files.createFile(
                                directory.resolve("pgpass"),
                                PosixFilePermissions.asFileAttribute(
                                        PosixFilePermissions.fromString("rw-------"))),
                        "127.0.0.1:*:lake:flink:" + PostgresServer.PASSWORD);
        try (PostgresServer postgres = new PostgresServer();
                S3Server s3 = new S3Server(directory.resolve("s3"));
                TestLake lake = TestLake.withLeastGrants(postgres, S3Server.BUCKET + "my/data/");
                FlinkCluster cluster =
                        new FlinkCluster(
                                directory.resolve("flink"),
                                1,
                                (runsAllChecks
                                                ? new FlinkCluster.Options()
                                                : new FlinkCluster.Options().withConnectorInLib())
                                        .withS3(s3, plugin)
                                        .withEnvironmentVariable(
                                                "PGPASSFILE", passwords.toString()))) {
            String output =
                    cluster.runSqlClient(
                            WRITE_READ_AND_MERGE.formatted(
                                            lake.getCatalogOptions() + ", 'username' = 'flink'")
                                    + (runsAllChecks ? CREATE_AND_SHOW : ""));

            assertThat(output)
                    .contains("rows: 300002")
                    .doesNotContain(PostgresServer.PASSWORD, S3Server.SECRET);
            assertThat(lake.querySql("SELECT changes_made FROM ducklake_snapshot_changes"))
                    .anyMatch(changes -> changes.contains("merge_adjacent"));
            lake.getDuckDb().query(s3.getCreateSecretSql());
            assertRows(lake);
            if (runsAllChecks) {
                maintainFromTheCommandLine(cluster, lake, s3);
            }
            assertThat(cluster.findLinesContaining(PostgresServer.PASSWORD)).isEmpty();
            assertThat(cluster.findLinesContaining(S3Server.SECRET)).isEmpty();
        }
    }

    private static void assertRows(TestLake lake) {
        assertThat(JobJar.assertEachIdOnce(lake.getDuckDb())).isEqualTo(300_002);
        assertThat(
                        lake.getDuckDb()
                                .queryColumn(
                                        "SELECT body FROM t WHERE body <> sha256(id::VARCHAR) ORDER"
                                                + " BY id"))
                .containsExactly("moved", "in a file", "later");
    }

    private static void maintainFromTheCommandLine(FlinkCluster cluster, TestLake lake, S3Server s3)
            throws Exception {
        s3.putObject("my/data/main/t/young-orphan.parquet", "x");
        lake.runCliSuccessfully("option", "set", "expire_older_than", "0 seconds");
        lake.runCliSuccessfully("option", "set", "delete_older_than", "0 seconds");
        lake.runCliSuccessfully("option", "set", "rewrite_delete_threshold", "0.000001");

        assertThat(runCommand(cluster, lake, "checkpoint"))
                .contains(
                        "flush: 3 rows",
                        "rewrite: 1 files to 1",
                        "merge: 2 files to 1",
                        "orphans: 0 files",
                        "backup: s3://lake/my/data/_catalog_backups/")
                .doesNotContain("expire: 0", "cleanup: 0");
        runCommand(cluster, lake, "catalog", "backup");
        lake.getDuckDb().query("INSERT INTO t VALUES (-1, 'x', 'to be rolled back')");
        assertThat(runCommand(cluster, lake, "catalog", "restore")).contains("rolls back 1 commit");

        assertThat(lake.getDuckDb().query("FROM glob('s3://lake/my/data/main/t/young-*')"))
                .hasSize(1);
        DuckDbProcess newSession = lake.newDuckDb();
        newSession.query(s3.getCreateSecretSql());
        assertThat(JobJar.assertEachIdOnce(newSession)).isEqualTo(300_002);
    }

    private static String runCommand(FlinkCluster cluster, TestLake lake, String... arguments)
            throws Exception {
        return cluster.runScript(
                "flink",
                Stream.of(
                                Stream.of("run", FlinkProcess.SHADED_JAR.toString()),
                                Stream.of(arguments),
                                Stream.of(
                                        "--catalog",
                                        lake.getCatalogUri(),
                                        "--metadata-schema",
                                        lake.getMetadataSchema(),
                                        "--username",
                                        "flink"))
                        .flatMap(part -> part)
                        .toArray(String[]::new));
    }
}
