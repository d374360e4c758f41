package io.github.flinkducklake.core.io;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * Serializes one type of engine state. Savepoints contain these bytes, so a format change needs a
 * new version, and {@link #read} must still accept all earlier versions.
 */
public interface VersionedSerializer<T> {
    /** Returns the version that {@link #write} produces. */
    int getVersion();

    void write(DataOutput out, T value) throws IOException;

    T read(int version, DataInput in) throws IOException;

    /** Returns the failure of {@link #read} for a {@code version} that it does not support. */
    static IOException newUnknownVersionException(String stateType, int version) {
        return new IOException(
                "Cannot read version %s of the %s: a newer DuckLake connector wrote it. Upgrade the connector."
                        .formatted(version, stateType));
    }
}
