package io.github.flinkducklake.core.catalog;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Blocks a restore while this process has a lake open for writing. The lake's writers in one class
 * loader share one lease, which a thread renews until the last of them releases it.
 */
public final class WriterLease {
    public static final Duration DURATION = Duration.ofSeconds(15);

    private static final Logger LOG = LoggerFactory.getLogger(WriterLease.class);
    private static final Duration RENEWAL_INTERVAL = Duration.ofSeconds(3);
    private static final Duration RELEASE_TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_LISTED_JOBS = 10;
    private static final Map<Object, WriterLease> LEASES = new HashMap<>();

    private final Object key;
    private final WriterLeaseStore store;
    private final Thread renewalThread = new Thread(this::renewUntilReleased, "ducklake-lease");
    private final CountDownLatch released = new CountDownLatch(1);

    /** One element for each writer: the description of its job, or an empty string. */
    private final List<String> jobs = new CopyOnWriteArrayList<>();

    private WriterLease(Object key, WriterLeaseStore store) {
        this.key = key;
        this.store = store;
    }

    /** Adds a writer, which must then call {@link #renew}, and finally {@link #release}. */
    static WriterLease acquire(CatalogDialect dialect, String job) {
        Object key = dialect.getLeaseKey();
        synchronized (LEASES) {
            WriterLease lease = LEASES.get(key);
            if (lease == null) {
                lease = new WriterLease(key, dialect.createLeaseStore());
                lease.renewalThread.setDaemon(true);
                lease.renewalThread.start();
                LEASES.put(key, lease);
            }
            lease.jobs.add(job);
            return lease;
        }
    }

    /** Returns the reason why a restore is rejected while {@code holders} have a lease. */
    public static String describeConflict(List<String> holders) {
        return "a job or a command has it open for writing%s. Stop that first"
                .formatted(holders.isEmpty() ? "" : ": " + String.join("; ", holders));
    }

    /** Returns the catalog's epoch, which is empty until it has the tables of version 2. */
    Optional<UUID> renew() throws SQLException, IOException {
        String process = "process " + ManagementFactory.getRuntimeMXBean().getName();
        String names =
                jobs.stream()
                        .filter(job -> !job.isEmpty())
                        .distinct()
                        .limit(MAX_LISTED_JOBS)
                        .collect(joining(", "));
        String holder = names.isEmpty() ? process : names + " in " + process;
        return store.renew(holder.replaceAll("\\p{Cntrl}", " "));
    }

    private void renewUntilReleased() {
        try (store) {
            while (!released.await(RENEWAL_INTERVAL.toMillis(), TimeUnit.MILLISECONDS)) {
                try {
                    renew();
                } catch (SQLException | IOException | RuntimeException | OutOfMemoryError e) {
                    // The next commit reports a permanent failure, or detects a restore by epoch.
                    LOG.debug("Cannot renew the writer lease", e);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Removes a writer. The renewal thread deletes the lease, so a hung server cannot block. */
    void release(String job) {
        synchronized (LEASES) {
            jobs.remove(job);
            if (!jobs.isEmpty()) {
                return;
            }
            LEASES.remove(key);
        }
        released.countDown();
        // A cancelled task closes its operators with the interrupt flag set.
        boolean interrupted = Thread.interrupted();
        try {
            renewalThread.join(RELEASE_TIMEOUT.toMillis());
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
