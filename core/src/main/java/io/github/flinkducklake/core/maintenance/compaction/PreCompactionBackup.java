package io.github.flinkducklake.core.maintenance.compaction;

import io.github.flinkducklake.core.backup.BackupManager;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.util.ExceptionUtil;
import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The backup that precedes the merges and rewrites of one cycle. A manual cycle creates its own.
 * The scheduled cycles of all sinks share one per interval, under a lease: with one each, they
 * would rotate all older backups away at once.
 */
public final class PreCompactionBackup {
    private static final Logger LOG = LoggerFactory.getLogger(PreCompactionBackup.class);

    /** The maximum age of the backup that the parallel workers of one manual cycle share. */
    private static final Duration MANUAL_MAX_AGE = Duration.ofSeconds(10);

    /** After this time without a new backup, the holder of the lease is presumed dead. */
    private static final Duration COPY_TIMEOUT = Duration.ofMinutes(1);

    private static final RetryPolicy POLLING = RetryPolicy.fixedDelay(Duration.ofMillis(200));

    /** Whether compaction may start. */
    enum Status {
        READY,
        IN_PROGRESS_ELSEWHERE
    }

    private final MetadataCatalog catalog;
    private final BackupManager backups;
    private final MaintenanceRequest request;
    private @Nullable String location;
    private Set<String> fileNames = Set.of();
    private @Nullable Exception failure;

    public PreCompactionBackup(
            MetadataCatalog catalog, BackupManager backups, MaintenanceRequest request) {
        this.catalog = catalog;
        this.backups = backups;
        this.request = request;
    }

    public Optional<String> getLocation() {
        return Optional.ofNullable(location);
    }

    /**
     * Creates or reuses a backup for the planned {@code inputs}, unless backups are disabled.
     *
     * @throws IOException if this cycle's backup has failed, now or earlier
     */
    Status ensureBackup(List<DataFileEntry> inputs) throws IOException {
        if (!backups.isEnabled()) {
            return Status.READY;
        }
        Duration interval = request.interval();
        if (location == null && failure == null) {
            try {
                request.progressListener().accept("backing the catalog up");
                if (interval == null) {
                    prepareManualBackup(inputs);
                } else {
                    Duration copyTimeout = Collections.min(List.of(interval, COPY_TIMEOUT));
                    prepareSharedBackup(request.getLeaseDuration(), copyTimeout);
                }
            } catch (IOException | LakeException e) {
                failure = e;
            }
        }
        if (failure != null) {
            throw new IOException(
                    "Nothing was compacted, because the catalog could not be backed up: "
                            + ExceptionUtil.describeFailure(failure),
                    failure);
        }
        return location == null ? Status.IN_PROGRESS_ELSEWHERE : Status.READY;
    }

    /** Returns whether {@code file} may be compacted: a scheduled cycle's backup must list it. */
    boolean covers(DataFileEntry file) {
        return !backups.isEnabled() || request.isManual() || isListed(file);
    }

    private boolean isListed(DataFileEntry file) {
        return fileNames.contains(PathUtil.getFileName(file.location()));
    }

    private void prepareManualBackup(List<DataFileEntry> inputs) throws IOException {
        if (request.shard().count() > 1) {
            POLLING.waitUntil(
                    "share a backup", () -> prepareSharedBackup(MANUAL_MAX_AGE, COPY_TIMEOUT));
            if (inputs.stream().allMatch(this::isListed)) {
                return;
            }
        }
        location = createBackup();
    }

    /**
     * Reuses the backup of the lease's holder if the lease is younger than {@code maxAge}, and
     * otherwise takes the lease and creates one. Returns false if another worker is creating it.
     */
    private boolean prepareSharedBackup(Duration maxAge, Duration copyTimeout) throws IOException {
        // Jobs with different values of backup.path cannot share a backup.
        String lease = "backup:" + backups.getDirectory();
        Optional<Instant> acquired = findAcquisitionTime(lease);
        Optional<String> latest =
                acquired.isEmpty() ? Optional.empty() : backups.findBackupSince(acquired.get());
        Duration leaseDuration = latest.isPresent() ? maxAge : copyTimeout;
        if (catalog.write(t -> t.getLeaseStore().tryAcquire(lease, leaseDuration))) {
            loadBackup(createBackupUnderLease(lease));
        } else if (latest.isPresent() && findAcquisitionTime(lease).equals(acquired)) {
            reuseBackup(latest.get(), lease);
        }
        return location != null;
    }

    private Optional<Instant> findAcquisitionTime(String lease) throws IOException {
        return catalog.read(t -> t.getLeaseStore().findAcquisitionTime(lease));
    }

    private void reuseBackup(String backup, String lease) throws IOException {
        try {
            loadBackup(backup);
        } catch (LakeException e) {
            LOG.warn("Cannot reuse the backup {}; the next attempt creates a new one", backup, e);
            releaseLease(lease);
        }
    }

    private void loadBackup(String backup) throws IOException {
        fileNames = backups.getFileNames(backup);
        location = backup;
    }

    private String createBackupUnderLease(String lease) throws IOException {
        try {
            return createBackup();
        } catch (IOException | LakeException e) {
            try {
                releaseLease(lease);
            } catch (IOException | LakeException releaseFailure) {
                e.addSuppressed(releaseFailure);
            }
            throw e;
        }
    }

    private void releaseLease(String lease) throws IOException {
        catalog.write(transaction -> {
            transaction.getLeaseStore().release(lease);
            return true;
        });
    }

    private String createBackup() throws IOException {
        String created = backups.createBackup();
        LOG.info("The catalog is backed up in {}", created);
        return created;
    }
}
