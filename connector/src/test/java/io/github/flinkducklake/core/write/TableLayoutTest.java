package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.TimeZone;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;

/** The sink on tables that DuckDB has partitioned or sorted. */
@Tag("interop")
class TableLayoutTest {
    private static final RowType TYPE = parseRowType("id BIGINT, k STRING, pad STRING");

    private static DuckDbProcess createTable(TestLake lake, String layout) {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (id BIGINT, k VARCHAR, pad VARCHAR); ALTER TABLE t "
                                + layout);
        return lake.getDuckDb();
    }

    private static DuckLakeSinkBuilder<Row> createSink(TestLake lake) {
        return lake.configure(DuckLakeSink.forRow(TYPE)).setInlineMaxRows(0);
    }

    private static List<Row> createRows(
            long first, int count, LongFunction<String> key, int padding) {
        String pad = "x".repeat(padding);
        return LongStream.range(first, first + count)
                .mapToObj(id -> Row.of(id, key.apply(id), pad))
                .toList();
    }

    @OnEachCatalog
    void writePartitionsZonedTimestampsInUtc(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t (ts TIMESTAMPTZ); ALTER TABLE t SET PARTITIONED BY"
                                + " (year(ts), month(ts), day(ts), hour(ts))");
        TimeZone before = TimeZone.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone("Pacific/Auckland"));
        try {
            commitOnce(
                    lake.configure(DuckLakeSink.forRow(parseRowType("ts TIMESTAMP_LTZ(3)")))
                            .setInlineMaxRows(0),
                    List.of(Row.of(Instant.parse("2023-12-31T23:30:00Z"))));
        } finally {
            TimeZone.setDefault(before);
        }

        assertThat(lake.getDuckDb().queryString("SELECT parse_dirpath(filename) FROM t"))
                .endsWith("/t/year=2023/month=12/day=31/hour=23");
    }

    @OnEachCatalog
    void writePreservesPartitionValuesInvalidInPaths(TestLake lake) throws Exception {
        DuckDbProcess duckDb = createTable(lake, "SET PARTITIONED BY (k)");
        List<String> keys =
                Arrays.asList(
                        null,
                        "",
                        " ",
                        ".",
                        "..",
                        "../../up",
                        "/root",
                        "a/b",
                        "a\\b",
                        "a=b",
                        "%2F",
                        "*",
                        "[a]?",
                        "~+",
                        "A",
                        "a",
                        "\n",
                        "nul\0",
                        "nul\uFFFD",
                        "NULL",
                        Partition.NULL_IN_PATH,
                        "🦆",
                        "ü".repeat(200),
                        "z".repeat(100_000));
        List<Row> rows = createRows(0, 2 * keys.size(), id -> keys.get((int) id % keys.size()), 0);
        List<String> expected = CanonicalRows.formatRows(TYPE, rows);

        commitOnce(createSink(lake), rows.subList(0, keys.size()));
        commitOnce(
                createSink(lake).setInlineMaxRows(keys.size()),
                rows.subList(keys.size(), rows.size()));
        lake.flush("t");
        assertThat(CanonicalRows.readRows(duckDb, TYPE, "t")).isEqualTo(expected);
        assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesRemoved())
                .isEqualTo(2 * lake.countDataFiles());

        assertThat(CanonicalRows.readRows(duckDb, TYPE, "t")).isEqualTo(expected);
        Path table = lake.getDataDirectory().resolve("main/t");
        assertThat(duckDb.queryColumn("SELECT DISTINCT filename FROM t"))
                .allSatisfy(file ->
                        assertThat(table)
                                .isIn(
                                        Path.of(file).toRealPath().getParent(),
                                        Path.of(file).toRealPath().getParent().getParent()));
        for (String key : keys) {
            if (key != null && !key.contains("\0")) {
                assertThat(
                                duckDb.queryLong(
                                        "SELECT count(id) FROM t WHERE k = "
                                                + SqlQuoting.quoteLiteral(key)))
                        .as("%.20s", key)
                        .isEqualTo(2);
            }
        }
    }

    @OnEachCatalog
    void writeFlushAndMergeSortEachFile(TestLake lake) throws Exception {
        DuckDbProcess duckDb =
                createTable(
                        lake,
                        "SET PARTITIONED BY (bucket(2, id)); ALTER TABLE t SET SORTED BY (lower(k)"
                                + " DESC NULLS FIRST, id)");
        LongFunction<String> key =
                id -> id % 7 == 0 ? null : (id % 2 == 0 ? "a" : "B") + id * 31 % 100;
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake), 2, null)) {
            // The writers sort the first commit's files, and the aggregator those of the second.
            job.commit(createRows(0, 30_000, key, 500)).commit(createRows(30_000, 500, key, 0));
        }
        duckDb.query(
                "INSERT INTO t VALUES (-1, 'a', ''), (-2, 'B', ''), (-3, NULL, ''), (-4, 'c', ''),"
                        + " (-5, 'A', '')");
        assertThat(lake.flush("t").getRowCount()).isEqualTo(5);
        String unsortedRowsQuery =
                """
                SELECT count(*), count(*) FILTER (file_row_number + 1 <> expected) FROM (
                    SELECT file_row_number,
                        row_number() OVER (PARTITION BY filename ORDER BY lower(k) DESC NULLS FIRST, id) AS expected FROM t)\
                """;
        assertThat(duckDb.query(unsortedRowsQuery).get(0)).containsExactly("30505", "0");

        lake.runAction(MaintenanceAction.MERGE);

        assertThat(lake.countDataFiles()).isEqualTo(2);
        assertThat(duckDb.query(unsortedRowsQuery).get(0)).containsExactly("30505", "0");
    }

    @OnEachCatalog
    void writeCombinesSmallPartitionsAcrossWriters(TestLake lake) throws Exception {
        DuckDbProcess duckDb = createTable(lake, "SET PARTITIONED BY (k)");
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake), 4, null)) {
            job.write(createRows(0, 21_000, id -> "small" + id % 21, 4_000))
                    .commit(createRows(21_000, 4_000, id -> "large", 4_000));
        }

        assertThat(lake.countDataFiles()).isEqualTo(21 + 4);
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 25_000));
        assertThat(
                        duckDb.queryLong(
                                "SELECT count(id) FROM t WHERE NOT contains(filename, '/k=' || k ||"
                                        + " '/')"))
                .isZero();
    }

    @OnEachCatalog
    void commitAppliesPartitionKeysChangedDuringJob(TestLake lake) throws Exception {
        DuckDbProcess duckDb = createTable(lake, "SET PARTITIONED BY (k)");
        LongFunction<String> key = id -> "k" + id % 3;
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createSink(lake).setInlineMaxRows(10), 2, null)) {
            job.write(createRows(0, 30, key, 0));
            SinkTestHarness.Checkpoint pending = job.takeCheckpoint();
            duckDb.query("ALTER TABLE t SET PARTITIONED BY (bucket(4, id))");
            job.completeCheckpoint(pending);
            job.commit(createRows(30, 30, key, 0)).commit(createRows(60, 5, key, 0));
            lake.flush("t");

            // DuckDB would skip a file whose first partition value is not the bucket of the id.
            for (long id = 0; id < 65; id += 4) {
                assertThat(duckDb.queryLongs("SELECT id FROM t WHERE id = " + id))
                        .containsExactly(id);
            }
            assertThat(
                            duckDb.queryLong(
                                    "SELECT count(id) FROM t WHERE contains(filename, '/t/bucket='"
                                            + " || (murmur3_32(id) & 2147483647) % 4 || '/')"))
                    .isEqualTo(65);

            duckDb.query(
                    "ALTER TABLE t ADD COLUMN region VARCHAR DEFAULT 'eu'; ALTER TABLE t SET"
                            + " PARTITIONED BY (region)");
            job.commit(createRows(65, 30, key, 0));
            assertThat(
                            duckDb.queryLongs(
                                    "SELECT id FROM t WHERE contains(filename, '/t/region=eu/') AND"
                                            + " region = 'eu' ORDER BY id"))
                    .isEqualTo(Events.rangeIds(65, 95));

            duckDb.query("ALTER TABLE t RESET PARTITIONED BY");
            job.commit(createRows(95, 30, key, 0));
        }
        lake.runAction(MaintenanceAction.MERGE);
        duckDb.query("CALL ducklake_merge_adjacent_files('lake')");
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 125));
    }

    @OnEachCatalog
    void refreshUpdatesLayoutAndKeepsColumns(TestLake lake) throws Exception {
        DuckDbProcess duckDb = createTable(lake, "SET PARTITIONED BY (k)");
        try (Lake openLake = lake.open()) {
            Table old = TestLake.getTable(openLake, "t");
            duckDb.query(
                    "ALTER TABLE t ADD COLUMN later INT; ALTER TABLE t SET PARTITIONED BY"
                            + " (bucket(4, id)); ALTER TABLE t SET SORTED BY (k)");

            Table refreshed = new TableRefresher(lake::open, Duration.ZERO).refresh(old);

            assertThat(refreshed.layout())
                    .isEqualTo(TestLake.getTable(openLake, "t").layout())
                    .isNotEqualTo(old.layout());
            assertThat(refreshed.columns()).isEqualTo(old.columns());
            assertThat(new TableRefresher(lake::open, Duration.ofDays(1)).refresh(old))
                    .isSameAs(old);
        }
    }
}
