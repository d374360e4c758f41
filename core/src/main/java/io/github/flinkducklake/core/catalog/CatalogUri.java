package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.duckdb.DuckDbCatalogUri;
import io.github.flinkducklake.core.catalog.postgres.PostgresCatalogUri;
import io.github.flinkducklake.core.catalog.sqlite.SqliteCatalogUri;
import io.github.flinkducklake.core.catalog.sqlite.SqliteDialect;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The location and credentials of a catalog database, and the factory of its dialect. This is the
 * only class outside a database's package that names its classes. {@code toString} omits secrets.
 */
public abstract class CatalogUri implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final Pattern SYNTAX =
            Pattern.compile(
                    "(?is)(?:jdbc:duckdb:(?=ducklake:))?(?:ducklake:)?(?:jdbc:)?(?:(\\w{2,}):)?(.*)");

    /** The settings of a server catalog that are configured separately from its URI. */
    public record ConnectionProperties(
            @Nullable String username, @Nullable String password, @Nullable String metadataSchema) {
        public static final ConnectionProperties NONE = new ConnectionProperties(null, null, null);

        @Override
        public String toString() {
            return "ConnectionProperties[" + username + "]";
        }
    }

    /** Parses a JDBC URL, or the argument of DuckDB's {@code ATTACH}. Does not connect. */
    public static CatalogUri parse(
            String text, ConnectionProperties properties, Path workingDirectory) {
        var matcher = SYNTAX.matcher(PathUtil.trimWhitespace(text));
        if (PathUtil.trimWhitespace(text).isEmpty() || !matcher.matches()) {
            throw new ValidationException(
                    "'catalog' is empty. Set it to sqlite:<file> or postgres:<connection string>.");
        }
        String scheme = Optional.ofNullable(matcher.group(1)).orElse("duckdb");
        String location = matcher.group(2).strip();
        return switch (scheme.toLowerCase(Locale.ROOT)) {
            case "sqlite", "sqlite3" ->
                    new SqliteCatalogUri(location, properties, workingDirectory);
            case "postgres", "postgresql" -> PostgresCatalogUri.of(location, properties);
            case "duckdb" -> new DuckDbCatalogUri(location, properties, workingDirectory);
            case "file" -> new DuckDbCatalogUri("file:" + location, properties, workingDirectory);
            default ->
                    throw new ValidationException(
                            "Catalogs of type '%s' are not supported. Use sqlite:<file>,"
                                + " postgres:<connection string>, or the path of a DuckDB file.",
                            scheme);
        };
    }

    /** Returns the catalog's file, or empty for a catalog on a server. */
    public abstract Optional<Path> getFile();

    public abstract String getBackupNamePrefix();

    /** Returns the oldest format in which this database replaces files in a single phase. */
    public FormatVersion getDefaultFormat() {
        FileReplacementStrategy strategy = createDialect().getReplacementStrategy();
        return strategy.isTwoPhase(FormatVersion.V1_0) ? FormatVersion.V1_1 : FormatVersion.V1_0;
    }

    public abstract CatalogDialect createDialect();

    /** Creates a dialect that reads a backup of this catalog, which by default is a SQLite file. */
    public CatalogDialect createBackupDialect(Path backupFile) {
        return new SqliteDialect(backupFile);
    }
}
