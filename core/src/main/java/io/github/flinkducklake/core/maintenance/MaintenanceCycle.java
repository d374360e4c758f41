package io.github.flinkducklake.core.maintenance;

import io.github.flinkducklake.core.backup.BackupManager;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.maintenance.action.ActionContext;
import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.maintenance.compaction.MergeAdjacentFilesAction;
import io.github.flinkducklake.core.maintenance.compaction.PreCompactionBackup;
import io.github.flinkducklake.core.maintenance.compaction.RewriteDataFilesAction;
import io.github.flinkducklake.core.maintenance.compaction.RewriteDataFilesAction.SelectionPolicy;
import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction;
import io.github.flinkducklake.core.maintenance.retention.CleanupOldFilesAction;
import io.github.flinkducklake.core.maintenance.retention.DeleteOrphanedFilesAction;
import io.github.flinkducklake.core.maintenance.retention.ExpireSnapshotsAction;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.util.ExceptionUtil;
import io.github.flinkducklake.core.util.RetryPolicy;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * Runs the actions of one manual or scheduled cycle. It backs up the catalog once, before the first
 * merge or rewrite. A failure on one table or file is recorded, and the action continues.
 */
public final class MaintenanceCycle {
    private static final Duration READER_TIMEOUT = Duration.ofSeconds(10);
    private static final RetryPolicy READER_POLLING = RetryPolicy.fixedDelay(Duration.ofMillis(10));

    private interface TableTask {
        void run(Table table) throws IOException;
    }

    private final LakeContext lake;
    private final FlushInlinedDataAction flush;
    private final BackupManager backups;
    private final MaintenanceRequest request;
    private final PreCompactionBackup backup;
    private Consumer<Table> pendingListener = table -> {};
    private boolean hasReaderTimedOut;

    public MaintenanceCycle(
            LakeContext lake,
            FlushInlinedDataAction flush,
            BackupManager backups,
            MaintenanceRequest request) {
        this.lake = lake;
        this.flush = flush;
        this.backups = backups;
        this.request = request;
        this.backup = new PreCompactionBackup(lake.catalog(), backups, request);
    }

    /** Sets the callback for each table whose second phase an open reader keeps pending. */
    public MaintenanceCycle setPendingListener(Consumer<Table> listener) {
        pendingListener = listener;
        return this;
    }

    /** Runs {@code action}, and returns its result, which includes its failures. */
    public ActionResult runAction(MaintenanceAction action) throws IOException {
        if (request.dryRun() && !action.isRetention()) {
            throw new ValidationException(
                    "The %s has no dry run: it removes nothing that a snapshot needs.",
                    action.getLabel());
        }
        var result = new ActionResult(action);
        var context = new ActionContext(lake, request, result, this::awaitSecondPhase);
        result.tryRun("the lake", () -> dispatch(action, context));
        return result;
    }

    private void dispatch(MaintenanceAction action, ActionContext context) throws IOException {
        ActionResult result = context.result();
        switch (action) {
            case FLUSH -> forEachTable(result, table -> flush.run(context, table));
            case MERGE -> forEachTable(result, table -> merge(context, table));
            case REWRITE -> forEachTable(result, table -> rewrite(context, table));
            case EXPIRE -> new ExpireSnapshotsAction(context).run();
            case CLEANUP -> new CleanupOldFilesAction(context).run();
            case ORPHANS -> new DeleteOrphanedFilesAction(context, backups).run();
        }
    }

    private void merge(ActionContext context, Table table) throws IOException {
        new MergeAdjacentFilesAction(context, backup).run(table);
        new RewriteDataFilesAction(context, backup, SelectionPolicy.SMALL).run(table);
    }

    private void rewrite(ActionContext context, Table table) throws IOException {
        new RewriteDataFilesAction(context, backup, SelectionPolicy.HEAVILY_DELETED).run(table);
    }

    /** A scheduled cycle never waits for readers, and a manual one only until the first timeout. */
    private boolean awaitSecondPhase(Table table) throws IOException {
        boolean waits = request.isManual() && !hasReaderTimedOut;
        boolean completed = awaitSecondPhase(table, waits ? READER_TIMEOUT : Duration.ZERO);
        hasReaderTimedOut |= !completed;
        return completed;
    }

    /** Returns false if a replacement of {@code table} is still pending after {@code timeout}. */
    public boolean awaitSecondPhase(Table table, Duration timeout) throws IOException {
        RetryPolicy polling = READER_POLLING.withTimeout(timeout);
        boolean completed =
                polling.waitUntil("replace files", () -> flush.completeSecondPhase(table, request));
        if (!completed) {
            pendingListener.accept(table);
        }
        return completed;
    }

    /** Returns the readable tables of this cycle, including those with {@code auto_compact} off. */
    public List<Table> listTables() throws IOException {
        List<Table> tables = new ArrayList<>();
        forEachReadableTable(new ActionResult(MaintenanceAction.FLUSH), tables::add);
        return tables;
    }

    private void forEachTable(ActionResult result, TableTask task) throws IOException {
        forEachReadableTable(
                result,
                table -> {
                    if (table.options().isAutoCompactEnabled()) {
                        result.tryRun(table.name(), () -> task.run(table));
                    } else {
                        result.recordSkip(table.name(), "auto_compact is false");
                    }
                });
    }

    private void forEachReadableTable(ActionResult result, TableTask task) throws IOException {
        var catalog = lake.catalog();
        UUID uuid = request.tableUuid();
        Map<?, UUID> tables =
                uuid == null ? catalog.read(t -> t.getTableStore().listLive()) : Map.of(uuid, uuid);
        for (Map.Entry<?, UUID> entry : tables.entrySet()) {
            Optional<TableState> state;
            try {
                state = catalog.read(t -> t.getTableStore().find(entry.getValue()));
            } catch (LakeException unsupportedTable) {
                result.recordSkip(entry.getKey(), ExceptionUtil.describeFailure(unsupportedTable));
                continue;
            }
            if (state.isPresent()) {
                task.run(state.get().table());
            }
        }
    }

    public Optional<String> getBackupLocation() {
        return backup.getLocation();
    }
}
