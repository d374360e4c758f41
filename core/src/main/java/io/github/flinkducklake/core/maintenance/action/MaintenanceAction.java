package io.github.flinkducklake.core.maintenance.action;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The actions of a {@code CHECKPOINT}, in order. Metrics, leases and output use their names. */
public enum MaintenanceAction {
    FLUSH,
    EXPIRE,
    MERGE,
    REWRITE,
    CLEANUP,
    ORPHANS;

    /** Returns all actions, or for a dry run only the retention actions. */
    public static List<MaintenanceAction> listCheckpointActions(boolean dryRun) {
        return Stream.of(values()).filter(action -> action.isRetention() || !dryRun).toList();
    }

    public String getLabel() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Returns whether it removes snapshots or files of the whole lake, and has a dry run. */
    public boolean isRetention() {
        return this == EXPIRE || this == CLEANUP || this == ORPHANS;
    }
}
