package io.github.flinkducklake.coordinator;

import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.schedule.ScheduleConfig;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.Serializable;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The configuration of one {@link MaintenanceOperator}.
 *
 * @param table null for the whole lake
 * @param runOnce whether it receives a single trigger, and then runs until no work is left
 */
@Internal
public record MaintenanceJobConfig(
        LakeConnectionConfig connection,
        @Nullable TableName table,
        MaintenanceConfig maintenance,
        @Nullable String author,
        boolean runOnce)
        implements Serializable {
    ScheduleConfig toScheduleConfig() {
        Set<MaintenanceAction> actions =
                switch (maintenance.mode()) {
                    case FULL -> Set.of(MaintenanceAction.values());
                    case FLUSH -> Set.of(MaintenanceAction.FLUSH);
                    case OFF -> Set.of();
                };
        return new ScheduleConfig(
                connection.catalog(),
                table,
                actions,
                maintenance.interval(),
                maintenance.flushRows(),
                maintenance.backup(),
                runOnce);
    }
}
