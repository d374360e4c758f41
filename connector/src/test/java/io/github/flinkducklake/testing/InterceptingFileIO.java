package io.github.flinkducklake.testing;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileIO;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.RunnableWithException;
import org.apache.flink.util.function.SupplierWithException;

/**
 * Presents local files as remote ones, so that every access is a call, and intercepts each call.
 */
public final class InterceptingFileIO implements FileIO {
    /** Runs before a call, and after it with {@code "done "} before its name. */
    public interface Interceptor {
        void intercept(String call, String location) throws Exception;
    }

    private final FileIO delegate = new LocalFileIO();
    private final Interceptor interceptor;

    public InterceptingFileIO(Interceptor interceptor) {
        this.interceptor = interceptor;
    }

    /**
     * Runs {@code concurrentAction} once a maintenance action has written its first file, and has
     * yet to register it.
     */
    public static InterceptingFileIO afterFirstFile(RunnableWithException concurrentAction) {
        AtomicBoolean first = new AtomicBoolean(true);
        return new InterceptingFileIO((call, location) -> {
            if (call.equals("done upload")
                    && location.endsWith(".parquet")
                    && first.getAndSet(false)) {
                concurrentAction.run();
            }
        });
    }

    private <T> T callIntercepted(
            String call, Object location, SupplierWithException<T, IOException> action)
            throws IOException {
        try {
            interceptor.intercept(call, location.toString());
            T result = action.get();
            interceptor.intercept("done " + call, location.toString());
            return result;
        } catch (Exception e) {
            ExceptionUtils.rethrowIOException(e);
            throw new AssertionError(e);
        }
    }

    /** Catalog backups stay local, since they are stored beside the SQLite file. */
    @Override
    public Optional<Path> findLocalPath(String location) {
        return location.contains("my lake.") ? Optional.of(Path.of(location)) : Optional.empty();
    }

    @Override
    public void upload(InputStream source, String location) throws IOException {
        callIntercepted(
                "upload",
                location,
                () -> {
                    delegate.upload(source, location);
                    return true;
                });
    }

    @Override
    public void download(String location, Path target) throws IOException {
        callIntercepted(
                "download",
                location,
                () -> {
                    delegate.download(location, target);
                    return true;
                });
    }

    @Override
    public OptionalLong findSize(String location) throws IOException {
        return callIntercepted("size", location, () -> delegate.findSize(location));
    }

    @Override
    public void delete(String location) throws IOException {
        callIntercepted(
                "delete",
                location,
                () -> {
                    delegate.delete(location);
                    return true;
                });
    }

    @Override
    public List<FileInfo> listFiles(String directory, Predicate<String> descend)
            throws IOException {
        return callIntercepted("list", directory, () -> delegate.listFiles(directory, descend));
    }

    @Override
    public void move(Path source, Path target) throws IOException {
        callIntercepted(
                "move",
                target,
                () -> {
                    delegate.move(source, target);
                    return true;
                });
    }
}
