package io.github.flinkducklake.core.catalog;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The files that {@link CatalogDialect#replaceCatalog} reads and writes. */
public interface RestoreContext {
    /** Returns the backup to restore. Empty if an unreadable catalog file is only moved away. */
    Optional<Path> getSourceBackup();

    /** Creates an empty file with restricted permissions, next to the catalog if that is a file. */
    Path createTemporaryFile() throws IOException;

    /** Returns the path to which a catalog file is moved, so that the restore can be undone. */
    Path reservePreRestorePath() throws IOException;

    /** Stores the backup of a server catalog in {@code temporaryFile} for the same purpose. */
    void publishPreRestoreBackup(Path temporaryFile) throws IOException;

    void moveFile(Path source, Path target) throws IOException;
}
