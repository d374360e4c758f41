package io.github.flinkducklake.runtime;

import io.github.flinkducklake.core.io.VersionedSerializer;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** Adapts a {@link VersionedSerializer} to Flink's serializer interface. */
@Internal
public record FlinkSerializer<T>(VersionedSerializer<T> delegate)
        implements SimpleVersionedSerializer<T> {
    @Override
    public int getVersion() {
        return delegate.getVersion();
    }

    @Override
    public byte[] serialize(T value) throws IOException {
        var out = new DataOutputSerializer(64);
        delegate.write(out, value);
        return out.getCopyOfBuffer();
    }

    @Override
    public T deserialize(int version, byte[] bytes) throws IOException {
        return delegate.read(version, new DataInputDeserializer(bytes));
    }
}
