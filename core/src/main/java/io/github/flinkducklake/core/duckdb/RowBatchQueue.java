package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;

/** A bounded queue of batches, which a DuckDB query on another thread reads as {@link #VIEW}. */
final class RowBatchQueue implements DuckDbRelation.Input {

    static final String VIEW = "input";
    private static final int MAX_QUEUED_BATCHES = 2;

    private final List<Column> columns;
    private final Queue<RowBatch> queue = new ArrayDeque<>();
    private boolean inputEnded;

    RowBatchQueue(RowBatch first) {
        columns = first.getColumns();
        queue.add(first);
    }

    @Override
    public AutoCloseable attach(Connection connection) throws SQLException {
        List<String> schema = ArrowLayout.describeSchema(columns);
        return ArrowBridgeInvoker.registerView(
                connection, VIEW, schema, () -> take().map(ArrowLayout::toArrowBatch));
    }

    /** Blocks while the queue is full. Returns false if the input was ended or aborted. */
    synchronized boolean enqueue(RowBatch rows) throws InterruptedException {
        while (queue.size() >= MAX_QUEUED_BATCHES && !inputEnded) {
            wait();
        }
        if (!inputEnded) {
            queue.add(rows);
            notifyAll();
        }
        return !inputEnded;
    }

    synchronized void endInput() {
        inputEnded = true;
        notifyAll();
    }

    /** Ends the input, and discards the queued batches. */
    synchronized void abort() {
        queue.clear();
        endInput();
    }

    /** Blocks while the queue is empty. Returns empty at the end of the input. */
    private synchronized Optional<RowBatch> take() {
        try {
            while (queue.isEmpty() && !inputEnded) {
                wait();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException("Interrupted while passing rows to DuckDB", e);
        }
        notifyAll();
        return Optional.ofNullable(queue.poll());
    }
}
