package io.github.flinkducklake.core.io;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A directory that is created on first use and deleted on {@link #close}. Only its owner has
 * access, because it holds rows and copies of the catalog.
 */
public record TempDirectory(Path path) implements TempFileProvider, Closeable {

    /** Creates the directory if it does not exist. */
    public Path create() throws IOException {
        if (!path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            return Files.createDirectories(path);
        }
        var ownerOnly = PosixFilePermissions.fromString("rwx------");
        return Files.createDirectories(path, PosixFilePermissions.asFileAttribute(ownerOnly));
    }

    @Override
    public Path newTempFile() throws IOException {
        return create().resolve(UUID.randomUUID().toString());
    }

    @Override
    public void close() throws IOException {
        if (Files.exists(path)) {
            try (Stream<Path> files = Files.walk(path)) {
                for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(file);
                }
            }
        }
    }
}
