package io.github.flinkducklake.table;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.runtime.ApplicationRecovery;
import io.github.flinkducklake.runtime.ApplicationRecovery.LakeFunction;
import io.github.flinkducklake.runtime.ConnectionBuilder;
import io.github.flinkducklake.runtime.FlinkErrorHints;
import io.github.flinkducklake.runtime.FlinkFileIO;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;

/**
 * Opens the lake that SQL options identify, for the duration of one callback. No connection
 * outlives a call, so an idle SQL session does not block a catalog restore.
 */
@Internal
public final class LakeOpener {
    private LakeOpener() {}

    public static LakeConnectionConfig getConnectionConfig(ReadableConfig options) {
        var properties =
                new CatalogUri.ConnectionProperties(
                        options.get(DuckLakeOptions.USERNAME),
                        options.get(DuckLakeOptions.PASSWORD),
                        options.get(DuckLakeOptions.METADATA_SCHEMA));
        String catalog = options.get(DuckLakeOptions.CATALOG);
        String dataPath = options.get(DuckLakeOptions.DATA_PATH);
        return LakeConnectionConfig.parse(catalog, properties, dataPath)
                .withFormatVersion(options.get(DuckLakeOptions.FORMAT_VERSION));
    }

    static <B extends ConnectionBuilder<B>> B configureConnection(
            B builder, ReadableConfig options) {
        options.getOptional(DuckLakeOptions.DATA_PATH).ifPresent(builder::setDataPath);
        options.getOptional(DuckLakeOptions.FORMAT_VERSION).ifPresent(builder::setFormatVersion);
        options.getOptional(DuckLakeOptions.USERNAME).ifPresent(builder::setUsername);
        options.getOptional(DuckLakeOptions.PASSWORD).ifPresent(builder::setPassword);
        options.getOptional(DuckLakeOptions.METADATA_SCHEMA).ifPresent(builder::setMetadataSchema);
        return builder.setCatalog(options.get(DuckLakeOptions.CATALOG));
    }

    /** Applies {@code callback} to the read-only lake, which need not exist. */
    public static <T> T read(ReadableConfig options, LakeFunction<T> callback) {
        try {
            return ApplicationRecovery.inspectLake(getConnectionConfig(options), callback);
        } catch (LakeException e) {
            throw FlinkErrorHints.addTo(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** Creates the lake if it does not exist, and applies {@code callback} to it. */
    public static <T> T write(ReadableConfig options, LakeFunction<T> callback) {
        // A read fails within seconds on an unreachable catalog, whereas a write retries.
        read(options, Lake::getDataPath);
        try (Lake lake = Lake.open(getConnectionConfig(options), new FlinkFileIO())) {
            lake.initialize();
            return callback.apply(lake);
        } catch (LakeException e) {
            throw FlinkErrorHints.addTo(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** Returns the commit info for a statement that commits without running a job. */
    public static CommitInfo createCommitInfo(ReadableConfig options, String message) {
        return new CommitInfo(options.get(DuckLakeOptions.SINK_COMMIT_AUTHOR), message, null);
    }
}
