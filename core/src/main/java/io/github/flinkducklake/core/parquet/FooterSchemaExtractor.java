package io.github.flinkducklake.core.parquet;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Extracts the schema bytes from a Parquet footer, which uses Thrift's compact protocol. Comparing
 * them is much faster than querying the schema of each file.
 */
public final class FooterSchemaExtractor {
    private static final int TAIL_BYTES = 8;
    private static final int MAGIC = 0x31524150;

    /** The headers of the first fields: version, schema (list), row count, row groups (list). */
    private static final byte VERSION_FIELD = 0x15;

    private static final byte LIST_FIELD = 0x19;

    private static final byte ROWS_FIELD = 0x16;
    private static final int LONG_LIST = 15;

    /** A footer's serialized schema, and the file's row group count. */
    public record RawSchema(ByteBuffer bytes, long rowGroupCount) {}

    private FooterSchemaExtractor() {}

    /** Returns empty for an unexpected footer, which a full parser must then read or reject. */
    public static Optional<RawSchema> extract(Path path) {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
            ByteBuffer tail = readBytes(file, file.length() - TAIL_BYTES, TAIL_BYTES);
            int length = tail.getInt();
            if (tail.getInt() != MAGIC || length <= 0) {
                return Optional.empty();
            }
            ByteBuffer footer = readBytes(file, file.length() - TAIL_BYTES - length, length);
            expectField(footer, VERSION_FIELD);
            readVarint(footer);
            expectField(footer, LIST_FIELD);
            for (long remaining = readListLength(footer); remaining > 0; remaining--) {
                skipStruct(footer);
            }
            byte[] schema = new byte[footer.position()];
            footer.get(0, schema);
            expectField(footer, ROWS_FIELD);
            readVarint(footer);
            expectField(footer, LIST_FIELD);
            return Optional.of(new RawSchema(ByteBuffer.wrap(schema), readListLength(footer)));
        } catch (IOException | BufferUnderflowException | IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    private static ByteBuffer readBytes(RandomAccessFile file, long offset, int length)
            throws IOException {
        file.seek(offset);
        byte[] bytes = new byte[length];
        file.readFully(bytes);
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static long readListLength(ByteBuffer footer) {
        int count = (footer.get() & 0xFF) >> 4;
        return count == LONG_LIST ? readVarint(footer) : count;
    }

    private static void expectField(ByteBuffer footer, byte header) throws IOException {
        if (footer.get() != header) {
            throw new IOException("Expected the footer field header " + header);
        }
    }

    private static void skipStruct(ByteBuffer footer) throws IOException {
        for (int depth = 1; depth > 0; ) {
            int header = footer.get() & 0xFF;
            if (header != 0 && header >> 4 == 0) {
                readVarint(footer); // the field's id
            }
            switch (header & 0xF) {
                case 0 -> depth--; // the end of a struct
                case 1, 2 -> {} // a boolean
                case 3 -> footer.get(); // a byte
                case 4, 5, 6 -> readVarint(footer); // an integer
                case 8 -> { // a string
                    int length = (int) readVarint(footer) & Integer.MAX_VALUE;
                    footer.position(footer.position() + length);
                }
                case 12 -> depth++; // a struct
                default -> throw new IOException("Unexpected Thrift field header " + header);
            }
        }
    }

    private static long readVarint(ByteBuffer footer) {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte nextByte = footer.get();
            value |= (nextByte & 0x7FL) << shift;
            if (nextByte >= 0) {
                return value;
            }
        }
    }
}
