package io.github.flinkducklake.table;

import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.time.ZoneId;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tables that are declared with {@code 'connector' = 'ducklake'}. */
class SqlConnectorTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake sqlite = new TestLake(CatalogKind.SQLITE);
    private final TableEnvironment flink = TableEnvironment.create(LocalFlink.newConfig(2));

    private void createTable(TestLake lake, String definition, String extraOptions) {
        flink.executeSql(
                "CREATE TABLE "
                        + definition
                        + " WITH ("
                        + lake.getSqlOptions()
                        + extraOptions
                        + ")");
    }

    private void executeSql(String sql) throws Exception {
        flink.executeSql(sql).await();
    }

    @OnEachCatalog
    void insertCreatesTheLakeAndAppends(TestLake lake) throws Exception {
        createTable(lake, "t (id BIGINT, name STRING)", ", 'sink.parallelism' = '3'");
        executeSql("INSERT INTO t VALUES (0, 'a'), (1, 'b')");
        executeSql("INSERT INTO t /*+ OPTIONS('sink.inline.max-rows' = '0') */ VALUES (2, 'c')");
        flink.compilePlanSql("INSERT INTO t VALUES (3, 'd')").execute().await();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 4));
        assertThat(lake.countDataFiles()).isOne();
    }

    @Test
    void explainCreatesNothing() {
        createTable(sqlite, "t (id BIGINT)", "");
        assertThat(flink.explainSql("INSERT INTO t VALUES (1)", ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("Aggregator", "Coordinator");
        assertThat(sqlite.getDirectory()).isEmptyDirectory();
    }

    @Test
    void insertDefaultsDataPathToTheCatalogDirectory() throws Exception {
        flink.executeSql(
                "CREATE TABLE `a.b` (id BIGINT) WITH ('connector' = 'ducklake', 'catalog' = 'jdbc:sqlite:%s/new directory/l.db', 'maintenance.interval' = '0s')"
                        .formatted(sqlite.getDirectory()));
        executeSql("INSERT INTO `a.b` VALUES (1)");
        assertThat(sqlite.getDirectory().resolve("new directory/l.db.files/main"))
                .isDirectoryRecursivelyContaining("glob:**.parquet");
    }

    @Test
    void statementSetRequiresUidsForOneTable() throws Exception {
        createTable(sqlite, "a (id BIGINT)", ", 'table-name' = 't'");
        createTable(sqlite, "b (id BIGINT)", ", 'table-name' = 'main.t'");
        String statementSet =
                "EXECUTE STATEMENT SET BEGIN INSERT INTO a VALUES (0); INSERT INTO b %s VALUES (1);"
                        + " END";
        assertThat(catchFailureMessages(() -> executeSql(statementSet.formatted(""))))
                .contains("'sink.uid'");
        executeSql(statementSet.formatted("/*+ OPTIONS('sink.uid' = 'second') */"));
        assertThat(sqlite.readIds("t")).isEqualTo(rangeIds(0, 2));
    }

    @ParameterizedTest(name = "{2}")
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    (id BIGINT)                                | , 'sink.inline.rows' = '1'      | sink.inline.rows
                    (id BIGINT)                                | , 'sink.inline.max-rows' = '-1' | Use 0 to turn inlining off
                    (id BIGINT)                                | , 'maintenance.mode' = 'some'   | maintenance.mode
                    (id BIGINT)                                | , 'table-name' = 'a.b.c'        | schema.table
                    (id BIGINT)                                | , 'username' = 'me'             | for a PostgreSQL catalog
                    (id BIGINT, ID INT)                        |                                 | 'id' and 'ID' differ only in case
                    (id BIGINT, r ROW<a INT, A INT>)           |                                 | 'r.a' and 'r.A'
                    (id BIGINT, ts ARRAY<TIMESTAMP_LTZ(9)>)    |                                 | precision of 6 or less
                    (id BIGINT, p INT)                         | , 'partitioned-by' = 'day(p)'   | cannot partition by day
                    (id BIGINT, p INT, PRIMARY KEY (id, p) NOT ENFORCED) |                       | 'p'
                    """)
    void insertRejectsAnInvalidTableAtSubmission(String columns, String options, String message) {
        createTable(sqlite, "t " + columns, options == null ? "" : options);
        assertThat(catchFailureMessages(() -> flink.executeSql("INSERT INTO t (id) VALUES (1)")))
                .contains(message);
        assertThat(sqlite.getDirectory()).isEmptyDirectory();
    }

    @Test
    void insertRejectsUnkeyedChangelogAndMissingCheckpoints() {
        createTable(sqlite, "t (id BIGINT)", "");
        flink.executeSql("CREATE TABLE endless (id BIGINT) WITH ('connector' = 'datagen')");
        assertThat(
                        catchFailureMessages(
                                () -> executeSql("INSERT INTO t SELECT count(*) FROM endless")))
                .contains("changelog", "insert-only");
        assertThat(catchFailureMessages(() -> executeSql("INSERT INTO t SELECT id FROM endless")))
                .contains("execution.checkpointing.interval");
    }

    @Test
    void insertRejectsAnUnusableLake() throws Exception {
        createTable(sqlite, "t (id BIGINT)", "");
        String insert = "INSERT INTO t VALUES (1)";
        Files.writeString(sqlite.getCatalogFile(), "not a database ".repeat(100));
        assertThat(catchFailureMessages(() -> executeSql(insert)))
                .contains("Cannot read the DuckLake catalog", "lake.sqlite");

        Files.delete(sqlite.getCatalogFile());
        executeSql(insert);
        assertThat(
                        catchFailureMessages(() ->
                                executeSql(
                                        "INSERT INTO t /*+ OPTIONS('data-path' ="
                                                + " 'elsewhere') */ VALUES (1)")))
                .contains("keeps its files in " + sqlite.getDataDirectory());
        sqlite.querySql("UPDATE ducklake_metadata SET value = 'true' WHERE key = 'encrypted'");
        assertThat(catchFailureMessages(() -> executeSql(insert))).contains("is encrypted");
        sqlite.querySql("UPDATE ducklake_metadata SET value = '2.0' WHERE key = 'version'");
        assertThat(catchFailureMessages(() -> executeSql(insert)))
                .contains("format 2.0", "upgrade the connector");
    }

    @Tag("interop")
    @Test
    void insertRejectsUnusablePostgresWithoutPrintingPassword() {
        String create =
                "CREATE TABLE %s (id BIGINT) WITH ('connector' = 'ducklake', 'catalog' = '%s',"
                        + " 'password' = 'hunter2', 'metadata-schema' = 'none')";
        String catalog = TestLake.getPostgresCatalogUri(TestLake.POSTGRES_PORT);
        flink.executeSql(create.formatted("a", catalog + " dbname=absent"));
        flink.executeSql(create.formatted("b", catalog));
        assertThat(catchFailureMessages(() -> executeSql("INSERT INTO a VALUES (1)")))
                .contains("Cannot read", "absent")
                .doesNotContain("hunter2");
        assertThat(catchFailureMessages(() -> executeSql("INSERT INTO b VALUES (1)")))
                .contains("Set 'data-path'")
                .doesNotContain("hunter2");
    }

    @Tag("interop")
    @OnEachCatalog
    void insertFillsOmittedColumnsWithDefaults(TestLake lake) throws Exception {
        lake.getDuckDb().query("CREATE TABLE t (a INT, b INT DEFAULT 7, c INT DEFAULT 8)");
        createTable(lake, "t (twice AS a * 2, a INT, b INT, c INT)", "");
        executeSql(
                "EXECUTE STATEMENT SET BEGIN INSERT INTO t (c, a) VALUES (CAST(NULL AS INT), 1);"
                    + " INSERT INTO t /*+ OPTIONS('sink.uid' = 'b') */ (a, b) VALUES (2, 3); END");
        assertThat(lake.getDuckDb().queryColumn("SELECT t::VARCHAR FROM t ORDER BY a"))
                .containsExactly("{'a': 1, 'b': 7, 'c': NULL}", "{'a': 2, 'b': 3, 'c': 8}");
    }

    @Tag("interop")
    @OnEachCatalog
    void insertPreservesValuesInAnySessionZone(TestLake lake) throws Exception {
        flink.getConfig().setLocalTimeZone(ZoneId.of("Asia/Tokyo"));
        createTable(
                lake,
                "t (c CHAR(2), b BINARY(2), d DATE, tod TIME(3), wall TIMESTAMP(9), instant"
                    + " TIMESTAMP_LTZ(3), bag MULTISET<STRING>, m MAP<INT, ARRAY<ROW<x DECIMAL(3,"
                    + " 1)>>>)",
                "");
        executeSql(
                """
                INSERT INTO t VALUES ('ab', x'00ff', DATE '1969-12-31', TIME '01:02:03.456', TIMESTAMP '2024-03-10 02:30:00.123456789',
                    CAST(TIMESTAMP '2024-01-01 09:00:00' AS TIMESTAMP_LTZ(3)), CAST(NULL AS MULTISET<STRING>), MAP[1, ARRAY[ROW(1.5)]])
                """);
        lake.getDuckDb().query("SET TimeZone = 'America/New_York'");
        assertThat(lake.getDuckDb().query("FROM t").get(0))
                .containsExactly(
                        "ab",
                        "\\x00\\xFF",
                        "1969-12-31",
                        "01:02:03.456",
                        "2024-03-10 02:30:00.123456789",
                        "2023-12-31 19:00:00-05",
                        null,
                        "{1=[{'x': 1.5}]}");
    }
}
