package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.backup.BackupManager.BackupFile;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.FileIO.FileInfo;
import io.github.flinkducklake.core.io.FileSyncer;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Names, lists, publishes and rotates one catalog's backups in one directory. A backup is written
 * to a temporary file, and gets its name only when it is complete and durable.
 */
record BackupDirectory(String location, CatalogUri catalogUri, FileIO fileIO) {
    /** The two kinds of backup. Each is the infix between the catalog's name and the timestamp. */
    static final String BACKUP = ".bak-";

    static final String PRE_RESTORE = ".pre-restore-";

    private static final Logger LOG = LoggerFactory.getLogger(BackupDirectory.class);
    private static final Duration ABANDONED_FILE_AGE = Duration.ofDays(1);
    private static final DateTimeFormatter TIMESTAMP_FORMAT =
            DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss'Z'", Locale.ROOT)
                    .withZone(ZoneOffset.UTC);

    /** Returns the backups of {@code kind}, newest first by the timestamps in their names. */
    List<BackupFile> listBackups(String kind) throws IOException {
        return fileIO.listFiles(location, name -> false).stream()
                .flatMap(file -> parseFileName(file).stream())
                .filter(backup -> backup.kind().equals(kind))
                .sorted(Comparator.comparing(BackupFile::timestamp).reversed())
                .toList();
    }

    /** Returns empty unless {@code file} is named like a backup of this catalog. */
    Optional<BackupFile> parseFileName(FileInfo file) {
        String regex =
                Pattern.quote(catalogUri.getBackupNamePrefix())
                        + "(\\.bak-|\\.pre-restore-)(\\d{8}T\\d{6}Z)";
        var name = Pattern.compile(regex).matcher(file.path());
        if (!name.matches()) {
            return Optional.empty();
        }
        try {
            Instant timestamp = TIMESTAMP_FORMAT.parse(name.group(2), Instant::from);
            String path = location + file.path();
            Instant modified = file.modificationTime();
            return Optional.of(
                    new BackupFile(path, file.sizeBytes(), modified, name.group(1), timestamp));
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }

    /** Creates an empty file with restricted permissions, in this directory if it is local. */
    Path createTemporaryFile(ParquetEngine engine) throws IOException {
        var local = fileIO.findLocalPath(location + getTemporaryPrefix() + UUID.randomUUID());
        Path file = local.isPresent() ? local.get() : engine.newTempFile();
        try {
            return RestrictedFileFactory.createFile(file, catalogUri);
        } catch (FileSystemException e) {
            String reason = Objects.requireNonNullElse(e.getReason(), "not a writable directory");
            throw new IOException(
                    "Cannot write a backup in %s: %s. Correct that, or choose another directory."
                            .formatted(file.getParent(), reason),
                    e);
        }
    }

    private String getTemporaryPrefix() {
        return "." + catalogUri.getBackupNamePrefix() + ".draft-";
    }

    /** Publishes {@code file} under the next free name of {@code kind}. Returns its location. */
    String publishUnderNextName(Path file, String kind) throws IOException {
        for (Instant time = getNextTimestamp(kind); ; time = time.plusSeconds(1)) {
            String target = getLocation(kind, time);
            try {
                publish(file, target);
                return target;
            } catch (FileAlreadyExistsException e) {
                LOG.debug("A concurrent backup has the name {}", target);
            }
        }
    }

    String getLocation(String kind, Instant timestamp) {
        String prefix = catalogUri.getBackupNamePrefix();
        return location + prefix + kind + TIMESTAMP_FORMAT.format(timestamp);
    }

    /** Exceeds all existing timestamps, so names stay unique and ordered if the clock jumps. */
    Instant getNextTimestamp(String kind) throws IOException {
        Instant now = Instant.now();
        return listBackups(kind).stream()
                .findFirst()
                .map(newest -> newest.timestamp().plusSeconds(1))
                .filter(now::isBefore)
                .orElse(now);
    }

    /** Moves or uploads {@code file} to {@code target}, which must not exist. */
    void publish(Path file, String target) throws IOException {
        Path localTarget = fileIO.findLocalPath(target).orElse(null);
        if (localTarget == null) {
            upload(file, target);
            return;
        }
        new FileSyncer(file).sync();
        // A move checks its target and then renames over it, so the name is reserved first.
        Path reservation =
                localTarget.resolveSibling(getTemporaryPrefix() + PathUtil.getFileName(target));
        Files.createFile(reservation);
        try {
            fileIO.move(file, localTarget);
        } finally {
            Files.deleteIfExists(reservation);
        }
    }

    /** Deletes the partial object that a failed upload may leave at {@code target}. */
    private void upload(Path file, String target) throws IOException {
        try (var bytes = Files.newInputStream(file)) {
            fileIO.upload(bytes, target);
        } catch (IOException e) {
            if (!(e instanceof FileAlreadyExistsException)
                    && fileIO.findSize(target).orElse(Long.MAX_VALUE) < Files.size(file)) {
                fileIO.delete(target);
            }
            throw e;
        }
    }

    /** Deletes abandoned temporary files, and backups beyond a nonzero {@code retainedCount}. */
    void deleteOldBackups(int retainedCount) throws IOException {
        List<BackupFile> backups = listBackups(BACKUP);
        for (int i = retainedCount; retainedCount > 0 && i < backups.size(); i++) {
            fileIO.delete(backups.get(i).location());
        }
        Instant cutoff = Instant.now().minus(ABANDONED_FILE_AGE);
        for (FileInfo file : fileIO.listFiles(location, name -> false)) {
            if (file.path().startsWith(getTemporaryPrefix())
                    && file.modificationTime().isBefore(cutoff)) {
                fileIO.delete(location + file.path());
            }
        }
    }
}
