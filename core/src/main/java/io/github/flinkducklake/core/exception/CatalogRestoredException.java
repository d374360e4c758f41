package io.github.flinkducklake.core.exception;

import java.io.IOException;

/**
 * The catalog's epoch has changed since this writer first used it, so everything that the writer
 * has read is stale. Every later transaction fails too, until the writer closes its catalog.
 */
public final class CatalogRestoredException extends IOException {
    private static final long serialVersionUID = 1L;

    public CatalogRestoredException(String catalog) {
        super(
                "The DuckLake catalog %s was restored or dropped while this process had it open, so the operation was abandoned. A job restarts from its last checkpoint; run a command again."
                        .formatted(catalog));
    }
}
