package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.TableRefresher;
import io.github.flinkducklake.core.write.TableWriter;
import io.github.flinkducklake.core.write.TargetTableResolver;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriterState;
import io.github.flinkducklake.runtime.CommitExtraInfo;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.runtime.TimeLimitedCloser;
import io.github.flinkducklake.runtime.row.RowEncoder;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** Adapts {@link TableWriter} to Flink's records, checkpoints, state and metrics. */
final class DuckLakeWriter<T>
        implements CommittingSinkWriter<T, WriteResult>,
                StatefulSinkWriter<T, WriterState>,
                TableWriter.Engine<T> {
    private final Lake lake;
    private final FlinkSinkConfig config;
    private final Function<? super T, ?> mapper;
    private final RowEncoder encoder;
    private final TableWriter<T> writer;
    private final SinkWriterMetricGroup metrics;
    private final UUID sinkInstanceId;
    private final int stateCopyCount;
    private long lastCheckpointId;
    private volatile long lastSendMillis;

    /** The exception that may have left a partial row in the buffers or files. */
    private @Nullable Throwable failure;

    private DuckLakeWriter(
            Lake lake,
            FlinkSinkConfig config,
            Function<? super T, ?> mapper,
            WriterInitContext context,
            Collection<WriterState> restored)
            throws IOException {
        this.lake = lake;
        this.config = config;
        this.mapper = mapper;
        this.sinkInstanceId = config.getSinkInstanceId(context.getJobInfo());
        this.lastCheckpointId = context.getRestoredCheckpointId().orElse(0);
        var task = context.getTaskInfo();
        // Enough for each subtask to get one copy after any rescaling. Union state would do that
        // too, but it prevents checkpoints once a subtask has finished.
        this.stateCopyCount =
                (task.getMaxNumberOfParallelSubtasks() - 1) / task.getNumberOfParallelSubtasks()
                        + 1;

        // In a restored job, a writer without state belongs to a new sink, or had finished. Only
        // subtask 0 may then create the table, so that no other can bypass its restore check.
        boolean isNewJob = context.getRestoredCheckpointId().isEmpty();
        boolean mayCreate = isNewJob || task.getIndexOfThisSubtask() == 0;
        var resolver = new TargetTableResolver(lake, config.core(), config.getTarget());
        var resolved =
                resolver.resolve(restored, mayCreate, CommitExtraInfo.toJson(context.getJobInfo()));
        if (isNewJob && !(config.core().mode() instanceof WriteMode.CreateOrReplace)) {
            // The table may have changed since planning, or planning could not check it.
            SinkValidator.checkTable(lake, config);
        }
        lake.disconnect();

        TableName name = resolved.mapping().table().name();
        this.encoder =
                new RowEncoder(name, config.rowType(), config.suppliedFields(), config.keyFields());
        var refresher =
                new TableRefresher(
                        () -> Lake.openReadOnly(config.connection(), new FlinkFileIO()),
                        TableRefresher.DEFAULT_INTERVAL);
        this.writer = new TableWriter<>(resolver, resolved, refresher, this);
        this.metrics = context.metricGroup();
        metrics.setCurrentSendTimeGauge(() -> lastSendMillis);
        UncommittedRowAgeGauge.register(metrics, writer::getFirstRowMillis);
    }

    static <T> DuckLakeWriter<T> open(
            FlinkSinkConfig config,
            Function<? super T, ?> mapper,
            WriterInitContext context,
            Collection<WriterState> restored)
            throws IOException {
        Lake lake = config.openLake(FlinkFileIO.forTask(context));
        try {
            Lake.checkJvmOptions();
            if (config.keyError() != null) {
                throw new LakeException("%s", config.keyError());
            }
            return new DuckLakeWriter<>(lake, config, mapper, context, restored);
        } catch (LakeException e) {
            TimeLimitedCloser.closeAll(lake);
            int generation = restored.stream().mapToInt(WriterState::generation).max().orElse(0);
            throw SinkExceptionTranslator.translate(e, config, generation);
        } catch (IOException | RuntimeException e) {
            TimeLimitedCloser.closeAll(lake);
            throw e;
        }
    }

    /**
     * A chained operator may catch what this throws. After any exception, the writer therefore
     * rejects further records and fails the next checkpoint.
     */
    @Override
    public void write(T record, Context context) throws IOException {
        checkNotFailed();
        try {
            writer.write(record);
        } catch (Throwable e) {
            failure = e instanceof LakeException invalid ? onInvalidRecord(invalid) : e;
            checkNotFailed();
        }
    }

    private void checkNotFailed() throws IOException {
        if (failure != null) {
            ExceptionUtils.rethrowIOException(failure);
        }
    }

    /** A restart would replay the same record, so the result fails the job permanently. */
    private RuntimeException onInvalidRecord(LakeException cause) {
        metrics.getNumRecordsSendErrorsCounter().inc();
        return SinkExceptionTranslator.translate(cause, config, writer.getState().generation());
    }

    @Override
    public void encodeRecord(T record, RowBatch rows) {
        encoder.addRecord(mapper.apply(record), rows);
    }

    @Override
    public PendingFileName getFilePrefix() {
        return new PendingFileName(sinkInstanceId, lastCheckpointId);
    }

    @Override
    public void onBatchWritten(RowBatch rows) {
        metrics.getNumRecordsSendCounter().inc(rows.getRowCount());
        metrics.getNumBytesSendCounter().inc(rows.getByteSize());
    }

    @Override
    public void flush(boolean endOfInput) throws IOException {
        checkNotFailed();
        if (endOfInput) {
            writer.endInput();
        }
    }

    @Override
    public Collection<WriteResult> prepareCommit() throws IOException {
        checkNotFailed();
        long startNanos = System.nanoTime();
        try {
            List<WriteResult> results = writer.prepareCommit();
            if (!results.isEmpty()) {
                lastSendMillis = (System.nanoTime() - startNanos) / 1_000_000;
            }
            return results;
        } catch (LakeException e) {
            throw onInvalidRecord(e);
        }
    }

    @Override
    public List<WriterState> snapshotState(long checkpointId) {
        lastCheckpointId = checkpointId;
        return Collections.nCopies(stateCopyCount, writer.getState());
    }

    @Override
    public void close() {
        TimeLimitedCloser.closeAll(writer, lake);
    }
}
