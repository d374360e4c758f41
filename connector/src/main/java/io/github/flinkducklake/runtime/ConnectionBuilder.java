package io.github.flinkducklake.runtime;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.exception.ValidationException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * The base class of the builders, with the settings that locate a lake.
 *
 * @param <B> the concrete builder type
 */
@PublicEvolving
public abstract class ConnectionBuilder<B extends ConnectionBuilder<B>> {
    private @Nullable String catalog;
    private @Nullable String dataPath;
    private @Nullable String username;
    private @Nullable String password;
    private @Nullable String metadataSchema;
    private @Nullable String formatVersion;

    @Internal
    protected abstract B self();

    /**
     * Sets the catalog, in the syntax of DuckDB's {@code ATTACH}, such as {@code
     * sqlite:/data/lake.sqlite} or {@code postgres:dbname=lake host=db}, or a JDBC URL. It must not
     * contain a password.
     */
    public B setCatalog(String catalog) {
        this.catalog = catalog;
        return self();
    }

    /** Sets the data directory of a new lake. The default is {@code <catalog file>.files/}. */
    public B setDataPath(String dataPath) {
        this.dataPath = dataPath;
        return self();
    }

    /**
     * Sets the format of a new lake: {@code 1.0}, which DuckDB 1.5 also opens, or {@code 1.1}. The
     * default is 1.1 on SQLite, and 1.0 on other catalogs. An existing lake keeps its format.
     */
    public B setFormatVersion(String formatVersion) {
        this.formatVersion = formatVersion;
        return self();
    }

    /** Sets the user name for a PostgreSQL catalog. */
    public B setUsername(String username) {
        this.username = username;
        return self();
    }

    /** Sets the password for a PostgreSQL catalog. */
    public B setPassword(String password) {
        this.password = password;
        return self();
    }

    /** Sets the PostgreSQL schema that contains the catalog. The default is {@code public}. */
    public B setMetadataSchema(String metadataSchema) {
        this.metadataSchema = metadataSchema;
        return self();
    }

    @Internal
    protected final LakeConnectionConfig buildConnectionConfig() {
        if (catalog == null) {
            throw new ValidationException("No catalog is set on the builder. Call setCatalog.");
        }
        var properties = new CatalogUri.ConnectionProperties(username, password, metadataSchema);
        var config = LakeConnectionConfig.parse(catalog, properties, dataPath);
        return config.withFormatVersion(formatVersion);
    }
}
