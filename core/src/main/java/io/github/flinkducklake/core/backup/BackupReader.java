package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.MetadataCatalog.TransactionCallback;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Opens a backup of {@code catalog} as a read-only catalog, and checks that it is complete. */
record BackupReader(MetadataCatalog catalog, ParquetEngine engine, FileIO fileIO) {
    /** Runs {@code callback} on the backup at {@code location}, downloading it if it is remote. */
    <T> T read(String location, TransactionCallback<T> callback) throws IOException {
        if (fileIO.findSize(location).isEmpty()) {
            throw new ValidationException(
                    "There is no file %s. 'catalog list' shows the backups.", location);
        }
        try (var cache = new LocalFileCache(engine, fileIO);
                MetadataCatalog backup = catalog.openBackup(cache.getLocalPath(location))) {
            return backup.read(callback);
        } catch (LakeException e) {
            if (e.getCause() instanceof SQLException cause) {
                throw createUnreadableException(location, cause.getMessage()).withCause(e);
            }
            throw e;
        }
    }

    /** Throws a {@link LakeException} unless {@code location} holds a complete catalog. */
    void requireComplete(String location) throws IOException {
        Optional<String> defect = read(location, BackupReader::findDefect);
        if (defect.isPresent()) {
            throw createUnreadableException(location, defect.get());
        }
    }

    /** Returns why the local {@code file} is not a complete catalog, or empty if it is one. */
    Optional<String> findDefect(Path file) throws IOException {
        try (MetadataCatalog backup = catalog.openBackup(file)) {
            return backup.read(BackupReader::findDefect);
        } catch (LakeException e) {
            Throwable failure = e.getCause() instanceof SQLException cause ? cause : e;
            return Optional.ofNullable(failure.getMessage());
        }
    }

    private static Optional<String> findDefect(CatalogTransaction transaction)
            throws SQLException, IOException {
        List<String> defects = transaction.getValidator().findDefects();
        if (defects.size() > 1) {
            return Optional.of(defects.get(0) + ", and " + (defects.size() - 1) + " more defects");
        }
        if (defects.isEmpty()) {
            // A restore reads these too, and they throw for a value that does not parse.
            transaction.getInitializer().hasConnectorTables();
            transaction.listFileReferences();
            transaction.getSnapshotStore().getLatest();
        }
        return defects.stream().findFirst();
    }

    private static LakeException createUnreadableException(
            String location, @Nullable String defect) {
        return new LakeException(
                "%s is not a readable DuckLake catalog (%s). Choose another backup.",
                location, defect);
    }
}
