package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Converts columns and batches to and from the JDK types that {@link ArrowBridge} uses. */
final class ArrowLayout {
    private ArrowLayout() {}

    /** Returns the positional name of a top-level column in a batch or a query. */
    static String getFieldName(int index) {
        return "c" + index;
    }

    static List<String> describeSchema(List<Column> columns) {
        List<String> nodes = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            describeField(columns.get(i), getFieldName(i), nodes);
        }
        return nodes;
    }

    private static void describeField(Column column, String name, List<String> nodes) {
        nodes.add(name);
        nodes.add(column.type().getArrowFormat());
        nodes.add(Integer.toString(column.children().size()));
        column.children().forEach(child -> describeField(child, child.name(), nodes));
    }

    static Map.Entry<int[], List<ByteBuffer>> toArrowBatch(RowBatch rows) {
        IntStream.Builder counts = IntStream.builder();
        List<ByteBuffer> buffers = new ArrayList<>();
        rows.getVectors().forEach(vector -> collectBuffers(vector, counts, buffers));
        return Map.entry(counts.build().toArray(), buffers);
    }

    private static void collectBuffers(
            ColumnVector vector, IntStream.Builder counts, List<ByteBuffer> buffers) {
        counts.add(vector.size()).add(vector.getNullCount());
        vector.collectArrowBuffers(buffers);
        if (vector.getColumn().getTypeId() == TypeId.MAP) {
            // Arrow has a struct, never NULL, between a map and its keys and values.
            counts.add(vector.getChild(0).size()).add(0);
            buffers.add(ByteBuffer.allocate(0));
        }
        vector.getChildren().forEach(child -> collectBuffers(child, counts, buffers));
    }

    /** Returns the type to cast to, so that DuckDB exports {@code column} in a vector's layout. */
    static Column toExportColumn(Column column) {
        if (column.getTypeId() == TypeId.BOOLEAN) {
            return column.withType(LakeType.of(TypeId.INT8));
        }
        if (column.type().getArrowFormat().equals("u")) {
            return column.withType(LakeType.of(TypeId.VARCHAR));
        }
        return column.withChildren(
                column.children().stream().map(ArrowLayout::toExportColumn).toList());
    }

    static RowBatch toRowBatch(List<Column> columns, Map.Entry<int[], List<ByteBuffer>> batch) {
        RowBatch rows = RowBatch.empty(columns);
        IntBuffer counts = IntBuffer.wrap(batch.getKey());
        Iterator<ByteBuffer> buffers = batch.getValue().iterator();
        rows.getVectors().forEach(vector -> loadBuffers(vector, counts, buffers));
        return rows;
    }

    private static void loadBuffers(
            ColumnVector vector, IntBuffer counts, Iterator<ByteBuffer> buffers) {
        vector.adoptArrowBuffers(counts.get(), counts.get(), buffers);
        if (vector.getColumn().getTypeId() == TypeId.MAP) {
            counts.position(counts.position() + 2);
            buffers.next();
        }
        vector.getChildren().forEach(child -> loadBuffers(child, counts, buffers));
    }
}
