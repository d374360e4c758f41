package io.github.flinkducklake.core.upsert;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares a table with a map under a random changelog, failures, rescaling, DuckDB's writes, and
 * maintenance by both the connector and DuckDB. Every retained snapshot must keep its rows. {@code
 * -Dseeds=N} runs more.
 */
@Tag("interop")
class UpsertModelTest {
    private static final int OPERATION_COUNT = 40;
    private static final int KEY_COUNT = 60;
    private static final RowType TYPE = parseRowType("id BIGINT, k INT, name STRING");
    private static final List<String> LAYOUTS =
            List.of(
                    "",
                    "SET PARTITIONED BY (k)",
                    "SET SORTED BY (name DESC)",
                    "SET PARTITIONED BY (bucket(3, id))");

    /** The rows of each key. DuckDB's inserts can give a key several. */
    private final Map<Long, List<String>> model = new TreeMap<>();

    private final NavigableMap<Long, List<String>> history = new TreeMap<>();
    private final List<String> log = new ArrayList<>();
    private Random random;
    private TestLake lake;
    private DuckDbProcess duckDb;
    private DuckLakeSink<Row> sink;
    private SinkTestHarness<Row> job;
    private int nameCount;
    private int concurrentCommitCount;

    static Stream<Arguments> cases() {
        return Seeds.withDuckDbFile(4);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void upsertMatchesModelUnderRandomOperations(CatalogKind kind, long seed) throws Exception {
        random = new Random(seed * 15_485_863 + kind.ordinal());
        try (TestLake testLake = new TestLake(kind).withSingleThreadedDuckDb()) {
            lake = testLake;
            duckDb = lake.getDuckDb();
            String layout = LAYOUTS.get((int) (seed % LAYOUTS.size()));
            duckDb.query(
                    "CREATE TABLE t (id BIGINT, k INTEGER, name VARCHAR); CALL"
                            + " lake.set_option('rewrite_delete_threshold', 0.3)"
                            + (layout.isEmpty() ? "" : "; ALTER TABLE t " + layout));
            insertInDuckDb();
            sink =
                    lake.configure(DuckLakeSink.forRow(TYPE))
                            .setPrimaryKey("id")
                            .setInlineMaxRows(8)
                            .build();
            job = new SinkTestHarness<>(sink, 2, null);
            try {
                // Continues until at least one commit has raced with maintenance.
                while (log.size() < OPERATION_COUNT || concurrentCommitCount == 0) {
                    assertThat(log)
                            .as("operations without a race")
                            .hasSizeLessThan(5 * OPERATION_COUNT);
                    runRandomOperation(layout.contains("SORTED"));
                    assertTableMatchesModel();
                }
            } finally {
                job.close();
            }
            lake.newMaintenance().checkpoint();
            assertTableMatchesModel();
            history.forEach((snapshot, rows) ->
                    assertThat(readRows(" AT (VERSION => " + snapshot + ")"))
                            .as("snapshot %s", snapshot)
                            .isEqualTo(rows));
            assertThat(lake.runCliSuccessfully("verify")).endsWith(" 0 problems");
            StatisticsAssertions.assertFiltersMatchFullScan(
                    lake.newDuckDb(), "t", List.of("id", "k", "name"));
        } catch (AssertionError | Exception e) {
            throw new AssertionError("after " + log, e);
        }
    }

    private void runRandomOperation(boolean sortedByText) throws Exception {
        long id = random.nextInt(KEY_COUNT);
        long last = id + random.nextInt(random.nextBoolean() ? 3 : 25);
        String range = " WHERE id BETWEEN " + id + " AND " + last;
        // In a table sorted by text, DuckDB's flush mishandles the inlined rows that DuckDB has
        // deleted.
        int choice = random.nextInt(16);
        if (sortedByText && choice >= 8 && choice <= 12) {
            lake.runAction(MaintenanceAction.FLUSH);
        }
        switch (choice) {
            case 0, 1, 2, 3, 4 -> upsert();
            case 5 -> failOver();
            case 6, 7 -> runMaintenanceDuringUpsert();
            case 8 -> insertInDuckDb();
            case 9 -> {
                runInDuckDb("DELETE FROM t" + range);
                model.keySet().removeIf(key -> key >= id && key <= last);
            }
            case 10 -> {
                runInDuckDb("UPDATE t SET name = name || '+'" + range);
                model.replaceAll((key, rows) ->
                        key >= id && key <= last
                                ? rows.stream().map(row -> row + "+").toList()
                                : rows);
            }
            case 11 -> {
                runInDuckDb("UPDATE t SET id = id + 1 WHERE id = " + id);
                Optional.ofNullable(model.remove(id))
                        .ifPresent(rows -> rows.forEach(row -> addToModel(id + 1, row)));
            }
            case 12 ->
                    runInDuckDb(
                            List.of(
                                            "CHECKPOINT lake",
                                            "CALL ducklake_flush_inlined_data('lake')",
                                            "CALL ducklake_merge_adjacent_files('lake')")
                                    .get(random.nextInt(3)));
            case 13 -> {
                log.add("first phase of a flush");
                lake.startFlush("t");
            }
            default ->
                    log.add(
                            "connector's "
                                    + lake.runAction(
                                            List.of(
                                                            MaintenanceAction.FLUSH,
                                                            MaintenanceAction.MERGE,
                                                            MaintenanceAction.REWRITE)
                                                    .get(random.nextInt(3))));
        }
    }

    private void addToModel(long id, String row) {
        model.merge(
                id,
                List.of(row),
                (old, more) -> Stream.concat(old.stream(), more.stream()).toList());
    }

    private void insertInDuckDb() {
        long first = random.nextInt(KEY_COUNT);
        long end = first + (random.nextBoolean() ? 3 : 20);
        runInDuckDb("INSERT INTO t SELECT range, 0, 'duck' FROM range(" + first + ", " + end + ")");
        LongStream.range(first, end).forEach(id -> addToModel(id, "0 duck"));
    }

    private void runInDuckDb(String sql) {
        log.add(sql);
        duckDb.query(sql);
    }

    private List<Row> generateChanges() {
        List<Row> changes = new ArrayList<>();
        for (int count = 1 + random.nextInt(random.nextBoolean() ? 6 : 70); count > 0; count--) {
            long id = random.nextInt(KEY_COUNT);
            if (random.nextInt(4) == 0) {
                changes.add(
                        Row.ofKind(
                                random.nextBoolean() ? RowKind.DELETE : RowKind.UPDATE_BEFORE,
                                id,
                                null,
                                null));
                model.remove(id);
            } else {
                Row row =
                        Row.ofKind(
                                random.nextBoolean() ? RowKind.INSERT : RowKind.UPDATE_AFTER,
                                id,
                                random.nextInt(3),
                                "n" + nameCount++);
                changes.add(row);
                model.put(id, List.of(row.getField(1) + " " + row.getField(2)));
            }
        }
        log.add(changes.size() + " changes");
        return changes;
    }

    /** A key that has a row before and after keeps the id of one of its rows. */
    private void upsert() throws Exception {
        duckDb.query("CREATE OR REPLACE TABLE memory.before AS SELECT id, rowid AS was FROM t");
        job.commit(generateChanges());
        assertThat(
                        duckDb.query(
                                "SELECT id FROM t WHERE id IN (SELECT id FROM memory.before) AND"
                                    + " (id, rowid) NOT IN (SELECT id, was FROM memory.before)"))
                .isEmpty();
    }

    private void failOver() throws Exception {
        SinkTestHarness.Checkpoint first = job.write(generateChanges()).takeCheckpoint();
        SinkTestHarness.Checkpoint second = job.write(generateChanges()).takeCheckpoint();
        int committed = random.nextInt(3);
        if (committed > 0) {
            job.completeCheckpoint(committed == 1 ? first : second);
        }
        job.write(List.of(Row.of(0L, 0, "never checkpointed"))).close();
        log.add("fail over with " + committed + " of 2 committed");
        job = new SinkTestHarness<>(sink, 1 + random.nextInt(3), second);
    }

    /** Commits after the action has written a file, if it does, and before it registers it. */
    private void runMaintenanceDuringUpsert() throws Exception {
        MaintenanceAction action =
                List.of(MaintenanceAction.FLUSH, MaintenanceAction.MERGE, MaintenanceAction.REWRITE)
                        .get(random.nextInt(3));
        try (Lake maintainedLake =
                lake.open(
                        InterceptingFileIO.afterFirstFile(() -> {
                            job.commit(generateChanges());
                            concurrentCommitCount++;
                        }))) {
            log.add(
                    "concurrent "
                            + maintainedLake
                                    .newMaintenanceCycle(
                                            MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO),
                                            BackupSettings.DEFAULTS)
                                    .runAction(action)
                                    .throwIfFailed());
        }
    }

    private List<String> readRows(String atClause) {
        List<String> rows =
                duckDb.queryColumn("SELECT concat_ws(' ', id, k, name) FROM t" + atClause).stream()
                        .sorted()
                        .toList();
        assertThat(duckDb.queryLong("SELECT count(*) FROM t" + atClause))
                .as("count(*)%s", atClause)
                .isEqualTo(rows.size());
        return rows;
    }

    private void assertTableMatchesModel() {
        List<String> expected =
                model.entrySet().stream()
                        .flatMap(
                                key -> key.getValue().stream().map(row -> key.getKey() + " " + row))
                        .sorted()
                        .toList();
        assertThat(readRows("")).isEqualTo(expected);
        history.put(lake.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot"), expected);
    }
}
