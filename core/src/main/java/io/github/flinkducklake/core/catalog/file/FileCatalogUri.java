package io.github.flinkducklake.core.catalog.file;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import java.nio.file.Path;
import java.util.Optional;

/** The URI of a catalog in a local file. It stores the absolute path. */
public abstract class FileCatalogUri extends CatalogUri {
    private static final long serialVersionUID = 1L;

    protected final String path;

    /**
     * @param text the URI after its scheme
     * @param parameterPattern matches the parameters of a JDBC URL. They are ignored, because the
     *     dialect configures locking and durability
     */
    protected FileCatalogUri(
            String text,
            String parameterPattern,
            ConnectionProperties properties,
            Path workingDirectory) {
        if (!properties.equals(ConnectionProperties.NONE)) {
            throw new ValidationException(
                    "'username', 'password' and 'metadata-schema' are for a PostgreSQL catalog."
                            + " Remove them for a SQLite or DuckDB file.");
        }
        String file = text.replaceFirst(parameterPattern, "");
        if (file.isEmpty() || file.contains(":memory:") || text.contains("mode=memory")) {
            throw new ValidationException(
                    "An in-memory catalog would lose every commit. Name a file, as in"
                            + " sqlite:/data/lake.sqlite.");
        }
        if (PathUtil.isRemote(file)) {
            throw new ValidationException(
                    "A SQLite or DuckDB catalog must be a local file. Name one, or use a PostgreSQL"
                            + " catalog; 'data-path' may be remote with either.");
        }
        this.path = PathUtil.parseLocalPath(file, workingDirectory).toString();
    }

    @Override
    public Optional<Path> getFile() {
        return Optional.of(Path.of(path));
    }

    @Override
    public String getBackupNamePrefix() {
        return String.valueOf(PathUtil.resolveSymbolicLinks(Path.of(path)).getFileName());
    }
}
