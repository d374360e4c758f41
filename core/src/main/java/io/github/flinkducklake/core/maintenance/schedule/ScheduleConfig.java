package io.github.flinkducklake.core.maintenance.schedule;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.TableName;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link MaintenanceScheduler} maintains, and how often.
 *
 * @param table null for the whole lake
 * @param actions none, only the flush, or all
 * @param flushRows the number of inlined rows that triggers a flush before {@code interval} ends
 * @param runOnce whether it runs one manual cycle when it finishes, and none before
 */
public record ScheduleConfig(
        CatalogUri catalog,
        @Nullable TableName table,
        Set<MaintenanceAction> actions,
        Duration interval,
        long flushRows,
        BackupSettings backup,
        boolean runOnce) {
    boolean isFlushEnabled() {
        return actions.contains(MaintenanceAction.FLUSH);
    }
}
