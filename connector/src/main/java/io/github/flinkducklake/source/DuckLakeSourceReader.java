package io.github.flinkducklake.source;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.runtime.TimeLimitedCloser;
import io.github.flinkducklake.runtime.row.RowDecoder;
import io.github.flinkducklake.source.DuckLakeSplitReader.Batch;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordEmitter;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;

/** Requests one split at a time, and emits the batches of a {@link DuckLakeSplitReader}. */
final class DuckLakeSourceReader<T>
        extends SingleThreadMultiplexSourceReaderBase<
                Batch, T, DuckLakeSplit, DuckLakeSourceReader.SplitState> {

    /** The mutable form of a split. */
    record SplitState(ScanSplit scan, AtomicLong emittedRowCount) {}

    /** Emits a whole batch in each call, up to the row limit of the scan. */
    private static final class BatchEmitter<T> implements RecordEmitter<Batch, T, SplitState> {
        private final RowDecoder decoder;
        private final Function<RowData, T> converter;
        private final Counter recordsIn;
        private long remainingRows;

        BatchEmitter(
                ScanContext scan, SourceReaderContext context, Function<RowData, T> converter) {
            this.decoder = new RowDecoder(scan.tableName(), scan.rowType());
            this.converter = converter;
            this.recordsIn = context.metricGroup().getIOMetricGroup().getNumRecordsInCounter();
            this.remainingRows = scan.limit();
        }

        @Override
        public void emitRecord(Batch batch, SourceOutput<T> output, SplitState state) {
            int first = batch.firstIndex();
            int count = (int) Math.min(remainingRows, batch.rows().getRowCount() - first);
            decoder.setBatch(batch.rows());
            for (int row = first; row < first + count; row++) {
                output.collect(converter.apply(decoder.getRow(row)));
            }
            // SourceReaderBase has already counted the batch as one record.
            recordsIn.inc(count - 1);
            remainingRows -= count;
            state.emittedRowCount.addAndGet(count);
            batch.emitted().complete(null);
        }
    }

    private final FetchContext fetchContext;

    DuckLakeSourceReader(
            ScanContext scan,
            SourceReaderContext context,
            FetchContext fetchContext,
            Function<RowData, T> converter) {
        super(
                () -> new DuckLakeSplitReader(scan, fetchContext),
                new BatchEmitter<>(scan, context, converter),
                new Configuration(),
                context);
        this.fetchContext = fetchContext;
    }

    @Override
    public void start() {
        if (getNumberOfCurrentlyAssignedSplits() == 0) {
            context.sendSplitRequest();
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
        if (recordEmitter instanceof BatchEmitter<T> emitter && emitter.remainingRows <= 0) {
            return InputStatus.END_OF_INPUT;
        }
        try {
            return super.pollNext(output);
        } catch (LakeException e) {
            throw new SuppressRestartsException(e);
        }
    }

    @Override
    protected void onSplitFinished(Map<String, SplitState> finishedSplits) {
        start();
    }

    @Override
    protected SplitState initializedState(DuckLakeSplit split) {
        return new SplitState(split.scan(), new AtomicLong(split.emittedRowCount()));
    }

    @Override
    protected DuckLakeSplit toSplitType(String splitId, SplitState state) {
        return new DuckLakeSplit(splitId, state.scan, state.emittedRowCount.get());
    }

    @Override
    public void close() {
        TimeLimitedCloser.closeAll(fetchContext::cancel, super::close, fetchContext);
    }
}
