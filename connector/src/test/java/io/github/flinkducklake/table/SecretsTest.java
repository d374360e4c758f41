package io.github.flinkducklake.table;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that no output contains a password or an access key. ChaosIT and S3IT search a cluster's
 * logs and state.
 */
class SecretsTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @Tag("interop")
    @Test
    void errorsPlansAndDefinitionsOmitThePassword() throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                TestLake lake = TestLake.withLeastGrants(postgres, null)) {
            String login = ", 'username' = 'flink', 'password' = '" + PostgresServer.PASSWORD;
            assertThat(
                            LocalFlink.catchFailureMessages(() ->
                                    new SqlSession(lake, LocalFlink.newConfig(1), login + "x'")))
                    .contains("password authentication failed")
                    .doesNotContain(PostgresServer.PASSWORD);

            SqlSession sql =
                    new SqlSession(lake, LocalFlink.newConfig(1), login + "'")
                            .execute("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1)");
            String insert = "INSERT INTO t SELECT * FROM t";
            assertThat(
                            List.of(
                                    sql.queryString("SHOW CREATE TABLE t"),
                                    sql.queryRows("SELECT * FROM `t$options`").toString(),
                                    sql.queryString("EXPLAIN JSON_EXECUTION_PLAN " + insert),
                                    sql.getTableEnvironment().compilePlanSql(insert).asJsonString(),
                                    sql.catchFailureMessages(
                                            "SELECT * FROM t /*+ OPTIONS('scan.snapshot-id' = 'x')"
                                                    + " */"),
                                    sql.catchFailureMessages(
                                            "SELECT * FROM t /*+ OPTIONS('scan.snapshot-id' = '99')"
                                                    + " */"),
                                    Files.readString(
                                            Path.of(lake.runCliSuccessfully("catalog", "backup")),
                                            ISO_8859_1)))
                    .noneMatch(text ->
                            text.contains(PostgresServer.PASSWORD) || text.equals("no failure"));
        }
    }

    /**
     * FLINK-39685, with no connector involved. Once this fails, the manual need no longer warn of
     * it.
     */
    @Test
    void showCreateTableInFlinkPrintsALiteralPassword() {
        TableEnvironment flink = TableEnvironment.create(LocalFlink.newConfig(1));
        flink.executeSql(
                "CREATE TABLE t (id INT) WITH ('connector' = 'none', 'password' = 'hunter2')");

        assertThat(flink.executeSql("SHOW CREATE TABLE t").collect().next().toString())
                .contains("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"s3://key:hunter2@bucket/lake", "s3a://key:hunter2/x@bucket"})
    void buildRejectsCredentialsInTheDataPath(String path) {
        assertThat(
                        LocalFlink.catchFailureMessages(() ->
                                Events.newSinkBuilder()
                                        .setCatalog("sqlite:lake.sqlite")
                                        .setTableName("t")
                                        .setDataPath(path)
                                        .build()))
                .contains("contains a key")
                .doesNotContain("hunter2");
    }

    @Test
    void temporaryDirectoryHasOwnerOnlyPermissions() throws IOException {
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
            assertThat(
                            PosixFilePermissions.toString(
                                    Files.getPosixFilePermissions(
                                            engine.newTempFile().getParent())))
                    .isEqualTo("rwx------");
        }
    }
}
