package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.io.SerializationUtil;
import io.github.flinkducklake.core.io.VersionedSerializer;
import io.github.flinkducklake.core.write.TableWriteResultSerializer;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** Serializes a {@link Committable}. A new version of an embedded type needs one here too. */
public final class CommittableSerializer implements VersionedSerializer<Committable> {
    private final CommitSequenceSerializer sequenceSerializer = new CommitSequenceSerializer();

    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public void write(DataOutput out, Committable committable) throws IOException {
        sequenceSerializer.write(out, committable.sequence());
        SerializationUtil.writeUuid(out, committable.previousBatchId());
        out.writeLong(committable.checkpointId());
        SerializationUtil.writeString(out, committable.commitExtraInfo());
        out.writeLong(committable.firstRowMillis());
        SerializationUtil.writeList(out, committable.results(), TableWriteResultSerializer::write);
    }

    @Override
    public Committable read(int version, DataInput in) throws IOException {
        return switch (version) {
            case 1 ->
                    new Committable(
                            sequenceSerializer.read(1, in),
                            SerializationUtil.readUuid(in),
                            in.readLong(),
                            SerializationUtil.readString(in),
                            in.readLong(),
                            SerializationUtil.readList(in, TableWriteResultSerializer::readV1));
            default -> throw VersionedSerializer.newUnknownVersionException("committable", version);
        };
    }
}
