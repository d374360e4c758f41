package io.github.flinkducklake.core.backup;

import io.github.flinkducklake.core.backup.DataFileInventory.LabeledFile;
import io.github.flinkducklake.core.backup.RecoveredTable.RecoveredFile;
import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.ObjectLocation;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Creates a new catalog from the footers of the connector's data files, as the last resort when no
 * backup is usable. It deletes no file.
 */
public record CatalogRebuild(
        MetadataCatalog catalog, ParquetEngine engine, FileIO fileIO, BackupManager backups) {
    /**
     * What a rebuild recovered, and what it could not.
     *
     * @param preRestoreLocation the new location of the unreadable catalog file, if there was one
     * @param foreignFiles the files of other writers, which were not registered
     * @param unverifiedFiles files that were registered but may never have been committed
     */
    public record Result(
            Map<TableName, Long> rowCountByTable,
            @Nullable String preRestoreLocation,
            List<String> foreignFiles,
            List<String> unreadableFiles,
            List<String> unverifiedFiles) {}

    /** The caller must have verified that the catalog contains no readable lake. */
    public Result rebuild(FormatVersion format, String dataPath, Consumer<String> progress)
            throws IOException {
        var inventory = new DataFileInventory(engine, fileIO);
        inventory.scanDirectory(dataPath, progress);
        List<RecoveredTable> tables = new ArrayList<>();
        for (List<LabeledFile> files : inventory.getCurrentFilesByTable()) {
            tables.add(RecoveredTable.of(files, inventory));
        }
        if (tables.isEmpty()) {
            throw new ValidationException(
                    "Found no data file of this connector under %s, and %d of other writers. Give"
                            + " the lake's data path with --data-path.",
                    dataPath, inventory.getForeignFiles().size());
        }
        // A table that replaced another keeps the name.
        tables.sort(Comparator.comparingLong(table -> -table.label().changedAt()));
        Map<RecoveredFile, WrittenFile> deleteFiles = writeDeleteFiles(tables);
        String preRestoreLocation = moveCatalogToPreRestoreBackup();
        var rowCounts = catalog.write(t -> createLake(t, format, dataPath, tables, deleteFiles));

        List<String> unverifiedFiles =
                tables.stream()
                        .flatMap(table -> table.files().stream())
                        .filter(file -> isCommitUnverified(file, inventory))
                        .map(file -> file.dataFile().location())
                        .sorted()
                        .toList();
        List<String> foreignFiles = inventory.getForeignFiles();
        return new Result(
                rowCounts,
                preRestoreLocation,
                foreignFiles,
                inventory.unreadableFiles,
                unverifiedFiles);
    }

    /**
     * Only a delete file proves that a sink's file was committed. The output of a flush or a merge
     * contains committed rows, so it is unverified only if another file duplicates them.
     */
    private static boolean isCommitUnverified(RecoveredFile file, DataFileInventory inventory) {
        return !inventory.hasDeleteFiles(file.dataFile())
                && (!file.dataFile().hasRowIds() || !file.deletions().isEmpty());
    }

    private Map<RecoveredFile, WrittenFile> writeDeleteFiles(List<RecoveredTable> tables)
            throws IOException {
        Map<RecoveredFile, WrittenFile> files = new HashMap<>();
        // The snapshot that registers the files, which follows all that the files mention.
        long snapshotId = getFirstSnapshotId(tables) + 1;
        var deleteFileIO = new DeleteFileIO(engine, fileIO);
        for (RecoveredTable recovered : tables) {
            Table table = recovered.toUnregisteredTable();
            for (RecoveredFile file : recovered.files()) {
                if (!file.deletions().isEmpty()) {
                    var deletes = new PositionDeletes();
                    file.deletions().forEach((position, id) -> deletes.add(position, snapshotId));
                    files.put(file, deleteFileIO.write(table, file.dataFile().location(), deletes));
                }
            }
        }
        return files;
    }

    private static long getFirstSnapshotId(List<RecoveredTable> tables) {
        return tables.stream().mapToLong(RecoveredTable::lastSnapshotId).max().orElseThrow();
    }

    private @Nullable String moveCatalogToPreRestoreBackup() throws IOException {
        var directory = backups.findCatalogDirectory().map(backups::openDirectory);
        if (directory.isEmpty()) {
            return null;
        }
        return new PreRestoreBackup(directory.get(), engine, null).replaceCatalog(catalog);
    }

    private static Map<TableName, Long> createLake(
            CatalogTransaction transaction,
            FormatVersion format,
            String dataPath,
            List<RecoveredTable> tables,
            Map<RecoveredFile, WrittenFile> deleteFiles)
            throws SQLException, IOException {
        var initializer = transaction.getInitializer();
        initializer.createLake(
                format, ObjectLocation.toDuckDbForm(dataPath), getFirstSnapshotId(tables));
        initializer.createConnectorTables();
        var commitInfo = new CommitInfo(null, "Rebuild the catalog from files", null);
        PendingSnapshot snapshot = transaction.beginSnapshot(commitInfo);
        Map<TableName, Long> rowCounts = new LinkedHashMap<>();
        var usedNames = new HashSet<String>();
        for (RecoveredTable recovered : tables) {
            var label = recovered.label();
            var name = new TableName(label.schema(), label.table());
            if (!usedNames.add(SqlQuoting.toLowerCaseAscii(name.toSql()))) {
                name = new TableName(label.schema(), label.table() + "_" + label.tableUuid());
            }
            Table table = createTable(transaction, snapshot, name, recovered, dataPath);
            rowCounts.put(name, addFiles(transaction, snapshot, table, recovered, deleteFiles));
        }
        return rowCounts;
    }

    private static Table createTable(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            TableName name,
            RecoveredTable recovered,
            String dataPath)
            throws SQLException, IOException {
        var uuid = recovered.label().tableUuid();
        var columns = recovered.getColumns();
        String location = recovered.location();
        var creator = transaction.getTableCreator();
        long id = creator.registerTable(snapshot, name, columns, uuid, location, dataPath);
        OptionalLong droppedId = recovered.findLastDroppedColumnId();
        if (droppedId.isPresent()) {
            transaction.getColumnStore().reserveIdsUpTo(snapshot, id, droppedId.getAsLong());
        }
        List<PartitionSpec.PartitionField> keys = recovered.getPartitionKeys();
        if (!keys.isEmpty()) {
            transaction.getLayoutStore().setPartitionKeys(snapshot, id, keys);
        }
        return transaction.getTableStore().find(uuid).orElseThrow().table();
    }

    /** Returns the live row count. Files get no statistics, and so no pruning until merged. */
    private static long addFiles(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Table table,
            RecoveredTable recovered,
            Map<RecoveredFile, WrittenFile> deleteFiles)
            throws SQLException {
        long nextRowId = recovered.nextRowId();
        long rowCount = 0;
        long sizeBytes = 0;
        for (RecoveredFile file : recovered.files()) {
            LabeledFile dataFile = file.dataFile();
            PartitionSpec spec = table.getPartitionSpec();
            Partition partition = Partition.NONE;
            if (!spec.isEmpty() && recovered.hasCurrentPartitionKeys(file)) {
                partition = new Partition(spec.id(), dataFile.label().partitionValues());
            }
            var entry =
                    new WrittenFile(
                            dataFile.location().substring(table.location().length()),
                            dataFile.footer().rowCount(),
                            dataFile.sizeBytes(),
                            dataFile.footer().footerSize(),
                            List.of(),
                            partition);
            Long firstRowId = dataFile.hasRowIds() ? null : Long.valueOf(nextRowId);
            long id = transaction.getFileWriter().addDataFile(snapshot, table, entry, firstRowId);
            WrittenFile deletes = deleteFiles.get(file);
            if (deletes != null) {
                transaction.getFileWriter().addDeleteFile(snapshot, table.id(), id, deletes);
                rowCount -= deletes.rowCount();
            }
            nextRowId += dataFile.hasRowIds() ? 0 : entry.rowCount();
            rowCount += entry.rowCount();
            sizeBytes += entry.sizeBytes();
        }
        var statisticsStore = transaction.getStatisticsStore();
        statisticsStore.addRows(snapshot, table, nextRowId, sizeBytes, List.of(List.of()));
        snapshot.declareChange(PendingSnapshot.ChangeType.FILES_ADDED, table.id());
        return rowCount;
    }
}
