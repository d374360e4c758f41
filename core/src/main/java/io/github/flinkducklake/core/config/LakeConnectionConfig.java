package io.github.flinkducklake.core.config;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.DataPathResolver;
import io.github.flinkducklake.core.catalog.FormatVersion;
import java.io.Serializable;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The location of a lake. Paths are absolute, so that every process of a job resolves them alike.
 *
 * @param newLakeFormat the format that the lake gets if it has to be created
 */
public record LakeConnectionConfig(
        CatalogUri catalog, DataPathResolver dataPath, FormatVersion newLakeFormat)
        implements Serializable {
    public static LakeConnectionConfig parse(
            String catalog, CatalogUri.ConnectionProperties properties, @Nullable String dataPath) {
        Path workingDirectory = Path.of("").toAbsolutePath();
        return of(
                CatalogUri.parse(catalog, properties, workingDirectory),
                DataPathResolver.of(dataPath, workingDirectory));
    }

    public static LakeConnectionConfig of(CatalogUri catalog, DataPathResolver dataPath) {
        return new LakeConnectionConfig(catalog, dataPath, catalog.getDefaultFormat());
    }

    /** Applies the {@code format-version} option. Null keeps the catalog's default. */
    public LakeConnectionConfig withFormatVersion(@Nullable String formatVersion) {
        return formatVersion == null
                ? this
                : new LakeConnectionConfig(
                        catalog, dataPath, FormatVersion.parseOption(formatVersion));
    }
}
