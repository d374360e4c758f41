package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.ObjectLocation;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a lake's data path from the configured value and the one stored in the catalog.
 *
 * @param requested the {@code data-path} option, absolute and ending in a slash
 * @param workingDirectory the working directory of the process that planned the job
 */
public record DataPathResolver(@Nullable String requested, String workingDirectory)
        implements Serializable {

    public static DataPathResolver of(@Nullable String option, Path workingDirectory) {
        return new DataPathResolver(
                option == null ? null : PathUtil.parseDirectory(option, workingDirectory),
                workingDirectory.toString());
    }

    /** Returns the data path for a new lake, in the form that a {@code FileIO} takes. */
    public String resolveForNewLake(CatalogUri uri) {
        if (requested != null) {
            // Rejects a scheme that DuckDB cannot read.
            ObjectLocation.toDuckDbForm(requested);
            return requested;
        }
        String error =
                "There is no lake in %s yet. Set 'data-path' to the directory for its files, or"
                        + " check 'catalog' and 'metadata-schema'.";
        return uri.getFile().orElseThrow(() -> new ValidationException(error, uri)) + ".files/";
    }

    /** Returns the absolute data path of a lake whose catalog contains {@code stored}. */
    public String resolve(String stored, CatalogUri uri) {
        String directory = PathUtil.parseStoredPath(stored);
        if (!PathUtil.isRemote(directory) && !Path.of(directory).isAbsolute()) {
            return PathUtil.toDirectoryLocation(resolveRelative(Path.of(directory), uri));
        }
        if (requested != null && !PathUtil.isSameDirectory(requested, directory)) {
            throw createMismatchException(stored);
        }
        // The option may name the same remote location with the engine's scheme, such as s3a.
        return requested != null && PathUtil.isRemote(requested) ? requested : directory;
    }

    /** DuckDB stores a relative path unchanged, and resolves it against its working directory. */
    private Path resolveRelative(Path stored, CatalogUri uri) {
        if (requested != null) {
            Path tail = Path.of(stored.normalize().toString().replaceAll("^(\\.\\.(/|$))+", ""));
            if (PathUtil.isRemote(requested)
                    || !(tail.toString().isEmpty() || Path.of(requested).endsWith(tail))) {
                throw createMismatchException(stored.toString());
            }
            return Path.of(requested);
        }
        Path inWorkingDirectory = Path.of(workingDirectory).resolve(stored);
        Path besideCatalog =
                uri.getFile().map(file -> file.resolveSibling(stored)).orElse(inWorkingDirectory);
        List<Path> candidates =
                Stream.of(inWorkingDirectory, besideCatalog)
                        .map(PathUtil::resolveSymbolicLinks)
                        .distinct()
                        .toList();
        List<Path> existing = candidates.stream().filter(Files::isDirectory).toList();
        if (existing.size() == 1) {
            return existing.get(0);
        }
        if (candidates.size() == 1 && uri.getFile().isPresent()) {
            return candidates.get(0);
        }
        throw new ValidationException(
                "The lake's data path, %s, is relative, and its base directory is ambiguous. Set"
                        + " 'data-path' to its absolute form.",
                stored);
    }

    private LakeException createMismatchException(String stored) {
        return new ValidationException(
                "'data-path' is %s, but this lake keeps its files in %s, and readers use only that"
                        + " path. Remove the option, or use another catalog for a new lake.",
                requested, stored);
    }
}
