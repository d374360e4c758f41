package io.github.flinkducklake.core.duckdb;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.duckdb.DuckDBResultSet;

/** Copies a query result to the heap. It has the class loading rules of {@link ArrowBridge}. */
public final class ArrowExport
        implements Callable<Optional<Map.Entry<int[], List<ByteBuffer>>>>, AutoCloseable {
    private final BufferAllocator allocator = ArrowBridge.newAllocator();
    private final ArrowReader reader;

    public ArrowExport(ResultSet result, int rowsPerBatch) throws SQLException {
        try {
            reader =
                    (ArrowReader)
                            ((DuckDBResultSet) result).arrowExportStream(allocator, rowsPerBatch);
        } catch (Throwable e) {
            try (allocator) {
                throw e;
            }
        }
    }

    /** Returns the next batch, laid out as for {@link ArrowBridge#register}, or empty if none. */
    @Override
    public Optional<Map.Entry<int[], List<ByteBuffer>>> call() throws IOException {
        if (!reader.loadNextBatch()) {
            return Optional.empty();
        }
        try (ArrowRecordBatch batch =
                new VectorUnloader(reader.getVectorSchemaRoot()).getRecordBatch()) {
            IntStream.Builder counts = IntStream.builder();
            batch.getNodes().forEach(node -> counts.add(node.getLength()).add(node.getNullCount()));
            List<ByteBuffer> buffers = new ArrayList<>();
            for (ArrowBuf buffer : batch.getBuffers()) {
                byte[] bytes = new byte[Math.toIntExact(buffer.readableBytes())];
                buffer.getBytes(0, bytes);
                buffers.add(ByteBuffer.wrap(bytes));
            }
            return Optional.of(Map.entry(counts.build().toArray(), buffers));
        }
    }

    @Override
    public void close() throws IOException {
        try (allocator) {
            reader.close();
        }
    }
}
