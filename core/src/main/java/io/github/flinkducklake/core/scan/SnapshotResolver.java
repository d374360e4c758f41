package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Resolves the table version and the snapshot that a read sees, and plans its splits. */
public record SnapshotResolver(MetadataCatalog catalog) {

    /** A table, the snapshot to read, and the lake's latest snapshot at the time of resolution. */
    public record TableSnapshot(Table table, long snapshotId, long latestSnapshotId) {}

    /** Returns the table at the latest snapshot, or at its last one if it has been dropped. */
    public TableSnapshot resolveLatest(UUID uuid, TableName name) throws IOException {
        return catalog.read(transaction -> resolveLatest(transaction, uuid, name));
    }

    private static TableSnapshot resolveLatest(
            CatalogTransaction transaction, UUID uuid, TableName name) throws SQLException {
        long latestId = transaction.getSnapshotStore().getLatest().id();
        Optional<TableState> live = transaction.getTableStore().find(uuid);
        if (live.isPresent()) {
            return new TableSnapshot(live.get().table(), latestId, latestId);
        }
        Table dropped = transaction.getTableStore().findDropped(uuid).orElse(null);
        if (dropped == null) {
            throw new LakeException(
                    "The table %s that this query was planned for is no longer in the lake. Run the"
                            + " query again.",
                    name);
        }
        return new TableSnapshot(dropped, dropped.lastChangeSnapshotId(), latestId);
    }

    /** Returns the table that had {@code name} at the snapshot, or else the one that has it now. */
    public TableSnapshot resolveAt(TableName name, long snapshotId) throws IOException {
        return catalog.read(transaction -> {
            requireRetained(transaction, snapshotId);
            var tables = transaction.getTableStore();
            Table table = tables.findAtSnapshot(name, snapshotId).orElse(null);
            Optional<TableState> renamed = table == null ? tables.find(name) : Optional.empty();
            if (renamed.isPresent()) {
                table = tables.withColumnsAt(renamed.get().table(), snapshotId);
            }
            if (table == null || table.columns().isEmpty()) {
                throw new ValidationException(
                        "There was no table %s at snapshot %d. Choose one of those in"
                                + " %s$snapshots.",
                        name, snapshotId, name.table());
            }
            long latestId = transaction.getSnapshotStore().getLatest().id();
            return new TableSnapshot(table, snapshotId, latestId);
        });
    }

    /** Returns the latest snapshot up to the end of the millisecond that contains {@code time}. */
    public long findSnapshotIdAt(Instant time) throws IOException {
        Instant end = time.truncatedTo(ChronoUnit.MILLIS).plusMillis(1);
        var snapshot = catalog.read(t -> t.getSnapshotStore().findLastBefore(end));
        if (snapshot.isEmpty()) {
            throw new ValidationException(
                    "The lake has no snapshot as old as %s. It did not exist then, or the snapshots"
                            + " have expired. Choose a later time.",
                    time);
        }
        return snapshot.get().id();
    }

    private static void requireRetained(CatalogTransaction transaction, long snapshotId)
            throws SQLException {
        var snapshots = transaction.getSnapshotStore();
        if (!snapshots.exists(snapshotId)) {
            throw new ValidationException(
                    "The lake has no snapshot %d: it has expired, or was never made. Choose one"
                            + " from %d to %d.",
                    snapshotId, snapshots.listAfter(-1, 1).get(0).id(), snapshots.getLatest().id());
        }
    }

    /** Plans the splits of a live or dropped table. See {@link ScanPlanner#planSplits}. */
    public List<ScanSplit> planSplits(
            UUID uuid, TableName name, long snapshotId, ScanSpec spec, int readerCount)
            throws IOException {
        return catalog.read(transaction -> {
            requireRetained(transaction, snapshotId);
            Table table = resolveLatest(transaction, uuid, name).table();
            return new ScanPlanner(transaction, table, snapshotId).planSplits(spec, readerCount);
        });
    }

    /** Returns an upper bound on the row count of {@code table}. */
    public long estimateRowCount(Table table) throws IOException {
        return catalog.read(t -> t.getStatisticsStore().getRecordCount(table.id()));
    }

    /** Returns true if a table has or had {@code name}. */
    public boolean hasEverExisted(TableName name) throws IOException {
        return catalog.read(t -> !t.getTableStore().listNameHistory(name).isEmpty());
    }

    /** Returns the snapshots that changed any table that has or had {@code name}. */
    public List<Snapshot> listTableSnapshots(TableName name) throws IOException {
        return catalog.read(transaction -> {
            Map<Long, List<Long>> history = transaction.getTableStore().listNameHistory(name);
            return transaction.getSnapshotStore().listAfter(-1, Integer.MAX_VALUE).stream()
                    .filter(snapshot -> changesAnyTable(snapshot, history))
                    .toList();
        });
    }

    private static boolean changesAnyTable(
            Snapshot snapshot, Map<Long, List<Long>> snapshotsByTable) {
        String changes = snapshot.changes() + ",";
        return snapshotsByTable.values().stream().anyMatch(ids -> ids.contains(snapshot.id()))
                || snapshotsByTable.keySet().stream()
                        .anyMatch(id -> changes.contains(":" + id + ","));
    }
}
