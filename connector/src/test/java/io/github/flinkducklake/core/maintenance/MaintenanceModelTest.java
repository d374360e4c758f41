package io.github.flinkducklake.core.maintenance;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.testing.TableHistory;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Writes and maintenance by the connector and by DuckDB, in random order. Every retained snapshot
 * must keep the rows that it was committed with. {@code -Dseeds=N} runs more.
 */
@Tag("interop")
class MaintenanceModelTest {
    private static final int OPERATION_COUNT = 30;
    private static final RowType TYPE = parseRowType("id BIGINT, k INT, name STRING");
    private static final List<String> LAYOUTS =
            List.of(
                    "",
                    "SET PARTITIONED BY (k)",
                    "SET SORTED BY (id DESC)",
                    "SET PARTITIONED BY (bucket(3, id))");

    private final Map<Long, String> names = new TreeMap<>();

    /** Each snapshot's rows. Their row ids are read again after DuckDB's compactions. */
    private final NavigableMap<Long, List<List<String>>> history = new TreeMap<>();

    private final List<String> log = new ArrayList<>();
    private Random random;
    private TestLake lake;
    private DuckDbProcess duckdb;
    private long nextId;
    private int schemaChanges;

    /** Columns that DuckDB fills, and that the sink's row type lacks. */
    private final List<String> extraColumns = new ArrayList<>();

    static Stream<Arguments> cases() {
        return Seeds.withTwoPhases(4);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void randomMaintenancePreservesEveryRetainedSnapshot(CatalogKind kind, long seed)
            throws Exception {
        random = new Random(seed * 7919);
        try (TestLake testLake = new TestLake(kind).withSingleThreadedDuckDb()) {
            lake = testLake;
            duckdb = lake.getDuckDb();
            String layout = LAYOUTS.get((int) (seed % LAYOUTS.size()));
            duckdb.query(
                    "CREATE TABLE t (id BIGINT, k INTEGER, name VARCHAR); CALL"
                            + " lake.set_option('rewrite_delete_threshold', 0.3)"
                            + (layout.isEmpty() ? "" : "; ALTER TABLE t " + layout));
            try (SinkTestHarness<Row> job =
                            new SinkTestHarness<>(
                                    lake.configure(DuckLakeSink.forRow(TYPE)).setInlineMaxRows(8),
                                    2,
                                    null);
                    Lake connector = lake.open()) {
                for (int i = 0; i < OPERATION_COUNT; i++) {
                    runRandomOperation(job, connector);
                }
            }
            runConnectorMaintenance("checkpoint", () -> lake.newMaintenance().checkpoint());
            assertThat(lake.countInlinedRows()).isZero();
            assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
            StatisticsAssertions.assertFiltersMatchFullScan(
                    lake.newDuckDb(), "t", List.of("id", "k", "name"));
        } catch (AssertionError | Exception e) {
            throw new AssertionError("after " + log, e);
        }
    }

    private void runRandomOperation(SinkTestHarness<Row> job, Lake connector) throws Exception {
        switch (random.nextInt(16)) {
            case 0, 1, 2 -> {
                List<Row> rows =
                        allocateIds().stream()
                                .map(id -> Row.of(id, (int) (id % 2), names.get(id)))
                                .toList();
                log.add("append " + rows.size());
                job.commit(rows);
            }
            case 3, 4 ->
                    executeInDuckDb(
                            "INSERT INTO t SELECT id, id % 2, 'n' || id"
                                    + ", id".repeat(extraColumns.size())
                                    + " FROM unnest("
                                    + allocateIds()
                                    + ") AS u(id)");
            case 5, 6 -> executeInDuckDb("DELETE FROM t" + changeRandomRange(names::remove));
            case 7 ->
                    executeInDuckDb(
                            "UPDATE t SET name = name || '+'"
                                    + changeRandomRange(id -> names.put(id, names.get(id) + "+")));
            case 8 -> executeInDuckDb("ALTER TABLE t " + createRandomSchemaChange());
            case 9 -> runDuckDbMaintenance();
            case 10 ->
                    runConnectorMaintenance(
                            "first phase of a flush",
                            () ->
                                    lake.runWithOpenReader(() ->
                                            TestLake.runScheduled(
                                                    connector, MaintenanceAction.FLUSH, null)));
            case 11 ->
                    runConnectorMaintenance("flush", () -> lake.runAction(MaintenanceAction.FLUSH));
            case 12 ->
                    runConnectorMaintenance(
                            "first phase of a merge", () -> runFirstMergePhase(connector));
            case 13 ->
                    runConnectorMaintenance("merge", () -> lake.runAction(MaintenanceAction.MERGE));
            case 14 ->
                    runConnectorMaintenance(
                            "rewrite", () -> lake.runAction(MaintenanceAction.REWRITE));
            default -> runConnectorMaintenance("expire and clean up", this::expireAndCleanUp);
        }
        recordAndVerifySnapshots();
    }

    /**
     * A manual merge would wait for the reader, so this makes the files due for a scheduled one.
     */
    private ActionResult runFirstMergePhase(Lake connector) throws Exception {
        lake.querySql(
                "UPDATE ducklake_snapshot SET snapshot_time = '%s'"
                        .formatted(Instant.now().minusSeconds(60)));
        return lake.runWithOpenReader(
                () -> TestLake.runScheduled(connector, MaintenanceAction.MERGE, null));
    }

    private String createRandomSchemaChange() {
        String name = "extra" + schemaChanges++;
        return switch (extraColumns.isEmpty() ? 0 : random.nextInt(5)) {
            case 2 -> "DROP " + extraColumns.remove(0);
            case 3 -> "RENAME " + extraColumns.set(0, name) + " TO " + name;
            case 4 -> {
                // DuckDB would later narrow these bounds; see DuckDbFaultsTest.
                lake.querySql("DELETE FROM ducklake_table_column_stats WHERE column_id > 3");
                yield "ALTER " + extraColumns.get(0) + " TYPE BIGINT";
            }
            default -> {
                extraColumns.add(name);
                yield "ADD COLUMN " + name + " INTEGER DEFAULT " + schemaChanges;
            }
        };
    }

    private List<Long> allocateIds() {
        List<Long> added =
                rangeIds(nextId, nextId + 1 + random.nextInt(random.nextBoolean() ? 8 : 60));
        added.forEach(id -> names.put(id, "n" + id));
        nextId += added.size();
        return added;
    }

    private String changeRandomRange(Consumer<Long> change) {
        long first = random.nextLong(nextId + 1);
        long last = first + random.nextInt(random.nextBoolean() ? 4 : 50);
        List.copyOf(names.keySet()).stream()
                .filter(id -> id >= first && id <= last)
                .forEach(change);
        return " WHERE id BETWEEN " + first + " AND " + last;
    }

    private void executeInDuckDb(String sql) {
        log.add(sql.replaceAll("\\[.*]", "[..]"));
        duckdb.query(sql);
    }

    private void recordAndVerifySnapshots() {

        for (long id :
                duckdb.queryLongs(
                        "SELECT snapshot_id FROM lake.snapshots() WHERE snapshot_id > "
                                + (history.isEmpty() ? 0 : history.lastKey()))) {
            history.put(id, TableHistory.readAtSnapshot(duckdb, "t", id));
        }
        assertThat(duckdb.query("SELECT id, name FROM t ORDER BY id"))
                .isEqualTo(
                        names.entrySet().stream()
                                .map(e -> List.of(e.getKey().toString(), e.getValue()))
                                .toList());
        long id = random.nextLong(nextId + 1);
        assertThat(duckdb.queryColumn("SELECT name FROM t WHERE id = " + id))
                .isEqualTo(Stream.ofNullable(names.get(id)).toList());
    }

    private ActionResult expireAndCleanUp() throws IOException {
        if (history.size() > 2) {
            // An earlier snapshot time simulates the passing of the retention interval.
            long last =
                    history.firstKey() + random.nextLong(history.lastKey() - history.firstKey());
            lake.querySql(
                    "UPDATE ducklake_snapshot SET snapshot_time = '2001-01-01 00:00:00+00' WHERE"
                            + " snapshot_id <= "
                            + last);
            history.headMap(last, true).clear();
        }
        lake.runCliSuccessfully("expire", "--older-than", "1 year");
        lake.runCliSuccessfully("cleanup", "--older-than", "0s");
        return null;
    }

    private void runConnectorMaintenance(String description, Callable<?> action) throws Exception {
        log.add("connector " + description);
        recordAndVerifySnapshots();
        List<List<String>> current = history.lastEntry().getValue();
        long last = history.lastKey();
        action.call();
        recordAndVerifySnapshots();
        assertThat(history.tailMap(last, false).values()).allMatch(current::equals);
        Map<Long, List<List<String>>> actual = TableHistory.readAll(duckdb, "t");
        assertThat(actual.keySet()).isEqualTo(history.keySet());
        history.forEach((id, rows) ->
                assertThat(actual.get(id)).as("snapshot %s", id).containsExactlyElementsOf(rows));
    }

    private void runDuckDbMaintenance() {
        executeInDuckDb(
                List.of(
                                "CHECKPOINT lake",
                                "CALL ducklake_flush_inlined_data('lake')",
                                "CALL ducklake_merge_adjacent_files('lake')")
                        .get(random.nextInt(3)));
        Map<Long, List<List<String>>> actual = TableHistory.readAll(duckdb, "t");
        history.forEach((id, rows) ->
                assertThat(removeRowIds(actual.get(id)))
                        .as("snapshot %s", id)
                        .isEqualTo(removeRowIds(rows)));
        history.putAll(actual);
    }

    private static List<String> removeRowIds(List<List<String>> rows) {
        return rows.stream().map(row -> row.subList(1, row.size()).toString()).sorted().toList();
    }
}
