package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.RestoreContext;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Replaces a catalog, and retains the replaced one as a {@code .pre-restore-} backup. */
final class PreRestoreBackup implements RestoreContext {
    private final BackupDirectory directory;
    private final ParquetEngine engine;
    private final @Nullable Path source;
    private @Nullable String location;

    /** {@code source} is the backup to restore. If it is null, the catalog is only moved away. */
    PreRestoreBackup(BackupDirectory directory, ParquetEngine engine, @Nullable Path source) {
        this.directory = directory;
        this.engine = engine;
        this.source = source;
    }

    /** Returns the location of the pre-restore backup, or null if there was no catalog. */
    @Nullable String replaceCatalog(MetadataCatalog catalog) throws IOException {
        try {
            catalog.replace(this);
            return location;
        } catch (IOException e) {
            // The failure may have occurred after the catalog was moved or replaced.
            if (location == null || directory.fileIO().findSize(location).isEmpty()) {
                throw e;
            }
            throw new IOException(
                    "%s. The previous catalog is at %s; restore that, or run this again."
                            .formatted(e.getMessage(), location),
                    e);
        }
    }

    @Override
    public Optional<Path> getSourceBackup() {
        return Optional.ofNullable(source);
    }

    @Override
    public Path createTemporaryFile() throws IOException {
        return directory.createTemporaryFile(engine);
    }

    @Override
    public Path reservePreRestorePath() throws IOException {
        var timestamp = directory.getNextTimestamp(BackupDirectory.PRE_RESTORE);
        location = directory.getLocation(BackupDirectory.PRE_RESTORE, timestamp);
        return Path.of(location);
    }

    @Override
    public void publishPreRestoreBackup(Path temporaryFile) throws IOException {
        location = directory.publishUnderNextName(temporaryFile, BackupDirectory.PRE_RESTORE);
    }

    @Override
    public void moveFile(Path from, Path to) throws IOException {
        directory.fileIO().move(from, to);
    }
}
