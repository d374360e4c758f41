package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.TableState;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/**
 * Caches table definitions across transactions, so that most commits read none of them. A schema
 * change by the cache's own transaction invalidates one table. One by any other writer shows only
 * as a new schema version of the lake, and invalidates all tables.
 */
public final class TableCache {
    record CachedTable(long schemaId, TableState state) {}

    final Map<UUID, CachedTable> tablesByUuid = new HashMap<>();
    private long schemaVersion = -1;
    private FormatVersion format = FormatVersion.V1_0;

    /** Clears the cache unless it was filled at {@code currentVersion} in {@code currentFormat}. */
    public void validateFor(long currentVersion, FormatVersion currentFormat) {
        if (currentVersion != schemaVersion || currentFormat != format) {
            clear();
            schemaVersion = currentVersion;
            format = currentFormat;
        }
    }

    /** Removes one table. All other entries remain valid at {@code newSchemaVersion}. */
    public void invalidate(long tableId, long newSchemaVersion) {
        tablesByUuid.values().removeIf(cached -> cached.state().table().id() == tableId);
        schemaVersion = newSchemaVersion;
    }

    public void clear() {
        tablesByUuid.clear();
    }
}
