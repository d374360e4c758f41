package io.github.flinkducklake.runtime;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.io.ObjectLocation;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.connector.sink2.InitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.streaming.runtime.operators.sink.InitContextBase;
import org.jspecify.annotations.Nullable;

/**
 * Accesses remote locations through Flink's file systems, using only calls that all of them
 * support. A path without a scheme is local, as it is for DuckDB, whatever Flink's default scheme.
 */
@Internal
public final class FlinkFileIO extends LocalFileIO {
    private final java.nio.file.@Nullable Path temporaryDirectory;

    /** For a client or a JobManager, whose temporary files go to {@code java.io.tmpdir}. */
    public FlinkFileIO() {
        this.temporaryDirectory = null;
    }

    private FlinkFileIO(String temporaryDirectory) {
        this.temporaryDirectory = java.nio.file.Path.of(temporaryDirectory);
    }

    /** Uses a random one of the TaskManager's {@code io.tmp.dirs} for temporary files. */
    public static FlinkFileIO forTask(Configuration taskManagerConfig) {
        String[] paths = ConfigurationUtils.parseTempDirectories(taskManagerConfig);
        return new FlinkFileIO(paths[ThreadLocalRandom.current().nextInt(paths.length)]);
    }

    /** As {@link #forTask(Configuration)}, for an operator. */
    public static FlinkFileIO forTask(RuntimeContext context) {
        return context instanceof StreamingRuntimeContext streaming
                ? forTask(streaming.getTaskManagerRuntimeInfo().getConfiguration())
                : new FlinkFileIO();
    }

    /** As {@link #forTask(Configuration)}, for a sink writer or a committer. */
    public static FlinkFileIO forTask(InitContext context) {
        return context instanceof InitContextBase base
                ? forTask(base.getRuntimeContext())
                : new FlinkFileIO();
    }

    @Override
    public java.nio.file.Path getTemporaryDirectory() {
        return temporaryDirectory == null ? super.getTemporaryDirectory() : temporaryDirectory;
    }

    @Override
    public boolean isSupported(String location) throws IOException {
        try {
            return !PathUtil.isRemote(location) || toFlinkPath(location).getFileSystem() != null;
        } catch (UnsupportedFileSystemSchemeException e) {
            return false;
        }
    }

    private static Path toFlinkPath(String location) {
        return new Path(ObjectLocation.toFlinkForm(location));
    }

    @Override
    public Optional<java.nio.file.Path> findLocalPath(String location) {
        return PathUtil.isRemote(location) ? Optional.empty() : super.findLocalPath(location);
    }

    @Override
    public void upload(InputStream source, String location) throws IOException {
        if (!PathUtil.isRemote(location)) {
            super.upload(source, location);
            return;
        }
        Path target = toFlinkPath(location);
        try (OutputStream out =
                target.getFileSystem().create(target, FileSystem.WriteMode.NO_OVERWRITE)) {
            source.transferTo(out);
        }
    }

    @Override
    public void download(String location, java.nio.file.Path target) throws IOException {
        if (!PathUtil.isRemote(location)) {
            super.download(location, target);
            return;
        }
        Path source = toFlinkPath(location);
        try (InputStream in = source.getFileSystem().open(source)) {
            Files.copy(in, target);
        }
    }

    @Override
    public OptionalLong findSize(String location) throws IOException {
        if (!PathUtil.isRemote(location)) {
            return super.findSize(location);
        }
        Path file = toFlinkPath(location);
        try {
            return OptionalLong.of(file.getFileSystem().getFileStatus(file).getLen());
        } catch (FileNotFoundException e) {
            return OptionalLong.empty();
        }
    }

    @Override
    public void delete(String location) throws IOException {
        if (!PathUtil.isRemote(location)) {
            super.delete(location);
            return;
        }
        Path file = toFlinkPath(location);
        if (!file.getFileSystem().delete(file, false) && findSize(location).isPresent()) {
            throw new IOException("Cannot delete " + location);
        }
    }

    @Override
    public List<FileInfo> listFiles(String directory, Predicate<String> directoryFilter)
            throws IOException {
        if (!PathUtil.isRemote(directory)) {
            return super.listFiles(directory, directoryFilter);
        }
        List<FileInfo> files = new ArrayList<>();
        collectFiles(toFlinkPath(directory), "", directoryFilter, files);
        return files;
    }

    private static void collectFiles(
            Path directory, String prefix, Predicate<String> directoryFilter, List<FileInfo> files)
            throws IOException {
        FileStatus[] entries;
        try {
            entries = directory.getFileSystem().listStatus(directory);
        } catch (FileNotFoundException e) {
            return;
        }
        for (FileStatus entry : requireNonNullElse(entries, new FileStatus[0])) {
            String name = entry.getPath().getName();
            if (!entry.isDir()) {
                Instant modifiedAt = Instant.ofEpochMilli(entry.getModificationTime());
                files.add(new FileInfo(prefix + name, entry.getLen(), modifiedAt));
            } else if (directoryFilter.test(name)) {
                collectFiles(
                        new Path(directory, name), prefix + name + "/", directoryFilter, files);
            }
        }
    }
}
