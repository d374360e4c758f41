package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ArrowLayout.getFieldName;
import static io.github.flinkducklake.core.duckdb.ArrowLayout.toExportColumn;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildDecode;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.FileScan;
import io.github.flinkducklake.core.parquet.FileScan.LocalDataFile;
import io.github.flinkducklake.core.parquet.OutputFileSpec;
import io.github.flinkducklake.core.parquet.ParquetWriter;
import io.github.flinkducklake.core.parquet.ParquetWriterFactory;
import io.github.flinkducklake.core.parquet.RowGroupSizer;
import io.github.flinkducklake.core.parquet.RowSizeEstimate;
import io.github.flinkducklake.core.types.Column;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.ToLongFunction;

/** Writes Parquet files with DuckDB's {@code COPY}. */
record DuckDbWriterFactory(EmbeddedDuckDb duckDb) implements ParquetWriterFactory {

    @Override
    public ParquetWriter createWriter(FileIO fileIO, OutputFileSpec spec, long rowGroupBytes)
            throws IOException {
        var copy = new AsyncCopyTask(duckDb, fileIO, spec);
        return new DuckDbParquetWriter(copy, spec, rowGroupBytes, input -> buildCasts(input, spec));
    }

    /** Casts only the columns that need it, because DuckDB is slow to plan even a no-op cast. */
    private static String buildCasts(List<Column> inputColumns, OutputFileSpec spec) {
        var casts = new StringJoiner(", ", "SELECT * REPLACE (", ")").setEmptyValue("");
        for (int i = 0; i < spec.columns().size(); i++) {
            Column input = inputColumns.get(i);
            Column target = spec.columns().get(i);
            if (!toExportColumn(input).toSqlType().equals(target.toSqlType())) {
                casts.add(buildDecode(getFieldName(i), input, target) + " AS " + getFieldName(i));
            }
        }
        return casts.toString();
    }

    @Override
    public ParquetWriter createDeleteWriter(
            FileIO fileIO, OutputFileSpec spec, String dataFileLocation) throws IOException {
        var copy = new AsyncCopyTask(duckDb, fileIO, spec);
        long rowGroupBytes = RowGroupSizer.getDefaultBytes(spec.table());
        String select = "SELECT " + quoteLiteral(dataFileLocation) + ", *";
        return new DuckDbParquetWriter(copy, spec, rowGroupBytes, input -> select);
    }

    /** The rows stay inside DuckDB. */
    @Override
    public WrittenFile rewriteFiles(
            FileIO fileIO, OutputFileSpec spec, FileScan scan, boolean useMultipleThreads)
            throws IOException {
        var builder = new ScanSqlBuilder(scan, duckDb.getFooterReader());
        DuckDbRelation query = builder.build();
        int threadCount = 1;
        if (useMultipleThreads
                && spec.sortKeys().isEmpty()
                && !CopyStatement.isWide(scan.columns())) {
            threadCount = Math.min(2, Runtime.getRuntime().availableProcessors());
        }
        // Two threads interleave rows, so row groups are halved to keep their bounds as narrow.
        long requestedBytes = RowGroupSizer.getDefaultBytes(spec.table()) / threadCount;
        long rowGroupBytes = RowGroupSizer.limitToDefault(spec.table(), requestedBytes);
        long rowsPerGroup = builder.hasFullRowGroups() ? query.rowsPerGroup() : Long.MAX_VALUE;
        duckDb.setThreadCount(threadCount);
        try (var copy = new AsyncCopyTask(duckDb, fileIO, spec)) {
            RowSizeEstimate estimate = estimateRowSize(scan, rowsPerGroup);
            copy.start(query, CopyStatement.of(spec, estimate, rowGroupBytes), () -> {});
            return copy.finish(scan.rowCount());
        } catch (IOException e) {
            throw Thread.currentThread().isInterrupted() ? e : diagnoseFailure(scan, query, e);
        } finally {
            duckDb.setThreadCount(1);
        }
    }

    private RowSizeEstimate estimateRowSize(FileScan scan, long rowsPerGroup) throws IOException {
        ToLongFunction<LocalDataFile> size = file -> file.entry().sizeBytes();
        long bytes = scan.files().stream().mapToLong(size).sum();
        double nonNullRatio = 1;
        // Rows that take more than two bytes per column are not sparse, which saves a query.
        if (bytes <= 2 * scan.rowCount() * scan.columns().size()) {
            Path largest = Collections.max(scan.files(), Comparator.comparingLong(size)).path();
            nonNullRatio = duckDb.getFooterReader().readNonNullRatio(largest);
        }
        return RowSizeEstimate.ofFiles(scan, bytes, rowsPerGroup, nonNullRatio);
    }

    /** Returns an error that names the input file that caused {@code failure}, if there is one. */
    private IOException diagnoseFailure(FileScan scan, DuckDbRelation query, IOException failure)
            throws IOException {
        Optional<IOException> unreadable = duckDb.getScanner().findUnreadableFile(query, failure);
        if (unreadable.isPresent()) {
            return unreadable.get();
        }
        for (LocalDataFile file : scan.files()) {
            long actual = duckDb.getFooterReader().readCounts(file.path()).rowCount();
            var entry = file.entry();
            if (actual != entry.rowCount()) {
                return new IOException(
                        "Parquet file %s has %s rows, but the catalog records %s"
                                .formatted(entry.location(), actual, entry.rowCount()),
                        failure);
            }
        }
        return failure;
    }
}
