package io.github.flinkducklake.core.maintenance.compaction;

import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Flush, merge and rewrite of the files and inlined data that DuckDB writes. */
@Tag("interop")
class CompactionTest {
    /** Runs {@code actions}, which must change no snapshot, and returns the last result. */
    private static ActionResult runPreservingHistory(TestLake lake, MaintenanceAction... actions)
            throws IOException {
        DuckDbProcess duckdb = lake.getDuckDb();
        Map<Long, List<List<String>>> before = TableHistory.readAll(duckdb, "t");
        List<List<String>> current = before.get(Collections.max(before.keySet()));
        ActionResult result = null;
        for (MaintenanceAction action : actions) {
            result = lake.runAction(action);
        }
        duckdb.query("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)");
        assertThat(TableHistory.readAll(duckdb, "t"))
                .containsAllEntriesOf(before)
                .allSatisfy(
                        (id, rows) -> assertThat(rows).isEqualTo(before.getOrDefault(id, current)));
        return result;
    }

    private static List<String> listLiveFiles(DuckDbProcess duckdb, String table) {
        return duckdb.queryColumn(
                "SELECT data_file FROM ducklake_list_files('lake', '" + table + "')");
    }

    @OnEachCatalog
    void mergeWritesOneSortedFilePerPartition(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        String insert =
                "INSERT INTO t SELECT range, [NULL, 'a/b =%%'][range %% 2 + 1], DATE '2024-01-01'"
                        + " FROM range(%s, %s);";
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k VARCHAR, d DATE);"
                        + insert.formatted(0, 20)
                        + insert.formatted(20, 40)
                        + "ALTER TABLE t SET PARTITIONED BY (k, year(d)); ALTER TABLE t SET SORTED"
                        + " BY (id DESC);"
                        + insert.formatted(40, 60)
                        + insert.formatted(60, 80)
                        + insert.formatted(80, 84));

        runPreservingHistory(lake, MaintenanceAction.FLUSH, MaintenanceAction.MERGE);

        assertThat(listLiveFiles(duckdb, "t"))
                .hasSize(3)
                .allSatisfy(file ->
                        assertThat(
                                        duckdb.queryLongs(
                                                "SELECT id FROM read_parquet("
                                                        + SqlQuoting.quoteLiteral(file)
                                                        + ")"))
                                .isSortedAccordingTo(Comparator.reverseOrder()));
        StatisticsAssertions.assertFiltersMatchFullScan(duckdb, "t", List.of("id", "k"));
        duckdb.query(insert.formatted(84, 104) + "CALL ducklake_merge_adjacent_files('lake')");
        assertThat(lake.countDataFiles()).isEqualTo(3);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 104));
    }

    @OnEachCatalog
    void compactionPreservesNestedValuesOfOlderSchemas(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        String before =
                "INSERT INTO t SELECT range, 'g', if(range % 5 = 0, NULL, {'a': range, 'b': 'x'}),"
                    + " [{'a': range, 'b': 'y'}, NULL], MAP {'k': {'a': range}} FROM range(20);";
        String after =
                "INSERT INTO t BY NAME SELECT range AS id, {'z': 1 << 30, 'b': 2} AS s, 'new' AS"
                        + " reused FROM range(20);";
        duckdb.query(
                "CREATE TABLE t (n INT, reused VARCHAR, s STRUCT(a INT, b VARCHAR), l STRUCT(a INT,"
                        + " b VARCHAR)[], m MAP(VARCHAR, STRUCT(a INT)));"
                        + before
                        + before
                        + """
                        ALTER TABLE t RENAME n TO id; ALTER TABLE t ALTER id TYPE BIGINT; ALTER TABLE t DROP reused;
                        ALTER TABLE t ADD COLUMN reused VARCHAR DEFAULT 'it''s'; ALTER TABLE t RENAME s.a TO z; ALTER TABLE t DROP s.b;
                        ALTER TABLE t ADD COLUMN s.b INT DEFAULT 4; ALTER TABLE t DROP l.element.a; ALTER TABLE t ADD COLUMN m.value.c INT;
                        """
                        + after
                        + after);

        assertThat(runPreservingHistory(lake, MaintenanceAction.MERGE).getFilesWritten())
                .isEqualTo(2);

        duckdb.query(
                "CALL lake.set_option('rewrite_delete_threshold', 0.1); DELETE FROM t WHERE id >"
                        + " 10");
        assertThat(runPreservingHistory(lake, MaintenanceAction.REWRITE).getFilesRemoved())
                .isEqualTo(2);
        assertThat(lake.countDataFiles()).isOne();
        StatisticsAssertions.assertFiltersMatchFullScan(
                duckdb, "t", List.of("id", "reused", "s.z"));
    }

    @OnEachCatalog
    void mergePreservesEveryDuckDbType(TestLake lake) throws Exception {
        String rows =
                """
                SELECT range::UTINYINT a, 18446744073709551615::UBIGINT b, uuid() c, '{"a": 1}'::JSON d, INTERVAL '1 year 2 days 4 seconds' e,
                  '01:02:03+00'::TIMETZ f, '24:00:00'::TIME g, '0044-03-15 (BC)'::DATE h, ['nan', '-0.0', 'inf'][range % 3 + 1]::FLOAT i,
                  1.5::DECIMAL(38, 10) j, '\\x00\\xFF'::BLOB k, '1900-01-01'::TIMESTAMP_S l, '1969-01-01 00:00:00.123456789'::TIMESTAMP_NS m,
                  now() n, 12::HUGEINT o, '2020-01-01 00:00:00.123'::TIMESTAMP_MS p, range % 2 = 0 q, NULL::INT r FROM range(12);
                """;
        lake.getDuckDb().query("CREATE TABLE t AS " + rows + "INSERT INTO t " + rows);

        assertThat(runPreservingHistory(lake, MaintenanceAction.MERGE).getRowCount()).isEqualTo(24);
        StatisticsAssertions.assertFiltersMatchFullScan(
                lake.getDuckDb(), "t", List.of("a", "b", "c", "h", "j", "k", "m", "o", "q", "r"));
    }

    @OnEachCatalog
    void rewriteAppliesEveryDeleteFormatAndKeepsRowIds(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range(100); CALL lake.set_option('rewrite_delete_threshold', 0.25);
                INSERT INTO t SELECT range, 0 FROM range(100, 200); INSERT INTO t SELECT range, 0 FROM range(200, 212);
                INSERT INTO t SELECT range, 0 FROM range(300, 400);
                DELETE FROM t WHERE id < 15; UPDATE t SET n = 1 WHERE id BETWEEN 15 AND 30; UPDATE t SET n = 2 WHERE id IN (31, 200);
                DELETE FROM t WHERE id BETWEEN 201 AND 206; DELETE FROM t WHERE id BETWEEN 207 AND 211 OR id = 300;
                CALL lake.set_option('write_deletion_vectors', true); DELETE FROM t WHERE id BETWEEN 100 AND 140; DELETE FROM t WHERE id = 199
                """);
        assertThat(lake.querySql("SELECT format FROM ducklake_delete_file"))
                .contains("parquet", "puffin");

        assertThat(runPreservingHistory(lake, MaintenanceAction.REWRITE).getFilesRemoved())
                .as("all but the file that lost one row")
                .isEqualTo(3);
        runPreservingHistory(lake, MaintenanceAction.FLUSH, MaintenanceAction.MERGE);

        assertThat(lake.countDataFiles()).isEqualTo(2);
        assertThat(lake.querySql("SELECT file_id FROM ducklake_inlined_delete_1")).isEmpty();
        StatisticsAssertions.assertFiltersMatchFullScan(duckdb, "t", List.of("id", "n"));
    }

    @OnEachCatalog
    void flushAndMergeLeaveChangeFeedUnchanged(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                """
                CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range(40); INSERT INTO t SELECT range, 0 FROM range(40, 60);
                UPDATE t SET n = 1 WHERE id < 15; DELETE FROM t WHERE id = 20; INSERT INTO t VALUES (60, 0)
                """);
        String feed = "FROM lake.table_changes('t', 1, %s) ORDER BY ALL";
        List<List<String>> before = duckdb.query(feed.formatted(lake.countSnapshots() - 1));

        assertThat(
                        runPreservingHistory(lake, MaintenanceAction.FLUSH, MaintenanceAction.MERGE)
                                .getFilesRemoved())
                .isEqualTo(3);

        assertThat(duckdb.query(feed.formatted(lake.countSnapshots() - 1))).isEqualTo(before);
    }

    @OnEachCatalog
    void compactionReadsAddedFilesByMappingAndHivePath(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE t (id BIGINT, k VARCHAR, s STRUCT(a INT, b INT[]), absent INT DEFAULT"
                        + " 3)");
        for (String directory : List.of("k=a%20b", "k=__HIVE_DEFAULT_PARTITION__", "k=007")) {
            String file =
                    SqlQuoting.quoteLiteral(
                            Files.createDirectories(lake.getDirectory().resolve(directory))
                                    .resolve("data.parquet")
                                    .toString());
            duckdb.query(
                    ("COPY (SELECT 'x' AS extra, {'B': [range::INT], 'a': 1} AS S, range::INT AS id"
                         + " FROM range(3)) TO %1$s; CALL ducklake_add_data_files('lake', 't',"
                         + " %1$s, allow_missing => true, ignore_extra_columns => true)")
                            .formatted(file));
        }
        duckdb.query(
                """
                ALTER TABLE t RENAME k TO key; ALTER TABLE t RENAME s.a TO z; INSERT INTO t (id) FROM range(20);
                CALL lake.set_option('rewrite_delete_threshold', 0.1); DELETE FROM t WHERE key = '007' AND id = 1
                """);

        runPreservingHistory(
                lake, MaintenanceAction.MERGE, MaintenanceAction.REWRITE, MaintenanceAction.MERGE);

        assertThat(lake.countDataFiles()).isOne();
        StatisticsAssertions.assertFiltersMatchFullScan(duckdb, "t", List.of("id", "key", "s.z"));
    }

    @OnEachCatalog
    void mergeWritesAddedFilesToPartitionDirectory(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("CREATE TABLE t (id BIGINT, k INT); ALTER TABLE t SET PARTITIONED BY (k)");
        Path directory = Files.createDirectories(lake.getDirectory().resolve("k=1"));
        for (int i = 0; i < 2; i++) {
            duckdb.query(
                    "COPY (SELECT %s AS id) TO %s; CALL ducklake_add_data_files('lake', 't', %2$s)"
                            .formatted(
                                    i,
                                    SqlQuoting.quoteLiteral(
                                            directory.resolve(i + ".parquet").toString())));
        }

        assertThat(runPreservingHistory(lake, MaintenanceAction.MERGE).getFilesWritten()).isOne();

        duckdb.query(
                "INSERT INTO t SELECT range, 1 FROM range(2, 20); CALL"
                        + " ducklake_merge_adjacent_files('lake')");
        assertThat(listLiveFiles(duckdb, "t")).singleElement().asString().contains("/t/k=1/");
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20));
    }

    @OnEachCatalog
    void mergeReportsSkipsAndFailuresAndContinues(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        for (String table : List.of("broken", "t", "v")) {
            duckdb.query(
                    "CREATE TABLE %1$s AS SELECT range AS id FROM range(20); INSERT INTO %1$s FROM range(20)"
                            .formatted(table));
        }
        duckdb.query("ALTER TABLE v ADD COLUMN x VARIANT[]");
        for (int i = 0; i < 2; i++) {
            SinkTestHarness.commitOnce(
                    lake.configure(DuckLakeSink.forRow(Events.parseRowType("id BIGINT")))
                            .setTableName("v"),
                    List.of(Row.of(10L)));
        }
        Files.writeString(Path.of(listLiveFiles(duckdb, "broken").get(0)), "no Parquet");

        try (Lake connector = lake.open()) {
            ActionResult result =
                    connector
                            .newMaintenanceCycle(
                                    MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO),
                                    BackupSettings.DEFAULTS)
                            .runAction(MaintenanceAction.MERGE);
            assertThat(result.getSkipped())
                    .singleElement()
                    .asString()
                    .contains("main.v", "2 files", "nested VARIANT");
            assertThat(result.getFailures()).singleElement().asString().contains("main.broken");
        }
        assertThat(List.of("broken", "t", "v"))
                .map(table -> listLiveFiles(duckdb, table).size())
                .containsExactly(2, 1, 3);
        assertThat(duckdb.queryLong("SELECT sum(id) FROM v")).isEqualTo(400);
    }

    @OnEachCatalog
    void flushAndMergeApplyOptionsByScope(TestLake lake) throws Exception {
        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query("CREATE SCHEMA s");
        for (String table : List.of("main.t", "main.tiny", "s.off", "s.back_on")) {
            duckdb.query(
                    "CREATE TABLE %1$s AS FROM range(20); INSERT INTO %1$s FROM range(20); INSERT INTO %1$s VALUES (1)"
                            .formatted(table));
        }
        duckdb.query(
                """
                CALL lake.set_option('parquet_compression', 'gzip'); CALL lake.set_option('auto_compact', false, schema => 's');
                CALL lake.set_option('auto_compact', true, schema => 's', table_name => 'back_on');
                CALL lake.set_option('parquet_compression', 'snappy', schema => 's');
                CALL lake.set_option('target_file_size', '10B', table_name => 'tiny'); CALL lake.set_option('require_commit_message', true)
                """);

        assertThat(lake.runAction(MaintenanceAction.FLUSH).getRowCount()).isEqualTo(3);
        assertThat(lake.runAction(MaintenanceAction.MERGE).getSkipped())
                .containsExactly("s.off: auto_compact is false");

        assertThat(
                        lake.querySql(
                                "SELECT count(*) FROM ducklake_data_file GROUP BY table_id ORDER BY"
                                        + " table_id"))
                .containsExactly("1", "3", "2", "1");
        Map.of("main/t", "GZIP", "s/back_on", "SNAPPY")
                .forEach((directory, codec) -> {
                    duckdb.query("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)");
                    assertThat(
                                    duckdb.queryColumn(
                                            "SELECT DISTINCT compression FROM parquet_metadata('%s/%s/*')"
                                                    .formatted(lake.getDataDirectory(), directory)))
                            .containsExactly(codec);
                });
    }

    /** {@code -Dpartitions=500} makes it 20,000 files. */
    @Test
    void scheduledMergeCompactsBacklogInBoundedCycles() throws Exception {
        int partitions = Integer.getInteger("partitions", 140);
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                Lake connector = lake.open()) {
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query(
                    "CREATE TABLE t (k BIGINT); ALTER TABLE t SET PARTITIONED BY (k); INSERT INTO t"
                            + " FROM range("
                            + partitions
                            + ")");
            multiplyFiles(lake, partitions, 40);

            List<ActionResult> cycles = new ArrayList<>();
            do {
                cycles.add(TestLake.runScheduled(connector, MaintenanceAction.MERGE, null));
            } while (cycles.get(cycles.size() - 1).isUnfinished());

            assertThat(cycles)
                    .hasSizeGreaterThan(1)
                    .allMatch(cycle -> cycle.getFilesRemoved() <= 6_000);
            assertThat(lake.countDataFiles()).isEqualTo(partitions);
            assertThat(
                            duckdb.queryLong(
                                    "SELECT count(*) FROM (SELECT k FROM t GROUP BY k HAVING"
                                            + " count(*) = 40 AND count(DISTINCT rowid) = 40)"))
                    .isEqualTo(partitions);
        }
    }

    /** Hard links simulate further commits, which would take minutes. */
    private static void multiplyFiles(TestLake lake, int fileCount, int factor) throws IOException {
        for (Path file : lake.listFilesOnDisk()) {
            for (int copy = 1; copy < factor; copy++) {
                Files.createLink(Path.of(file + "." + copy), file);
            }
        }
        String copies =
                "WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n < %s) "
                        .formatted(factor - 1);
        lake.querySql(
                copies
                        + ("INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot,"
                               + " path, path_is_relative, file_format, record_count,"
                               + " file_size_bytes, row_id_start, partition_id) SELECT data_file_id"
                               + " + n * %1$s, table_id, begin_snapshot, path || '.' || n, 1,"
                               + " file_format, 1, file_size_bytes, row_id_start + n * %1$s,"
                               + " partition_id FROM ducklake_data_file, copies")
                                .formatted(fileCount));
        lake.querySql(
                copies
                        + "INSERT INTO ducklake_file_partition_value SELECT data_file_id + n * %s, table_id, 0, partition_value FROM ducklake_file_partition_value, copies"
                                .formatted(fileCount));
        lake.querySql("UPDATE ducklake_snapshot SET next_file_id = next_file_id * " + factor);
    }
}
