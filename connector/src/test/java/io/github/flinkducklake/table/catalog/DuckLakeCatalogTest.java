package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** DDL statements and procedure calls in the Flink catalog. */
class DuckLakeCatalogTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake sqlite = new TestLake(CatalogKind.SQLITE);

    @Test
    void queriesTreatAMissingLakeAsEmpty() {
        SqlSession sql = new SqlSession(sqlite);
        assertThat(sql.queryRows("SHOW DATABASES")).containsExactly("main");
        assertThat(sql.queryRows("SHOW TABLES")).isEmpty();
        sql.execute("DROP TABLE IF EXISTS t", "DROP DATABASE IF EXISTS d");
        assertThat(sql.catchFailureMessages("SELECT * FROM t")).contains("not found");
        assertThat(sqlite.getDirectory()).isEmptyDirectory();
    }

    @OnEachCatalog
    void showCreateTableRoundTrips(TestLake lake) {
        new SqlSession(lake)
                .execute(
                        """
                        CREATE TABLE `it's.odd` (id BIGINT COMMENT 'it''s the key', twice AS id * 2 COMMENT 'derived', kind VARCHAR(10), ts TIMESTAMP_LTZ(3),
                          bag MULTISET<STRING>, r ROW<`a b` CHAR(2), t TIME(3)>, `order` INT,
                          WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (id) NOT ENFORCED)
                        COMMENT 'about it' PARTITIONED BY (kind)
                        WITH ('partitioned-by' = 'MONTH(ts), bucket(4, `id`)', 'sorted-by' = 'ts desc, `order` nulls first, lower(kind)',
                          'target_file_size' = '64MB', 'sink.inline.max-rows' = '5')
                        """);
        SqlSession sql = new SqlSession(lake);
        String createStatement = sql.queryString("SHOW CREATE TABLE `it's.odd`");
        assertThat(createStatement)
                .contains(
                        "VARCHAR(10)",
                        "TIMESTAMP(3) WITH LOCAL",
                        "MULTISET",
                        "CHAR(2)",
                        "'it''s the key'",
                        "`twice` AS",
                        "WATERMARK",
                        "PRIMARY KEY (`id`)",
                        "'about it'",
                        "PARTITIONED BY (`kind`)",
                        "'kind, month(ts), bucket(4, id)'",
                        "'ts DESC, order NULLS FIRST, lower(kind)'",
                        "'64000000'",
                        "'sink.inline.max-rows' = '5'")
                .doesNotContain(lake.getCatalogUri(), "maintenance");
        sql.execute("DROP TABLE `it's.odd`", createStatement);
        assertThat(sql.queryString("SHOW CREATE TABLE `it's.odd`")).isEqualTo(createStatement);
        assertThat(sql.queryRows("DESCRIBE `it's.odd`")).hasSize(7);
        if (CatalogKind.INTEROP) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query("INSERT INTO \"it's.odd\" (id, kind) SELECT range, 'k' FROM range(20)");
            assertThat(
                            duckdb.queryColumn(
                                    "SELECT comment FROM duckdb_tables() WHERE database_name ="
                                        + " 'lake' UNION ALL SELECT comment FROM duckdb_columns()"
                                        + " WHERE database_name = 'lake' AND comment IS NOT NULL"))
                    .containsExactlyInAnyOrder("about it", "it's the key");
            assertThat(sql.queryString("SELECT sum(twice) FROM `it's.odd`")).isEqualTo("380");
        }
    }

    @Tag("interop")
    @OnEachCatalog
    void databaseStatementsApplyToSchemas(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE DATABASE `Sa\"les` COMMENT 'mine' WITH"
                                        + " ('parquet_compression' = 'snappy')",
                                "CREATE TABLE `sa\"LES`.t (id BIGINT)");
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE VIEW \"Sa\"\"les\".v AS SELECT 1 AS one; CREATE MACRO \"Sa\"\"les\".m(x) AS"
                        + " x + 1");
        assertThat(sql.queryRows("SHOW DATABASES")).containsExactly("Sa\"les", "main");
        assertThat(
                        sql.getTableEnvironment()
                                .getCatalog("lake")
                                .orElseThrow()
                                .getDatabase("Sa\"les")
                                .getComment())
                .isEqualTo("mine");
        assertThat(sql.queryRows("SELECT * FROM `Sa\"les`.`t$options`"))
                .containsExactly("parquet_compression, snappy, schema");
        assertThat(sql.queryRows("SHOW VIEWS IN `Sa\"les`")).containsExactly("v");
        assertThat(sql.catchFailureMessages("CREATE TABLE `Sa\"les`.V (id INT)"))
                .contains("is a view of DuckDB's");
        assertThat(sql.catchFailureMessages("DROP DATABASE `Sa\"les`")).contains("not empty");
        long snapshotCount = lake.countSnapshots();
        sql.execute("DROP DATABASE `Sa\"les` CASCADE");
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount + 1);
        assertThat(
                        duckdb.queryColumn(
                                "SELECT schema_name FROM duckdb_schemas() WHERE database_name ="
                                        + " 'lake'"))
                .containsExactly("main");
        assertThat(
                        duckdb.queryString(
                                "SELECT changes FROM lake.snapshots() ORDER BY snapshot_id DESC"
                                        + " LIMIT 1"))
                .contains("schemas_dropped", "tables_dropped", "views_dropped", "macros_dropped");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '~',
            textBlock =
                    """
                    CREATE VIEW v AS SELECT * FROM t                                | CREATE TEMPORARY VIEW
                    UPDATE t SET n = 1                                              | upserts, or run the statement in DuckDB
                    DELETE FROM t WHERE n = 1                                       | upserts, or run the statement in DuckDB
                    DELETE FROM t WHERE n IN (SELECT n FROM t)                      | upserts, or run the statement in DuckDB
                    CREATE TABLE T (a INT)                                          | already exists
                    CREATE TABLE nowhere.u (a INT)                                  | does not exist
                    CREATE TABLE u (a INT) WITH ('connector' = 'kafka', 'a' = 'b')  | CREATE TEMPORARY TABLE
                    CREATE TABLE u (a INT) WITH ('password' = 'x')                  | cannot have 'password'
                    CREATE TABLE u (a INT) WITH ('sink.inline' = '1')               | sink.inline.max-rows
                    CREATE TABLE u (a INT) WITH ('sink.parallelism' = 'many')       | sink.parallelism
                    CREATE TABLE u (a INT) WITH ('target_file_size' = 'big')        | such as 128MB
                    CREATE TABLE u (a INT) WITH ('expire_older_than' = '1 day')     | sys.set_option
                    CREATE TABLE u (a INT) WITH ('partitioned-by' = 'week(a)')      | is not a valid partition key
                    CREATE TABLE u (a INT) WITH ('partitioned-by' = 'month(a)')     | cannot partition by month
                    CREATE TABLE u (a INT) WITH ('sorted-by' = 'b')                 | cannot be sorted by b
                    CREATE TABLE u (a INT) WITH ('sorted-by' = 'a); DROP TABLE (x') | unbalanced parentheses
                    CREATE TABLE u (a INT) WITH ('sorted-by' = 'a + (SELECT 1)')    | cannot contain SELECT
                    CREATE TABLE u (a INT) DISTRIBUTED BY (a)                       | bucket(8, column)
                    CREATE TABLE u (a INT, m INT METADATA)                                 | Remove METADATA
                    CREATE TABLE u (a INT, A INT)                                   | differ only in case
                    ALTER TABLE t ADD N INT                                         | has a column 'N' already
                    ALTER TABLE t ADD x INT FIRST                                   | at the end
                    ALTER TABLE t ADD x INT NOT NULL                                | Leave it nullable
                    ALTER TABLE t MODIFY s STRING NOT NULL                          | Leave it nullable
                    ALTER TABLE t MODIFY n SMALLINT                                 | with a CAST
                    ALTER TABLE t MODIFY n STRING                                   | with a CAST
                    ALTER TABLE t MODIFY s VARCHAR(1)                               | with a CAST
                    ALTER TABLE t MODIFY ts TIMESTAMP(9)                            | with a CAST
                    ALTER TABLE t MODIFY r ROW<b INT>                               | must stay [a]
                    ALTER TABLE t DROP n                                            | Change 'sorted-by'
                    ALTER TABLE t DROP ts                                           | Change 'partitioned-by'
                    ALTER TABLE t SET ('partitioned-by' = 'bucket(4, n)')           | REPLACE TABLE
                    INSERT INTO `t$files` SELECT * FROM `t$files`                   | system table
                    SELECT * FROM t /*+ OPTIONS('scan.snapshot-id' = '99') */       | no snapshot 99
                    SELECT * FROM t /*+ OPTIONS('catalog' = 'sqlite:other') */      | cannot have 'catalog'
                    SELECT * FROM `t$snapshot_0`                                    | no table main.t at snapshot 0
                    SHOW PARTITIONS t                                               | $files
                    CREATE FUNCTION f AS 'a.B'                                      | TEMPORARY FUNCTION
                    """)
    void unsupportedStatementFailsWithoutASnapshot(String statement, String message)
            throws Exception {
        SqlSession sql =
                new SqlSession(sqlite)
                        .execute(
                                "CREATE TABLE t (n INT, s STRING, ts TIMESTAMP(6), r ROW<a INT>)"
                                    + " WITH ('partitioned-by' = 'year(ts)', 'sorted-by' = 'n')");
        SinkTestHarness.commitOnce(
                sqlite.configure(DuckLakeSink.forRow(parseRowType("n INT, ts TIMESTAMP(6)"))),
                List.of(Row.of(1, LocalDateTime.of(9999, 1, 1, 0, 0))));
        long snapshotCount = sqlite.countSnapshots();
        assertThat(sql.catchFailureMessages(statement)).contains(message);
        assertThat(sqlite.countSnapshots()).isEqualTo(snapshotCount);
    }

    @Tag("interop")
    @OnEachCatalog
    void alterFloatToDoubleDropsOldBounds(TestLake lake) {
        assumeTrue(DuckDbProcess.IS_DUCKDB_2);
        lake.withFormatVersion("1.1");
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t AS SELECT 0.1::FLOAT AS x, {'y': 0.1::FLOAT} AS r FROM range(20);"
                        + " FROM t WHERE x > 0");
        SqlSession sql =
                new SqlSession(lake)
                        .execute("ALTER TABLE t MODIFY (x DOUBLE, r ROW<y DOUBLE, z ARRAY<INT>>)");
        assertThat(
                        duckdb.queryLong(
                                "SELECT count(*) FROM t WHERE x >= 0.100000001 AND r.y >="
                                        + " 0.100000001 AND r.z IS NULL"))
                .isEqualTo(20);
        duckdb.query(
                "CREATE TABLE u AS SELECT 0.1::FLOAT AS x FROM range(20); ALTER TABLE u ALTER x"
                        + " TYPE DOUBLE");
        assertThat(
                        sql.queryRows(
                                "SELECT count(*) FROM t WHERE x > 0.1 UNION ALL SELECT count(*)"
                                        + " FROM u WHERE x > 0.1"))
                .containsExactly("20", "20");
    }

    @Tag("interop")
    @OnEachCatalog
    void alterTypeKeepsAttachedDuckDbBoundsCorrect(TestLake lake) {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("CREATE TABLE t AS SELECT range::INT AS x FROM range(20); FROM t WHERE x > 0");
        new SqlSession(lake).execute("ALTER TABLE t MODIFY x BIGINT");
        duckdb.query("INSERT INTO t VALUES (100); INSERT INTO t VALUES (200)");
        StatisticsAssertions.assertFiltersMatchFullScan(duckdb, "t", List.of("x"));
    }

    @Tag("interop")
    @OnEachCatalog
    void alterTableDoesNotFailARunningJob(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(lake)
                        .execute(
                                "CREATE TABLE t (id BIGINT, name STRING) WITH ('sorted-by' ="
                                        + " 'id')");
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(Events.newSink(lake).setInlineMaxRows(5))) {
            long nextId = 0;
            for (String change :
                    List.of(
                            "ADD n INT",
                            "RENAME id TO `select`",
                            "MODIFY `select` DECIMAL(20, 0)",
                            "SET ('partitioned-by' = 'n')",
                            "DROP name",
                            "RENAME `select` TO id",
                            "RESET ('partitioned-by')",
                            "RENAME TO u")) {
                SinkTestHarness.Checkpoint pending =
                        job.write(rangeIds(nextId, nextId + 10)).takeCheckpoint();
                sql.execute("ALTER TABLE t " + change);
                job.completeCheckpoint(pending);
                job.commit(rangeIds(nextId + 10, nextId += 12));
            }
            lake.getDuckDb().query("INSERT INTO u (id) VALUES (" + nextId + ")");
            assertThat(lake.readIds("u")).isEqualTo(rangeIds(0, nextId + 1));
            assertThat(sql.queryString("SELECT count(DISTINCT id) FROM u"))
                    .isEqualTo(Long.toString(nextId + 1));
        }
    }

    @Tag("interop")
    @Test
    void getTableOmitsMetadataInvalidatedByDuckDb() {
        SqlSession sql =
                new SqlSession(sqlite)
                        .execute(
                                "CREATE TABLE t (id INT, s CHAR(1), ts TIMESTAMP(3))",
                                "ALTER TABLE t ADD (WATERMARK FOR ts AS ts, PRIMARY KEY (id) NOT"
                                        + " ENFORCED)");
        sqlite.getDuckDb().query("ALTER TABLE t RENAME id TO k; ALTER TABLE t ADD x INT");
        assertThat(sql.queryString("SHOW CREATE TABLE t"))
                .contains("WATERMARK", "PRIMARY KEY (`k`)", "`x` INT", "CHAR(1)");
        sqlite.getDuckDb().query("ALTER TABLE t DROP ts");
        assertThat(sql.queryString("SHOW CREATE TABLE t")).doesNotContain("WATERMARK");
    }

    @Test
    void selectReadsAPartitionedTableThatNeverHadRows() {
        SqlSession sql =
                new SqlSession(sqlite)
                        .execute("CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p)");
        assertThat(sql.queryRows("SELECT * FROM t")).isEmpty();
        assertThat(
                        sql.queryRows(
                                "SELECT id FROM t WHERE p = 'a' UNION ALL SELECT id FROM"
                                        + " `t$snapshot_1`"))
                .isEmpty();
        sql.execute(
                "INSERT INTO t SELECT * FROM (VALUES (1, 'a')) v(id, p) WHERE id NOT IN (SELECT id"
                        + " FROM t)");
        assertThat(sqlite.readIds("t")).containsExactly(1L);
    }

    @Tag("interop")
    @Test
    void insertOmitsANotNullColumnThatHasADefault() {
        DuckDbProcess duckdb = sqlite.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, n INT NOT NULL DEFAULT 7, s VARCHAR NOT NULL DEFAULT"
                        + " upper('x'), required INT NOT NULL)");
        SqlSession sql =
                new SqlSession(sqlite).execute("INSERT INTO t (id, required) VALUES (1, 0)");
        assertThat(duckdb.queryString("SELECT n || s FROM t")).isEqualTo("7X");
        assertThat(sql.catchFailureMessages("INSERT INTO t (id) VALUES (2)"))
                .contains("'required'");
        sql.execute("ALTER TABLE t MODIFY n BIGINT", "ALTER TABLE t RENAME s TO renamed");
        assertThat(
                        sql.catchFailureMessages(
                                "INSERT INTO t (id, n, required) VALUES (2, CAST(NULL AS INT), 0)"))
                .contains("'n'", "NOT NULL");
        assertThat(duckdb.queryColumn("SELECT \"null\" FROM (DESCRIBE t)"))
                .containsExactly("YES", "NO", "NO", "NO");
        assertThat(sqlite.readIds("t")).containsExactly(1L);
    }

    @Test
    void createTableWritesSchemaMetadataInTheStoredFormat() {
        new SqlSession(sqlite)
                .execute(
                        """
                        CREATE TABLE t (twice AS id * 2 COMMENT 'c', id BIGINT, ts TIMESTAMP(2), WATERMARK FOR ts AS ts,
                          CONSTRAINT k PRIMARY KEY (id) NOT ENFORCED)
                        """);

        assertThat(sqlite.querySql("SELECT value FROM ducklake_tag WHERE key = 'flink.schema'"))
                .containsExactly(
                        """
                        {"version":1,"types":{"2":"TIMESTAMP(2)"},"primaryKey":{"name":"k","columns":[1]},\
                        "computed":[{"position":0,"name":"twice","expression":"`id` * 2","comment":"c"}],\
                        "watermark":{"column":"ts","expression":"`ts`"},\
                        "uses":{"1":"\\"id\\" BIGINT","2":"\\"ts\\" TIMESTAMP"}}\
                        """);
    }

    @Test
    void getTableReadsSavedSchemaMetadata() {
        SqlSession sql =
                new SqlSession(sqlite)
                        .execute("CREATE TABLE t (id BIGINT NOT NULL, ts TIMESTAMP(3))");
        sqlite.querySql(
                """
                UPDATE ducklake_tag SET value = '{"version":1,"types":{"2":"TIMESTAMP(2)"},"primaryKey":{"name":"k","columns":[1]},
                  "computed":[{"position":0,"name":"twice","expression":"`id` * 2","comment":"c"}],
                  "watermark":{"column":"ts","expression":"`ts`"},"uses":{"1":"\\"id\\" BIGINT"}}' WHERE key = 'flink.schema'
                """);
        assertThat(sql.queryString("SHOW CREATE TABLE t"))
                .containsSubsequence(
                        "`twice` AS `id` * 2 COMMENT 'c'",
                        "`id`",
                        "TIMESTAMP(2)",
                        "WATERMARK FOR `ts`",
                        "`k` PRIMARY KEY (`id`)");
    }

    @OnEachCatalog
    void callAcceptsNamedAndOptionalArguments(TestLake lake) throws Exception {
        SqlSession sql = new SqlSession(lake).execute("CREATE TABLE t (id BIGINT, name STRING)");
        SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), rangeIds(0, 10));
        SinkTestHarness.commitOnce(Events.newSink(lake), rangeIds(10, 15));
        assertThat(sql.queryRows("SHOW PROCEDURES IN sys")).hasSize(10);
        assertThat(sql.queryString("CALL sys.flush_inlined_data('t')"))
                .startsWith("flush, 0, 0, 1, 5, ");
        assertThat(sql.queryString("CALL lake.sys.merge_adjacent_files(`table` => 'main.T')"))
                .startsWith("merge, 0, 2, 1, 15, ");
        assertThat(sql.queryString("CALL sys.rewrite_data_files()"))
                .startsWith("rewrite, 0, 0, 0, 0, ");
        assertThat(sql.queryString("CALL sys.expire_snapshots()"))
                .contains("expire_older_than is not set");
        assertThat(
                        sql.queryString(
                                "CALL sys.cleanup_old_files(dry_run => true, older_than => '0"
                                        + " seconds')"))
                .startsWith("cleanup, 0, 2, ")
                .contains(".parq");
        assertThat(sql.queryString("CALL sys.set_option('expire_older_than', '0 seconds')"))
                .isEqualTo("expire_older_than, 0 seconds, lake");
        assertThat(
                        sql.queryString(
                                "CALL sys.set_option(`option` => 'target_file_size', `value` =>"
                                        + " '1MB', `table` => 't')"))
                .isEqualTo("target_file_size, 1000000, table");
        assertThat(sql.queryRows("CALL sys.checkpoint(dry_run => true)")).hasSize(3);
        assertThat(sql.queryRows("CALL sys.checkpoint()")).hasSize(6);
        assertThat(lake.countSnapshots()).isOne();
        assertThat(sql.queryString("CALL sys.delete_orphaned_files('3 days')"))
                .startsWith("orphans, 0, 0, ");
        assertThat(Path.of(sql.queryString("CALL sys.backup_catalog()"))).isRegularFile();
        assertThat(sql.catchFailureMessages("CALL sys.flush_inlined_data('nothing')"))
                .contains("has no table main.nothing");
        assertThat(sql.queryRows("SELECT record_count FROM `t$files`")).containsExactly("15");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 15));
    }
}
