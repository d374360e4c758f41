package io.github.flinkducklake.core.catalog.duckdb;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.types.SchemaLimits;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.util.ThreadUtil;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests file locking, restores and inlined values of a catalog in a DuckDB file. */
@Tag("interop")
class DuckDbCatalogFileTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.DUCKDB);

    private final AtomicInteger connectedCount = new AtomicInteger();

    private String getAttachSql() {
        return "ATTACH "
                + SqlQuoting.quoteLiteral("ducklake:" + lake.getCatalogFile())
                + " AS lake";
    }

    @Test
    void createUsesStorageVersionOfDuckDb15() throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), Events.rangeIds(0, 3));

        assertThat(
                        lake.querySql(
                                "SELECT tags['storage_version'] FROM duckdb_databases() WHERE"
                                        + " database_name = 'lake'"))
                .containsExactly("v1.5.0+");
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 3));
    }

    @Test
    void commitWaitsWhileAnotherProcessHoldsTheFile() throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake));
                DuckDbProcess other = new DuckDbProcess()) {
            job.commit(Events.rangeIds(0, 3));
            other.query(getAttachSql() + "; INSERT INTO lake.t VALUES (3, 'duck')");

            assertThat(LocalFlink.catchFailureMessages(() -> Events.newSink(lake).build()))
                    .containsPattern("is busy: another process \\(PID \\d+\\) has it open")
                    .contains("DETACH");
            FutureTask<?> commit = new FutureTask<>(() -> job.commit(Events.rangeIds(4, 6)));
            new Thread(commit).start();
            assertThat(lake.runCli("tables").err()).contains("is busy: another process", "DETACH");
            assertThat(commit).isNotDone();

            other.query("DETACH lake");
            commit.get();
        }
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 6));
    }

    @Test
    void concurrentConnectsShareOneDuckDbInstance() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(5);
        var overlapCount = new AtomicInteger();
        try {
            for (int iteration = 0; iteration < Integer.getInteger("visits", 15); iteration++) {
                try (TestLake fresh = new TestLake(CatalogKind.DUCKDB)) {
                    for (Future<Boolean> result :
                            threads.invokeAll(
                                    Collections.<Callable<Boolean>>nCopies(
                                            5, () -> reconnectRepeatedly(fresh, overlapCount)))) {
                        assertThat(result.get()).isTrue();
                    }
                }
            }
        } finally {
            threads.shutdown();
        }
        assertThat(overlapCount).as("connects that overlapped another").hasPositiveValue();
    }

    private boolean reconnectRepeatedly(TestLake lake, AtomicInteger overlapCount)
            throws IOException {
        try (Lake open = lake.open()) {
            for (int i = 0; i < 3; i++) {
                ThreadUtil.sleep(ThreadLocalRandom.current().nextInt(30));
                if (connectedCount.incrementAndGet() > 1) {
                    overlapCount.incrementAndGet();
                }
                open.initialize();
                open.disconnect();
                connectedCount.decrementAndGet();
            }
            return open.exists();
        }
    }

    @Test
    void restoreRejectsReaderAndPreservesWalOfCrashedProcess() throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), Events.rangeIds(0, 3));
        lake.runCliSuccessfully("catalog", "backup");
        try (DuckDbProcess other = new DuckDbProcess()) {
            other.query(getAttachSql() + "; INSERT INTO lake.t VALUES (3, 'duck')");
            assertThat(lake.runCli("catalog", "restore").err()).contains("a reader has it open");
        }
        assertThat(Path.of(lake.getCatalogFile() + ".wal")).isNotEmptyFile();

        assertThat(lake.runCliSuccessfully("catalog", "restore")).contains("rolls back 1 commit");
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 3));

        String previous =
                lake.runCliSuccessfully("catalog", "list")
                        .lines()
                        .filter(line -> line.contains(".pre-restore-"))
                        .findFirst()
                        .orElseThrow()
                        .split("\t", -1)[0];
        lake.runCliSuccessfully("catalog", "restore", "--from", previous);
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 4));
    }

    @Test
    void flushPreservesContainersInlinedByDuckDb() throws Exception {
        lake.getDuckDb()
                .query(
                        """
                        CREATE TABLE t AS SELECT [['a]', 'b,c', NULL, 'NULL', ''''], [], NULL] AS l, {'x y': {'z': '}'}, 'b': '\\x00\\xFF'::BLOB} AS s,
                            MAP {[2]: 1e-7, [1]: 'nan'::DOUBLE} AS m, INTERVAL '1 month 3 days 1 ms' AS i, 18446744073709551615::UBIGINT AS u;
                        CREATE TABLE memory.before AS FROM t
                        """);

        assertThat(lake.flush("t").getRowCount()).isOne();

        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.getDuckDb().query("FROM t"))
                .isEqualTo(lake.getDuckDb().query("FROM memory.before"));
    }

    @Test
    void flushHandlesWideTableInlinedByDuckDb() throws Exception {
        lake.getDuckDb()
                .query(
                        "CREATE TABLE t AS SELECT "
                                + IntStream.range(0, SchemaLimits.MAX_COLUMNS)
                                        .mapToObj(i -> "'v' || range AS c" + i)
                                        .collect(joining(", "))
                                + " FROM range(3)");

        assertThat(lake.flush("t").getRowCount()).isEqualTo(3);

        assertThat(lake.countInlinedRows()).isZero();
        assertThat(lake.getDuckDb().queryColumn("SELECT c7 FROM t"))
                .containsExactly("v0", "v1", "v2");
    }
}
