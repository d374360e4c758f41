package io.github.flinkducklake.core.catalog.file;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.RestoreContext;
import io.github.flinkducklake.core.catalog.WriterLeaseStore;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;

/** The part of a dialect that SQLite and DuckDB share: the lease, and a restore by moving files. */
public abstract class FileCatalogDialect implements CatalogDialect {
    /** Moves a catalog's files while they are locked. */
    public interface FileMoves {
        void run() throws IOException;
    }

    protected final Path path;

    /** The suffixes of the files that belong to the database file, such as its WAL. */
    final List<String> companionSuffixes;

    protected FileCatalogDialect(Path path, String... companionSuffixes) {
        this.path = path;
        this.companionSuffixes = List.of(companionSuffixes);
    }

    /** Copies the backup {@code source} into the empty file {@code target}. */
    protected abstract void copyBackup(Path source, Path target) throws SQLException, IOException;

    /**
     * Checkpoints the WAL and runs {@code moves} while no reader can open the catalog. Throws a
     * lock contention error if one has it open. A corrupt file counts as having no readers.
     */
    protected abstract void runWithExclusiveLock(FileMoves moves) throws SQLException, IOException;

    protected Path getRealPath() {
        return PathUtil.resolveSymbolicLinks(path);
    }

    @Override
    public boolean isEmbedded() {
        return true;
    }

    @Override
    public boolean databaseExists() {
        return Files.exists(path);
    }

    @Override
    public Object getLeaseKey() {
        return getRealPath();
    }

    @Override
    public WriterLeaseStore createLeaseStore() {
        return new FileLeaseStore(getRealPath());
    }

    @Override
    public void replaceCatalog(RestoreContext context) throws SQLException, IOException {
        new CatalogFileReplacer(this, context).replaceFile();
    }
}
