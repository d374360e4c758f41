package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.Table;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets a running writer adopt changes to its table's partition spec, sort order and options. This
 * is only an optimization: the commit rewrites files that have an outdated partition spec.
 */
public final class TableRefresher {
    public static final Duration DEFAULT_INTERVAL = Duration.ofSeconds(10);
    private static final Logger LOG = LoggerFactory.getLogger(TableRefresher.class);

    /** One refresh per process at a time, so that connections do not grow with parallelism. */
    private static final Semaphore REFRESH_PERMIT = new Semaphore(1);

    private final Supplier<SinkCatalog> lakeOpener;
    private final Duration interval;
    private Instant nextRefresh;

    /** {@code lakeOpener} should open a read-only lake with short timeouts. */
    public TableRefresher(Supplier<SinkCatalog> lakeOpener, Duration interval) {
        this.lakeOpener = lakeOpener;
        this.interval = interval;
        this.nextRefresh = Instant.now().plus(interval);
    }

    /**
     * Returns {@code table} with the current layout and options, or its replacement if it was
     * dropped. Returns it unchanged if no refresh is due or the catalog is unavailable.
     */
    public Table refresh(Table table) {
        if (Instant.now().isBefore(nextRefresh) || !REFRESH_PERMIT.tryAcquire()) {
            return table;
        }
        try (SinkCatalog lake = lakeOpener.get()) {
            Table current = lake.findTableOrReplacement(table.uuid(), table.name()).orElse(table);
            if (!current.uuid().equals(table.uuid())) {
                return current;
            }
            return table.withOptions(current.options()).withLayout(current.layout());
        } catch (IOException | LakeException e) {
            LOG.debug("Cannot refresh the layout of {}", table.name(), e);
            return table;
        } finally {
            REFRESH_PERMIT.release();
            nextRefresh = Instant.now().plus(interval);
        }
    }
}
