package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.io.SerializationUtil.readUuid;

import io.github.flinkducklake.core.io.SerializationUtil;
import io.github.flinkducklake.core.io.VersionedSerializer;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** Serializes a {@link CommitSequence}. */
public final class CommitSequenceSerializer implements VersionedSerializer<CommitSequence> {
    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public void write(DataOutput out, CommitSequence sequence) throws IOException {
        SerializationUtil.writeUuid(out, sequence.writerId());
        out.writeInt(sequence.generation());
        out.writeLong(sequence.number());
        SerializationUtil.writeUuid(out, sequence.batchId());
    }

    @Override
    public CommitSequence read(int version, DataInput in) throws IOException {
        return switch (version) {
            case 1 -> new CommitSequence(readUuid(in), in.readInt(), in.readLong(), readUuid(in));
            default -> throw VersionedSerializer.newUnknownVersionException("sequence", version);
        };
    }
}
