package io.github.flinkducklake.core.io;

import io.github.flinkducklake.core.exception.LakeException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** The {@link FileIO} of the local file system. It rejects remote locations. */
public class LocalFileIO implements FileIO {
    private static Path toPath(String location) {
        if (PathUtil.isRemote(location)) {
            throw new LakeException(
                    "%s is a remote location, which requires Flink's file systems. Start the"
                            + " command with 'flink run' instead of 'java -jar'.",
                    location);
        }
        return Path.of(location);
    }

    @Override
    public Optional<Path> findLocalPath(String location) {
        return Optional.of(toPath(location));
    }

    @Override
    public void upload(InputStream source, String location) throws IOException {
        var syncer = new FileSyncer(toPath(location));
        syncer.createParentDirectories();
        Files.copy(source, toPath(location));
        syncer.sync();
    }

    @Override
    public void download(String location, Path target) throws IOException {
        Files.copy(toPath(location), target);
    }

    @Override
    public OptionalLong findSize(String location) throws IOException {
        try {
            return OptionalLong.of(Files.size(toPath(location)));
        } catch (NoSuchFileException e) {
            return OptionalLong.empty();
        }
    }

    @Override
    public void delete(String location) throws IOException {
        Files.deleteIfExists(toPath(location));
    }

    /** Skips symbolic links inside {@code directory}, because their targets do not belong to it. */
    @Override
    public List<FileInfo> listFiles(String directory, Predicate<String> directoryFilter)
            throws IOException {
        Path root = PathUtil.resolveSymbolicLinks(toPath(directory));
        List<FileInfo> files = new ArrayList<>();
        Predicate<Path> isIncluded =
                path ->
                        path.equals(root)
                                || directoryFilter.test(String.valueOf(path.getFileName()));
        class Collector extends SimpleFileVisitor<Path> {
            @Override
            public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes attributes) {
                return isIncluded.test(path)
                        ? FileVisitResult.CONTINUE
                        : FileVisitResult.SKIP_SUBTREE;
            }

            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                if (attributes.isRegularFile()) {
                    String path = root.relativize(file).toString().replace(File.separatorChar, '/');
                    var modificationTime = attributes.lastModifiedTime().toInstant();
                    files.add(new FileInfo(path, attributes.size(), modificationTime));
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
                if (e instanceof NoSuchFileException || !isIncluded.test(file)) {
                    return FileVisitResult.CONTINUE;
                }
                throw e;
            }
        }
        Files.walkFileTree(root, new Collector());
        return files;
    }

    @Override
    public void move(Path source, Path target) throws IOException {
        Files.move(source, target);
        FileSyncer.syncDirectoryEntry(target);
    }
}
