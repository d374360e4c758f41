package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which partitions an {@code INSERT OVERWRITE} replaces, and when it is rejected. */
@Tag("interop")
class OverwriteTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final String NO_ROWS = " SELECT id FROM (VALUES (1)) v(id) WHERE id < 0";

    /** Each line is a key type, and literals that the planner accepts for it. */
    private static final String LITERALS =
            """
            BOOLEAN|'yes'|'F'|2|0.0
            TINYINT|-128|'127'
            INT|1.5|'-1.9'|' 7 '|1e2
            BIGINT|9223372036854775807
            DECIMAL(3, 1)|1.25|'-1.25'|1e1|0.00000001
            DECIMAL(38, 20)|'123456789012345678.000000000000000000015'
            FLOAT|0.1|'0.1'|'-0.0'
            DOUBLE|0.1|'-0.0'|'NaN'
            CHAR(4)|'eu'|'europe'|''|12|'ü'
            VARCHAR(3)|'europe'|'e '|'e    '
            STRING|'it''s'|1.50|'NULL'|''
            BINARY(3)|'ab'|'abcd'
            BYTES|'\\x41'|'ü'
            VARBINARY(1)|'ab'
            DATE|'2020-1-2'|'2020-01-02 10:00:00'|'1500-03-01'
            TIME(0)|'01:02:03.756'|'1:2:3'
            TIME(2)|'01:02:03.756'
            TIME(3)|'01:02:03.7569'|'01:02'
            TIMESTAMP(0)|'1969-12-31 23:59:59.9'|'2020-01-02'
            TIMESTAMP(4)|'2020-01-02 10:00:00.123456789'|'1500-03-01 00:00:00'
            TIMESTAMP(9)|'2020-01-02 10:00:00.123456789'
            TIMESTAMP_LTZ(0)|'2020-01-02 10:00:00.9'|'2020-01-02'|'1880-01-02 10:00:00'
            TIMESTAMP_LTZ(3)|'2026-03-29 02:30:00'|'2026-10-25 02:30:00'|'2090-07-02 10:00:00.12389'
            TIMESTAMP_LTZ(6)|'2020-01-02 10:00:00.1234569'
            """;

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    @ParameterizedTest(name = "legacy cast {0}, length enforcer {1}")
    @CsvSource({"DISABLED, IGNORE", "ENABLED, IGNORE", "ENABLED, TRIM_PAD"})
    void overwriteWithoutRowsEmptiesThePartitionThatThePlannerFills(
            String legacyCast, String lengthEnforcer) {
        List<String> columns = new ArrayList<>();
        List<String> assignments = new ArrayList<>();
        List<String> names = new ArrayList<>();
        for (String line : LITERALS.lines().toList()) {
            List<String> fields = List.of(line.split("\\|", -1));
            for (String literal : fields.subList(1, fields.size())) {
                String name = "k" + names.size();
                names.add(name);
                columns.add(name + " " + fields.get(0));
                assignments.add(name + " = " + literal);
            }
        }
        String partition = " t PARTITION (" + String.join(", ", assignments) + ")";
        SqlSession sql =
                new SqlSession(lake)
                        .set("table.local-time-zone", "Europe/Berlin")
                        .set("table.exec.legacy-cast-behaviour", legacyCast)
                        .set("table.exec.sink.type-length-enforcer", lengthEnforcer)
                        .execute(
                                "CREATE TABLE t (id BIGINT, %s) PARTITIONED BY (%s)"
                                        .formatted(
                                                String.join(", ", columns),
                                                String.join(", ", names)),
                                "INSERT INTO"
                                        + partition
                                        + " SELECT id FROM (VALUES (1), (2)) v(id) UNION ALL SELECT"
                                        + " 3",
                                "INSERT INTO" + partition + " VALUES (4)");
        assertThat(lake.readIds("t")).hasSize(4);
        sql.execute("INSERT OVERWRITE" + partition + NO_ROWS);
        assertThat(lake.getDuckDb().queryColumn("SELECT t::VARCHAR FROM t")).isEmpty();
    }

    @Test
    void overwriteInterpretsAZonedValueInTheSessionZone() {
        SqlSession sql =
                new SqlSession(lake)
                        .set("table.local-time-zone", "Europe/Berlin")
                        .execute(
                                "CREATE TABLE t (id BIGINT, hr TIMESTAMP_LTZ(3)) PARTITIONED BY"
                                        + " (hr)");
        lake.getDuckDb()
                .query(
                        "INSERT INTO t SELECT range, TIMESTAMPTZ '2026-01-05 00:00:00+01' +"
                                + " INTERVAL (range) HOUR FROM range(9, 13)");
        sql.execute("INSERT OVERWRITE t PARTITION (hr = '2026-01-05 09:00:00') VALUES (90)");
        assertThat(lake.readIds("t")).containsExactly(10L, 11L, 12L, 90L);
        sql.execute("INSERT OVERWRITE t PARTITION (hr = '2026-01-05 11:00:00')" + NO_ROWS);
        assertThat(lake.readIds("t")).containsExactly(10L, 12L, 90L);
    }

    @Test
    void overwriteDistinguishesNullFromItsDirectoryNames() {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k VARCHAR); ALTER TABLE t SET PARTITIONED BY (k);"
                        + " INSERT INTO t SELECT range % 4, [NULL, 'NULL',"
                        + " '__HIVE_DEFAULT_PARTITION__', ''][range % 4 + 1] FROM range(40)");
        SqlSession sql =
                new SqlSession(lake).execute("INSERT OVERWRITE t VALUES (4, CAST(NULL AS STRING))");
        assertThat(duckdb.queryLongs("SELECT DISTINCT id FROM t ORDER BY id"))
                .containsExactly(1L, 2L, 3L, 4L);
        sql.execute(
                "INSERT OVERWRITE t VALUES (5, 'NULL'), (6, '__HIVE_DEFAULT_PARTITION__'), (7,"
                        + " '')");
        assertThat(lake.readIds("t")).containsExactly(4L, 5L, 6L, 7L);
    }

    @Test
    void overwriteWidensAStaticValueAsTheWriterDoes() {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT, f DOUBLE, d TIMESTAMP, u UUID); ALTER TABLE t"
                                + " SET PARTITIONED BY (f, d, u)");
        String partition =
                " c PARTITION (f = 0.1, d = '2020-01-02 10:00:00', u ="
                        + " '0123456789ABCDEF0123456789ABCDEF')";
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TEMPORARY TABLE c (id BIGINT, f FLOAT, d DATE, u STRING)"
                                        + " PARTITIONED BY (f, d, u) WITH ("
                                        + lake.getSqlOptions()
                                        + ", 'table-name' = 't')",
                                "INSERT INTO" + partition + " VALUES (1)");
        lake.getDuckDb().query("INSERT INTO t SELECT 2, 0.1, '2020-01-02 10:00:00', u FROM t");
        sql.execute("INSERT OVERWRITE" + partition + NO_ROWS);
        assertThat(lake.readIds("t")).containsExactly(2L);
    }

    @Test
    void overwriteRejectsAStaticValueOutsideTheKeyType() {
        SqlSession sql =
                new SqlSession(lake)
                        .execute("CREATE TABLE t (id BIGINT, k TINYINT) PARTITIONED BY (k)");
        lake.getDuckDb().query("INSERT INTO t VALUES (1, 44)");
        // The planner wraps 300 to 44.
        for (String literal : List.of("300", "'x'")) {
            assertThat(
                            sql.catchFailureMessages(
                                    "INSERT OVERWRITE t PARTITION (k = "
                                            + literal
                                            + ") VALUES (2)"))
                    .contains("PARTITION clause", "column 'k'", "TINYINT");
        }
        assertThat(lake.readIds("t")).containsExactly(1L);
    }

    @Test
    void overwriteFailsIfThePlannerRoundsAStaticValue() {
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TABLE t (id BIGINT, k FLOAT, j INT) PARTITIONED BY (k, j)");
        lake.getDuckDb().query("INSERT INTO t VALUES (1, 16777216, 0), (2, 16777220, 0)");
        // Before Flink 2.4, the planner keeps seven digits of a FLOAT literal.
        assertThat(
                        sql.catchFailureMessages(
                                "INSERT OVERWRITE t PARTITION (k = '16777216') VALUES (3, 0)"))
                .contains("PARTITION clause", "column 'k'");
        assertThat(lake.readIds("t")).containsExactly(1L, 2L);
    }

    @OnEachCatalog(withTwoPhases = true)
    void overwriteOnDaysReplacesOneDayOfOneMonthAndYear(TestLake target) {
        SqlSession sql =
                new SqlSession(target)
                        .execute(
                                "CREATE TABLE t (id BIGINT, ts TIMESTAMP(3)) WITH ('partitioned-by'"
                                        + " = 'days(ts)')");
        target.getDuckDb()
                .query(
                        "INSERT INTO t VALUES (1, '2026-01-08'), (2, '2026-12-08'), (3,"
                                + " '2027-01-07'), (4, '2027-01-08 23:00:00')");
        sql.execute("INSERT OVERWRITE t VALUES (40, TIMESTAMP '2027-01-08 10:00:00')");
        assertThat(target.readIds("t")).containsExactly(1L, 2L, 3L, 40L);
    }

    @Test
    void createTableExpandsPluralTransforms() {
        SqlSession sql = new SqlSession(lake);
        Map.of(
                        "years(ts)", "year(ts)",
                        "id, MONTHS(ts)", "id, year(ts), month(ts)",
                        "years(ts), months(ts), day(ts)", "year(ts), month(ts), day(ts)",
                        "hours(ts), year(ts)", "year(ts), month(ts), day(ts), hour(ts)",
                        "hours(tod)", "hour(tod)")
                .forEach((declared, stored) -> {
                    sql.execute(
                            "DROP TABLE IF EXISTS t",
                            "CREATE TABLE t (id BIGINT, ts TIMESTAMP(3), tod TIME) WITH"
                                    + " ('partitioned-by' = '"
                                    + declared
                                    + "')");
                    assertThat(sql.queryString("SHOW CREATE TABLE t"))
                            .contains("'partitioned-by' = '" + stored + "'");
                });
    }

    @Test
    void insertRejectsDaysOnATableThatStoresTheDayOfMonth() {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT, ts TIMESTAMP); ALTER TABLE t SET PARTITIONED BY"
                                + " (day(ts)); INSERT INTO t SELECT range, TIMESTAMP '2027-01-08' +"
                                + " INTERVAL (range) MONTH FROM range(20)");
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TEMPORARY TABLE c (id BIGINT, ts TIMESTAMP(3)) WITH ("
                                        + lake.getSqlOptions()
                                        + ", 'table-name' = 't', 'partitioned-by' = 'days(ts)')");
        String row = " c VALUES (20, TIMESTAMP '2027-01-08 10:00:00')";
        assertThat(sql.catchFailureMessages("INSERT INTO" + row))
                .contains("(day(ts))", "(year(ts), month(ts), day(ts))", "ALTER TABLE");
        sql.execute("ALTER TABLE t SET ('partitioned-by' = 'days(ts)')", "INSERT OVERWRITE" + row);
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(1, 21));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    month(ts)                           | year(ts)
                    year(ts), day(ts)                   | month(ts)
                    year(other), month(ts)              | year(ts)
                    id, hour(ts), day(ts), month(ts)    | year(ts)
                    bucket(2, ts), hour(ts)             | day(ts)
                    year(ts), month(ts)                 |
                    ts, hour(ts)                        |
                    hour(tod)                           |
                    """)
    void overwriteRequiresTheCoarserCalendarParts(String keys, String missingKey) {
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TABLE t (id BIGINT, ts TIMESTAMP(3), other DATE, tod TIME)"
                                        + " WITH ('partitioned-by' = '"
                                        + keys
                                        + "')");
        String failure =
                LocalFlink.catchFailureMessages(() ->
                        sql.getTableEnvironment().explainSql("INSERT OVERWRITE t (id) VALUES (1)"));
        assertThat(failure).contains(missingKey == null ? "no failure" : "without " + missingKey);
    }

    @Test
    void commitRejectsAnOverwriteOnACalendarPartAlone() throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT, name VARCHAR, ts TIMESTAMP DEFAULT"
                            + " '2027-01-08'); ALTER TABLE t SET PARTITIONED BY (month(ts)); INSERT"
                            + " INTO t VALUES (1, 'a', '2026-01-08')");
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(
                        Events.newSink(lake)
                                .setWriteMode(
                                        new WriteMode.Overwrite(
                                                "month(ts)", Map.of(), WriteMode.NOT_READ)))) {
            job.write(List.of(2L)).endInput();
            assertThat(
                            LocalFlink.catchFailureMessages(
                                    () -> job.completeCheckpoint(job.takeCheckpoint())))
                    .contains("without year(ts)");
        }
        assertThat(lake.readIds("t")).containsExactly(1L);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    RESET PARTITIONED BY          | id < 2
                    SET PARTITIONED BY (k)        | id < 2
                    SET PARTITIONED BY (k, j, id) | id < 2
                    RESET PARTITIONED BY          | id = 1
                    """)
    void overwriteFailsIfThePartitionKeysChangeWhileItRuns(String change, String filter) {
        // With id = 1 the function's argument is constant, so the change happens during planning.
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k INT, j INT); ALTER TABLE t SET PARTITIONED BY (k, j);"
                        + " INSERT INTO t SELECT range, range % 2, range % 3 FROM range(30)");
        SqlSession sql =
                ConcurrentActionFunction.register(
                        new SqlSession(lake), () -> duckdb.query("ALTER TABLE t " + change));
        assertThat(
                        LocalFlink.catchFailureMessages(() ->
                                sql.execute(
                                        "INSERT OVERWRITE t SELECT run_action(id), k, j FROM t"
                                                + " WHERE "
                                                + filter)))
                .contains("partition keys", "changed from (k, j)");
        ConcurrentActionFunction.assertActionCompleted();
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 30));
    }

    @Test
    void commitFailsIfAKeyColumnWasWidenedAfterAnOverwriteWroteFiles() throws Exception {
        // In format 1.0 the commit rewrites the files with the new type, and succeeds.
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k FLOAT); ALTER TABLE t SET PARTITIONED BY (k); INSERT"
                        + " INTO t SELECT range, range % 2 / 10 FROM range(12)");
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(
                        lake.configure(DuckLakeSink.forRow(parseRowType("id BIGINT, k FLOAT")))
                                .setInlineMaxRows(0)
                                .setWriteMode(
                                        new WriteMode.Overwrite(
                                                "k", Map.of(), WriteMode.NOT_READ)))) {
            job.write(List.of(Row.of(12L, 0.1f))).endInput();
            duckdb.query("ALTER TABLE t ALTER k TYPE DOUBLE");
            assertThat(
                            LocalFlink.catchFailureMessages(
                                    () -> job.completeCheckpoint(job.takeCheckpoint())))
                    .contains("partition column 'k'", "FLOAT to DOUBLE");
        }
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 12));
    }
}
