package io.github.flinkducklake.core.maintenance.retention;

import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.Snapshot;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Removes old snapshots, never the latest, and the metadata that only they reference. */
public final class ExpireSnapshotsAction extends RetentionAction {
    /** Bounds the time for which one commit holds the write lock. */
    private static final int PAGE_SIZE = 5_000;

    /** How long a DuckDB transaction may stay open after an expiry and still detect conflicts. */
    private static final Duration CHANGE_RETENTION = Duration.ofDays(1);

    public ExpireSnapshotsAction(ActionContext context) {
        super(context, LakeOption.EXPIRE_OLDER_THAN);
    }

    @Override
    void removeOlderThan(Instant cutoff, String tableLocation) throws IOException {
        long latestId = catalog.read(t -> t.getSnapshotStore().getLatest()).id();
        long lastVisitedId = -1;
        List<Long> retainedIds = new ArrayList<>();
        while (true) {
            long after = lastVisitedId;
            List<Snapshot> page =
                    catalog.read(t -> t.getSnapshotStore().listAfter(after, PAGE_SIZE));
            List<Long> expiredIds = new ArrayList<>();
            for (Snapshot snapshot : page) {
                // SQL cannot compare the times: on SQLite, each writer stores text in its own zone.
                boolean isExpired = snapshot.id() < latestId && snapshot.time().isBefore(cutoff);
                (isExpired ? expiredIds : retainedIds).add(snapshot.id());
            }
            if (expiredIds.isEmpty()) {
                break;
            }
            if (!dryRun) {
                deleteSnapshots(expiredIds);
            }
            result.recordExpiredSnapshots(expiredIds.size());
            context.reportProgress(
                    "snapshots %s to %s", expiredIds.get(0), expiredIds.get(expiredIds.size() - 1));
            lastVisitedId = page.get(page.size() - 1).id();
        }
        long lastId = lastVisitedId;
        if (!dryRun) {
            deleteOldChanges();
        } else if (lastId >= 0) {
            result.recordRemovedFiles(
                    catalog.read(t ->
                            t.getMetadataCleaner().countFilesAfterExpiry(lastId, retainedIds)));
        }
    }

    private void deleteSnapshots(List<Long> snapshotIds) throws IOException {
        boolean isComplete;
        do {
            var removal =
                    catalog.write(t -> {
                        t.getSnapshotStore().delete(snapshotIds);
                        var locations = t.getTableStore().listLocations();
                        return t.getMetadataCleaner().removeUnreachable(locations);
                    });
            result.recordRemovedFiles(removal.scheduledFileCount());
            isComplete = removal.complete();
        } while (!isComplete);
    }

    private void deleteOldChanges() throws IOException {
        boolean hasMore;
        do {
            hasMore =
                    catalog.write(transaction -> {
                        Instant now = Instant.now();
                        var changes = transaction.getSnapshotStore().getExpiredChanges();
                        changes.recordExpiry(now);
                        return changes.deleteExpiredBefore(now.minus(CHANGE_RETENTION), PAGE_SIZE);
                    });
        } while (hasMore);
    }
}
