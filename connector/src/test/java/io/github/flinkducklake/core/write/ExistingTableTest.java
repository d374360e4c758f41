package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.sink.ExactlyOnceTest.assertFailsWithoutRestart;
import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;

/** Writes to tables that DuckDB created, or that DuckDB alters while a job runs. */
@Tag("interop")
class ExistingTableTest {
    private static DuckLakeSinkBuilder<Row> createRowSink(TestLake lake, String fields) {
        return lake.configure(DuckLakeSink.forRow(parseRowType(fields)));
    }

    /** Writes {@code row} inlined and to a file, and checks both before and after a flush. */
    private static void assertWrites(
            TestLake lake, String fields, Row row, String select, String... expected)
            throws Exception {
        commitOnce(createRowSink(lake, fields), List.of(row));
        assertThat(lake.countInlinedRows()).isOne();
        commitOnce(createRowSink(lake, fields).setInlineMaxRows(0), List.of(row));
        List<String> values = Arrays.asList(expected);
        assertThat(lake.getDuckDb().query("SELECT " + select + " FROM t"))
                .isEqualTo(List.of(values, values));
        lake.flush("t");
        assertThat(lake.getDuckDb().query("SELECT " + select + " FROM t"))
                .isEqualTo(List.of(values, values));
    }

    @OnEachCatalog
    void writeMatchesColumnsByNameAndFillsDefaults(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t (
                            name VARCHAR, "ID" BIGINT NOT NULL, note VARCHAR DEFAULT 'it''s', ok BOOLEAN DEFAULT true,
                            day DATE DEFAULT '2024-1-2', till TIMESTAMP DEFAULT 'infinity', seen TIMESTAMPTZ DEFAULT now(),
                            u UUID DEFAULT uuid(), raw BLOB DEFAULT 'a\\x00', big UBIGINT DEFAULT 7, small UTINYINT DEFAULT 8,
                            span INTERVAL DEFAULT '2 months 3 days', zoned TIMETZ DEFAULT '01:02:03+00', tags INT[]);
                        ALTER TABLE t ADD COLUMN changed INT DEFAULT 1;
                        ALTER TABLE t ALTER changed SET DEFAULT 2
                        """);
        assertWrites(
                lake,
                "id BIGINT, NAME STRING",
                Row.of(1L, "a"),
                "* EXCLUDE (seen, u), seen > now() - INTERVAL 1 HOUR",
                "a",
                "1",
                "it's",
                "true",
                "2024-01-02",
                "infinity",
                "a\\x00",
                "7",
                "8",
                "2 months 3 days",
                "01:02:03+00",
                null,
                "2",
                "true");
        assertThat(lake.getDuckDb().queryLong("SELECT count(DISTINCT u) FROM t")).isEqualTo(2);
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "t", List.of("note", "ok", "till", "u", "big", "changed"));
    }

    @OnEachCatalog
    void writePromotesValuesToWiderColumns(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t (a BIGINT, b DOUBLE, c DOUBLE, d DECIMAL(20, 4), e DECIMAL(12, 2), f TIMESTAMP,
                            g TIMESTAMP_NS, h TIMESTAMP_MS, i TIMESTAMP_S, j UUID, k JSON, l STRUCT(x INT, y BIGINT[], z INT))
                        """);
        LocalDateTime time = LocalDateTime.parse("1969-12-31T23:59:59.123");
        assertWrites(
                lake,
                "a TINYINT, b FLOAT, c INT, d DECIMAL(5, 2), e INT, f DATE, g TIMESTAMP(3), h"
                        + " TIMESTAMP(3), i TIMESTAMP(0), j STRING, k STRING, l ROW<Y ARRAY<INT>, x"
                        + " INT>",
                Row.of(
                        (byte) -1,
                        0.1f,
                        3,
                        new BigDecimal("-1.5"),
                        Integer.MAX_VALUE,
                        LocalDate.of(2024, 2, 29),
                        time,
                        time,
                        time.withNano(0),
                        "0DDF9104EF9E43A8BE020BE71A40E60C",
                        "{\"a\": [1]}",
                        Row.of(new int[] {1, 2}, 3)),
                "*",
                "-1",
                "0.10000000149011612",
                "3.0",
                "-1.5000",
                "2147483647.00",
                "2024-02-29 00:00:00",
                "1969-12-31 23:59:59.123",
                "1969-12-31 23:59:59.123",
                "1969-12-31 23:59:59",
                "0ddf9104-ef9e-43a8-be02-0be71a40e60c",
                "{\"a\": [1]}",
                "{'x': 3, 'y': [1, 2], 'z': NULL}");
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "t", List.of("a", "b", "d", "f", "g", "h", "i", "j", "l.z"));

        for (String bad : List.of("{\"a\": ", "1 2", "", "\"\\ud800\"")) {
            assertFailsWithoutRestart(
                    () -> commitOnce(createRowSink(lake, "k STRING"), List.of(Row.of(bad))),
                    "'k'",
                    "not JSON");
        }
        assertFailsWithoutRestart(
                () -> commitOnce(createRowSink(lake, "j STRING"), List.of(Row.of("x"))),
                "'j'",
                "not a UUID");
    }

    @OnEachCatalog
    void buildRejectsAnIncompatibleTable(TestLake lake) {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t (id INT NOT NULL, ts TIMESTAMP_MS, d DECIMAL(5, 2), f FLOAT, s STRUCT(a INT));
                        CREATE VIEW v AS SELECT 1 AS id
                        """);
        for (String column :
                List.of(
                        "ts TIMESTAMP(6)",
                        "ts TIMESTAMP_LTZ(3)",
                        "d DECIMAL(5, 3)",
                        "d INT",
                        "f INT",
                        "f DOUBLE",
                        "s STRING")) {
            assertThatThrownBy(createRowSink(lake, "id INT, " + column)::build)
                    .hasMessageContainingAll(
                            "'" + column.split(" ")[0] + "'", "main.t", "cannot hold", "Cast");
        }
        assertThatThrownBy(createRowSink(lake, "id INT, s ROW<b INT>")::build)
                .hasMessageContaining("no column 's.b'");
        assertThatThrownBy(createRowSink(lake, "f FLOAT")::build)
                .hasMessageContainingAll("'id'", "NOT NULL");

        assertThatThrownBy(newSink(lake).setTableName("V")::build)
                .hasMessageContaining("is a view");
    }

    @OnEachCatalog
    void commitEnforcesNotNullAddedWhileRunning(TestLake lake) throws Exception {
        lake.getDuckDb().query("CREATE TABLE t (id BIGINT, name VARCHAR)");
        for (int inlineLimit : List.of(10, 0)) {
            try (SinkTestHarness<Row> job =
                    new SinkTestHarness<>(
                            createRowSink(lake, "id BIGINT, name STRING")
                                    .setInlineMaxRows(inlineLimit))) {
                job.commit(List.of(Row.of(1L, "a")));
                lake.getDuckDb().query("ALTER TABLE t ALTER name SET NOT NULL");
                job.commit(List.of(Row.of(2L, "b")));
                assertFailsWithoutRestart(
                        () -> job.commit(List.of(Row.of(3L, null))), "'name'", "NOT NULL");
            }
            lake.getDuckDb().query("ALTER TABLE t ALTER name DROP NOT NULL");
        }
        assertThat(lake.readIds("t")).containsExactly(1L, 1L, 2L, 2L);
    }

    @OnEachCatalog(withDuckDbFile = true)
    void commitAdaptsRowsToConcurrentSchemaChanges(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        DuckLakeSinkBuilder<Row> sink =
                createRowSink(lake, "id INT, name STRING, dropped INT, s ROW<a INT>")
                        .setInlineMaxRows(1);
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink)) {
            job.commit(List.of(Row.of(1, "a", 0, Row.of(1))));
            for (String change :
                    List.of(
                            "ADD COLUMN extra INT DEFAULT 7",
                            "RENAME name TO label",
                            "ALTER id TYPE BIGINT",
                            "DROP COLUMN dropped",
                            "ADD COLUMN s.b INT",
                            "ADD COLUMN name VARCHAR",
                            "RENAME TO u")) {
                duckdb.query("ALTER TABLE t " + change);
            }
            job.commit(List.of(Row.of(2, "b", 0, Row.of(2))));
            job.commit(List.of(Row.of(3, "c", 0, null), Row.of(4, "d", 0, Row.of(4))));
        }
        List<String> expected =
                List.of(
                        "1 a {'a': 1, 'b': NULL} 7",
                        "2 b {'a': 2, 'b': NULL} 7",
                        "3 c 7",
                        "4 d {'a': 4, 'b': NULL} 7");
        String query =
                "SELECT concat_ws(' ', id, label, s::VARCHAR, extra, name) FROM u ORDER BY id";
        assertThat(duckdb.queryColumn(query)).isEqualTo(expected);
        assertThat(lake.flush("u").getFilesWritten()).isEqualTo(2);
        assertThat(duckdb.queryColumn(query)).isEqualTo(expected);
        duckdb.query("CHECKPOINT lake");
        assertThat(lake.newDuckDb().queryColumn(query)).isEqualTo(expected);
        StatisticsAssertions.assertFiltersMatchFullScan(
                duckdb, "u", List.of("id", "label", "extra", "name", "s.a"));
    }

    @OnEachCatalog
    void restoreKeepsTableAndColumnIdsAfterRenames(TestLake lake) throws Exception {
        SinkTestHarness.Checkpoint checkpoint;
        DuckLakeSink<Long> running = newSink(lake).build();
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(running, 1, null)) {
            checkpoint = job.completeCheckpoint(job.write(rangeIds(0, 1)).takeCheckpoint());
        }
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("ALTER TABLE t RENAME name TO label; ALTER TABLE t ADD COLUMN name VARCHAR");
        duckdb.query("ALTER TABLE t RENAME TO u; CREATE TABLE t (other INT)");
        for (long id = 1; id < 9; id += 4) {
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(running, 4, checkpoint)) {
                checkpoint =
                        job.completeCheckpoint(job.write(rangeIds(id, id + 4)).takeCheckpoint());
            }
        }
        assertThat(
                        duckdb.queryLongs(
                                "SELECT id FROM u WHERE label = 'event ' || id AND name IS NULL"
                                        + " ORDER BY id"))
                .isEqualTo(rangeIds(0, 9));

        // A rebuilt job resolves its table and column names against the current schema.
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setTableName("u"), 1, checkpoint)) {
            checkpoint = job.completeCheckpoint(job.write(rangeIds(9, 10)).takeCheckpoint());
        }
        assertThat(duckdb.queryLongs("SELECT id FROM u WHERE name IS NOT NULL"))
                .containsExactly(9L);

        duckdb.query("DROP TABLE u");
        SinkTestHarness.Checkpoint last = checkpoint;
        assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(newSink(lake).setTableName("u"), 1, last),
                "The table was dropped");
    }

    @OnEachCatalog
    void commitReplacesAStaleOrMissingInlinedTable(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("CREATE TABLE stale (id BIGINT)");
        duckdb.query("CALL lake.set_option('data_inlining_row_limit', 0)");
        duckdb.query("CREATE TABLE missing (id BIGINT)");
        for (String table : List.of("stale", "missing")) {
            duckdb.query("ALTER TABLE " + table + " ADD COLUMN name VARCHAR; FROM " + table);
            commitOnce(newSink(lake).setTableName(table).setInlineMaxRows(10), rangeIds(0, 1));
            assertThat(duckdb.queryColumn("SELECT name FROM " + table)).containsExactly("event 0");
            assertThat(lake.newDuckDb().queryColumn("SELECT name FROM " + table))
                    .containsExactly("event 0");
        }
        assertThat(lake.countInlinedRows()).isEqualTo(2);
    }

    @OnEachCatalog
    void writeAppliesLakeOptionsAtTheirScope(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, name VARCHAR); CREATE TABLE u (id BIGINT, name"
                        + " VARCHAR)");
        duckdb.query("CALL lake.set_option('data_inlining_row_limit', 2)");
        duckdb.query("CALL lake.set_option('parquet_compression', 'gzip', table_name => 't')");
        duckdb.query("CALL lake.set_option('target_file_size', '100KB', table_name => 'u')");
        duckdb.query("CALL lake.set_option('parquet_row_group_size', 20000, table_name => 'u')");
        commitOnce(newSink(lake), rangeIds(0, 3));
        commitOnce(newSink(lake).setTableName("u"), rangeIds(0, 900_000));

        String codecs = "SELECT DISTINCT compression FROM parquet_metadata('%s/main/%s/*')";
        assertThat(duckdb.queryColumn(codecs.formatted(lake.getDataDirectory(), "t")))
                .containsExactly("GZIP");
        assertThat(duckdb.queryColumn(codecs.formatted(lake.getDataDirectory(), "u")))
                .containsExactly("ZSTD");
        assertThat(lake.countDataFiles()).isGreaterThan(2);
        assertThat(duckdb.queryLong("SELECT count(*) FROM u WHERE id = rowid")).isEqualTo(900_000);

        duckdb.query("CALL lake.set_option('require_commit_message', true)");
        assertThatThrownBy(newSink(lake)::build).hasMessageContaining("'sink.commit.message'");
    }

    @OnEachCatalog
    void writeLeavesAnOmittedVariantColumnNull(TestLake lake) throws Exception {
        lake.getDuckDb().query("CREATE TABLE t (id BIGINT, v VARIANT, name VARCHAR)");
        commitOnce(newSink(lake), rangeIds(0, 2));
        assertThat(lake.getDuckDb().queryLongs("SELECT id FROM t WHERE v IS NULL ORDER BY id"))
                .isEqualTo(rangeIds(0, 2));
    }
}
