package io.github.flinkducklake.sink;

import static io.github.flinkducklake.sink.ExactlyOnceTest.assertFailsWithoutRestart;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The sink with concurrent writers and readers, and a temporarily unavailable catalog. */
class SharedLakeTest {
    @AutoClose("shutdownNow")
    private final ExecutorService executor = Executors.newCachedThreadPool();

    @OnEachCatalog(withDuckDbFile = true)
    void concurrentJobsCreateOneLakeAndCommit(TestLake lake) throws Exception {
        List<Future<?>> jobs = new ArrayList<>();
        var barrier = new CyclicBarrier(4);
        for (long job = 0; job < 4; job++) {
            long first = job * 50;
            jobs.add(
                    executor.submit(() -> {
                        barrier.await(2, TimeUnit.MINUTES);
                        try (SinkTestHarness<Long> harness = new SinkTestHarness<>(newSink(lake))) {
                            for (long id = first; id < first + 50; id++) {
                                // Times out unless all four jobs commit concurrently.
                                barrier.await(2, TimeUnit.MINUTES);
                                harness.commit(List.of(id));
                            }
                        }
                        return null;
                    }));
        }
        for (Future<?> job : jobs) {
            job.get();
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 200));
        assertThat(lake.countSnapshots()).isEqualTo(202);
    }

    @OnEachCatalog
    void commitWaitsForWriteLock(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake));
                Connection other = lake.connect();
                Statement statement = other.createStatement()) {
            other.setAutoCommit(false);
            statement.executeQuery("SELECT * FROM ducklake_snapshot").close();
            job.commit(rangeIds(0, 5));
            other.rollback();

            statement.execute("INSERT INTO ducklake_snapshot (snapshot_id) VALUES (3)");
            Future<?> commit = executor.submit(() -> job.commit(rangeIds(5, 10)));
            await().during(Duration.ofSeconds(3)).until(() -> !commit.isDone());
            other.rollback();
            commit.get();
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Tag("interop")
    @Test
    void commitRetriesWhileSqliteIsLocked() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake));
                DuckDbProcess other = new DuckDbProcess()) {
            other.query(
                    "ATTACH "
                            + SqlQuoting.quoteLiteral(lake.getCatalogFile().toString())
                            + " AS raw (TYPE sqlite); BEGIN; FROM raw.ducklake_snapshot");
            job.commit(rangeIds(0, 5));
            other.query(
                    "ROLLBACK; BEGIN; INSERT INTO raw.ducklake_snapshot (snapshot_id) VALUES (99)");
            Future<?> commit = executor.submit(() -> job.commit(rangeIds(5, 10)));
            await().during(Duration.ofSeconds(10)).until(() -> !commit.isDone());
            other.query("ROLLBACK");
            commit.get();
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
        }
    }

    @OnEachCatalog
    void commitRejectsUnknownFormatVersion(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 5));
            lake.querySql("UPDATE ducklake_metadata SET value = '2.0' WHERE key = 'version'");
            assertFailsWithoutRestart(() -> job.commit(rangeIds(5, 10)), "format 2.0");
        }
        assertThat(lake.countCommittedRows()).isEqualTo(5);
    }

    @Test
    void closeOfLastSinkReleasesSqliteLockFile() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            Path lockFile = Path.of(lake.getCatalogFile() + ".lock");
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
                job.commit(rangeIds(0, 1));
                SinkTestHarness.commitOnce(newSink(lake), rangeIds(1, 2));
                assertThatThrownBy(() -> lockExclusively(lockFile)).hasMessageContaining("locked");
            }
            lockExclusively(lockFile);
        }
    }

    private static void lockExclusively(Path file) throws SQLException {
        try (Connection connection = TestLake.connectToSqlite(file, 0);
                Statement statement = connection.createStatement()) {
            statement.execute("BEGIN EXCLUSIVE");
        }
    }

    @Tag("interop")
    @Test
    void commitWithUnknownStateAppliesOnce() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy();
                SinkTestHarness<Long> job =
                        new SinkTestHarness<>(
                                newSink(lake)
                                        .setCatalog(TestLake.getPostgresCatalogUri(proxy.getPort()))
                                        .setInlineMaxRows(5))) {
            for (List<Long> rows : List.of(rangeIds(0, 5), rangeIds(5, 20), rangeIds(20, 25))) {
                proxy.dropNextCommitResponse();
                job.commit(rows);
            }
            assertThat(proxy.getDroppedResponseCount()).isEqualTo(3);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 25));
        }
    }

    @Tag("interop")
    @OnEachCatalog(withTwoPhases = true)
    void concurrentReaderSeesEachRowOnce(TestLake lake) throws Exception {
        AtomicBoolean writing = new AtomicBoolean(true);
        AtomicInteger readCount = new AtomicInteger();
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake));
                Lake connectorLake = lake.open()) {
            job.commit(rangeIds(0, 10));
            DuckDbProcess reader = lake.newDuckDb();
            Future<Integer> readLoop =
                    executor.submit(() -> assertConsistentReads(writing, reader, readCount));
            Table table = TestLake.getTable(connectorLake, "t");
            int minReadCount = Integer.getInteger("reads", 150);
            long next = 10;
            for (int iteration = 1;
                    (readCount.get() < minReadCount || iteration <= 40) && !readLoop.isDone();
                    iteration++) {
                job.commit(rangeIds(next, next + 10));
                next += 10;
                connectorLake
                        .getFlushAction()
                        .completeSecondPhase(
                                table, MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO));
                if (iteration % 2 == 0) {
                    TestLake.runScheduled(connectorLake, MaintenanceAction.FLUSH, table.uuid());
                    TestLake.runScheduled(connectorLake, MaintenanceAction.MERGE, table.uuid());
                }
                if (iteration % 40 == 0) {
                    lake.getDuckDb().query("ALTER TABLE t ADD COLUMN extra" + iteration + " INT");
                }
                // One commit per read keeps the table small; the delay varies their overlap.
                int previousReadCount = readCount.get();
                await().pollInterval(Duration.ofMillis(1 + iteration % 13 * 5))
                        .until(() -> readCount.get() > previousReadCount || readLoop.isDone());
            }
            writing.set(false);
            assertThat(readLoop.get()).as("reads that saw a new commit").isGreaterThan(10);
            assertThat(lake.queryLong("SELECT count(*) FROM ducklake_files_scheduled_for_deletion"))
                    .isGreaterThan(10);
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, next));
        }
    }

    /** Returns the number of reads whose row count was higher than that of the previous read. */
    private static int assertConsistentReads(
            AtomicBoolean writing, DuckDbProcess reader, AtomicInteger readCount) {
        int increaseCount = 0;
        long before = 0;
        while (writing.get()) {
            List<String> row =
                    reader.query(
                                    "SELECT count(id), count(DISTINCT id), max(id) + 1 FROM t WHERE"
                                            + " name <> ''")
                            .get(0);
            assertThat(row).as("rows, distinct rows and highest id").containsOnly(row.get(2));
            long count = reader.queryLong("SELECT count(*) FROM t");
            assertThat(Long.parseLong(row.get(0))).isBetween(before, count);
            increaseCount += count > before ? 1 : 0;
            before = count;
            readCount.incrementAndGet();
        }
        return increaseCount;
    }
}
