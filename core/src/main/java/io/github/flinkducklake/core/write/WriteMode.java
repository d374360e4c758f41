package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.ValueTextCodec;
import java.io.Serializable;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Determines what a commit does with the existing rows of its target table. */
public sealed interface WriteMode extends Serializable {

    /** The {@code readSnapshotId} of a statement that does not read its target table. */
    long NOT_READ = Long.MAX_VALUE;

    /** Returns whether all rows of the job must be committed together when its input ends. */
    default boolean commitsAtEndOfInput() {
        return !(this instanceof Append);
    }

    /** Keeps the existing rows. */
    record Append() implements WriteMode {}

    /**
     * Deletes the existing rows of each partition that is written. Bucket fields are ignored.
     *
     * @param partitionKeys the table's partition fields at submission, in {@link TableLayoutParser}
     *     syntax
     * @param staticPartition values by column name, whose partition is deleted even without new
     *     rows
     * @param readSnapshotId the snapshot that the job read; a later change to these rows conflicts
     */
    record Overwrite(
            String partitionKeys, Map<String, StaticValue> staticPartition, long readSnapshotId)
            implements WriteMode {}

    /**
     * A value of a {@code PARTITION} clause.
     *
     * @param type the job's type, which may be narrower than the column's
     * @param text the value in the format of {@link ValueTextCodec}
     */
    record StaticValue(LakeType type, String text) implements Serializable {}

    /**
     * Creates a table with {@code uuid} and {@code definition}, replacing any of the same name.
     *
     * @param replacedUuid the table that had the name at submission, or null
     * @param readSnapshotId the snapshot that the job read; a later change to that table conflicts
     */
    record CreateOrReplace(
            UUID uuid, TableDefinition definition, @Nullable UUID replacedUuid, long readSnapshotId)
            implements WriteMode {}
}
