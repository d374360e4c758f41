package io.github.flinkducklake.coordinator;

import static org.apache.flink.api.common.eventtime.WatermarkStrategy.noWatermarks;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.ddl.LakeOptionStore;
import io.github.flinkducklake.core.exception.CommitStateUnknownException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.maintenance.ManualMaintenance;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.runtime.ApplicationRecovery;
import io.github.flinkducklake.runtime.BoundednessUtil;
import io.github.flinkducklake.runtime.FlinkFileIO;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * Maintains a lake, whoever writes it: from inside a Flink job, as a job of its own, or by blocking
 * calls that run an action until no work is left. An action that fails on some files processes the
 * others, and then throws.
 *
 * <pre>{@code
 * DuckLakeMaintenance.forCatalog("sqlite:/data/lake.sqlite").attachTo(env);
 * DuckLakeMaintenance.forCatalog("sqlite:/data/lake.sqlite").checkpoint();
 * }</pre>
 */
@PublicEvolving
public final class DuckLakeMaintenance extends LakeBuilder<DuckLakeMaintenance> {
    private static final String UID_PREFIX = "ducklake-maintenance-";

    private @Nullable TableName table;
    private boolean dryRun;

    private DuckLakeMaintenance() {}

    /** See {@link #setCatalog}. */
    public static DuckLakeMaintenance forCatalog(String catalog) {
        return new DuckLakeMaintenance().setCatalog(catalog);
    }

    /** Runs maintenance as a job of its own. {@code --help} lists the arguments. */
    public static void main(String[] args) throws Exception {
        Optional<MaintenanceJobArguments> arguments = MaintenanceJobArguments.parse(args);
        if (arguments.isPresent()) {
            MaintenanceJobConfig config = arguments.get().toJobConfig();
            ApplicationRecovery.inspectLake(config.connection(), Lake::requireExists);
            StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
            if (config.runOnce()) {
                // A cluster may enable checkpoints for all jobs, which would limit the run time.
                env.setRuntimeMode(RuntimeExecutionMode.BATCH);
            }
            attach(env, config, config.runOnce());
            env.execute("DuckLake maintenance of " + config.connection().catalog());
        }
    }

    @Internal
    @Override
    protected DuckLakeMaintenance self() {
        return this;
    }

    /**
     * Limits the actions and options to one table: {@code table} or {@code schema.table}. Snapshots
     * still expire for the whole lake.
     */
    public DuckLakeMaintenance setTableName(String tableName) {
        this.table = TableName.parse(tableName);
        return this;
    }

    /** Makes the actions that remove snapshots and files only report what they would remove. */
    public DuckLakeMaintenance setDryRun(boolean dryRun) {
        this.dryRun = dryRun;
        return this;
    }

    /**
     * Adds maintenance to a job, for as long as that runs. Call it last: in batch mode, or if all
     * sources so far are bounded, it runs one {@code CHECKPOINT} and lets the job end.
     */
    public void attachTo(StreamExecutionEnvironment env) {
        if (dryRun) {
            throw new ValidationException(
                    "Maintenance inside a job has no dry run. Call checkpoint() for one.");
        }
        var connection = buildConnectionConfig();
        try {
            ApplicationRecovery.inspectLake(connection, Lake::getGlobalOptions);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        var inputs = env.getTransformations();
        boolean isBounded = inputs.stream().noneMatch(BoundednessUtil::hasUnboundedSource);
        boolean once = BoundednessUtil.isBatchMode(env) || (isBounded && !inputs.isEmpty());
        MaintenanceConfig maintenance = getMaintenanceConfig();
        var config =
                new MaintenanceJobConfig(connection, table, maintenance, getCommitAuthor(), once);
        attach(env, config, false);
    }

    private static void attach(
            StreamExecutionEnvironment env, MaintenanceJobConfig config, boolean failsJob) {
        // The uid omits the catalog URI, which may change while savepoints hold the source's state.
        long index =
                env.getTransformations().stream()
                        .filter(t -> t.getUid() != null && t.getUid().startsWith(UID_PREFIX))
                        .count();
        String uid = UID_PREFIX + index;
        var source = new TriggerSource(config.runOnce());
        var triggers = env.fromSource(source, noWatermarks(), "DuckLake maintenance", Types.LONG);
        triggers.setParallelism(1).uid(uid + ":clock");
        TableName table = config.table();
        String prefix = table == null ? "" : MaintenanceOperator.getNamePrefix(table) + ": ";
        new MaintenanceOperator<Long>(
                        env, config, failsJob, count -> Optional.of(MaintenanceTrigger.TIMER))
                .addTo(triggers, prefix + MaintenanceOperator.NAME, uid);
    }

    /** Runs all six actions in DuckLake's order; in a dry run, the three that have one. */
    public List<MaintenanceResult> checkpoint() throws IOException {
        return runActions(MaintenanceAction.listCheckpointActions(dryRun));
    }

    /** Moves inlined rows and deletes to files. */
    public MaintenanceResult flushInlinedData() throws IOException {
        return runAction(MaintenanceAction.FLUSH);
    }

    /** Removes the snapshots that are older than the lake's {@code expire_older_than}. */
    public MaintenanceResult expireSnapshots() throws IOException {
        return runAction(MaintenanceAction.EXPIRE);
    }

    /** Merges small files. */
    public MaintenanceResult mergeAdjacentFiles() throws IOException {
        return runAction(MaintenanceAction.MERGE);
    }

    /** Rewrites the files whose deleted ratio reaches {@code rewrite_delete_threshold}. */
    public MaintenanceResult rewriteDataFiles() throws IOException {
        return runAction(MaintenanceAction.REWRITE);
    }

    /** Deletes the files that have been unreferenced for the lake's {@code delete_older_than}. */
    public MaintenanceResult cleanupOldFiles() throws IOException {
        return runAction(MaintenanceAction.CLEANUP);
    }

    /** Deletes unregistered files older than both {@code delete_older_than} and two days. */
    public MaintenanceResult deleteOrphanedFiles() throws IOException {
        return runAction(MaintenanceAction.ORPHANS);
    }

    private MaintenanceResult runAction(MaintenanceAction action) throws IOException {
        return runActions(List.of(action)).get(0);
    }

    private List<MaintenanceResult> runActions(List<MaintenanceAction> actions) throws IOException {
        var commitInfo = new CommitInfo(getCommitAuthor(), null, null);
        BackupSettings backup = getMaintenanceConfig().backup();
        var maintenance = new ManualMaintenance(actions, table, null, dryRun, commitInfo, backup);
        try {
            return maintenance.runOrThrow(this::openLake, MaintenanceResult::of);
        } catch (CommitStateUnknownException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private Lake openLake() throws IOException {
        return Lake.openExisting(buildConnectionConfig(), new FlinkFileIO());
    }

    /** Creates a backup of the catalog, and returns its location. */
    public String backupCatalog() throws IOException {
        try (Lake lake = Lake.openReadOnly(buildConnectionConfig(), new FlinkFileIO())) {
            BackupSettings backup = getMaintenanceConfig().backup();
            return lake.requireExists().newBackupManager(backup).createBackup();
        }
    }

    /** Stores a DuckLake option, such as {@code expire_older_than}. An empty value removes it. */
    public void setOption(String name, String value) throws IOException {
        try (Lake lake = openLake()) {
            var target = new LakeOptionStore.OptionTarget(null, table);
            lake.newOptionStore().setOption(target, LakeOption.fromName(name), value);
        } catch (CommitStateUnknownException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    /** Returns the stored value of a DuckLake option, if it is set. */
    public Optional<String> getOption(String name) throws IOException {
        try (Lake lake = Lake.openReadOnly(buildConnectionConfig(), new FlinkFileIO())) {
            var target = new LakeOptionStore.OptionTarget(null, table);
            var options = lake.requireExists().newOptionStore().getOptions(target);
            return Optional.ofNullable(options.get(LakeOption.fromName(name)));
        }
    }
}
