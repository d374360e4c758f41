package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.core.scan.DataFileScanner.CURRENT_SNAPSHOT;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.BatchReader.BatchConsumer;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** The catalog, embedded DuckDB and file system of one open lake, for one thread. */
public record LakeContext(
        MetadataCatalog catalog,
        ParquetEngine duckDb,
        FileIO fileIO,
        Function<LakeContext, PreCommitFlush> flushFactory) {
    public PreCommitFlush newPreCommitFlush() {
        return flushFactory.apply(this);
    }

    /** Returns a writer of rows that have the columns of {@code table}. The caller closes it. */
    public PartitionedFanoutWriter newFileWriter(Table table, Supplier<PendingFileName> prefix) {
        // Rows that lack a partition column are partitioned by the commit, which has all columns.
        PartitionSpec spec = table.getPartitionSpec();
        var layout =
                new TableLayout(
                        spec.appliesTo(table.columns()) ? spec : PartitionSpec.NONE,
                        table.options().sortsOnInsert() ? table.layout().sortFields() : List.of());
        Supplier<String> names = () -> prefix.get().generateName();
        return new PartitionedFanoutWriter(
                duckDb, fileIO, table.withLayout(layout), table.columns(), names);
    }

    /** Returns {@code result} with its in-memory rows written to files. */
    public TableWriteResult writeToFiles(TableWriteResult result, PendingFileName prefix)
            throws IOException {
        try (var writer = newFileWriter(result.getFileTable(), () -> prefix)) {
            writer.writeAll(result.rows());
            List<WrittenFile> files = new ArrayList<>(result.files());
            files.addAll(writer.finish());
            return result.withContent(files, List.of());
        }
    }

    public BatchReader openReader(ScanSplit split, ScanSpec spec) throws IOException {
        return split.openReader(duckDb, fileIO, spec);
    }

    /** Reads the files of {@code result} in their order. */
    public void readFiles(TableWriteResult result, ScanSpec spec, BatchConsumer consumer)
            throws IOException {
        for (WrittenFile file : result.files()) {
            openReader(ScanSplit.ofFile(result.getFileTable(), file), spec).forEachBatch(consumer);
        }
    }

    /** Reads the in-memory rows of {@code result} in their order. */
    public void readRows(TableWriteResult result, ScanSpec spec, BatchConsumer consumer)
            throws IOException {
        for (RowBatch batch : result.rows()) {
            var rows = new InMemoryRows(result.getFileTable().columns(), batch);
            var split = ScanSplit.ofRows(result.table().uuid(), CURRENT_SNAPSHOT, rows);
            openReader(split, spec).forEachBatch(consumer);
        }
    }

    /** Deletes {@code files}, to which no catalog may refer. */
    public void deleteFiles(Table table, Collection<WrittenFile> files) throws IOException {
        List<Closeable> deletes = new ArrayList<>();
        files.forEach(file -> deletes.add(() -> fileIO.delete(table.location() + file.path())));
        CloseableUtil.closeAll(deletes);
    }
}
