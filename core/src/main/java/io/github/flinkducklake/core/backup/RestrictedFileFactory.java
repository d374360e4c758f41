package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.io.FileSyncer;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;

/** Creates backup files that are readable only by users who can read the catalog. */
final class RestrictedFileFactory {
    private RestrictedFileFactory() {}

    /** Applies the catalog file's permissions and group, or without one, owner-only access. */
    static Path createFile(Path file, CatalogUri catalogUri) throws IOException {
        new FileSyncer(file).createParentDirectories();
        if (!file.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            return Files.createFile(file);
        }
        var catalogFile = catalogUri.getFile().filter(Files::exists);
        var ownerOnly = PosixFilePermissions.fromString("rw-------");
        Files.createFile(file, PosixFilePermissions.asFileAttribute(ownerOnly));
        if (catalogFile.isPresent()) {
            var attributes = Files.readAttributes(catalogFile.get(), PosixFileAttributes.class);
            var permissions = new HashSet<>(attributes.permissions());
            permissions.add(PosixFilePermission.OWNER_WRITE);
            try {
                Files.setAttribute(file, "posix:group", attributes.group());
            } catch (FileSystemException notInGroup) {
                permissions.removeIf(permission -> permission.name().startsWith("GROUP"));
            }
            Files.setPosixFilePermissions(file, permissions);
        }
        return file;
    }
}
