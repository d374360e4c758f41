package io.github.flinkducklake.core.io;

import io.github.flinkducklake.core.util.CloseableUtil;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Provides local paths for lake files. Remote files are downloaded, and deleted on close. */
public final class LocalFileCache implements Closeable {

    private final TempFileProvider tempFiles;
    private final FileIO fileIO;
    private final Map<String, Path> downloads = new HashMap<>();

    public LocalFileCache(TempFileProvider tempFiles, FileIO fileIO) {
        this.tempFiles = tempFiles;
        this.fileIO = fileIO;
    }

    public Path getLocalPath(String location) throws IOException {
        Path localPath = fileIO.findLocalPath(location).orElse(downloads.get(location));
        if (localPath == null) {
            localPath = tempFiles.newTempFile();
            downloads.put(location, localPath);
            fileIO.download(location, localPath);
        }
        return localPath;
    }

    @Override
    public void close() throws IOException {
        List<Closeable> deletions = new ArrayList<>();
        downloads.values().forEach(file -> deletions.add(() -> Files.deleteIfExists(file)));
        downloads.clear();
        CloseableUtil.closeAll(deletions);
    }
}
