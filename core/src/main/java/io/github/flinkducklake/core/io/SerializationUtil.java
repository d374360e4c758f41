package io.github.flinkducklake.core.io;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Binary encodings of the values that saved state consists of. They are a stored format. */
public final class SerializationUtil {
    /** Writes one value. */
    public interface Writer<T> {
        void write(DataOutput out, T value) throws IOException;
    }

    /** Reads one value. */
    public interface Reader<T> {
        T read(DataInput in) throws IOException;
    }

    private SerializationUtil() {}

    /**
     * Writes the length plus one (0 for null) and then each UTF-16 code unit, all as unsigned
     * varints. Unlike {@link DataOutput#writeUTF}, this has no length limit.
     */
    public static void writeString(DataOutput out, @Nullable String text) throws IOException {
        writeVarInt(out, text == null ? 0 : text.length() + 1);
        for (int i = 0; text != null && i < text.length(); i++) {
            writeVarInt(out, text.charAt(i));
        }
    }

    public static @Nullable String readNullableString(DataInput in) throws IOException {
        int length = readVarInt(in) - 1;
        if (length < 0) {
            return null;
        }
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) {
            chars[i] = (char) readVarInt(in);
        }
        return new String(chars);
    }

    public static String readString(DataInput in) throws IOException {
        return Objects.requireNonNull(readNullableString(in));
    }

    private static void writeVarInt(DataOutput out, int value) throws IOException {
        int remaining = value;
        for (; remaining >= 0x80; remaining >>>= 7) {
            out.write(remaining | 0x80);
        }
        out.write(remaining);
    }

    private static int readVarInt(DataInput in) throws IOException {
        int first = in.readUnsignedByte();
        return first < 0x80 ? first : (first & 0x7f) | readVarInt(in) << 7;
    }

    public static void writeUuid(DataOutput out, UUID uuid) throws IOException {
        out.writeLong(uuid.getMostSignificantBits());
        out.writeLong(uuid.getLeastSignificantBits());
    }

    public static UUID readUuid(DataInput in) throws IOException {
        return new UUID(in.readLong(), in.readLong());
    }

    public static <T> void writeList(DataOutput out, Collection<T> values, Writer<T> writer)
            throws IOException {
        out.writeInt(values.size());
        for (T value : values) {
            writer.write(out, value);
        }
    }

    public static <T> List<T> readList(DataInput in, Reader<T> reader) throws IOException {
        List<T> values = new ArrayList<>();
        for (int remaining = in.readInt(); remaining > 0; remaining--) {
            values.add(reader.read(in));
        }
        return values;
    }

    public static void writeColumn(DataOutput out, Column column) throws IOException {
        out.writeLong(column.id());
        writeString(out, column.name());
        writeString(out, column.type().toString());
        out.writeBoolean(column.nullable());
        writeString(out, column.defaults().initial());
        writeString(out, column.defaults().onInsert());
        out.writeBoolean(column.defaults().computed());
        writeList(out, column.children(), SerializationUtil::writeColumn);
    }

    public static Column readColumn(DataInput in) throws IOException {
        return new Column(
                in.readLong(),
                readString(in),
                LakeType.parse(readString(in)),
                in.readBoolean(),
                new Column.Defaults(
                        readNullableString(in), readNullableString(in), in.readBoolean()),
                readList(in, SerializationUtil::readColumn));
    }
}
