package io.github.flinkducklake.core.metadata;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;

/** Checks statistics through a DuckDB process that stays attached, and so may cache them. */
@Tag("interop")
class ColumnStatsTest {
    private static DuckLakeSinkBuilder<Row> createRowSink(TestLake lake, String fields) {
        return lake.configure(DuckLakeSink.forRow(parseRowType(fields)));
    }

    @OnEachCatalog
    void filterFindsInlinedMinimumMaximumAndFirstNull(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createRowSink(lake, "n INT, s STRING"))) {
            job.commit(List.of(Row.of(5, "m"), Row.of(6, "n")));
            for (Row row :
                    List.of(
                            Row.of(-10, "a"),
                            Row.of(100, "\uFFFD"),
                            Row.of(7, "🦆"),
                            Row.of(null, null))) {
                StatisticsAssertions.assertFiltersMatchFullScan(
                        lake.getDuckDb(), "t", List.of("n", "s"));
                job.commit(List.of(row));
            }
        }
        StatisticsAssertions.assertFiltersMatchFullScan(lake.getDuckDb(), "t", List.of("n", "s"));
        assertThat(lake.getDuckDb().queryColumn("SELECT n FROM t ORDER BY n LIMIT 9"))
                .containsExactly("-10", "5", "6", "7", "100", null);
        assertThat(lake.querySql("SELECT min_value || max_value FROM ducklake_table_column_stats"))
                .containsExactlyInAnyOrder("-10100", "a🦆");
    }

    @OnEachCatalog
    void commitKeepsRowIdsUniqueBetweenDuckDbInserts(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            for (long i = 0; i < 20; i += 2) {
                job.commit(List.of(i));
                lake.getDuckDb().query("INSERT INTO t VALUES (" + (i + 1) + ", 'duck')");
            }
        }
        assertThat(lake.getDuckDb().queryLongs("SELECT rowid FROM t ORDER BY id"))
                .isEqualTo(rangeIds(0, 20));
    }

    @OnEachCatalog
    void filterFindsNanFromEitherWriter(TestLake lake) throws Exception {
        commitOnce(
                createRowSink(lake, "x DOUBLE").setInlineMaxRows(0),
                List.of(Row.of(1.0), Row.of(Double.NaN)));
        DuckDbProcess duckdb = lake.getDuckDb();
        assertThat(duckdb.queryColumn("FROM t WHERE x <> 1")).containsExactly("nan");
        assertThat(duckdb.queryColumn("FROM t WHERE x > 5")).containsExactly("nan");

        // An inlined insert by DuckDB clears the column's contains_nan statistic.
        duckdb.query(
                "CREATE TABLE u AS SELECT if(range = 0, 'nan', '1')::DOUBLE AS x FROM range(20)");
        duckdb.query("INSERT INTO u VALUES (2)");
        commitOnce(createRowSink(lake, "x DOUBLE").setTableName("u"), List.of(Row.of(3.0)));
        assertThat(duckdb.queryColumn("FROM u WHERE x > 5")).containsExactly("nan");
    }

    @OnEachCatalog
    void filterFindsUnboundedValuesAfterLaterInserts(TestLake lake) throws Exception {
        String unbounded = "ü".repeat(500);
        commitOnce(createRowSink(lake, "s STRING"), List.of(Row.of(unbounded), Row.of("a\0")));
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("INSERT INTO t VALUES ('m')");
        duckdb.query("CREATE TABLE u AS SELECT repeat('ü', 500) AS s FROM range(20)");
        commitOnce(createRowSink(lake, "s STRING").setTableName("u"), List.of(Row.of("m")));

        assertThat(duckdb.queryLong("SELECT count(*) FROM t WHERE s > 'x' OR s < 'b'"))
                .isEqualTo(2);
        assertThat(duckdb.queryLong("SELECT count(*) FROM u WHERE s > 'x'")).isEqualTo(20);
    }

    @OnEachCatalog
    void filterFindsValuesInAPreviouslyNullColumn(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createRowSink(lake, "n INT, s ROW<a INT>"))) {
            job.commit(List.of(Row.of(null, null)));
            StatisticsAssertions.assertFiltersMatchFullScan(
                    lake.getDuckDb(), "t", List.of("n", "s.a"));
            job.commit(List.of(Row.of(5, Row.of(5))));
            lake.getDuckDb().query("INSERT INTO t VALUES (9, {'a': 9})");
        }
        StatisticsAssertions.assertFiltersMatchFullScan(lake.getDuckDb(), "t", List.of("n", "s.a"));
    }

    @OnEachCatalog
    void commitPromotesFloatBoundsToDoubleExactly(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createRowSink(lake, "x FLOAT").setInlineMaxRows(0))) {
            lake.getDuckDb().query("ALTER TABLE t ALTER x TYPE DOUBLE");
            job.commit(List.of(Row.of(0.1f)));
        }
        assertThat(lake.getDuckDb().queryLong("SELECT count(*) FROM t WHERE x > 0.1::DOUBLE"))
                .isOne();
    }

    @OnEachCatalog
    void filterFindsAFloatEqualToAFileBound(TestLake lake) throws Exception {
        commitOnce(
                createRowSink(lake, "x FLOAT").setInlineMaxRows(0),
                List.of(Row.of(-3.8602024e36f), Row.of(1e-5f)));
        StatisticsAssertions.assertFiltersMatchFullScan(lake.getDuckDb(), "t", List.of("x"));

        // Evaluates DuckDB's pruning condition directly, because a file per bound is too slow.
        Random random = new Random(1);
        for (LakeType type : List.of(LakeType.of(TypeId.FLOAT32), LakeType.of(TypeId.FLOAT64))) {
            List<String> values =
                    Stream.generate(() ->
                                    "'"
                                            + random.nextGaussian()
                                                    * Math.pow(10, random.nextInt(-6, 19))
                                            + "'::"
                                            + type.toSql())
                            .limit(1500)
                            .toList();
            List<String> conditions = new ArrayList<>();
            for (String text : lake.getDuckDb().queryColumn("SELECT unnest(" + values + ")")) {
                ColumnBounds bounds = ColumnBounds.parse(type, text, text).widenForPruning();
                conditions.add(
                        "%s BETWEEN '%s'::%4$s AND '%s'::%4$s"
                                .formatted(
                                        text,
                                        bounds.formatMin(),
                                        bounds.formatMax(),
                                        type.toSql()));
            }
            List<String> results =
                    lake.getDuckDb().queryColumn("SELECT unnest(" + conditions + ")");
            assertThat(
                            IntStream.range(0, values.size())
                                    .filter(i -> !results.get(i).equals("true"))
                                    .mapToObj(conditions::get))
                    .isEmpty();
        }
    }

    @OnEachCatalog
    void commitContinuesAfterDuckDbWritesAndCompacts(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(10))) {
            job.commit(rangeIds(0, 50)).commit(rangeIds(50, 55)).commit(rangeIds(55, 100));
            DuckDbProcess duckdb = lake.getDuckDb();
            List<List<String>> rowIds = duckdb.query("SELECT id, rowid FROM t ORDER BY id");
            lake.flush("t");
            duckdb.query("CHECKPOINT lake");
            assertThat(lake.countDataFiles()).isOne();
            assertThat(duckdb.query("SELECT id, rowid FROM t ORDER BY id")).isEqualTo(rowIds);

            duckdb.query("DELETE FROM t WHERE id < 20; UPDATE t SET name = 'new' WHERE id = 52");
            duckdb.query("CHECKPOINT lake");
            job.commit(rangeIds(100, 105));
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(20, 105));
            StatisticsAssertions.assertFiltersMatchFullScan(
                    lake.newDuckDb(), "t", List.of("id", "name"));
        }
    }
}
