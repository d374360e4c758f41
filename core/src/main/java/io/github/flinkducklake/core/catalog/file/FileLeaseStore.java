package io.github.flinkducklake.core.catalog.file;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.WriterLease;
import io.github.flinkducklake.core.catalog.WriterLeaseStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The writer lease of a file catalog. A shared lock on {@link CatalogLockFile} excludes a restore.
 * The file {@code <catalog>.lock-<id>} only names the holder, even if the catalog is corrupt.
 */
public final class FileLeaseStore implements WriterLeaseStore {
    private static final Logger LOG = LoggerFactory.getLogger(FileLeaseStore.class);

    /** The lock cannot expire, so no restore can happen under a writer. */
    private static final UUID CONSTANT_EPOCH = new UUID(0, 0);

    private final Path catalogFile;
    private final Path holderFile;
    private @Nullable JdbcSession lock;
    private @Nullable String writtenHolder;

    public FileLeaseStore(Path catalogFile) {
        this.catalogFile = catalogFile;
        this.holderFile = catalogFile.resolveSibling(getPrefix(catalogFile) + UUID.randomUUID());
    }

    private static String getPrefix(Path catalogFile) {
        return catalogFile.getFileName() + ".lock-";
    }

    @Override
    public synchronized Optional<UUID> renew(String holder) throws SQLException, IOException {
        boolean isFirstRenewal = lock == null;
        if (isFirstRenewal) {
            lock = CatalogLockFile.acquireSharedLock(catalogFile);
        }
        try {
            if (isFirstRenewal) {
                deleteExpiredFiles();
            }
            if (holder.equals(writtenHolder)) {
                Files.setLastModifiedTime(holderFile, FileTime.from(Instant.now()));
            } else {
                Files.writeString(holderFile, holder);
                writtenHolder = holder;
            }
        } catch (IOException e) {
            writtenHolder = null;
            LOG.debug("Cannot write {}", holderFile, e);
        }
        return Optional.of(CONSTANT_EPOCH);
    }

    /** A killed process leaves its file behind. */
    private void deleteExpiredFiles() throws IOException {
        for (Path file : listHolderFiles(catalogFile)) {
            if (isExpired(file)) {
                Files.deleteIfExists(file);
            }
        }
    }

    /** Returns the descriptions of the holders of unexpired leases. */
    static List<String> listHolders(Path catalogFile) throws IOException {
        List<String> holders = new ArrayList<>();
        for (Path file : listHolderFiles(catalogFile)) {
            try {
                if (!isExpired(file)) {
                    holders.add(Files.readString(file));
                }
            } catch (IOException e) {
                LOG.debug("Cannot read {}", file, e);
            }
        }
        return holders;
    }

    private static List<Path> listHolderFiles(Path catalogFile) throws IOException {
        String regex = Pattern.quote(getPrefix(catalogFile)) + "[\\p{XDigit}-]{36}";
        try (var files = Files.list(requireNonNull(catalogFile.getParent()))) {
            return files.filter(file -> String.valueOf(file.getFileName()).matches(regex)).toList();
        }
    }

    private static boolean isExpired(Path file) throws IOException {
        Instant renewalTime = Files.getLastModifiedTime(file).toInstant();
        return renewalTime.plus(WriterLease.DURATION).isBefore(Instant.now());
    }

    @Override
    public synchronized void close() {
        try {
            Files.deleteIfExists(holderFile);
        } catch (IOException e) {
            LOG.warn("Cannot delete {}", holderFile, e);
        } finally {
            if (lock != null) {
                lock.close();
            }
        }
    }
}
