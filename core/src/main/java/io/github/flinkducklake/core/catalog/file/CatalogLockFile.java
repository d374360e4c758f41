package io.github.flinkducklake.core.catalog.file;

import io.github.flinkducklake.core.catalog.JdbcSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The file {@code <catalog>.lock}. Writers hold a shared lock on it, and a restore an exclusive
 * one. It is an empty SQLite database, because SQLite counts the holders within a process and
 * Java's file locks do not. Closing a returned session releases its lock.
 */
public final class CatalogLockFile {
    private CatalogLockFile() {}

    static Path getPath(Path catalogFile) {
        return Path.of(catalogFile + ".lock");
    }

    /** Also creates the catalog's directory. */
    static JdbcSession acquireSharedLock(Path catalogFile) throws SQLException, IOException {
        Files.createDirectories(Objects.requireNonNull(catalogFile.getParent()));
        return SqliteFiles.open(
                getPath(catalogFile), "BEGIN", "SELECT count(*) FROM sqlite_master");
    }

    /**
     * Acquires a cross-process mutex that does not conflict with shared locks. Returns null if the
     * lock file is missing or this user cannot write it.
     */
    public static @Nullable JdbcSession acquireMutex(Path catalogFile) throws SQLException {
        Path path = getPath(catalogFile);
        if (!Files.isWritable(path)) {
            return null;
        }
        return SqliteFiles.open(path, "PRAGMA journal_mode = MEMORY", "BEGIN IMMEDIATE");
    }
}
