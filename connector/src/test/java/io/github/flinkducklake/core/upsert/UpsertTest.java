package io.github.flinkducklake.core.upsert;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static io.github.flinkducklake.testing.LocalFlink.catchFailureMessages;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Upserts and deletes by primary key, through the sink and through SQL. */
@Tag("interop")
class UpsertTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final RowType TYPE = parseRowType("id BIGINT, v INT");

    private static DuckLakeSinkBuilder<Row> createSink(TestLake lake) {
        return lake.configure(DuckLakeSink.forRow(TYPE)).setPrimaryKey("id");
    }

    private static List<Row> createUpserts(long first, long end, int value) {
        return rangeIds(first, end).stream().map(id -> Row.of(id, value)).toList();
    }

    private static List<Row> createDeletes(long first, long end) {
        return rangeIds(first, end).stream()
                .map(id -> Row.ofKind(RowKind.DELETE, id, null))
                .toList();
    }

    private static List<String> summarizeByValue(TestLake lake) {
        List<String> groups =
                lake.getDuckDb()
                        .queryColumn(
                                "SELECT concat_ws(' ', v, count(*), count(DISTINCT id)) FROM t"
                                        + " GROUP BY v ORDER BY v");
        assertThat(lake.getDuckDb().queryLong("SELECT count(*) FROM t"))
                .isEqualTo(
                        groups.stream()
                                .mapToLong(group -> Long.parseLong(group.split(" ")[1]))
                                .sum());
        return groups;
    }

    @OnEachCatalog
    void upsertAppearsAsUpdateInChangeFeed(TestLake lake) throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query("CREATE TABLE t AS SELECT range AS id, 0 AS v FROM range(40000)");
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake), 2, null)) {
            job.commit(createUpserts(0, 5, 1)).commit(createUpserts(3, 12_003, 2));
            duckDb.query(
                    "DELETE FROM t WHERE id BETWEEN 20000 AND 20099; DELETE FROM t WHERE id ="
                            + " 20100");
            job.commit(createDeletes(20_050, 20_102))
                    .commit(createDeletes(20_000, 25_000))
                    .commit(createUpserts(39_999, 40_001, 3));
        }
        assertThat(summarizeByValue(lake))
                .containsExactly("0 22996 22996", "1 3 3", "2 12000 12000", "3 2 2");
        assertThat(
                        duckDb.queryColumn(
                                "SELECT change_type || ' ' || count(*) FROM lake.table_changes('t',"
                                        + " 2, "
                                        + (lake.countSnapshots() - 1)
                                        + ") GROUP BY change_type ORDER BY 1"))
                .containsExactly(
                        "delete 5000",
                        "insert 1",
                        "update_postimage 12006",
                        "update_preimage 12006");
        assertThat(lake.listFilesOnDisk())
                .as("no file of changes is left")
                .filteredOn(file -> file.toString().endsWith(".parq"))
                .hasSize(1);
    }

    @Test
    void commitWithUnknownStateAppliesOnceAndDeletesChangeFiles() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy();
                SinkTestHarness<Row> job =
                        new SinkTestHarness<>(
                                createSink(lake)
                                        .setCatalog(TestLake.getPostgresCatalogUri(proxy.getPort()))
                                        .setInlineMaxRows(0))) {
            job.commit(createUpserts(0, 10, 1));
            proxy.dropNextCommitResponse();
            job.commit(createUpserts(0, 5, 2)).commit(createUpserts(3, 7, 3));

            assertThat(proxy.getDroppedResponseCount()).isOne();
            assertThat(summarizeByValue(lake)).containsExactly("1 3 3", "2 3 3", "3 4 4");
            assertThat(lake.listFilesOnDisk())
                    .filteredOn(file -> file.toString().endsWith(".parq"))
                    .hasSize(3);
        }
    }

    @OnEachCatalog
    void deleteIgnoresAbsentKeysAndRemovesDuplicates(TestLake lake) throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT range % 10 AS id, 0 AS v FROM range(30); INSERT"
                                + " INTO t VALUES (1, 0), (1, 0), (NULL, 9)");
        long before = lake.countSnapshots();
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake))) {
            job.commit(createDeletes(50, 60));
            assertThat(lake.countSnapshots()).isEqualTo(before);
            job.commit(createUpserts(0, 5, 1)).commit(createDeletes(5, 9));
            assertThat(catchFailureMessages(() -> job.commit(List.of(Row.of(null, 1)))))
                    .contains("column 'id'", "NOT NULL");
        }
        assertThat(summarizeByValue(lake)).containsExactly("0 3 1", "1 5 5", "9 1 0");
    }

    @OnEachCatalog
    void upsertMatchesKeysOfEveryComparableType(TestLake lake) throws Exception {
        for (long seed = 0; seed < Long.getLong("seeds", 4); seed++) {
            RandomRows random = new RandomRows(seed);
            List<RowType.RowField> fields =
                    new ArrayList<>(
                            (seed == 0 ? random.newSchemaWithEveryType() : random.nextSchema())
                                    .getFields());
            fields.removeIf(
                    field -> field.getType().asSummaryString().matches("(?s).*(MAP|MULTISET)<.*"));
            fields.add(new RowType.RowField("serial", new IntType()));
            RowType keyType = new RowType(fields);
            List<Row> keys = new ArrayList<>();
            while (keys.size() < 12) {
                Row key =
                        Row.join(
                                Row.of(
                                        fields.stream()
                                                .limit(fields.size() - 1)
                                                .map(field ->
                                                        generateNonNullValue(
                                                                random, field.getType()))
                                                .toArray()),
                                Row.of(keys.size()));
                keys.add(key);
            }
            RowType type =
                    new RowType(
                            Stream.concat(
                                            fields.stream(),
                                            Stream.of(
                                                    new RowType.RowField("version", new IntType())))
                                    .toList());
            DuckLakeSinkBuilder<Row> sink =
                    lake.configure(DuckLakeSink.forRow(type))
                            .setTableName("t" + seed)
                            .setPrimaryKey(keyType.getFieldNames().toArray(String[]::new));
            List<Row> rows = List.of();
            // Each job builds its index from the previous job's rows: inlined, then in a file.
            for (int version = 0; version < 3; version++) {
                int v = version;
                rows = keys.stream().map(key -> Row.join(key, Row.of(v))).toList();
                SinkTestHarness.commitOnce(sink.setInlineMaxRows(version == 1 ? 0 : 100), rows);
            }
            assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "t" + seed))
                    .as("seed %s", seed)
                    .isEqualTo(CanonicalRows.formatRows(type, rows));
        }
    }

    private static Object generateNonNullValue(RandomRows random, LogicalType type) {
        return Stream.generate(() -> random.nextRows(RowType.of(type), 1).get(0).getField(0))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseThrow();
    }

    @OnEachCatalog
    void upsertKeepsOneRowPerKeyDuringMaintenance(TestLake lake) throws Exception {
        Map<MaintenanceAction, Long> progressCounts = new ConcurrentHashMap<>();
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake));
                Lake maintainedLake = lake.open()) {
            job.commit(createUpserts(0, 50, 0));
            AtomicBoolean isStopped = new AtomicBoolean();
            FutureTask<Boolean> maintenance =
                    new FutureTask<>(() -> {
                        while (!isStopped.get()) {
                            for (MaintenanceAction action :
                                    List.of(
                                            MaintenanceAction.FLUSH,
                                            MaintenanceAction.MERGE,
                                            MaintenanceAction.REWRITE)) {
                                progressCounts.merge(
                                        action,
                                        TestLake.runScheduled(maintainedLake, action, null)
                                                        .hasChanges()
                                                ? 1L
                                                : 0,
                                        Long::sum);
                            }
                        }
                        return true;
                    });
            new Thread(maintenance).start();
            try {
                for (int i = 1;
                        i <= Integer.getInteger("checkpoints", 200)
                                || (progressCounts.getOrDefault(MaintenanceAction.REWRITE, 0L) < 3
                                        && !maintenance.isDone());
                        i++) {
                    job.commit(createUpserts(i % 2 * 20, 30 + i % 2 * 20, i));
                    if (i % 20 == 0) {
                        assertThat(
                                        lake.getDuckDb()
                                                .query(
                                                        "SELECT count(*), count(DISTINCT id),"
                                                                + " max(v) FROM t"))
                                .containsExactly(List.of("50", "50", Integer.toString(i)));
                    }
                }
            } finally {
                isStopped.set(true);
                maintenance.get();
            }
        }
        assertThat(progressCounts.get(MaintenanceAction.FLUSH)).isGreaterThanOrEqualTo(3);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 50));
    }

    @OnEachCatalog
    void mergeSucceedsDespiteConcurrentDeletes(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createSink(lake).setInlineMaxRows(0))) {
            for (int i = 0; i < 9; i++) {
                job.commit(createUpserts(i * 10L, i * 10L + 11, i));
            }
            AtomicLong deletedKeyCount = new AtomicLong();
            try (Lake maintainedLake =
                    lake.open(
                            new InterceptingFileIO((call, location) -> {
                                if (call.equals("done upload")
                                        && location.endsWith(".parquet")
                                        && !location.contains("-delete")) {
                                    job.commit(
                                            createDeletes(
                                                    deletedKeyCount.get(),
                                                    deletedKeyCount.addAndGet(12)));
                                }
                            }))) {
                var request = TestLake.newScheduledRequest(null, Duration.ZERO);
                // With backups, the rewrite would skip the merge's output until the next backup.
                var cycle =
                        maintainedLake.newMaintenanceCycle(
                                request, new BackupSettings(false, 0, null));
                assertThat(cycle.runAction(MaintenanceAction.MERGE).throwIfFailed().getSkipped())
                        .isEmpty();
                assertThat(deletedKeyCount)
                        .as("a race with the merge, and one with the rewrite")
                        .hasValue(24);
            }
            job.commit(createDeletes(24, 30));
        }
        assertThat(lake.countDataFiles()).isOne();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(30, 91));
    }

    @OnEachCatalog
    void flushPreservesInlinedUpdatesAcrossPartitions(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createSink(lake).setPartitionedBy("v"), 2, null)) {
            for (boolean flushesInConnector : List.of(true, false)) {
                job.commit(createUpserts(0, 3_000, 0))
                        .commit(createUpserts(1_000, 3_000, 1))
                        .commit(createUpserts(2_000, 3_000, 2));
                if (flushesInConnector) {
                    lake.flush("t");
                } else {
                    lake.getDuckDb().query("CALL ducklake_flush_inlined_data('lake')");
                }
                assertThat(lake.countInlinedRows()).isZero();
                assertThat(summarizeByValue(lake))
                        .containsExactly("0 1000 1000", "1 1000 1000", "2 1000 1000");
            }
        }
    }

    @OnEachCatalog
    void upsertFromTwoJobsLeavesOneRowPerKey(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(createSink(lake), createUpserts(0, 1, 0));
        var raceCount = new AtomicInteger();
        var barrier = new CyclicBarrier(2, raceCount::incrementAndGet);
        Callable<Boolean> upsertTask =
                () -> {
                    try (SinkTestHarness<Row> job =
                            new SinkTestHarness<>(createSink(lake).setInlineMaxRows(5))) {
                        for (int i = 0; i < 20; i++) {
                            job.write(createUpserts(i * 5L, i * 5L + (i % 2 == 0 ? 5 : 10), 0));
                            SinkTestHarness.Checkpoint pending = job.takeCheckpoint();
                            barrier.await(1, TimeUnit.MINUTES);
                            job.completeCheckpoint(pending);
                        }
                    }
                    return true;
                };
        FutureTask<Boolean> other = new FutureTask<>(upsertTask);
        new Thread(other).start();
        upsertTask.call();
        other.get();
        assertThat(raceCount).as("commits that both jobs started together").hasValue(20);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 105));
    }

    @OnEachCatalog
    void upsertPreservesOrderAcrossSchemaChanges(TestLake lake) throws Exception {
        SqlSession sql =
                new SqlSession(lake)
                        .enableAtomicity()
                        .execute(
                                "CREATE TABLE t (id INT, v INT NOT NULL, PRIMARY KEY (id) NOT"
                                        + " ENFORCED)");
        DuckLakeSinkBuilder<Row> sink =
                lake.configure(
                                DuckLakeSink.forType(
                                        parseRowType("id INT, v INT"),
                                        (Row row) ->
                                                Row.ofKind(
                                                        row.getKind(),
                                                        Math.toIntExact(row.<Long>getFieldAs(0)),
                                                        row.getField(1))))
                        .setPrimaryKey("id");
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink)) {
            job.write(createUpserts(0, 300_000, 0))
                    .write(createDeletes(0, 100_000))
                    .commit(createUpserts(50_000, 250_000, 1));
            assertThat(summarizeByValue(lake)).containsExactly("0 50000 50000", "1 200000 200000");
            int value = 2;
            for (String change :
                    List.of(
                            "ALTER TABLE t MODIFY id BIGINT",
                            "ALTER TABLE t ADD x INT",
                            "REPLACE TABLE t AS SELECT v, id FROM t")) {
                SinkTestHarness.Checkpoint pending =
                        job.write(createUpserts(50_000, 70_000, value))
                                .write(createDeletes(50_000, 50_010))
                                .takeCheckpoint();
                sql.execute(change);
                job.completeCheckpoint(pending);
                job.commit(createUpserts(50_000, 50_005, value));
                assertThat(summarizeByValue(lake))
                        .containsExactly(
                                "0 50000 50000", "1 180000 180000", value++ + " 19995 19995");
            }
        }
        assertThat(sql.queryString("SHOW CREATE TABLE t")).contains("PRIMARY KEY");
    }

    @Test
    void writeBlocksUntilLargeCheckpointIsCommitted() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake))) {
            SinkTestHarness.Checkpoint pending =
                    job.write(createUpserts(0, 200_000, 0)).takeCheckpoint();
            FutureTask<?> blockedWrite =
                    new FutureTask<>(() -> job.write(createUpserts(0, 900_000, 1)));
            Thread writer = new Thread(blockedWrite);
            writer.start();
            await().until(() ->
                    Stream.of(writer.getStackTrace())
                                    .anyMatch(frame ->
                                            frame.getClassName().endsWith(".UpsertThrottler"))
                            && writer.getState() == Thread.State.TIMED_WAITING);
            job.completeCheckpoint(pending);
            blockedWrite.get();
            job.commit(List.of());
            assertThat(summarizeByValue(lake)).containsExactly("1 900000 900000");
        }
    }

    @OnEachCatalog
    void insertUpsertsWithAndWithoutMaterializer(TestLake lake) {
        SqlSession sql =
                new SqlSession(lake, LocalFlink.newCheckpointingConfig(2), "")
                        .execute(
                                "CREATE TEMPORARY TABLE ids (id BIGINT) WITH ('connector' ="
                                    + " 'datagen', 'rows-per-second' = '2000', 'scan.parallelism' ="
                                    + " '1', 'fields.id.kind' = 'sequence', 'fields.id.start' ="
                                    + " '0', 'fields.id.end' = '999')",
                                "CREATE TEMPORARY VIEW counts AS SELECT MOD(id, 7) AS id,"
                                    + " CAST(count(*) AS INT) AS v FROM ids GROUP BY MOD(id, 7)",
                                "CREATE TABLE t (id BIGINT, v INT, PRIMARY KEY (id) NOT ENFORCED)"
                                        + " WITH ('sink.parallelism' = '4')",
                                "INSERT INTO t SELECT * FROM counts");
        assertThat(summarizeByValue(lake)).containsExactly("142 1 1", "143 6 6");
        sql.execute(
                "INSERT INTO t SELECT id + 10, v FROM counts WHERE v < 143 ON CONFLICT DO"
                        + " DEDUPLICATE");
        assertThat(summarizeByValue(lake)).containsExactly("142 2 2", "143 6 6");
        sql.set("table.exec.sink.upsert-materialize", "NONE")
                .execute("INSERT INTO t SELECT id + 20, v FROM counts WHERE v < 143");
        assertThat(summarizeByValue(lake)).containsExactly("142 3 3", "143 6 6");
        new SqlSession(lake).execute("INSERT INTO t VALUES (0, 1), (99, 1)");
        assertThat(summarizeByValue(lake)).containsExactly("1 2 2", "142 3 3", "143 5 5");
        new SqlSession(lake).execute("INSERT OVERWRITE t VALUES (1, 5), (1, 5), (2, 5)");
        assertThat(summarizeByValue(lake)).containsExactly("5 2 2");
    }

    @OnEachCatalog
    void upsertPreservesSourceOrderAcrossWriters(TestLake lake) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(
                        LocalFlink.newCheckpointingConfig(4)
                                .set(CheckpointingOptions.ENABLE_UNALIGNED, true));
        List<RowKind> kinds = List.of(RowKind.INSERT, RowKind.UPDATE_AFTER, RowKind.DELETE);
        var sink =
                DuckLakeSink.forType(
                        TYPE,
                        (Long n) -> {
                            int pass = (int) (n / 1_000);
                            return Row.ofKind(kinds.get(pass), n % 1_000, pass);
                        });
        LocalFlink.generateIds(env, 2_500, 5_000)
                .sinkTo(lake.configure(sink).setPrimaryKey("ID").build());
        env.execute();
        assertThat(summarizeByValue(lake)).containsExactly("1 500 500");
        assertThat(catchFailureMessages(() -> createSink(lake).setPrimaryKey("key").build()))
                .contains("lack the column 'key'");
    }

    /**
     * By their count, changes go to a writer's file, to the aggregator's file, or stay in memory.
     */
    @OnEachCatalog
    void upsertPreservesOrderAcrossAbortedCheckpoints(TestLake lake) throws Exception {
        List<Integer> sizes = List.of(10, 5_000, 300_000);
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(createSink(lake).setInlineMaxRows(100), 1, null)) {
            for (int first : sizes) {
                for (int second : sizes) {
                    job.write(createUpserts(0, first, 1))
                            .write(createDeletes(5, 10))
                            .abortCheckpoint();
                    job.write(createUpserts(0, second, 2)).commit(createDeletes(0, 5));
                    assertThat(
                                    lake.getDuckDb()
                                            .queryColumn(
                                                    "SELECT id || ' ' || v FROM t WHERE id < 10"
                                                            + " ORDER BY id"))
                            .as("%s, then %s", first, second)
                            .containsExactly("5 2", "6 2", "7 2", "8 2", "9 2");
                }
            }
        }
    }

    @OnEachCatalog
    void commitSkipsChangesReplayedWithoutRestore(TestLake lake) throws Exception {
        DuckLakeSink<Row> sink = createSink(lake).setInlineMaxRows(10).build();
        SinkTestHarness.Checkpoint committed;
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink, 1, null)) {
            committed =
                    job.completeCheckpoint(job.write(createUpserts(0, 100, 1)).takeCheckpoint());
        }
        long snapshots = lake.countSnapshots();
        // As in batch mode, the committer has no restored checkpoint id.
        SinkTestHarness.Checkpoint unknown =
                new SinkTestHarness.Checkpoint(
                        0, committed.writers(), committed.aggregator(), committed.committer());
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink, 1, unknown)) {
            job.completeCheckpoint(committed);
        }
        assertThat(lake.countSnapshots()).isEqualTo(snapshots);
        assertThat(summarizeByValue(lake)).containsExactly("1 100 100");
    }

    @OnEachCatalog
    void restoreRejectsPendingChangesOfAnotherKey(TestLake lake) throws Exception {
        SinkTestHarness.Checkpoint pending;
        try (SinkTestHarness<Row> job = new SinkTestHarness<>(createSink(lake))) {
            pending =
                    job.commit(createUpserts(0, 10, 1)).write(createDeletes(0, 4)).takeCheckpoint();
        }
        assertThatThrownBy(() ->
                        new SinkTestHarness<>(
                                createSink(lake).setPrimaryKey("id", "v"), 1, pending))
                .hasStackTraceContaining("Restore it with its previous key");
        new SinkTestHarness<>(createSink(lake), 1, pending).close();
        assertThat(summarizeByValue(lake)).containsExactly("1 6 6");
    }
}
