package io.github.flinkducklake.core.inspect;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.FileEntryReader.FileReference;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.LocalFileCache;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.util.ExceptionUtil;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;

/** The result of checking a catalog against itself and against its files, without changing them. */
public record IntegrityCheck(long checkedFileCount, List<String> problems) {
    public static IntegrityCheck run(LakeContext context, Consumer<String> progress)
            throws IOException {
        MetadataCatalog catalog = context.catalog();
        List<FileReference> files = catalog.read(CatalogTransaction::listFileReferences);
        Map<String, String> fileProblems = new LinkedHashMap<>();
        for (int i = 0; i < files.size(); i++) {
            FileReference file = files.get(i);
            progress.accept("checking file %s of %s".formatted(i + 1, files.size()));
            checkFile(context, file).ifPresent(text -> fileProblems.put(file.location(), text));
        }
        // Maintenance may have removed files since they were listed.
        List<FileReference> remaining = catalog.read(CatalogTransaction::listFileReferences);
        Set<String> locations = remaining.stream().map(FileReference::location).collect(toSet());
        fileProblems.keySet().retainAll(locations);
        List<String> problems = new ArrayList<>();
        fileProblems.forEach((location, problem) -> problems.add(location + ": " + problem));
        for (var table : catalog.read(t -> t.getTableStore().listLive()).entrySet()) {
            try {
                problems.addAll(catalog.read(t -> checkTable(t, context, table.getValue())));
            } catch (LakeException e) {
                problems.add(table.getKey() + ": " + ExceptionUtil.describeFailure(e));
            }
        }
        return new IntegrityCheck(files.size(), problems);
    }

    private static Optional<String> checkFile(LakeContext context, FileReference file)
            throws IOException {
        OptionalLong size = context.fileIO().findSize(file.location());
        if (size.isEmpty()) {
            return Optional.of("missing");
        }
        Optional<String> mismatch = describeMismatch("bytes", size.getAsLong(), file.sizeBytes());
        if (mismatch.isPresent() || file.location().endsWith(".puffin")) {
            return mismatch;
        }
        try (var localFiles = new LocalFileCache(context.duckDb(), context.fileIO())) {
            Path path = localFiles.getLocalPath(file.location());
            var footer = context.duckDb().getFooterReader().readCounts(path);
            long footerSize = requireNonNullElse(file.footerSize(), footer.footerSize());
            return describeMismatch("rows", footer.rowCount(), file.rowCount())
                    .or(() -> describeMismatch("bytes of footer", footer.footerSize(), footerSize));
        } catch (IOException e) {
            return Optional.of(ExceptionUtil.describeFailure(e));
        }
    }

    private static Optional<String> describeMismatch(String unit, long actual, long expected) {
        if (actual == expected) {
            return Optional.empty();
        }
        return Optional.of("has %s %s, but the catalog says %s".formatted(actual, unit, expected));
    }

    private static List<String> checkTable(
            CatalogTransaction transaction, LakeContext context, UUID uuid)
            throws SQLException, IOException {
        Table table = transaction.getTableStore().find(uuid).map(TableState::table).orElse(null);
        if (table == null) {
            return List.of();
        }
        // This fails if an inlined data table is missing.
        transaction.countInlinedRows(table);
        long nextRowId = transaction.getStatisticsStore().findNextRowId(table.id()).orElse(0L);
        List<DataFileEntry> files = transaction.getFileReader().listAll(table);
        var problems =
                new StatisticsCheck(context.duckDb(), table).findProblems(transaction, files);
        Set<String> liveLocations = new HashSet<>();
        for (DataFileEntry file : files) {
            Consumer<String> report = problem -> problems.add(file.location() + ": " + problem);
            if (hasOverlappingDeleteFiles(file)) {
                report.accept(
                        "has two delete files in one snapshot, so its rows appear twice there");
            }
            if (file.deleteFiles().stream().anyMatch(d -> d.deleteCount() > file.rowCount())) {
                report.accept("has more deleted rows than rows");
            }
            if (file.rowIdStart() != null
                    && file.rowIdStart() >= nextRowId
                    && file.rowCount() > 0) {
                report.accept("has row ids that the table will assign again");
            }
            if (file.snapshotRange().isLive() && !liveLocations.add(file.location())) {
                report.accept("is in the table twice");
            }
            var spec = table.getPartitionSpec();
            boolean lacksKeys = file.partition().values().size() != spec.fields().size();
            if (file.snapshotRange().isLive() && spec.hasBuckets() && lacksKeys) {
                report.accept("lacks the table's bucket, so DuckDB's equality filters skip it");
            }
        }
        return problems;
    }

    private static boolean hasOverlappingDeleteFiles(DataFileEntry file) {
        var ranges =
                file.deleteFiles().stream().map(DataFileEntry.DeleteFile::snapshotRange).toList();
        return ranges.stream()
                .anyMatch(a -> ranges.stream().filter(b -> b.contains(a.begin())).count() > 1);
    }
}
