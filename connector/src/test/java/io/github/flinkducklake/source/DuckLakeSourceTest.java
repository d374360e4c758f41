package io.github.flinkducklake.source;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static java.util.stream.Collectors.joining;
import static org.apache.flink.table.api.Expressions.$;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tests reads through SQL and through the DataStream API. */
class DuckLakeSourceTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake sqlite = new TestLake(CatalogKind.SQLITE);

    private static DuckLakeSourceBuilder<Row> createSource(TestLake lake) {
        DuckLakeSourceBuilder<Row> builder =
                DuckLakeSource.forRow().setCatalog(lake.getCatalogUri()).setTableName("t");
        return !lake.isPostgres() ? builder : builder.setMetadataSchema(lake.getMetadataSchema());
    }

    private static List<Row> readRows(DuckLakeSourceBuilder<Row> source) throws Exception {
        return LocalFlink.newEnvironment(LocalFlink.newConfig(2))
                .fromSource(source.build(), WatermarkStrategy.noWatermarks(), "t")
                .executeAndCollect(1_000_000);
    }

    @Tag("interop")
    @OnEachCatalog
    void readReturnsRandomInlinedAndFileRows(TestLake lake) throws Exception {
        for (long seed = 0; seed < Long.getLong("seeds", 6); seed++) {
            RandomRows random = new RandomRows(seed);
            // Flink's TIME has millisecond precision.
            RowType type =
                    (RowType)
                            LogicalTypeParser.parse(
                                    (seed == 0
                                                    ? random.newSchemaWithEveryType()
                                                    : random.nextSchema())
                                            .asSerializableString()
                                            .replace("TIME(6)", "DATE"),
                                    getClass().getClassLoader());
            List<Row> rows = random.nextRows(type, 40);
            SinkTestHarness.commitOnce(
                    lake.configure(DuckLakeSink.forRow(type)).setTableName("t" + seed),
                    rows.subList(0, 20));
            SinkTestHarness.commitOnce(
                    lake.configure(DuckLakeSink.forRow(type))
                            .setTableName("t" + seed)
                            .setInlineMaxRows(0),
                    rows.subList(20, 40));
            DuckLakeSourceBuilder<RowData> source =
                    DuckLakeSource.forRowData()
                            .setCatalog(lake.getCatalogUri())
                            .setMetadataSchema(lake.getMetadataSchema())
                            .setTableName("t" + seed)
                            .setRowType(type);
            StreamExecutionEnvironment env = LocalFlink.newEnvironment(LocalFlink.newConfig(2));
            env.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "t")
                    .rebalance()
                    .sinkTo(
                            lake.configure(DuckLakeSink.forRowData(type))
                                    .setTableName("copy" + seed)
                                    .build());
            env.execute();
            assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "copy" + seed))
                    .as("seed %s", seed)
                    .isEqualTo(CanonicalRows.formatRows(type, rows));
        }
    }

    @Tag("interop")
    @OnEachCatalog
    void readMatchesDuckDbAtEverySnapshot(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        String added =
                SqlQuoting.quoteLiteral(
                        Files.createDirectories(lake.getDirectory().resolve("k=7"))
                                .resolve("added.parquet")
                                .toString());
        duckDb.query("CREATE TABLE t (id INT, k INT, r STRUCT(a INT))");
        String rows = "INSERT INTO t (id, k) SELECT range, range % 3 FROM range";
        for (String statement :
                List.of(
                        rows + "(100)",
                        rows + "(100, 104)",
                        "DELETE FROM t WHERE id % 50 = 1",
                        "DELETE FROM t WHERE id BETWEEN 10 AND 40",
                        "UPDATE t SET r = {'a': id} WHERE id > 97",
                        "COPY (SELECT 200 AS id, {'a': 1} AS r) TO "
                                + added
                                + "; CALL ducklake_add_data_files('lake', 't', "
                                + added
                                + ")",
                        "ALTER TABLE t ADD COLUMN r.b INT DEFAULT 5",
                        "ALTER TABLE t RENAME r.a TO c",
                        "ALTER TABLE t ADD n INT DEFAULT 9",
                        "ALTER TABLE t ALTER id TYPE BIGINT",
                        rows + "(300, 303)",
                        "CALL ducklake_flush_inlined_data('lake')",
                        "DELETE FROM t WHERE id BETWEEN 60 AND 80",
                        "ALTER TABLE t DROP k",
                        "INSERT INTO t (id) VALUES (400)")) {
            duckDb.query(statement);
        }
        for (long snapshot : TableHistory.listSnapshots(duckDb, "t")) {
            String query = "FROM t AT (VERSION => " + snapshot + ")";
            String fields =
                    String.join(" STRING, ", duckDb.queryColumn("DESCRIBE " + query)) + " STRING";
            var source =
                    createSource(lake).setSnapshotId(snapshot).setRowType(parseRowType(fields));
            assertThat(readRows(source))
                    .as("snapshot %s", snapshot)
                    .map(row ->
                            IntStream.range(0, row.getArity())
                                    .mapToObj(i -> (String) row.getField(i))
                                    .toList())
                    .containsExactlyInAnyOrderElementsOf(duckDb.query(query));
        }
    }

    @Tag("interop")
    @OnEachCatalog
    void readWidensOrFormatsTypesThatFlinkLacks(TestLake lake) {
        String values =
                "255::UTINYINT AS a, 18446744073709551615::UBIGINT AS b, INTERVAL 1 DAY AS c, UUID"
                        + " '00000000-0000-0000-0000-000000000001' AS d, '{}'::JSON AS e, TIME"
                        + " '01:02:03.004' AS f, TIMESTAMP_S '2020-01-01 01:01:01' AS g, [UUID"
                        + " '00000000-0000-0000-0000-000000000001'] AS h";
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT "
                                + values
                                + " FROM range(20); INSERT INTO t FROM t LIMIT 1; CREATE TABLE v AS"
                                + " SELECT 42::VARIANT AS v");
        SqlSession sql = new SqlSession(lake);
        assertThat(sql.queryRows("SELECT * FROM t"))
                .hasSize(21)
                .containsOnly(
                        "255, 18446744073709551615, 1 day, 00000000-0000-0000-0000-000000000001,"
                                + " {}, 01:02:03.004, 2020-01-01T01:01:01,"
                                + " [00000000-0000-0000-0000-000000000001]");
        assertThat(
                        sql.queryString(
                                "SELECT count(*) FROM t WHERE d <> 'x' AND e = '{}' AND a > -1 AND"
                                        + " c IS NOT NULL"))
                .isEqualTo("21");
        assertThat(sql.queryString("SELECT v FROM v")).isEqualTo("42");
    }

    @Tag("interop")
    @Test
    void readRejectsValuesOutsideTheDeclaredType() {
        SqlSession sql =
                new SqlSession(sqlite)
                        .execute(
                                "CREATE TABLE t (ts TIMESTAMP(3), tod TIME, d DATE, n BIGINT)",
                                "CREATE TEMPORARY TABLE u (tod STRING, n BIGINT NOT NULL, d INT, x"
                                        + " INT) WITH ("
                                        + sqlite.getSqlOptions()
                                        + ", 'table-name' = 't')");
        sqlite.getDuckDb()
                .query(
                        "INSERT INTO t VALUES ('2020-01-01 00:00:00.0001', '01:00:00.000001',"
                                + " 'infinity', NULL)");
        assertThat(sql.queryString("SELECT ts, tod FROM t")).isEqualTo("2020-01-01T00:00, 01:00");
        assertThat(sql.catchFailureMessages("SELECT d FROM t")).contains("infinite");
        assertThat(sql.catchFailureMessages("SELECT n FROM u")).contains("Declare it nullable");
        assertThat(sql.catchFailureMessages("SELECT d FROM u")).contains("Declare it as DATE");
        assertThat(sql.catchFailureMessages("SELECT x FROM u")).contains("no column 'x'");
        assertThat(
                        sql.execute("ALTER TABLE t MODIFY ts TIMESTAMP(6)")
                                .queryString("SELECT ts, u.tod FROM t, u"))
                .isEqualTo("2020-01-01T00:00:00.000100, 01:00:00.000001");
    }

    @Test
    void filterPushdownMatchesFlinkEvaluation() throws Exception {
        RowType type =
                parseRowType(
                        "i TINYINT, x DOUBLE, f FLOAT, d DECIMAL(5, 2), s STRING, b BOOLEAN, dt"
                                + " DATE, ts TIMESTAMP(3), tz TIMESTAMP_LTZ(3)");
        List<Row> rows = new ArrayList<>(List.of(new Row(type.getFieldCount())));
        for (int n = 0; n < 9; n++) {
            Instant time = Instant.parse("2024-01-01T00:00:00Z").plus(Duration.ofHours(4L * n));
            rows.add(
                    Row.of(
                            (byte) n,
                            n == 5 ? Double.NaN : n / 10.0,
                            n / 10f,
                            BigDecimal.valueOf(n * 50, 2),
                            List.of("a", "it's", "🦆").get(n / 3),
                            n > 2,
                            LocalDate.ofEpochDay(n),
                            LocalDateTime.ofInstant(time, ZoneOffset.UTC),
                            time));
        }
        for (int i = 0; i < rows.size(); i += 2) {
            SinkTestHarness.commitOnce(
                    sqlite.configure(DuckLakeSink.forRow(type)).setInlineMaxRows(i == 8 ? 9 : 0),
                    rows.subList(i, i + 2));
        }
        List<String> conditions =
                List.of(
                        "i = 3",
                        "3 < i",
                        "i <> 3",
                        "i < 1000",
                        "i > 2.5",
                        "i IN (1, 7)",
                        "i NOT IN (1, 7)",
                        "i BETWEEN 2 AND 4",
                        "i IS NULL",
                        "i IS NOT NULL",
                        "x > 0.3",
                        "x <> 0.6",
                        "x <= 3e-1",
                        "f = CAST(0.3 AS FLOAT)",
                        "f > 0.3",
                        "d >= 1.5",
                        "d < 1.505",
                        "d < 100000",
                        "s = 'it''s'",
                        "s > 'z'",
                        "s LIKE 'i%'",
                        "b",
                        "NOT b",
                        "dt = DATE '1970-01-04'",
                        "ts >= TIMESTAMP '2024-01-01 12:00:00'",
                        "tz >= TIMESTAMP '2024-01-01 12:00:00'",
                        "tz < CAST('2024-01-01 20:00:00' AS TIMESTAMP_LTZ(3))",
                        "ts < CAST('2024-01-01 20:00:00' AS TIMESTAMP_LTZ(3))",
                        "i = 1 OR s = 'it''s'",
                        "i = 1 OR upper(s) = 'A'");
        String query =
                IntStream.range(0, conditions.size())
                        .mapToObj(i -> "SELECT " + i + ", i FROM t WHERE " + conditions.get(i))
                        .collect(joining(" UNION ALL "));
        SqlSession sql =
                new SqlSession(sqlite)
                        .set("table.local-time-zone", "Asia/Tokyo")
                        .set("parallelism.default", "1");
        assertThat(sql.getTableEnvironment().explainSql("SELECT s FROM t WHERE i = 3"))
                .contains("filter=[=(CAST(i", "project=[i, s]");
        List<String> withPushdown = sql.queryRows(query);
        assertThat(withPushdown)
                .hasSizeGreaterThan(100)
                .isEqualTo(
                        sql.set("table.optimizer.source.predicate-pushdown-enabled", "false")
                                .queryRows(
                                        query.replace(
                                                "FROM t WHERE",
                                                "FROM (SELECT * FROM t LIMIT 99) WHERE")));
    }

    @OnEachCatalog
    void filterSkipsFilesThatCannotMatch(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), rangeIds(0, 100));
        Files.delete(lake.listFilesOnDisk().get(0));
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), rangeIds(100, 200));
        SinkTestHarness.commitOnce(Events.newSink(lake), rangeIds(200, 210));
        assertThat(readRows(createSource(lake).setColumns("NAME").setFilter($("id").in(199, 200))))
                .map(row -> row.getField("name"))
                .containsExactlyInAnyOrder("event 199", "event 200");
        assertThat(
                        catchFailureMessages(
                                () -> createSource(lake).setFilter($("name").like("e%")).build()))
                .contains("filter the stream instead");
        SqlSession sql = new SqlSession(lake);
        assertThat(sql.queryString("SELECT count(*) FROM t WHERE id >= 150")).isEqualTo("60");
        assertThat(sql.set("parallelism.default", "1").queryRows("SELECT id FROM t LIMIT 3"))
                .hasSize(3);
        assertThat(sql.catchFailureMessages("SELECT count(*) FROM t"))
                .contains("Cannot read Parquet");
    }

    @OnEachCatalog
    void timeTravelReadsHistoricalRowsAndColumns(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(lake)
                        .set("table.local-time-zone", "America/New_York")
                        .execute("CREATE TABLE t (id BIGINT, name STRING)");
        SinkTestHarness.commitOnce(Events.newSink(lake), rangeIds(0, 2));
        SinkTestHarness.commitOnce(Events.newSink(lake), rangeIds(2, 5));
        sql.execute("ALTER TABLE t RENAME name TO label", "CALL sys.checkpoint()");
        for (int id = 0; id < 5; id++) {
            lake.querySql(
                    "UPDATE ducklake_snapshot SET snapshot_time = '2024-01-0%s 12:00:00.000500+02' WHERE snapshot_id = %s"
                            .formatted(id + 1, id));
        }
        String at = "t FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-0";

        assertThat(sql.queryRows("SELECT name FROM " + at + "3 05:00:00'"))
                .containsExactly("event 0", "event 1");
        assertThat(
                        sql.queryRows(
                                "SELECT count(*) FROM "
                                        + at
                                        + "4 04:59:59' UNION ALL SELECT count(*) FROM "
                                        + at
                                        + "4 05:00:00' UNION ALL SELECT count(*) FROM "
                                        + at
                                        + "2 09:00:00'"))
                .containsExactly("0", "2", "5");
        assertThat(
                        sql.queryRows(
                                "SELECT id FROM t EXCEPT SELECT id FROM "
                                        + at
                                        + "3 05:00:00' WHERE name <> 'event 0' EXCEPT SELECT id"
                                        + " FROM "
                                        + at
                                        + "4 05:00:00' WHERE id > 3"))
                .containsExactly("0", "2", "3");
        assertThat(sql.queryRows("SELECT * FROM " + at + "3 05:00:00'"))
                .containsExactly("0, event 0", "1, event 1");
        sql.execute("CREATE TABLE u (x INT)", "INSERT INTO u VALUES (1)");
        assertThat(
                        sql.queryRows(
                                "SELECT * FROM u FOR SYSTEM_TIME AS OF TIMESTAMP '2999-01-01"
                                        + " 00:00:00'"))
                .containsExactly("1");
        assertThat(sql.queryRows("SELECT label FROM t /*+ OPTIONS('scan.snapshot-id' = '2') */"))
                .containsExactly("event 0", "event 1");
        assertThat(sql.catchFailureMessages("SELECT * FROM " + at + "1 00:00:00'"))
                .contains("no snapshot as old as");
        assertThat(
                        readRows(
                                createSource(lake)
                                        .setSnapshotTime(Instant.parse("2024-01-03T11:00:00Z"))))
                .hasSize(2);
        assertThat(sql.execute("DROP TABLE t").queryRows("SELECT id FROM " + at + "3 05:00:00'"))
                .hasSize(2);
        assertThat(sql.queryRows("SELECT snapshot_id FROM `t$snapshots`"))
                .containsExactly("1", "2", "3", "4", "5", "8");
    }

    @Test
    void readAdvancesTheWatermarkAndKeepsItAcrossSplits() throws Exception {
        // The inlined rows are the first split, and the file is the second.
        SinkTestHarness.commitOnce(Events.newSink(sqlite), rangeIds(100, 110));
        SinkTestHarness.commitOnce(Events.newSink(sqlite).setInlineMaxRows(0), rangeIds(0, 100));
        WatermarkStrategy<Row> strategy = context -> new IdWatermarkGenerator();
        List<Long> watermarks =
                LocalFlink.newEnvironment(LocalFlink.newConfig(1))
                        .fromSource(createSource(sqlite).build(), strategy, "t")
                        .process(new CurrentWatermarkFunction())
                        .executeAndCollect(1_000);
        assertThat(watermarks).hasSize(110).isSorted().startsWith(Long.MIN_VALUE, 100L);
        assertThat(watermarks.subList(10, 110)).containsOnly(109L);
    }

    private static final class IdWatermarkGenerator implements WatermarkGenerator<Row> {
        @Override
        public void onEvent(Row row, long timestamp, WatermarkOutput output) {
            output.emitWatermark(new Watermark(row.<Long>getFieldAs("id")));
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput output) {}
    }

    private static final class CurrentWatermarkFunction extends ProcessFunction<Row, Long> {
        @Override
        public void processElement(Row row, Context context, Collector<Long> output) {
            output.collect(context.timerService().currentWatermark());
        }
    }

    /** Fails once, when a checkpoint has completed in the middle of a split. */
    private static final class FailOnceFunction
            implements MapFunction<Row, Row>, CheckpointListener {
        private static final AtomicInteger FAILURES = new AtomicInteger();
        private static final AtomicLong ROWS_AT_FAILURE = new AtomicLong();
        private long rows;
        private int checkpoints;

        @Override
        public Row map(Row row) throws InterruptedException {
            if (++rows % 500 == 0 && FAILURES.get() == 0) {
                Thread.sleep(10);
            }
            return row;
        }

        @Override
        public void notifyCheckpointComplete(long id) {
            if (rows > 0 && ++checkpoints == 2 && FAILURES.getAndIncrement() == 0) {
                ROWS_AT_FAILURE.set(rows);
                throw new IllegalStateException("Injected failure");
            }
        }
    }

    @Test
    void restartResumesWithinASplitOfALargeFile() throws Exception {
        Random random = new Random(1);
        int count = 600_000;
        SinkTestHarness.commitOnce(
                sqlite.configure(
                        DuckLakeSink.forType(
                                parseRowType("id BIGINT, a BIGINT, b BIGINT"),
                                (Long id) -> Row.of(id, random.nextLong(), random.nextLong()))),
                rangeIds(0, count));
        SinkTestHarness.commitOnce(
                sqlite.configure(
                        DuckLakeSink.forType(parseRowType("id BIGINT"), (Long id) -> Row.of(id))),
                rangeIds(count, count + 10));
        DuckLakeSource<Row> source = createSource(sqlite).setColumns("id").build();
        try (Lake lake = sqlite.open()) {
            Table table = TestLake.getTable(lake, "t");
            assertThat(
                            lake.newSnapshotResolver()
                                    .planSplits(
                                            table.uuid(),
                                            table.name(),
                                            source.getSnapshotId(),
                                            ScanSpec.of(table.columns()),
                                            2))
                    .hasSize(3);
        }
        sqlite.newMaintenance().flushInlinedData();
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(LocalFlink.newCheckpointingConfig(2));
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "t")
                .map(new FailOnceFunction())
                .returns(source.getProducedType())
                .sinkTo(
                        sqlite.configure(DuckLakeSink.forRow(source.getRowType()))
                                .setTableName("copy")
                                .build());
        env.execute();
        assertThat(FailOnceFunction.FAILURES).hasPositiveValue();
        assertThat(FailOnceFunction.ROWS_AT_FAILURE)
                .as("rows read by the failed subtask")
                .hasValueBetween(1, count - 1);
        assertThat(sqlite.readIds("copy").equals(rangeIds(0, count + 10)))
                .as("each row once")
                .isTrue();
    }
}
