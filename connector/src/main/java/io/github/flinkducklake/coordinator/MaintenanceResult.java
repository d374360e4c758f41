package io.github.flinkducklake.coordinator;

import io.github.flinkducklake.core.maintenance.action.ActionResult;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;

/**
 * What one maintenance action did, or in a dry run would do.
 *
 * @param step {@code flush}, {@code expire}, {@code merge}, {@code rewrite}, {@code cleanup} or
 *     {@code orphans}
 * @param snapshots the number of expired snapshots
 * @param filesRemoved the number of files replaced, scheduled for deletion or deleted
 * @param rows the number of rows moved to new files
 * @param bytes the total size of the files written or deleted
 * @param deletedFiles the locations of the deleted files
 * @param skipped each skipped table or file, with the reason
 */
@PublicEvolving
public record MaintenanceResult(
        String step,
        long snapshots,
        long filesRemoved,
        long filesWritten,
        long rows,
        long bytes,
        List<String> deletedFiles,
        List<String> skipped) {
    static MaintenanceResult of(ActionResult result) {
        return new MaintenanceResult(
                result.getAction().getLabel(),
                result.getSnapshotCount(),
                result.getFilesRemoved(),
                result.getFilesWritten(),
                result.getRowCount(),
                result.getSizeBytes(),
                List.copyOf(result.getDeletedFiles()),
                List.copyOf(result.getSkipped()));
    }
}
