package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import java.io.Serializable;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The location and retention of a catalog's backups.
 *
 * @param enabled whether maintenance creates a backup before it compacts files
 * @param retainedCount the number of newest backups to retain; 0 retains all
 * @param directory an absolute location; null for the default of {@link BackupManager#getDirectory}
 */
public record BackupSettings(boolean enabled, int retainedCount, @Nullable String directory)
        implements Serializable {
    public static final BackupSettings DEFAULTS = new BackupSettings(true, 3, null);

    public BackupSettings {
        if (retainedCount < 0) {
            throw new ValidationException(
                    "Cannot keep %d backups. Give 1 or more, or 0 to keep all.", retainedCount);
        }
    }

    /** Resolves {@code directory}, which is user input, against {@code workingDirectory}. */
    public static BackupSettings of(
            boolean enabled, int retainedCount, @Nullable String directory, Path workingDirectory) {
        if (directory != null && directory.isBlank()) {
            throw new ValidationException(
                    "'backup.path' is empty. Name a directory, or omit the option.");
        }
        String location =
                directory == null ? null : PathUtil.parseDirectory(directory, workingDirectory);
        return new BackupSettings(enabled, retainedCount, location);
    }
}
