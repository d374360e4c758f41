package io.github.flinkducklake.source;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.jspecify.annotations.Nullable;

/** Reads splits as batches, on Flink's fetcher thread. It needs no catalog. */
final class DuckLakeSplitReader implements SplitReader<DuckLakeSplitReader.Batch, DuckLakeSplit> {

    /** Amortizes the handover between the fetcher thread and the task thread. */
    private static final long MIN_FETCH_BYTES = 1L << 20;

    /** After a larger fetch, the next one starts only once all its rows have been emitted. */
    private static final long MAX_PREFETCH_BYTES = 4L << 20;

    /** The rows from {@code firstIndex} on are to be emitted. Then {@code emitted} is completed. */
    record Batch(RowBatch rows, int firstIndex, CompletableFuture<Void> emitted) {}

    private final ScanContext scanContext;
    private final FetchContext fetchContext;
    private final Queue<DuckLakeSplit> splits = new ArrayDeque<>();
    private volatile CompletableFuture<Void> fetchPermit = CompletableFuture.completedFuture(null);
    private @Nullable BatchReader reader;

    /** The remaining rows of the current split that were emitted before a restore. */
    private long rowsToSkip;

    DuckLakeSplitReader(ScanContext scanContext, FetchContext fetchContext) {
        this.scanContext = scanContext;
        this.fetchContext = fetchContext;
    }

    @Override
    public RecordsWithSplitIds<Batch> fetch() throws IOException {
        var empty = new RecordsBySplits.Builder<Batch>().build();
        if (!fetchPermit.isDone()) {
            fetchPermit.join();
            return empty;
        }
        return fetchContext.callCancellably(this::readBatches).orElse(empty);
    }

    private RecordsBySplits<Batch> readBatches() throws IOException {
        var records = new RecordsBySplits.Builder<Batch>();
        DuckLakeSplit split = splits.element();
        if (reader == null) {
            reader = openReader(split.scan());
            rowsToSkip = split.emittedRowCount();
        }
        for (long fetchedBytes = 0; fetchedBytes < MIN_FETCH_BYTES; ) {
            RowBatch rows = reader.readBatch();
            if (rows == null) {
                reader.close();
                reader = null;
                records.addFinishedSplit(splits.remove().splitId());
                break;
            }
            fetchedBytes += rows.getByteSize();
            if (rowsToSkip < rows.getRowCount()) {
                var batch = new Batch(rows, (int) rowsToSkip, new CompletableFuture<>());
                records.add(split, batch);
                if (fetchedBytes > MAX_PREFETCH_BYTES) {
                    fetchPermit = batch.emitted;
                }
            }
            rowsToSkip = Math.max(0, rowsToSkip - rows.getRowCount());
        }
        return records.build();
    }

    private BatchReader openReader(ScanSplit scan) throws IOException {
        try {
            Lake.checkJvmOptions();
            if (!scan.tableUuid().equals(scanContext.tableUuid())) {
                throw new LakeException(
                        "The restored state is of a table that %s has since replaced. Start the job"
                                + " without it.",
                        scanContext.tableName());
            }
            return scan.openReader(fetchContext.engine, fetchContext.fileIO, scanContext.spec());
        } catch (LakeException e) {
            throw new SuppressRestartsException(e);
        }
    }

    @Override
    public void handleSplitsChanges(SplitsChange<DuckLakeSplit> addition) {
        splits.addAll(addition.splits());
    }

    @Override
    public void wakeUp() {
        fetchPermit.complete(null);
    }

    /** Splits are read one after another, so watermark alignment pauses the whole operator. */
    @Override
    public void pauseOrResumeSplits(
            Collection<DuckLakeSplit> pause, Collection<DuckLakeSplit> resume) {}

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(reader);
    }
}
