package io.github.flinkducklake.coordinator;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.runtime.ConnectionBuilder;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a sink and a maintenance job share: the connection, maintenance and backups.
 *
 * @param <B> the builder itself
 */
@PublicEvolving
public abstract class LakeBuilder<B extends LakeBuilder<B>> extends ConnectionBuilder<B> {

    private @Nullable String author;
    private MaintenanceMode mode = MaintenanceConfig.DEFAULTS.mode();
    private Duration interval = MaintenanceConfig.DEFAULTS.interval();
    private long flushRows = MaintenanceConfig.DEFAULTS.flushRows();
    private int parallelism = MaintenanceConfig.DEFAULTS.parallelism();
    private boolean backupEnabled = BackupSettings.DEFAULTS.enabled();
    private int backupKeep = BackupSettings.DEFAULTS.retainedCount();
    private @Nullable String backupPath;

    /** Sets the author that snapshots record. */
    public B setCommitAuthor(String author) {
        this.author = author;
        return self();
    }

    /** Sets which actions the job runs. The default is {@link MaintenanceMode#FULL}. */
    public B setMaintenanceMode(MaintenanceMode mode) {
        this.mode = mode;
        return self();
    }

    /**
     * Sets the time between maintenance cycles, and for which rows stay inlined. Zero runs a cycle
     * on every checkpoint. The default is 5 minutes.
     */
    public B setMaintenanceInterval(Duration interval) {
        this.interval = interval;
        return self();
    }

    /** Also flushes as soon as this many rows are inlined. The default is 100,000. */
    public B setFlushRows(long flushRows) {
        this.flushRows = flushRows;
        return self();
    }

    /** Sets how many subtasks share the merges and rewrites. The default is 1. */
    public B setMaintenanceParallelism(int parallelism) {
        this.parallelism = parallelism;
        return self();
    }

    /** Sets whether the catalog is backed up before a merge or rewrite. The default is true. */
    public B setBackupEnabled(boolean backupEnabled) {
        this.backupEnabled = backupEnabled;
        return self();
    }

    /** Sets how many backups are retained; 0 keeps all. The default is 3. */
    public B setBackupKeep(int backupKeep) {
        this.backupKeep = backupKeep;
        return self();
    }

    /** Sets the backup directory. The default is beside a catalog file, or under the data path. */
    public B setBackupPath(String backupPath) {
        this.backupPath = backupPath;
        return self();
    }

    @Internal
    protected final MaintenanceConfig getMaintenanceConfig() {
        Path workingDirectory = Path.of("").toAbsolutePath();
        var backup = BackupSettings.of(backupEnabled, backupKeep, backupPath, workingDirectory);
        return new MaintenanceConfig(mode, interval, flushRows, parallelism, backup);
    }

    @Internal
    protected final @Nullable String getCommitAuthor() {
        return author;
    }
}
