package io.github.flinkducklake.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.StoredIdReader;
import io.github.flinkducklake.sink.SinkTestHarness;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/**
 * Another lake in the same database, to which a job commits through PgBouncer while a test runs.
 * Closing it checks that it has that job's commits and nothing else.
 */
final class SecondLake implements AutoCloseable {
    private static final long COMMIT_INTERVAL_MILLIS = 100;

    private final TestLake lake = new TestLake(CatalogKind.POSTGRES, TestLake.PGBOUNCER_PORT, null);
    private final CountDownLatch stopped = new CountDownLatch(1);
    private final FutureTask<Long> commitCount = new FutureTask<>(this::commitUntilStopped);

    SecondLake() {
        new Thread(commitCount, "second-lake").start();
    }

    private long commitUntilStopped() throws Exception {
        long count = 0;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake))) {
            do {
                job.commit(List.of(count++));
            } while (!stopped.await(COMMIT_INTERVAL_MILLIS, TimeUnit.MILLISECONDS));
        }
        return count;
    }

    @Override
    public void close() throws IOException {
        stopped.countDown();
        try (lake) {
            long count = commitCount.get();
            assertThat(StoredIdReader.readIds(lake, "t"))
                    .as("rows of the second lake")
                    .isEqualTo(Events.rangeIds(0, count));
            // Two more created the lake and the table.
            assertThat(lake.countSnapshots())
                    .as("snapshots of the second lake")
                    .isEqualTo(count + 2);
            assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_marker")).isOne();
        } catch (ExecutionException | InterruptedException e) {
            throw new IOException("The job of the second lake failed", e);
        }
    }
}
