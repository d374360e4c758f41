package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.io.VersionedSerializer;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** Serializes a {@link WriteResult}. */
public final class WriteResultSerializer implements VersionedSerializer<WriteResult> {
    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public void write(DataOutput out, WriteResult result) throws IOException {
        TableWriteResultSerializer.write(out, result.content());
        out.writeLong(result.firstRowMillis());
    }

    @Override
    public WriteResult read(int version, DataInput in) throws IOException {
        return switch (version) {
            case 1 -> new WriteResult(TableWriteResultSerializer.readV1(in), in.readLong());
            default ->
                    throw VersionedSerializer.newUnknownVersionException("write result", version);
        };
    }
}
