package io.github.flinkducklake.core.maintenance.action;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.scan.AddedFileInspector;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.ParquetLossyTypes;
import io.github.flinkducklake.core.types.VariantEncoding;
import io.github.flinkducklake.core.vector.ValueValidator;
import io.github.flinkducklake.core.write.LakeContext;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the files and inlined rows that maintenance cannot copy without changing a value. */
public final class LosslessCheck {
    private static final int MAX_CACHED_RESULTS = 10_000;

    private record CacheKey(DataFileEntry file, List<Column> columns, boolean checksVersions) {}

    /** Files are immutable, so a skipped one need not be downloaded again in every cycle. */
    private static final Map<CacheKey, Optional<String>> SKIP_REASONS = new ConcurrentHashMap<>();

    private final LakeContext lake;
    private final Table table;
    private final List<Column> columns;
    private final List<Column> lossyColumns;
    private final Optional<String> unwritableReason;

    public LosslessCheck(LakeContext lake, Table table, List<Column> columns) {
        this.lake = lake;
        this.table = table;
        this.columns = columns;
        lossyColumns = columns.stream().filter(ParquetLossyTypes::containsLossyType).toList();
        // DuckDB 1.5 and 2.0 both have this limitation.
        unwritableReason =
                describe(
                        columns.stream().filter(VariantEncoding::containsNestedVariant).findFirst(),
                        "column '%s' has a nested VARIANT, which DuckDB cannot write to Parquet");
    }

    /** Returns why no data file can have the columns, if none can. */
    public Optional<String> getUnwritableReason() {
        return unwritableReason;
    }

    /** Returns whether a column's type has values that Parquet cannot store exactly. */
    public boolean hasLossyColumns() {
        return !lossyColumns.isEmpty();
    }

    /** Returns why compaction must skip {@code file}, if it must. */
    public Optional<String> findSkipReason(DataFileEntry file) throws IOException {
        Optional<String> reason = unwritableReason;
        boolean checksVersions =
                table.options().isReadableByDuckDb15() && !file.mapping().isEmpty();
        if (reason.isPresent() || !(hasLossyColumns() || checksVersions)) {
            return reason;
        }
        var key = new CacheKey(file, columns, checksVersions);
        Optional<String> cached = SKIP_REASONS.get(key);
        if (cached != null) {
            return cached;
        }
        if (checksVersions) {
            var column =
                    AddedFileInspector.findVersionDependentColumn(
                            lake.duckDb(), lake.fileIO(), file, columns);
            String format =
                    "DuckDB 1.5 and 2.0 read different values from column '%s' of these added"
                            + " files";
            reason = describe(column, format);
        }
        if (reason.isEmpty() && hasLossyColumns()) {
            var tasks = List.of(FileScanTask.of(file));
            var split = ScanSplit.ofFiles(table.uuid(), DataFileScanner.CURRENT_SNAPSHOT, tasks);
            reason = classifySnapshots(split, new HashMap<>());
        }
        if (SKIP_REASONS.size() >= MAX_CACHED_RESULTS) {
            SKIP_REASONS.clear();
        }
        SKIP_REASONS.put(key, reason);
        return reason;
    }

    /**
     * Records in {@code isLosslessBySnapshot} whether Parquet preserves all rows of {@code split}
     * that a snapshot added. Returns a description of the first column with a lossy value.
     */
    public Optional<String> classifySnapshots(
            ScanSplit split, Map<Long, Boolean> isLosslessBySnapshot) throws IOException {

        var affectedColumns = new LinkedHashSet<Column>();
        ScanSpec spec = ScanSpec.of(Column.concat(lossyColumns, Column.SNAPSHOT_ID));
        lake.openReader(split, spec)
                .forEachBatch(rows -> {
                    for (int row = 0; row < rows.getRowCount(); row++) {
                        boolean isLossless = true;
                        for (int i = 0; i < lossyColumns.size(); i++) {
                            if (!ValueValidator.isPreservedByParquet(rows.getVector(i), row)) {
                                isLossless = false;
                                affectedColumns.add(lossyColumns.get(i));
                            }
                        }
                        long snapshot = rows.getVector(lossyColumns.size()).getLong(row);
                        isLosslessBySnapshot.merge(snapshot, isLossless, Boolean::logicalAnd);
                    }
                });
        return describe(
                affectedColumns.stream().findFirst(),
                "column '%s' has a %s value that Parquet cannot store exactly");
    }

    private static Optional<String> describe(Optional<Column> column, String format) {
        return column.map(found -> format.formatted(found.name(), found.toSqlType()));
    }
}
