package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.TargetTableResolver.ResolvedTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.AbstractList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the records for one table in row batches, and writes full batches to files. A partition
 * with few rows at a checkpoint gets no file: {@link WriteResultAggregator} decides whether those
 * rows are inlined. The writer needs no catalog connection. After an exception it may contain a
 * partial row, and must only be closed.
 */
public final class TableWriter<T> implements AutoCloseable {
    /** The parts of a writer that its engine supplies. */
    public interface Engine<T> {
        /** Appends the supplied columns of {@code record} and, for upserts, the delete flag. */
        void encodeRecord(T record, RowBatch rows);

        /** Returns the name prefix for files that are opened now. */
        PendingFileName getFilePrefix();

        default void onBatchWritten(RowBatch rows) {}
    }

    private final TargetTableResolver resolver;
    private final TableRefresher refresher;
    private final Engine<T> engine;
    private final LakeContext context;
    private final List<String> keyNames;
    private final boolean commitsAtEndOfInput;
    private final UpsertThrottler throttler;
    private WriterState state;
    private Table table;
    private SchemaAdapter schemaAdapter;
    private @Nullable ChangelogAdapter changelog;
    private PartitionedFanoutWriter fileWriter;
    private RowBatch rows;
    private volatile long firstRowMillis = WriteResult.NO_ROWS;
    private boolean hasRows;
    private boolean wroteFiles;

    /** Whether the next checkpoint needs a result even if it has no rows. */
    private boolean mustReportTable;

    public TableWriter(
            TargetTableResolver resolver,
            ResolvedTable resolved,
            TableRefresher refresher,
            Engine<T> engine) {
        this.resolver = resolver;
        this.refresher = refresher;
        this.engine = engine;
        this.context = resolver.lake().getContext();
        this.keyNames = resolver.target().keyNames();
        this.commitsAtEndOfInput = resolver.config().mode().commitsAtEndOfInput();
        this.throttler = new UpsertThrottler(context.fileIO());
        // The aggregator checks with the first result that both use the same lake.
        this.mustReportTable = !commitsAtEndOfInput;
        useTable(resolved);
    }

    private void useTable(ResolvedTable resolved) {
        state = resolved.state();
        table = resolved.mapping().table();
        schemaAdapter = SchemaAdapter.forNewRows(table, context.duckDb());
        fileWriter = newFileWriter();
        List<Column> columns = resolved.mapping().suppliedColumns();
        if (!keyNames.isEmpty()) {
            changelog = new ChangelogAdapter(table, keyNames, context.duckDb());
            columns = Column.concat(columns, Column.IS_DELETE);
        }
        rows = RowBatch.empty(columns);
    }

    private PartitionedFanoutWriter newFileWriter() {
        Table fileTable = TableWriteResult.of(table, keyNames, List.of(), List.of()).getFileTable();
        return context.newFileWriter(fileTable, engine::getFilePrefix);
    }

    /** Throws a {@link LakeException} if the table cannot store this or a buffered record. */
    public void write(T record) throws IOException {
        if (!hasRows) {
            hasRows = true;
            refreshTable();
            firstRowMillis = System.currentTimeMillis();
        }
        engine.encodeRecord(record, rows);
        if (rows.isFull()) {
            removeSupersededChanges();
            // Frequent changes to a few keys therefore never cause a file.
            if (rows.isHalfFull()) {
                throttler.throttle(writeBatch());
            }
        }
    }

    /** Runs between checkpoints, when no file is open. Only files depend on the layout. */
    private void refreshTable() throws IOException {
        Table current = wroteFiles && !commitsAtEndOfInput ? refresher.refresh(table) : table;
        if (current.equals(table)) {
            return;
        }
        fileWriter.close();
        if (current.uuid().equals(table.uuid())) {
            table = current;
            fileWriter = newFileWriter();
        } else {
            useTable(resolver.resolveByName(current, state.generation()));
        }
    }

    private void removeSupersededChanges() {
        if (changelog != null) {
            rows = changelog.keepLastPerKey(rows);
        }
    }

    private RowBatch writeBatch() throws IOException {
        RowBatch batch = changelog == null ? schemaAdapter.adapt(rows) : changelog.adapt(rows);
        rows = rows.createEmptyLike();
        engine.onBatchWritten(batch);
        fileWriter.write(batch);
        return batch;
    }

    /** Call before the last {@link #prepareCommit}: an overwrite commits even with no rows. */
    public void endInput() {
        mustReportTable |= commitsAtEndOfInput;
    }

    /**
     * Ends a checkpoint. Each result loads its spilled rows when it is accessed, so that a caller
     * that forwards them one by one needs little memory. Do so before the next {@link #write}.
     */
    public List<WriteResult> prepareCommit() throws IOException {
        if (!hasRows && !mustReportTable) {
            return List.of();
        }
        if (rows.getRowCount() > 0) {
            removeSupersededChanges();
            writeBatch();
        }
        List<WrittenFile> files = fileWriter.finishLargePartitions();
        wroteFiles = !files.isEmpty();
        if (changelog != null && !commitsAtEndOfInput) {
            throttler.onCheckpoint(table, files);
        }
        var buffers = fileWriter.takeBufferedRows();
        long arrivalMillis = firstRowMillis;
        firstRowMillis = WriteResult.NO_ROWS;
        hasRows = false;
        mustReportTable = false;
        return new AbstractList<>() {
            @Override
            public int size() {
                return Math.max(1, buffers.size());
            }

            @Override
            public WriteResult get(int index) {
                try {
                    List<WrittenFile> resultFiles = index == 0 ? files : List.of();
                    List<RowBatch> batches =
                            buffers.isEmpty() ? List.of() : buffers.get(index).get();
                    var content = TableWriteResult.of(table, keyNames, resultFiles, batches);
                    return new WriteResult(content, arrivalMillis);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        };
    }

    public WriterState getState() {
        return state;
    }

    /** Returns when the checkpoint's first row arrived. Any thread may call this. */
    public long getFirstRowMillis() {
        return firstRowMillis;
    }

    @Override
    public void close() throws IOException {
        fileWriter.close();
    }
}
