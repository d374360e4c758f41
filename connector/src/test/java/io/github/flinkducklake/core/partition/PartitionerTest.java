package io.github.flinkducklake.core.partition;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The connector's files have the partition values and directories that DuckDB assigns to the same
 * rows. {@code -Dseeds=N} runs more seeds.
 */
@Tag("interop")
class PartitionerTest {
    private static final int ROW_COUNT = 5;

    /** With this many buckets, a wrong hash is unlikely to select the expected one. */
    private static final String BUCKET = "bucket(1000003, k)";

    static Stream<Arguments> createCases() {
        return Seeds.of(2);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("createCases")
    void partitionMatchesDuckDbForEveryTypeAndTransform(CatalogKind kind, long seed)
            throws Exception {
        try (TestLake lake = new TestLake(kind).withSingleThreadedDuckDb()) {
            checkEveryType(lake, seed);
        }
    }

    private void checkEveryType(TestLake lake, long seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        List<LogicalType> types = new ArrayList<>(random.newSchemaWithEveryType().getChildren());
        types.removeIf(type -> !type.getChildren().isEmpty());
        types.addAll(
                parseRowType(
                                "a DECIMAL(4, 4), b DECIMAL(18, 2), c DECIMAL(19, 19), d"
                                        + " DECIMAL(38, 0), e ARRAY<INT>, f ROW<a DATE, b DOUBLE>")
                        .getChildren());
        DuckDbProcess duckdb = lake.getDuckDb();
        for (int i = 0; i < types.size(); i++) {
            String table = "t" + i;
            RowType type =
                    RowType.of(
                            new LogicalType[] {new IntType(), types.get(i)},
                            new String[] {"id", "k"});
            List<Row> rows = generateRows(random, type);
            DuckLakeSinkBuilder<Row> sink =
                    lake.configure(DuckLakeSink.forRow(type)).setTableName(table);
            commitOnce(sink.setInlineMaxRows(0), rows);
            duckdb.query(
                    "CREATE OR REPLACE TABLE memory.input AS FROM "
                            + table
                            + "; DROP TABLE "
                            + table);
            createPartitionedTable(duckdb, table, getPartitionKeys(types.get(i)));

            commitOnce(sink.setInlineMaxRows(0), rows);
            commitOnce(sink.setInlineMaxRows(ROW_COUNT), rows);
            flushTable(lake, table);

            assertPartitionedLikeDuckDb(lake, table, 2);
            List<String> expected =
                    CanonicalRows.formatRows(
                            type,
                            Collections.nCopies(3, rows).stream().flatMap(List::stream).toList());
            assertThat(CanonicalRows.readRows(duckdb, type, table)).isEqualTo(expected);
        }
    }

    /** DuckDB fails on a key that is too long for a directory name, has a NUL, or is not UTF-8. */
    private static boolean isSupportedByDuckDb(Object key) {
        if (key instanceof byte[] bytes) {
            return Arrays.equals(bytes, new String(bytes, UTF_8).getBytes(UTF_8));
        }
        return !(key instanceof String text)
                || (URLEncoder.encode(text, UTF_8).length() < 200 && !text.contains("\0"));
    }

    private static List<Row> generateRows(RandomRows random, RowType type) {
        List<Row> rows =
                random.nextRows(type, 20 * ROW_COUNT).stream()
                        .filter(row -> isSupportedByDuckDb(row.getField(1)))
                        .limit(ROW_COUNT)
                        .toList();
        IntStream.range(0, ROW_COUNT).forEach(id -> rows.get(id).setField(0, id));
        return rows;
    }

    private static String getPartitionKeys(LogicalType type) {
        if (!type.getChildren().isEmpty()) {
            return "k";
        }
        String commonKeys = "k, " + BUCKET;
        if (type.is(LogicalTypeFamily.TIME)) {
            return commonKeys + ", hour(k)";
        }
        return type.is(LogicalTypeFamily.DATETIME)
                ? commonKeys + ", year(k), month(k), day(k), hour(k)"
                : commonKeys;
    }

    @OnEachCatalog
    void flushPartitionsRowsInlinedInAnotherTimeZone(TestLake lake) throws Exception {
        String calendarKeys = "k, " + BUCKET + ", year(k), day(k), hour(k)";
        String commonKeys = "k, " + BUCKET;
        // On SQLite, DuckDB 2.0 inlines a wrong time if the zone's offset had seconds, as in 1850.
        int year = lake.isSqlite() && DuckDbProcess.IS_DUCKDB_2 ? 1950 : 1850;
        record Case(String type, String keys, String values) {}
        DuckDbProcess duckdb = lake.getDuckDb();
        for (Case testCase :
                List.of(
                        new Case(
                                "TIMESTAMPTZ",
                                calendarKeys,
                                "'2023-12-31 23:30:00.5+00', '%d-01-01 00:00:00+00', 'infinity'"
                                        .formatted(year)),
                        new Case(
                                "TIMESTAMP_NS",
                                calendarKeys,
                                "'1969-12-31 23:59:59.999999999', NULL"),
                        new Case("DATE", calendarKeys, "'0044-03-15 (BC)', '-infinity'"),
                        new Case("TIME", commonKeys + ", hour(k)", "'24:00:00', '01:02:03.04'"),
                        new Case("DOUBLE", commonKeys, "'nan', '-inf', '1e21', '0.1'"),
                        new Case("BOOLEAN", commonKeys, "'true', 'false'"),
                        new Case("BLOB", commonKeys, "'a\\x00\\xC3\\xA9', ''"),
                        new Case("UUID", commonKeys, "'F79C3E09-677C-4BBD-A479-3F349CB785E7'"),
                        new Case("UTINYINT", commonKeys, "'255'"),
                        new Case("UBIGINT", commonKeys, "'18446744073709551615'"),
                        new Case("TIMETZ", "k", "'01:02:03+00'"),
                        new Case("INTERVAL", commonKeys, "'14 months 3 days 2 hours'"))) {
            String table = "of_" + testCase.type();
            duckdb.query(
                    "CREATE OR REPLACE TABLE memory.input AS SELECT id, k::%s AS k FROM unnest([%s]) WITH ORDINALITY AS v(k, id)"
                            .formatted(testCase.type(), testCase.values()));
            createPartitionedTable(duckdb, table, testCase.keys());
            duckdb.query(
                    "SET TimeZone = 'Asia/Kolkata'; INSERT INTO %s FROM memory.input; SET TimeZone = 'UTC'"
                            .formatted(table));
            assertThat(lake.countInlinedRows()).isPositive();

            flushTable(lake, table);

            assertPartitionedLikeDuckDb(lake, table, 1);
        }
    }

    private static void createPartitionedTable(DuckDbProcess duckdb, String table, String keys) {
        duckdb.query(
                "CREATE TABLE %1$s AS FROM memory.input LIMIT 0; ALTER TABLE %1$s SET PARTITIONED BY (%2$s)"
                        .formatted(table, keys));
    }

    private static void flushTable(TestLake lake, String table) throws IOException {
        try (Lake open = lake.open()) {
            open.newMaintenanceCycle(
                            MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO)
                                    .withTable(TestLake.getTable(open, table).uuid()),
                            BackupSettings.DEFAULTS)
                    .runAction(MaintenanceAction.FLUSH)
                    .throwIfFailed();
        }
    }

    /**
     * Has DuckDB insert the input, which the connector wrote {@code copies} times, and compares.
     */
    private static void assertPartitionedLikeDuckDb(TestLake lake, String table, int copies) {
        DuckDbProcess duckdb = lake.getDuckDb();
        String input = duckdb.query("SELECT typeof(k), * FROM memory.input").toString();
        // Filter before inserting: DuckDB 1.5 can miss a float that is a bound of its own file.
        for (List<String> key :
                duckdb.query(
                        "SELECT k, typeof(k), count(*) FROM memory.input WHERE k IS NOT NULL GROUP"
                                + " BY ALL")) {
            assertThat(
                            duckdb.queryLong(
                                    "SELECT count(id) FROM %s WHERE k = CAST(%s AS %s)"
                                            .formatted(
                                                    table,
                                                    SqlQuoting.quoteLiteral(key.get(0)),
                                                    key.get(1))))
                    .as("rows with %s", key)
                    .isEqualTo(copies * Long.parseLong(key.get(2)));
        }

        duckdb.query(
                "CALL lake.set_option('data_inlining_row_limit', 0, table_name => '%1$s'); INSERT INTO %1$s FROM memory.input"
                        .formatted(table));
        String partitionQuery =
                """
                SELECT id, count(*), count(DISTINCT file_partition), list(DISTINCT file_partition) FROM (
                    SELECT id, (parse_dirpath(filename), (
                        SELECT list(partition_value ORDER BY partition_key_index)
                        FROM memory.partition_values WHERE ends_with(filename, path))) AS file_partition
                    FROM %s)
                GROUP BY id\
                """;
        String metadata =
                "__ducklake_metadata_lake."
                        + (!lake.isPostgres() ? "main" : lake.getMetadataSchema());
        duckdb.query(
                "CREATE OR REPLACE TABLE memory.partition_values AS FROM %1$s.ducklake_file_partition_value JOIN %1$s.ducklake_data_file USING (data_file_id)"
                        .formatted(metadata));
        assertThat(duckdb.query(partitionQuery.formatted(table)))
                .as(input)
                .hasSize((int) duckdb.queryLong("SELECT count(*) FROM memory.input"))
                .allSatisfy(row ->
                        assertThat(row.subList(1, 3))
                                .as("%s", row)
                                .containsExactly(Integer.toString(copies + 1), "1"));

        duckdb.query("CALL ducklake_merge_adjacent_files('lake', '%s')".formatted(table));
        assertThat(
                        duckdb.queryLong(
                                "SELECT count(*) FROM ducklake_list_files('lake', '%s')"
                                        .formatted(table)))
                .as("files after DuckDB's merge of %s", input)
                .isEqualTo(
                        duckdb.queryLong(
                                "SELECT count(*) FROM (SELECT DISTINCT k FROM memory.input)"));
    }
}
