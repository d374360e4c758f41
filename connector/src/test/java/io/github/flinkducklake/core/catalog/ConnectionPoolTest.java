package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.TcpProxy;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.core.fs.AutoCloseableRegistry;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.FlinkUserCodeClassLoaders;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests connection sharing, quotas and fairness among the users of one catalog in a JVM. */
public class ConnectionPoolTest {
    private static final int MAX_CONNECTIONS = 10;

    @AutoClose("shutdownNow")
    private final ExecutorService executor = Executors.newCachedThreadPool();

    private static MetadataCatalog openCatalog(LakeConnectionConfig config) {
        return MetadataCatalog.forWriting(config.catalog(), config.dataPath());
    }

    /** Public, so that a class loader of its own can instantiate it. */
    public static final class Writer implements Callable<AutoCloseable> {
        private final LakeConnectionConfig config;

        public Writer(String catalog, String schema) {
            config =
                    LakeConnectionConfig.parse(
                            catalog, new CatalogUri.ConnectionProperties(null, null, schema), null);
        }

        @Override
        public AutoCloseable call() throws IOException {
            MetadataCatalog catalog =
                    MetadataCatalog.forWriting(config.catalog(), config.dataPath());
            for (int i = 0; i < 3; i++) {
                catalog.read(CatalogTransaction::getMetadata);
                catalog.write(transaction ->
                        transaction
                                .getLeaseStore()
                                .tryAcquire(UUID.randomUUID().toString(), Duration.ZERO));
            }
            return catalog;
        }
    }

    /** Creates a child-first class loader, as Flink does for a job's jar. */
    private static URLClassLoader createJobClassLoader() {
        URL[] classPath =
                Stream.of(MetadataCatalog.class, Writer.class)
                        .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                        .toArray(URL[]::new);
        return FlinkUserCodeClassLoaders.childFirst(
                classPath,
                MetadataCatalog.class.getClassLoader(),
                new String[] {"java."},
                e -> {},
                false);
    }

    @Tag("interop")
    @Test
    void borrowingKeeps200WritersOf20JobsWithin10Connections() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy();
                AutoCloseableRegistry resources = new AutoCloseableRegistry()) {
            lake.create();
            List<Callable<AutoCloseable>> writers = new ArrayList<>();
            var allStarted = new CyclicBarrier(200);
            for (int job = 0; job < 20; job++) {
                URLClassLoader loader = createJobClassLoader();
                resources.registerCloseable(loader);
                for (int sink = 0; sink < 10; sink++) {
                    Callable<?> writer =
                            (Callable<?>)
                                    loader.loadClass(Writer.class.getName())
                                            .getConstructor(String.class, String.class)
                                            .newInstance(
                                                    TestLake.getPostgresCatalogUri(proxy.getPort()),
                                                    lake.getMetadataSchema());
                    writers.add(() -> {
                        allStarted.await();
                        return (AutoCloseable) writer.call();
                    });
                }
            }

            for (Future<AutoCloseable> writer : executor.invokeAll(writers)) {
                resources.registerCloseable(writer.get());
            }

            assertThat(lake.queryLong("SELECT count(*) FROM flink_ducklake_lease")).isEqualTo(600);
            assertThat(proxy.getPeakConnectionCount()).isLessThanOrEqualTo(MAX_CONNECTIONS);
        }
    }

    /** The driver changes its protocol once it has prepared a statement, so this repeats. */
    @Tag("interop")
    @Test
    void beginAndCommitTakeOneRoundTripEach() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                TcpProxy proxy = new TcpProxy();
                MetadataCatalog catalog =
                        openCatalog(
                                LakeConnectionConfig.parse(
                                        TestLake.getPostgresCatalogUri(proxy.getPort()),
                                        new CatalogUri.ConnectionProperties(
                                                null, null, lake.getMetadataSchema()),
                                        null))) {
            lake.create();
            List<Integer> roundTripCounts = new ArrayList<>();
            for (int i = 0; i < 30; i++) {
                int before = proxy.getRoundTripCount();
                catalog.write(transaction -> true);
                catalog.read(transaction -> true);
                roundTripCounts.add(proxy.getRoundTripCount() - before);
            }

            // The median leaves out connecting and lease renewals.
            assertThat(roundTripCounts.stream().sorted().toList().get(15))
                    .as("%s", roundTripCounts)
                    .isEqualTo(4);
        }
    }

    @OnEachCatalog
    void commitProceedsWhileLongReadsOccupyTheirQuota(TestLake lake) throws Exception {
        lake.create();
        CountDownLatch quotaOccupied =
                new CountDownLatch(SessionSource.Purpose.READ.maxConnections);
        CompletableFuture<Boolean> committed = new CompletableFuture<>();
        List<Future<Boolean>> reads = new ArrayList<>();
        for (int i = 0; i < 2 * MAX_CONNECTIONS; i++) {
            reads.add(
                    executor.submit(() -> {
                        try (MetadataCatalog catalog = openCatalog(lake.getConnectionConfig())) {
                            return catalog.read(transaction -> {
                                transaction.getMetadata();
                                quotaOccupied.countDown();
                                return committed.join();
                            });
                        }
                    }));
        }
        quotaOccupied.await();

        try {
            executor.submit(
                            () -> {
                                SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
                                return true;
                            })
                    .get(1, TimeUnit.MINUTES);
            assertThat(reads).noneMatch(Future::isDone);
        } finally {
            committed.complete(true);
        }

        for (Future<Boolean> read : reads) {
            assertThat(read.get()).isTrue();
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
    }

    @Tag("interop")
    @Test
    void commitProceedsOnceTheServerHasEndedAStalledWrite() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES);
                SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake));
                MetadataCatalog stalled = openCatalog(lake.getConnectionConfig())) {
            CountDownLatch lockHeld = new CountDownLatch(1);
            CompletableFuture<Boolean> storageResponse = new CompletableFuture<>();
            Future<Boolean> write =
                    executor.submit(() ->
                            stalled.write(transaction -> {
                                lockHeld.countDown();
                                return storageResponse.join();
                            }));
            lockHeld.await();

            try {
                executor.submit(() -> job.commit(rangeIds(0, 5)).commit(rangeIds(5, 10)))
                        .get(2, TimeUnit.MINUTES);
                assertThat(write).isNotDone();
            } finally {
                storageResponse.complete(true);
            }

            assertThat(write.get()).isTrue();
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
        }
    }

    @OnEachCatalog
    void writesRunInArrivalOrder(TestLake lake) throws Exception {
        lake.create();
        int writerCount = 120;
        List<Integer> commitOrder = Collections.synchronizedList(new ArrayList<>());
        List<Future<?>> writers = new ArrayList<>();
        try (MetadataCatalog blocker = openCatalog(lake.getConnectionConfig())) {
            blocker.write(transaction -> {
                for (int i = 0; i < writerCount; i++) {
                    writers.add(startWriter(lake, i, commitOrder));
                }
                return true;
            });
            for (Future<?> writer : writers) {
                writer.get();
            }
        }

        assertThat(commitOrder).isEqualTo(IntStream.range(0, writerCount).boxed().toList());
    }

    /** Returns once the writer waits for the write lock. */
    private Future<?> startWriter(TestLake lake, int index, List<Integer> commitOrder) {
        CompletableFuture<Thread> thread = new CompletableFuture<>();
        Future<?> writer =
                executor.submit(() -> {
                    try (MetadataCatalog catalog = openCatalog(lake.getConnectionConfig())) {
                        catalog.exists();
                        thread.complete(Thread.currentThread());
                        return catalog.write(transaction -> commitOrder.add(index));
                    }
                });
        await().pollInSameThread()
                .pollInterval(Duration.ofMillis(1))
                .until(() ->
                        thread.isDone() && thread.get().getState() == Thread.State.TIMED_WAITING);
        return writer;
    }

    @Tag("interop")
    @Test
    void closeOfTheLastUserEndsConnectionsAndThreads() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            String connectionCount =
                    "SELECT count(*) FROM pg_stat_activity WHERE application_name = '"
                            + lake.getMetadataSchema()
                            + "'";
            Set<Thread> earlierThreads = Thread.getAllStackTraces().keySet();
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(
                            newSink(lake)
                                    .setCatalog(
                                            TestLake.getPostgresCatalogUri(TestLake.POSTGRES_PORT)
                                                    + " application_name="
                                                    + lake.getMetadataSchema()))) {
                job.commit(rangeIds(0, 5));
                assertThat(lake.queryLong(connectionCount)).isPositive();
            }

            await().until(() -> lake.queryLong(connectionCount) == 0);
            assertThat(Thread.getAllStackTraces().keySet())
                    .noneMatch(thread ->
                            thread.getName().equals("ducklake-lease")
                                    && !earlierThreads.contains(thread));
        }
    }

    @Test
    void commitGoesToANewFileUnderThePathOfADeletedCatalog() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                Lake stale = lake.open()) {
            stale.initialize();
            FileUtils.cleanDirectory(lake.getDirectory().toFile());

            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));

            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 5));
        }
    }
}
