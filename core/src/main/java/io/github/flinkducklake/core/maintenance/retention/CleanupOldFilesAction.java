package io.github.flinkducklake.core.maintenance.retention;

import static java.util.stream.Collectors.groupingBy;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.store.FileEntryReader;
import io.github.flinkducklake.core.catalog.store.ScheduledDeletionStore.ScheduledFile;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.metadata.LakeOption;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Deletes the files that merges and expiry have scheduled, each before its catalog entry. */
public final class CleanupOldFilesAction extends RetentionAction {
    private static final int FILES_PER_COMMIT = 1_000;

    public CleanupOldFilesAction(ActionContext context) {
        super(context, LakeOption.DELETE_OLDER_THAN);
    }

    @Override
    void removeOlderThan(Instant cutoff, String tableLocation) throws IOException {
        List<ScheduledFile> files =
                catalog.read(t -> t.getScheduledDeletionStore().listFiles()).stream()
                        .filter(file -> file.scheduledAt().isBefore(cutoff))
                        .filter(file -> file.location().startsWith(tableLocation))
                        .toList();
        if (files.isEmpty()) {
            return;
        }
        // DuckDB lets a file be added twice, and schedules it when either entry is removed.
        var referencesByName =
                catalog.read(CatalogTransaction::listFileReferences).stream()
                        .map(FileEntryReader.FileReference::location)
                        .collect(groupingBy(PathUtil::getFileName));
        for (int from = 0; from < files.size(); from += FILES_PER_COMMIT) {
            int to = Math.min(files.size(), from + FILES_PER_COMMIT);
            List<ScheduledFile> processed = new ArrayList<>();
            for (ScheduledFile file : files.subList(from, to)) {
                String location = file.location();
                String name = PathUtil.getFileName(location);
                var others = referencesByName.getOrDefault(name, List.of());
                if (others.stream().anyMatch(other -> PathUtil.isSameDirectory(other, location))) {
                    result.recordSkip(location, "a table still references it");
                    processed.add(file);
                } else if (tryDeleteFile(location)) {
                    processed.add(file);
                }
            }
            if (!dryRun && !processed.isEmpty()) {
                catalog.write(transaction -> {
                    transaction.getScheduledDeletionStore().removeFiles(processed);
                    return true;
                });
            }
            context.reportProgress("%s of %s files", to, files.size());
        }
    }
}
