package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.core.io.SerializationUtil.readUuid;

import io.github.flinkducklake.core.io.SerializationUtil;
import io.github.flinkducklake.core.io.VersionedSerializer;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** Serializes a {@link WriterState}. */
public final class WriterStateSerializer implements VersionedSerializer<WriterState> {
    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public void write(DataOutput out, WriterState state) throws IOException {
        out.writeInt(state.generation());
        out.writeInt(state.tableNameHash());
        out.writeInt(state.columnsHash());
        SerializationUtil.writeUuid(out, state.tableUuid());
        out.writeLong(state.columnsSnapshotId());
    }

    @Override
    public WriterState read(int version, DataInput in) throws IOException {
        return switch (version) {
            case 1 -> readV1(in);
            default ->
                    throw VersionedSerializer.newUnknownVersionException("writer state", version);
        };
    }

    private static WriterState readV1(DataInput in) throws IOException {
        return new WriterState(
                in.readInt(), in.readInt(), in.readInt(), readUuid(in), in.readLong());
    }
}
