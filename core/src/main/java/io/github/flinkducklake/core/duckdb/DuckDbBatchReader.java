package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.duckdb.ArrowLayout.getFieldName;
import static io.github.flinkducklake.core.duckdb.ArrowLayout.toExportColumn;
import static io.github.flinkducklake.core.duckdb.ProjectionSqlBuilder.buildCast;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Streams the result of a query as batches, on a connection of its own. */
final class DuckDbBatchReader implements BatchReader {

    /** DuckDB's chunk size. Larger batches of large rows would use too much memory. */
    private static final int MAX_BATCH_ROWS = 2_048;

    private static final int BATCHES_PER_GROUP = 4;

    private final EmbeddedDuckDb duckDb;
    private final DuckDbRelation query;
    private final List<Column> columns;
    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private Callable<Optional<Map.Entry<int[], List<ByteBuffer>>>> batches = Optional::empty;

    /** Starts {@code query}, with its columns cast by position to {@code columns}. */
    DuckDbBatchReader(EmbeddedDuckDb duckDb, DuckDbRelation query, List<Column> columns)
            throws IOException {
        this.duckDb = duckDb;
        this.query = query;
        this.columns = columns;
        var select = new StringJoiner(", ", "SELECT ", " FROM (" + query.sql() + ")");
        for (int i = 0; i < columns.size(); i++) {
            select.add(buildCast(getFieldName(i), toExportColumn(columns.get(i))));
        }
        long batchRows = Math.min(MAX_BATCH_ROWS, query.rowsPerGroup() / BATCHES_PER_GROUP + 1);
        try {
            Connection connection = duckDb.connect(() -> true);
            resources.push(connection);
            try (var statement = connection.createStatement()) {
                // With the default of 10 MiB, rows leave the CPU cache before they are read.
                statement.execute("SET streaming_buffer_size = '256KiB'");
            }
            resources.addLast(query.input().attach(connection));
            ResultSet result = connection.createStatement().executeQuery(select.toString());
            batches = ArrowBridgeInvoker.exportResult(result, (int) batchRows);
            resources.push((AutoCloseable) batches);
        } catch (SQLException | RuntimeException e) {
            CloseableUtil.closeAfterFailure(e, this);
            throw diagnoseFailure(e);
        } catch (Error e) {
            CloseableUtil.closeAfterFailure(e, this);
            throw e;
        }
    }

    @Override
    public BatchReader closeLast(AutoCloseable resource) {
        resources.addLast(resource);
        return this;
    }

    @Override
    public @Nullable RowBatch readBatch() throws IOException {
        try {
            return batches.call().map(batch -> ArrowLayout.toRowBatch(columns, batch)).orElse(null);
        } catch (Exception e) {
            throw diagnoseFailure(e);
        }
    }

    /** The JDBC driver discards the cause when a streaming query fails. */
    private IOException diagnoseFailure(Exception e) {
        return duckDb.getScanner()
                .findUnreadableFile(query, e)
                .orElseGet(() -> new IOException("Cannot read Parquet: " + e.getMessage(), e));
    }

    @Override
    public void close() throws IOException {
        List<AutoCloseable> open = List.copyOf(resources);
        resources.clear();
        CloseableUtil.closeAll(open);
    }
}
