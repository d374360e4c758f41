package io.github.flinkducklake.core.backup;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import io.github.flinkducklake.core.parquet.DeleteFileIO;
import io.github.flinkducklake.core.parquet.FooterMetadata;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.parquet.ParquetFooterReader.Footer;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.RowLineageScanner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.PositionDeletes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Classifies and reads the Parquet files under a data path, using their footers only. */
final class DataFileInventory {
    /** A data file that the connector wrote. {@code label} is the metadata in its footer. */
    record LabeledFile(String location, long sizeBytes, Footer footer, FooterMetadata label) {
        String getName() {
            return PathUtil.getFileName(location);
        }

        boolean hasRowIds() {
            return footer.fieldIds().contains(Column.ROW_ID.id());
        }
    }

    private record DeleteFile(String location, long rowCount) {}

    private final ParquetEngine engine;
    private final FileIO fileIO;
    private final DeleteFileIO deleteFileIO;
    private final Map<String, LabeledFile> labeledFiles = new TreeMap<>();

    /** The keys are the names of the data files. */
    private final Map<String, List<DeleteFile>> deleteFiles = new HashMap<>();

    private final List<String> foreignFiles = new ArrayList<>();
    final List<String> unreadableFiles = new ArrayList<>();

    DataFileInventory(ParquetEngine engine, FileIO fileIO) {
        this.engine = engine;
        this.fileIO = fileIO;
        this.deleteFileIO = new DeleteFileIO(engine, fileIO);
    }

    void scanDirectory(String dataPath, Consumer<String> progress) throws IOException {
        List<FileIO.FileInfo> files = fileIO.listFiles(dataPath, name -> true);
        for (int i = 0; i < files.size(); i++) {
            progress.accept("reading file %s of %s".formatted(i + 1, files.size()));
            addFile(dataPath, files.get(i));
        }
    }

    private void addFile(String dataPath, FileIO.FileInfo file) throws IOException {
        String location = dataPath + file.path();
        if (location.endsWith(".puffin")) {
            unreadableFiles.add(location + ": a deletion vector does not name its data file");
        }
        if (!location.endsWith(".parquet") && !location.endsWith(PendingFileName.SUFFIX)) {
            return;
        }
        try (var cache = new LocalFileCache(engine, fileIO)) {
            var path = cache.getLocalPath(location);
            Footer footer;
            try {
                footer = engine.getFooterReader().readFooter(path);
            } catch (IOException e) {
                String reason = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
                unreadableFiles.add(location + ": " + reason);
                return;
            }
            FooterMetadata label = footer.metadata();
            if (footer.fieldIds().contains(Column.DELETE_POSITION.id())) {
                var deleteFile = new DeleteFile(location, footer.rowCount());
                for (String dataFile : deleteFileIO.listReferencedDataFiles(path)) {
                    String name = PathUtil.getFileName(dataFile);
                    deleteFiles.computeIfAbsent(name, key -> new ArrayList<>()).add(deleteFile);
                }
            } else if (label == null || getDirectoryDepth(file.path()) != 2) {
                // A labeled file at another depth belongs to a nested lake.
                foreignFiles.add(location);
            } else {
                var labeledFile = new LabeledFile(location, file.sizeBytes(), footer, label);
                labeledFiles.put(labeledFile.getName(), labeledFile);
            }
        }
    }

    private static long getDirectoryDepth(String path) {
        String directory = PathUtil.stripPartitionDirectories(PathUtil.getParent(path));
        return directory.chars().filter(c -> c == '/').count();
    }

    boolean hasDeleteFiles(LabeledFile file) {
        return deleteFiles.containsKey(file.getName());
    }

    /** Returns the positions in all delete files of {@code file}, each with snapshot 0. */
    PositionDeletes readDeletes(LabeledFile file) throws IOException {
        var deletes = new PositionDeletes();
        var allSnapshots = new SnapshotRange(0, null);
        for (DeleteFile source : deleteFiles.getOrDefault(file.getName(), List.of())) {
            var entry =
                    new DataFileEntry.DeleteFile(-1, source.location, 0, 0, allSnapshots, false);
            deleteFileIO.read(entry, (position, id) -> deletes.add(position, 0));
        }
        return deletes;
    }

    /** Visits the rows of {@code file}, or none if it does not store row ids. */
    void scanRowIds(LabeledFile file, RowLineageScanner.Visitor visitor) throws IOException {
        if (file.hasRowIds()) {
            long rowCount = file.footer.rowCount();
            var entry = DataFileEntry.ofUnregistered(file.location, rowCount, file.sizeBytes);
            RowLineageScanner.scan(engine, fileIO, DataFileScanner.FileScanTask.of(entry), visitor);
        }
    }

    /** Returns the files of other writers, except those that a compaction replaced. */
    List<String> getForeignFiles() {
        Set<String> replaced = getReplacedFileNames(excludeAbortedCompactions());
        return foreignFiles.stream()
                .filter(location -> !replaced.contains(PathUtil.getFileName(location)))
                .sorted()
                .toList();
    }

    /** Returns each table's labeled files that no compaction replaced, newest first. */
    Collection<List<LabeledFile>> getCurrentFilesByTable() {
        List<LabeledFile> validFiles = excludeAbortedCompactions();
        Set<String> replaced = getReplacedFileNames(validFiles);
        return validFiles.stream()
                .filter(file -> !replaced.contains(file.getName()))
                .sorted(Comparator.comparingLong(file -> -file.label.writtenMillis()))
                .collect(groupingBy(file -> file.label.tableUuid(), LinkedHashMap::new, toList()))
                .values();
    }

    /** A file that was compacted again, or that has a delete file, must have been committed. */
    private List<LabeledFile> excludeAbortedCompactions() {
        Set<String> replacedNames = getReplacedFileNames(labeledFiles.values());
        return labeledFiles.values().stream()
                .filter(file ->
                        replacedNames.contains(file.getName())
                                || hasDeleteFiles(file)
                                || !isAbortedCompaction(file))
                .toList();
    }

    private static Set<String> getReplacedFileNames(Collection<LabeledFile> files) {
        return files.stream().flatMap(file -> file.label.replaces().stream()).collect(toSet());
    }

    /** An input with a delete that {@code output} did not apply proves an aborted commit. */
    private boolean isAbortedCompaction(LabeledFile output) {
        Set<String> replacedNames = new HashSet<>(output.label.replaces());
        List<String> inputs =
                replacedNames.stream().filter(name -> !name.contains("-delete.")).toList();
        Predicate<String> hasUnappliedDelete =
                input ->
                        getDeletedRowCount(input, name -> true)
                                > getDeletedRowCount(input, replacedNames::contains);
        return labeledFiles.keySet().containsAll(inputs)
                && inputs.stream().anyMatch(hasUnappliedDelete);
    }

    /** Takes the maximum, because each delete file includes the positions of its predecessors. */
    private long getDeletedRowCount(String dataFile, Predicate<String> deleteFileFilter) {
        return deleteFiles.getOrDefault(dataFile, List.of()).stream()
                .filter(file -> deleteFileFilter.test(PathUtil.getFileName(file.location)))
                .mapToLong(DeleteFile::rowCount)
                .max()
                .orElse(0);
    }
}
