package io.github.flinkducklake.core.duckdb;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.unsafe.UnsafeAllocationManager;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.duckdb.DuckDBConnection;

/**
 * Exposes batches to DuckDB as a view, through Arrow's C stream interface.
 *
 * <p>This class is loaded by name in the JVM-wide class loader of DuckDB's driver, so it takes only
 * JDK types and uses no other class of the connector. {@link ArrowLayout} builds its arguments.
 */
public final class ArrowBridge extends ArrowReader {

    private final Schema schema;
    private final Supplier<Optional<Map.Entry<int[], List<ByteBuffer>>>> batches;

    private ArrowBridge(
            BufferAllocator allocator,
            Schema schema,
            Supplier<Optional<Map.Entry<int[], List<ByteBuffer>>>> batches) {
        super(allocator);
        this.schema = schema;
        this.batches = batches;
    }

    /**
     * Registers a view that can be scanned once.
     *
     * @param nodes the name, C format and child count of each field, parents first
     * @param batches supplies each field's length and null count, and all buffers; empty at the end
     * @return a handle that frees the native memory. Close it after the connection.
     */
    public static AutoCloseable register(
            Connection connection,
            String view,
            List<String> nodes,
            Supplier<Optional<Map.Entry<int[], List<ByteBuffer>>>> batches)
            throws Exception {
        List<Field> fields = new ArrayList<>();
        for (Iterator<String> nodeIterator = nodes.iterator(); nodeIterator.hasNext(); ) {
            fields.add(parseField(nodeIterator, true));
        }
        BufferAllocator allocator = newAllocator();

        ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator);
        AutoCloseable release =
                () -> {
                    try (allocator;
                            stream) {
                        if (stream.snapshot().release != 0) {
                            stream.release();
                        }
                    }
                };
        try {
            Data.exportArrayStream(
                    allocator, new ArrowBridge(allocator, new Schema(fields), batches), stream);
            ((DuckDBConnection) connection).registerArrowStream(view, stream);
            return release;
        } catch (Throwable e) {
            try (release) {
                throw e;
            }
        }
    }

    static BufferAllocator newAllocator() {
        var config = RootAllocator.configBuilder().roundingPolicy(size -> size);
        return new RootAllocator(
                config.allocationManagerFactory(UnsafeAllocationManager.FACTORY).build());
    }

    private static Field parseField(Iterator<String> nodes, boolean nullable) {
        String name = nodes.next();
        ArrowType type = parseType(nodes.next());
        int childCount = Integer.parseInt(nodes.next());
        boolean isMap = type instanceof ArrowType.Map;
        List<Field> children = new ArrayList<>();
        for (int i = 0; i < childCount; i++) {
            children.add(parseField(nodes, !(isMap && i == 0)));
        }
        if (isMap) {
            FieldType entry = FieldType.notNullable(ArrowType.Struct.INSTANCE);
            children = List.of(new Field("entries", entry, children));
        }
        return new Field(name, new FieldType(nullable, type, null), children);
    }

    private static ArrowType parseType(String format) {
        return switch (format) {
            case "c" -> new ArrowType.Int(8, true);
            case "s" -> new ArrowType.Int(16, true);
            case "i" -> new ArrowType.Int(32, true);
            case "l" -> new ArrowType.Int(64, true);
            case "f" -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
            case "g" -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
            case "tdD" -> new ArrowType.Date(DateUnit.DAY);
            case "ttu" -> new ArrowType.Time(TimeUnit.MICROSECOND, 64);
            case "tss:" -> new ArrowType.Timestamp(TimeUnit.SECOND, null);
            case "tsm:" -> new ArrowType.Timestamp(TimeUnit.MILLISECOND, null);
            case "tsu:" -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, null);
            case "tsn:" -> new ArrowType.Timestamp(TimeUnit.NANOSECOND, null);
            case "tsu:UTC" -> new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
            case "u" -> ArrowType.Utf8.INSTANCE;
            case "z" -> ArrowType.Binary.INSTANCE;
            case "+l" -> ArrowType.List.INSTANCE;
            case "+m" -> new ArrowType.Map(false);
            case "+s" -> ArrowType.Struct.INSTANCE;
            default -> {
                String[] decimal = format.split("[:,]", -1);
                yield new ArrowType.Decimal(
                        Integer.parseInt(decimal[1]), Integer.parseInt(decimal[2]), 128);
            }
        };
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        prepareLoadNextBatch();
        Map.Entry<int[], List<ByteBuffer>> batch = batches.get().orElse(null);
        if (batch == null) {
            return false;
        }
        int[] counts = batch.getKey();
        List<ArrowFieldNode> nodes = new ArrayList<>();
        for (int i = 0; i < counts.length; i += 2) {
            nodes.add(new ArrowFieldNode(counts[i], counts[i + 1]));
        }
        long size = batch.getValue().stream().mapToLong(b -> alignTo64Bytes(b.remaining())).sum();
        try (ArrowBuf body = allocator.buffer(size)) {
            List<ArrowBuf> buffers = new ArrayList<>();
            long offset = 0;
            for (ByteBuffer buffer : batch.getValue()) {
                body.setBytes(offset, buffer.array(), buffer.arrayOffset(), buffer.remaining());
                buffers.add(body.slice(offset, buffer.remaining()));
                offset += alignTo64Bytes(buffer.remaining());
            }
            loadRecordBatch(new ArrowRecordBatch(counts[0], nodes, buffers));
        }
        return true;
    }

    private static long alignTo64Bytes(int bytes) {
        return (bytes + 63L) & -64L;
    }

    @Override
    protected void prepareLoadNextBatch() throws IOException {
        // The default sets the row count to zero, which clears buffers that DuckDB still reads.
        ensureInitialized();
    }

    @Override
    protected Schema readSchema() {
        return schema;
    }

    @Override
    public long bytesRead() {
        return 0;
    }

    @Override
    protected void closeReadSource() {}
}
