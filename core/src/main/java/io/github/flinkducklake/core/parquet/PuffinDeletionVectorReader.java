package io.github.flinkducklake.core.parquet;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.flinkducklake.core.util.JsonUtil;
import io.github.flinkducklake.core.vector.PositionDeletes.DeleteConsumer;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Reads a deletion vector file. It holds either one bare vector, or a Puffin container with one
 * vector for each snapshot, each of which includes the positions of the earlier ones.
 */
final class PuffinDeletionVectorReader {
    private static final int MAGIC = 0x31414650;

    /** The footer's length, its flags, and the magic number. */
    private static final int TAIL_BYTES = 12;

    /** A vector starts with its length and a magic number of its own. */
    private static final int HEADER_BYTES = 8;

    private PuffinDeletionVectorReader() {}

    static void read(Path file, long beginSnapshot, DeleteConsumer consumer) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
        if (bytes.getInt(0) != MAGIC) {
            readVector(bytes.array(), 0, beginSnapshot, consumer);
            return;
        }
        int end = bytes.limit() - TAIL_BYTES;
        int length = bytes.getInt(end);
        JsonNode footer = JsonUtil.MAPPER.readTree(bytes.array(), end - length, length);
        for (JsonNode blob : footer.required("blobs")) {
            if (blob.path("type").asText().equals("deletion-vector-v1")) {
                long snapshot = blob.at("/properties/ducklake-snapshot-id").asLong(beginSnapshot);
                int offset = blob.required("offset").asInt();
                readVector(bytes.array(), offset, Math.max(beginSnapshot, snapshot), consumer);
            }
        }
    }

    private static void readVector(byte[] file, int offset, long snapshot, DeleteConsumer consumer)
            throws IOException {
        var in = new ByteArrayInputStream(file, offset + HEADER_BYTES, file.length);
        var positions = new Roaring64NavigableMap();
        positions.deserializePortable(new DataInputStream(in));
        positions.forEach(position -> consumer.accept(position, snapshot));
    }
}
