package io.github.flinkducklake.core.catalog.sqlite;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.file.FileCatalogUri;
import java.nio.file.Path;

/** The URI of a catalog in a SQLite file. */
public final class SqliteCatalogUri extends FileCatalogUri {
    private static final long serialVersionUID = 1L;

    public SqliteCatalogUri(String text, ConnectionProperties properties, Path workingDirectory) {
        super(text, "\\?\\w+=.*", properties, workingDirectory);
    }

    @Override
    public CatalogDialect createDialect() {
        return new SqliteDialect(Path.of(path));
    }

    @Override
    public String toString() {
        return "sqlite:" + path;
    }
}
