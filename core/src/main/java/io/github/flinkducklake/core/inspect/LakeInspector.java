package io.github.flinkducklake.core.inspect;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Describes the contents of a lake for commands, system tables and metrics. It reads no file. */
public record LakeInspector(MetadataCatalog catalog) {
    /** A table's live files and inlined rows. */
    public record TableFiles(Table table, List<DataFileEntry> files, long inlinedRowCount) {
        public long rowCount() {
            long deletedCount = files.stream().mapToLong(DataFileEntry::getDeletedRowCount).sum();
            return inlinedRowCount
                    + files.stream().mapToLong(DataFileEntry::rowCount).sum()
                    - deletedCount;
        }

        public long sizeBytes() {
            return files.stream().mapToLong(DataFileEntry::sizeBytes).sum();
        }

        /** Counts the files below half the target size. A scheduled merge skips larger ones. */
        public long countSmallFiles() {
            long limit = table.options().getTargetFileSize() / 2;
            return files.stream().filter(file -> file.sizeBytes() < limit).count();
        }
    }

    public Map<TableName, UUID> listTables() throws IOException {
        return catalog.read(t -> t.getTableStore().listLive());
    }

    /** Returns empty if the table has been dropped. */
    public Optional<TableFiles> findTableFiles(UUID tableUuid) throws IOException {
        return catalog.read(t -> {
            Table table = t.getTableStore().find(tableUuid).map(TableState::table).orElse(null);
            if (table == null) {
                return Optional.empty();
            }
            long inlinedCount = t.countInlinedRows(table).getLiveCount();
            return Optional.of(
                    new TableFiles(table, t.getFileReader().listLive(table), inlinedCount));
        });
    }

    public List<Snapshot> listSnapshotsAfter(long snapshotId, int limit) throws IOException {
        return catalog.read(t -> t.getSnapshotStore().listAfter(snapshotId, limit));
    }

    public long countSnapshots() throws IOException {
        return catalog.read(t -> t.getSnapshotStore().countAfter(-1));
    }

    public long getCatalogSizeBytes() throws IOException {
        return catalog.read(t -> t.getInitializer().getSizeBytes());
    }
}
