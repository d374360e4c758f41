package io.github.flinkducklake.core.maintenance.retention;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.metadata.LakeOption;
import java.io.IOException;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An action that removes what is older than a retention option, and nothing if that is not set. Of
 * the scheduled cycles of all jobs, one runs it per interval, for the whole lake.
 */
public abstract class RetentionAction {
    final ActionContext context;
    final MetadataCatalog catalog;
    final ActionResult result;
    final boolean dryRun;
    private final LakeOption option;

    RetentionAction(ActionContext context, LakeOption option) {
        this.context = context;
        this.catalog = context.catalog();
        this.result = context.result();
        this.dryRun = context.request().dryRun();
        this.option = option;
    }

    /** {@code tableLocation} limits file deletion to one table, and is empty for all tables. */
    abstract void removeOlderThan(Instant cutoff, String tableLocation) throws IOException;

    public final void run() throws IOException {
        var request = context.request();
        Optional<Instant> cutoff = findCutoff(option, request.olderThan());
        if (cutoff.isEmpty()) {
            result.recordSkip("the lake", option.getKey() + " is not set");
            return;
        }
        String lease = result.getAction().getLabel();
        var duration = request.getLeaseDuration();
        if (!duration.isZero()
                && !catalog.write(t -> t.getLeaseStore().tryAcquire(lease, duration))) {
            return;
        }
        var uuid = request.tableUuid();
        String tableLocation = "";
        if (request.isManual() && uuid != null) {
            tableLocation =
                    catalog.read(t -> t.getTableStore().find(uuid))
                            .map(state -> state.table().location())
                            .orElseThrow(() -> new LakeException("Table %s was dropped.", uuid));
        }
        removeOlderThan(cutoff.get(), tableLocation);
    }

    /** Returns the current time minus {@code override}, or else minus the lake's {@code option}. */
    final Optional<Instant> findCutoff(LakeOption option, @Nullable String override)
            throws IOException {
        Optional<String> age =
                override != null
                        ? Optional.ofNullable(option.normalizeValue(override))
                        : catalog.read(t -> t.getMetadata().getGlobalOptions()).getString(option);
        if (age.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(context.lake().duckDb().subtractInterval(Instant.now(), age.get()));
    }

    /**
     * Deletes a file, or records the failure and returns false.
     *
     * @throws CatalogRestoredException if the catalog was restored, as it may now list the file
     */
    final boolean tryDeleteFile(String location) throws IOException {
        if (!dryRun) {
            catalog.checkEpoch();
        }
        return result.tryRun(location, () -> deleteFile(context.lake().fileIO(), location));
    }

    private void deleteFile(FileIO fileIO, String location) throws IOException {
        long size = fileIO.findSize(location).orElse(0);
        if (!dryRun) {
            fileIO.delete(location);
        }
        result.recordDeletedFile(location, size);
    }
}
