package io.github.flinkducklake.core.config;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.DataPathResolver;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/**
 * The picocli mixin with the arguments that identify a lake, for the command line and the
 * maintenance job. An argument overrides the corresponding key of the {@link ConfigFile}.
 */
public final class ConnectionArguments {
    @Option(
            names = "--catalog",
            paramLabel = "CATALOG",
            scope = ScopeType.INHERIT,
            description =
                    "What follows ATTACH in DuckDB, such as sqlite:lake.sqlite or"
                            + " 'postgres:dbname=lake host=db'.")
    private @Nullable String catalog;

    @Option(
            names = "--config-path",
            paramLabel = "PATH",
            scope = ScopeType.INHERIT,
            description = "A properties file with the options and the password, or its directory.")
    private @Nullable Path configPath;

    @Option(
            names = "--username",
            paramLabel = "NAME",
            scope = ScopeType.INHERIT,
            description = "The user of a PostgreSQL catalog.")
    private @Nullable String username;

    @Option(
            names = "--metadata-schema",
            paramLabel = "NAME",
            scope = ScopeType.INHERIT,
            description = "The PostgreSQL schema that holds the catalog.")
    private @Nullable String metadataSchema;

    @Option(
            names = "--data-path",
            paramLabel = "DIRECTORY",
            scope = ScopeType.INHERIT,
            description = "The lake's data path, if the catalog is lost or stores a relative one.")
    private @Nullable String dataPath;

    @Option(
            names = "--backup-path",
            paramLabel = "DIRECTORY",
            scope = ScopeType.INHERIT,
            description = "The directory for backups, if it is not the default.")
    private @Nullable String backupPath;

    @Option(
            names = "--format-version",
            paramLabel = "VERSION",
            scope = ScopeType.INHERIT,
            description = "The format of a rebuilt catalog. Default: 1.1 on SQLite, else 1.0.")
    private @Nullable String formatVersion;

    private @Nullable ConfigFile configFile;

    public static Path getWorkingDirectory() {
        return Path.of("").toAbsolutePath();
    }

    private ConfigFile getConfigFile() {
        if (configPath == null) {
            return new ConfigFile(getWorkingDirectory(), Map.of());
        }
        if (configFile == null) {
            Path path = PathUtil.parseLocalPath(configPath.toString(), getWorkingDirectory());
            configFile = ConfigFile.read(path);
        }
        return configFile;
    }

    public boolean hasCatalogOrConfigPath() {
        return catalog != null || configPath != null;
    }

    /** Returns the options in the config file, or none without {@code --config-path}. */
    public Map<String, String> getFileOptions() {
        return getConfigFile().values();
    }

    private @Nullable String resolveValue(@Nullable String argument, String key) {
        return argument != null ? argument : getFileOptions().get(key);
    }

    /** Returns the directory against which a relative path in that argument or key resolves. */
    private Path resolveBaseDirectory(@Nullable String argument) {
        return argument != null ? getWorkingDirectory() : getConfigFile().directory();
    }

    public LakeConnectionConfig getConnectionConfig() {
        String catalogUri = resolveValue(catalog, "catalog");
        if (catalogUri == null) {
            throw new ValidationException(
                    "No catalog is named. Give --catalog, or --config-path with a file that has the"
                            + " key 'catalog'.");
        }
        var properties =
                new CatalogUri.ConnectionProperties(
                        resolveValue(username, "username"),
                        getFileOptions().get("password"),
                        resolveValue(metadataSchema, "metadata-schema"));
        var uri = CatalogUri.parse(catalogUri, properties, resolveBaseDirectory(catalog));

        String rawDataPath = resolveValue(dataPath, "data-path");
        var resolver = DataPathResolver.of(rawDataPath, resolveBaseDirectory(dataPath));
        return LakeConnectionConfig.of(uri, resolver)
                .withFormatVersion(resolveValue(formatVersion, "format-version"));
    }

    public BackupSettings getBackupSettings() {
        String enabled = getFileOptions().getOrDefault("backup.enabled", "true");
        String defaultKeep = Integer.toString(BackupSettings.DEFAULTS.retainedCount());
        String keep = getFileOptions().getOrDefault("backup.keep", defaultKeep);
        if (!enabled.matches("(?i)true|false") || !keep.matches("\\d{1,9}")) {
            throw new ValidationException(
                    "In %s, 'backup.enabled' must be true or false, and 'backup.keep' a whole"
                            + " number.",
                    configPath);
        }
        return BackupSettings.of(
                Boolean.parseBoolean(enabled),
                Integer.parseInt(keep),
                resolveValue(backupPath, "backup.path"),
                resolveBaseDirectory(backupPath));
    }

    public @Nullable String getCommitAuthor() {
        return getFileOptions().get("sink.commit.author");
    }
}
