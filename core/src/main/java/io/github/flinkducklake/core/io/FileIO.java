package io.github.flinkducklake.core.io;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** Access to the lake's files. Each is written once, under its final name, and never renamed. */
public interface FileIO {
    /** A listed file. {@code path} is relative to the directory that was listed. */
    record FileInfo(String path, long sizeBytes, Instant modificationTime) {}

    /** Returns true if this process has a file system for {@code location}. Performs no I/O. */
    default boolean isSupported(String location) throws IOException {
        return !PathUtil.isRemote(location);
    }

    /** Returns the directory for files that do not outlive this process. */
    default Path getTemporaryDirectory() {
        return Path.of(System.getProperty("java.io.tmpdir"));
    }

    /** Returns the path of {@code location} if it is local, and so needs no download or upload. */
    Optional<Path> findLocalPath(String location) throws IOException;

    /** Copies {@code source} to a new file, which is durable when this method returns. */
    void upload(InputStream source, String location) throws IOException;

    void download(String location, Path target) throws IOException;

    /** Returns the size in bytes, or empty if there is no such file. */
    OptionalLong findSize(String location) throws IOException;

    /** Does nothing if there is no such file. */
    void delete(String location) throws IOException;

    /** Lists files recursively, entering only subdirectories whose names the filter accepts. */
    List<FileInfo> listFiles(String directory, Predicate<String> directoryFilter)
            throws IOException;

    /** Durably renames a local catalog file or backup. Fails if {@code target} exists. */
    void move(Path source, Path target) throws IOException;
}
