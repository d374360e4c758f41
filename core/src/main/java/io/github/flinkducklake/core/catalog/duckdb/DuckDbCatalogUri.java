package io.github.flinkducklake.core.catalog.duckdb;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.file.FileCatalogUri;
import io.github.flinkducklake.core.exception.ValidationException;
import java.nio.file.Path;

/** The URI of a catalog in a DuckDB file, which is the default for a URI without a scheme. */
public final class DuckDbCatalogUri extends FileCatalogUri {
    private static final long serialVersionUID = 1L;

    public DuckDbCatalogUri(String text, ConnectionProperties properties, Path workingDirectory) {
        super(rejectConnectionString(text), ";\\w+=.*", properties, workingDirectory);
        if (path.matches("(?is).*\\.sqlite3?")) {
            throw new ValidationException(
                    "A path without a scheme in 'catalog' names a DuckDB file, but this one has a"
                            + " SQLite extension. Put sqlite: before it.");
        }
    }

    private static String rejectConnectionString(String text) {
        if (text.matches("(?is)(.*\\s)?(dbname|host|password)\\s*=.*")) {
            throw new ValidationException(
                    "'catalog' looks like a connection string, and would name a DuckDB file. Put"
                            + " postgres: before it.");
        }
        return text;
    }

    @Override
    public CatalogDialect createDialect() {
        return new DuckDbDialect(Path.of(path), false);
    }

    @Override
    public CatalogDialect createBackupDialect(Path backupFile) {
        return new DuckDbDialect(backupFile, true);
    }

    @Override
    public String toString() {
        return "duckdb:" + path;
    }
}
