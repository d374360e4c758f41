package io.github.flinkducklake.coordinator;

import org.apache.flink.annotation.PublicEvolving;

/** How much maintenance a job does. */
@PublicEvolving
public enum MaintenanceMode {
    /** Every action of DuckLake's {@code CHECKPOINT}. */
    FULL,

    /** Only moves inlined rows to Parquet. */
    FLUSH,

    /** Nothing: inlined rows stay in the catalog until another process flushes them. */
    OFF
}
