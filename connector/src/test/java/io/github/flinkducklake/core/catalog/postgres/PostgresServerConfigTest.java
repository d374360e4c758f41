package io.github.flinkducklake.core.catalog.postgres;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** PostgreSQL servers that are configured as in production. */
@Tag("interop")
class PostgresServerConfigTest {
    private static final String PUBLISH = "CREATE PUBLICATION debezium FOR ALL TABLES";

    @AutoClose private static PostgresServer postgres;

    @AutoClose
    private final TestLake lake = new TestLake(CatalogKind.POSTGRES, postgres.getPort(), null);

    @AutoClose("shutdownNow")
    private final ExecutorService executor = Executors.newCachedThreadPool();

    @BeforeAll
    static void startServer() throws Exception {
        postgres = new PostgresServer();
    }

    @AfterEach
    void resetServer() {
        lake.executeInTransaction(
                List.of("DROP PUBLICATION IF EXISTS debezium", "ALTER ROLE lake RESET ALL"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void publicationAllowsAllWritersOfConnectorCreatedLake(boolean isPublishedFirst)
            throws Exception {
        if (isPublishedFirst) {
            lake.querySql(PUBLISH);
        }
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 20)).commit(rangeIds(20, 25));
            if (!isPublishedFirst) {
                lake.querySql(PUBLISH);
            }
            lake.getDuckDb().query("DELETE FROM t WHERE id = 24");
            job.commit(rangeIds(24, 28));
        }
        lake.runCliSuccessfully("checkpoint");

        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 28));
        assertThat(lake.countInlinedRows()).isZero();
    }

    @Test
    void publicationAllowsWritesToDuckDbCreatedLake() throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT range AS id, 'x' AS name FROM range(100); INSERT"
                                + " INTO t VALUES (100, 'x')");
        lake.querySql(PUBLISH);
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(101, 105));
        // DuckDB creates two more tables without a replica identity.
        lake.getDuckDb()
                .query(
                        "DELETE FROM t WHERE id = 0; CREATE TABLE u (id BIGINT); INSERT INTO u"
                                + " VALUES (1)");

        lake.runCliSuccessfully("checkpoint");

        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 105));
        assertThat(lake.readIds("u")).containsExactly(1L);
        assertThat(lake.countInlinedRows()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void publicationAllowsARestoreAndWritesAfterIt(boolean dropsSchema) throws Exception {
        lake.newDuckDb().query("CREATE TABLE t AS SELECT range AS id, 'x' AS name FROM range(5)");
        String backup = lake.runCliSuccessfully("catalog", "backup");
        lake.querySql(PUBLISH);
        if (dropsSchema) {
            lake.querySql("DROP SCHEMA " + lake.getMetadataSchema() + " CASCADE");
        }

        lake.runCliSuccessfully("catalog", "restore", "--from", backup);

        lake.getDuckDb().query("DELETE FROM t WHERE id = 0");
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(5, 8));
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(1, 8));
    }

    @Test
    void commitQuotesTheMetadataSchema() throws Exception {
        String schema = "it's a \"Lake\"; \\ ? {fn} %s \\";
        SinkTestHarness.commitOnce(newSink(lake).setMetadataSchema(schema), rangeIds(0, 5));

        assertThat(
                        lake.queryLong(
                                "SELECT record_count FROM "
                                        + SqlQuoting.quoteIdentifier(schema)
                                        + ".ducklake_table_stats"))
                .isEqualTo(5);
    }

    @Test
    void submissionRejectsALatin1Database() throws Exception {
        lake.querySql("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
        String catalog = lake.getCatalogUri().replace("dbname=lake", "dbname=latin");

        assertThatThrownBy(() -> newSink(lake).setCatalog(catalog).build())
                .hasMessageContainingAll("encoding LATIN1", "UTF8");
        try (Lake writer =
                Lake.open(
                        LakeConnectionConfig.parse(
                                catalog,
                                CatalogUri.ConnectionProperties.NONE,
                                lake.getDataLocation()),
                        new LocalFileIO())) {
            assertThatThrownBy(writer::initialize).hasMessageContaining("encoding LATIN1");
        }
    }

    @Test
    void commitOverridesStatementTimeoutOfRole() throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
        addCommitTrigger("PERFORM pg_sleep(0.6);");
        lake.querySql("ALTER ROLE lake SET statement_timeout = '500ms'");

        SinkTestHarness.commitOnce(newSink(lake), rangeIds(5, 10));

        lake.querySql("ALTER ROLE lake RESET ALL");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    private void addCommitTrigger(String body) {
        lake.executeInTransaction(
                List.of(
                        "CREATE FUNCTION on_commit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN %s RETURN NEW; END'"
                                .formatted(body.replace("'", "''")),
                        "CREATE TRIGGER on_commit BEFORE INSERT ON ducklake_snapshot_changes FOR"
                                + " EACH ROW EXECUTE FUNCTION on_commit()"));
    }

    /** PostgreSQL 15 has no transaction_timeout, so a trigger raises each state. */
    @ParameterizedTest
    @ValueSource(strings = {"25006", "57014", "25P04"})
    void commitIsRetriedAfterAFailoverError(String state) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 5));
            lake.querySql("CREATE SEQUENCE attempts");
            addCommitTrigger(
                    "IF nextval('attempts') < 3 THEN RAISE SQLSTATE '" + state + "'; END IF;");

            job.commit(rangeIds(5, 10));
        }
        assertThat(lake.queryLong("SELECT last_value FROM attempts")).isEqualTo(3);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Test
    void commitFollowsThePrimaryThroughAFailover() throws Exception {
        try (PostgresServer primary = new PostgresServer();
                PostgresServer standby = new PostgresServer(primary);
                TestLake replica = new TestLake(CatalogKind.POSTGRES, standby.getPort(), null)) {
            String catalog =
                    "postgres:host=127.0.0.1,127.0.0.1 port=%d,%d dbname=lake user=lake"
                            .formatted(standby.getPort(), primary.getPort());
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(newSink(replica).setCatalog(catalog))) {
                job.commit(rangeIds(0, 5));
                await().until(() -> replica.countCommittedRows() == 5);
                assertThat(replica.runCliSuccessfully("verify"))
                        .as("a standby can be read")
                        .isNotEmpty();
                primary.stop();
                Future<?> commit = executor.submit(() -> job.commit(rangeIds(5, 10)));
                await().during(Duration.ofMillis(500)).until(() -> !commit.isDone());
                standby.promote();
                commit.get();
            }
            assertThat(replica.readIds("t")).isEqualTo(rangeIds(0, 10));
        }
    }

    @Test
    void loginReadsPassfileAndBackupOmitsPassword() throws Exception {
        String password = "p:w\\" + UUID.randomUUID();
        lake.querySql(
                "CREATE ROLE from_file LOGIN SUPERUSER PASSWORD "
                        + SqlQuoting.quoteLiteral(password));
        Path passfile =
                Files.writeString(
                        lake.getDirectory().resolve("pgpass"),
                        "# comment\n127.0.0.1:1:*:*:wrong\n*:*:other:*:wrong\n127.0.0.1:%d:lake:from_file:%s\n"
                                .formatted(
                                        postgres.getPort(),
                                        password.replace("\\", "\\\\").replace(":", "\\:")));
        String catalog =
                lake.getCatalogUri().replace("user=lake", "user=from_file")
                        + " passfile="
                        + passfile
                        + " sslnegotiation=postgres keepalives_idle=30 require_auth=scram-sha-256"
                        + " load_balance_hosts=random target_session_attrs=read-write";

        CliResult backup;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setCatalog(catalog))) {
            job.commit(rangeIds(0, 5));
            backup =
                    CliResult.runCli(
                            "catalog",
                            "backup",
                            "--catalog",
                            catalog,
                            "--metadata-schema",
                            lake.getMetadataSchema());
        }

        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
        assertThat(Files.readString(Path.of(backup.out().strip()), StandardCharsets.ISO_8859_1))
                .contains("flink_ducklake_marker")
                .doesNotContain(password, "from_file", "SCRAM");
    }

    @Test
    void loginReadsSettingsFromServiceFile() throws Exception {
        lake.querySql(
                "CREATE ROLE from_service LOGIN SUPERUSER PASSWORD '"
                        + PostgresServer.PASSWORD
                        + "'");
        Path serviceFile =
                Files.writeString(
                        lake.getDirectory().resolve("pg_service.conf"),
                        "[lake]\nhost=127.0.0.1\nport=%d\ndbname=lake\nuser=from_service\npassword=%s\n"
                                .formatted(postgres.getPort(), PostgresServer.PASSWORD));
        System.setProperty("org.postgresql.pgservicefile", serviceFile.toString());
        try {
            // The explicit port keeps a regression from reaching a default server.
            String catalog = "postgres:service=lake host=127.0.0.1 port=" + postgres.getPort();
            SinkTestHarness.commitOnce(newSink(lake).setCatalog(catalog), rangeIds(0, 5));

            assertThat(
                            new String(
                                    InstantiationUtil.serializeObject(
                                            CatalogUri.parse(
                                                    catalog,
                                                    CatalogUri.ConnectionProperties.NONE,
                                                    lake.getDirectory())),
                                    StandardCharsets.ISO_8859_1))
                    .contains("from_service")
                    .doesNotContain(PostgresServer.PASSWORD);
        } finally {
            System.clearProperty("org.postgresql.pgservicefile");
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
    }
}
