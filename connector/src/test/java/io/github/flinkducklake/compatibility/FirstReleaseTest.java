package io.github.flinkducklake.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Resumes the Flink state, and opens the lakes and backups, that the first release (commit 2d6dcf4)
 * wrote. It uses only the public API and documented names, and stock DuckDB reads the rows.
 *
 * <p>Never regenerate {@code first-release.zip}: it represents what users have. It was made with
 * that commit's jar on Flink 2.3, in {@code /tmp/flink-ducklake-v1}, as follows.
 *
 * <p>{@code job/}: {@link FirstReleaseJob} ran on a MiniCluster with retained checkpoints. {@code
 * chk-1} has the numbers 0 to 9, which were committed. The job then emitted 10 to 19 and took the
 * savepoint, which commits nothing. It took {@code chk-4} while another process held SQLite's write
 * lock, and was cancelled. So both have pending appends and upserts, inlined and in files.
 *
 * <p>{@code sqlite/} and {@code postgres/}: batch statements in a Flink catalog, with {@code
 * sink.inline.max-rows} 5, wrote three tables. {@code events} is partitioned, and got the ids 0 to
 * 19, 20 to 39 and 40 to 42. {@code users} and {@code orders} have a primary key, and got 0 to 29
 * as {@code v1}, 0 to 9 as {@code v2} (a delete file), and 8 to 11 as {@code v3} (inlined rows and
 * deletes). The commands {@code option set expire_older_than 1000 years}, {@code flush --table
 * orders} and {@code catalog backup} followed. On SQLite an open reader kept that flush between its
 * phases, and event 43 was inserted after the backup.
 */
@Tag("interop")
class FirstReleaseTest {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER = LocalFlink.newCluster(4, LocalFlink.newConfig(1));

    private static final long ROW_COUNT = 22;

    /** The rows of {@link FirstReleaseJob}, given an expression for the id. */
    private static final String JOB_ROWS =
            """
            SELECT %s AS id, n, n %% 2, CASE WHEN n %% 3 <> 0 THEN 'név ' || n END, (n * 1.25)::DECIMAL(10, 2),
              TIMESTAMP '2026-01-01' + to_milliseconds(n), ['tag ' || n, NULL], {'x': n / 4, 'valid': n < 15}
            FROM range(22) numbers(n)
            """;

    private FirstReleaseFixtures fixtures;

    /** A lake's catalog, and its schema on PostgreSQL. */
    private record LakeLocation(String catalog, String metadataSchema) {
        DuckDbProcess attachReader() {
            DuckDbProcess reader = new DuckDbProcess();
            reader.query(
                    "ATTACH 'ducklake:%s' AS lake%s; USE lake"
                            .formatted(
                                    catalog,
                                    metadataSchema == null
                                            ? ""
                                            : " (METADATA_SCHEMA '" + metadataSchema + "')"));
            return reader;
        }

        String runCommand(String... arguments) {
            List<String> all = new ArrayList<>(List.of(arguments));
            all.addAll(List.of("--catalog", catalog));
            if (metadataSchema != null) {
                all.addAll(List.of("--metadata-schema", metadataSchema));
            }
            CliResult result = CliResult.runCli(all.toArray(String[]::new));
            assertThat(result.exitCode()).as("%s", result).isZero();
            return result.out();
        }

        TableEnvironment openFlinkCatalog() {
            TableEnvironment flink =
                    TableEnvironment.create(
                            LocalFlink.newConfig(1)
                                    .set(
                                            ExecutionOptions.RUNTIME_MODE,
                                            RuntimeExecutionMode.BATCH));
            flink.executeSql(
                    "CREATE CATALOG lake WITH ('type' = 'ducklake', 'maintenance.mode' = 'off', 'catalog' = '%s'%s)"
                            .formatted(
                                    catalog,
                                    metadataSchema == null
                                            ? ""
                                            : ", 'metadata-schema' = '" + metadataSchema + "'"));
            flink.executeSql("USE CATALOG lake");
            return flink;
        }
    }

    @BeforeEach
    void extractFixtures() throws IOException {
        fixtures = new FirstReleaseFixtures();
    }

    @AfterEach
    void deleteFixtures() throws IOException {
        fixtures.close();
    }

    private LakeLocation getSqliteLocation(String directory) {
        return new LakeLocation("sqlite:" + fixtures.getPath(directory + "/lake.sqlite"), null);
    }

    @ParameterizedTest
    @ValueSource(strings = {"savepoint-", "chk-4", "chk-1"})
    void resumeCommitsEveryRowOnce(String stateDirectory) throws Exception {
        LakeLocation lake = getSqliteLocation("job");
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newCheckpointingConfig(2)
                                .set(
                                        StateRecoveryOptions.SAVEPOINT_PATH,
                                        fixtures.findPath("job", stateDirectory)
                                                .toUri()
                                                .toString()));
        FirstReleaseJob.addTo(
                env, lake.catalog(), fixtures.getPath("job/data").toString(), () -> ROW_COUNT);
        try (DuckDbProcess reader = lake.attachReader()) {
            assertThat(reader.queryLong("SELECT count(*) FROM appends_in_files")).isEqualTo(10);

            JobClient job = env.executeAsync();
            await().until(() ->
                    job.getJobStatus().get().isGloballyTerminalState() || hasLastRows(reader));
            if (job.getJobStatus().get().isGloballyTerminalState()) {
                job.getJobExecutionResult().get();
            }
            LocalFlink.cancelAndWait(job);
        }

        try (DuckDbProcess reader = lake.attachReader()) {
            String appends = JOB_ROWS.formatted("n");
            String upserts =
                    JOB_ROWS.formatted("n % " + FirstReleaseJob.KEY_COUNT)
                            + " WHERE n % 5 <> 4 AND n + "
                            + FirstReleaseJob.KEY_COUNT
                            + " >= "
                            + ROW_COUNT;
            assertRows(reader, "appends_inlined", appends);
            assertRows(reader, "appends_in_files", appends);
            assertRows(reader, "upserts_inlined", upserts);
            assertRows(reader, "upserts_in_files", upserts);
        }
        lake.runCommand("verify");
    }

    private static boolean hasLastRows(DuckDbProcess reader) {
        return Stream.of(
                        "appends_inlined",
                        "appends_in_files",
                        "upserts_inlined",
                        "upserts_in_files")
                .allMatch(table ->
                        reader.queryLong("SELECT max(sequence) FROM " + table) == ROW_COUNT - 1);
    }

    @Test
    void openReadsWritesAndMaintainsSqliteLake() throws Exception {
        assertLakeWorks(getSqliteLocation("sqlite"), 44);
    }

    @Test
    void restoreOpensSqliteBackup() throws Exception {
        LakeLocation lake = getSqliteLocation("sqlite");

        assertThat(lake.runCommand("catalog", "restore")).contains("rolls back 1 commits");

        assertLakeWorks(lake, 43);
    }

    @Test
    void restoreOpensPostgresBackup() throws Exception {
        try (TestLake emptySchema = new TestLake(CatalogKind.POSTGRES)) {
            LakeLocation lake =
                    new LakeLocation(emptySchema.getCatalogUri(), emptySchema.getMetadataSchema());

            lake.runCommand(
                    "catalog",
                    "restore",
                    "--from",
                    fixtures.findPath("postgres", "lake.first_release.bak-").toString());

            assertLakeWorks(lake, 43);
        }
    }

    /**
     * Reads, upserts into and maintains a lake whose table {@code events} has {@code eventCount}
     * rows.
     */
    private static void assertLakeWorks(LakeLocation lake, int eventCount) throws Exception {
        String events = "SELECT range, 'v1', range % 2 FROM range(" + eventCount + ")";
        String keyedRows =
                "SELECT range, CASE WHEN %s THEN 'v4' WHEN range < 8 THEN 'v2' WHEN range < 12 THEN"
                        + " 'v3' ELSE 'v1' END FROM range(30)";
        long originalSnapshot;
        try (DuckDbProcess reader = lake.attachReader()) {
            originalSnapshot = reader.queryLong("SELECT max(snapshot_id) FROM lake.snapshots()");
        }

        TableEnvironment flink = lake.openFlinkCatalog();
        assertThat(flink.from("users").getResolvedSchema().toString())
                .contains("VARCHAR(20)", "PRIMARY KEY (`id`)");
        assertThat(
                        CollectionUtil.iteratorToList(
                                flink.executeSql(
                                                "SELECT name, count(*) FROM (SELECT * FROM users"
                                                    + " UNION ALL SELECT * FROM orders) GROUP BY"
                                                    + " name")
                                        .collect()))
                .containsExactlyInAnyOrder(Row.of("v1", 36L), Row.of("v2", 16L), Row.of("v3", 8L));
        String upserts = " VALUES (0, 'v4'), (10, 'v4'), (20, 'v4')";
        flink.createStatementSet()
                .addInsertSql("INSERT INTO users" + upserts)
                .addInsertSql("INSERT INTO orders" + upserts)
                .execute()
                .await();
        assertThat(lake.runCommand("option", "get", "expire_older_than")).contains("1000 years");
        assertThat(lake.runCommand("checkpoint")).contains("backup: ");
        lake.runCommand("verify");

        try (DuckDbProcess reader = lake.attachReader()) {
            String original = " AT (VERSION => " + originalSnapshot + ")";
            assertRows(reader, "events", events);
            assertRows(reader, "events" + original, events);
            for (String table : List.of("users", "orders")) {
                assertRows(reader, table, keyedRows.formatted("range % 10 = 0"));
                assertRows(reader, table + original, keyedRows.formatted("false"));
            }
        }
    }

    /**
     * Compares a full scan, a count and a filtered scan of {@code table} with {@code
     * expectedQuery}.
     */
    private static void assertRows(DuckDbProcess reader, String table, String expectedQuery) {
        String expected = "(" + expectedQuery + ") expected(id)";
        for (String query :
                List.of(
                        "SELECT COLUMNS(*)::VARCHAR FROM %s ORDER BY ALL",
                        "SELECT count(*) FROM %s",
                        "SELECT id FROM %s WHERE id BETWEEN 3 AND 11 ORDER BY id")) {
            assertThat(reader.query(query.formatted(table)))
                    .as(query, table)
                    .isEqualTo(reader.query(query.formatted(expected)));
        }
    }
}
