package io.github.flinkducklake.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.coordinator.MaintenanceConfig;
import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TargetTable;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.JobInfo;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * The configuration of a sink's Flink operators.
 *
 * @param suppliedFields the indexes in {@code rowType} for which the job supplies values
 * @param keyFields the indexes in {@code rowType} of the primary key; empty if the sink appends
 * @param seed distinguishes this sink from all others
 * @param keyError why planning could not determine the table's primary key; the job then fails when
 *     it starts, also with restored state
 */
record FlinkSinkConfig(
        LakeConnectionConfig connection,
        SinkConfig core,
        MaintenanceConfig maintenance,
        RowType rowType,
        List<Integer> suppliedFields,
        List<Integer> keyFields,
        UUID seed,
        @Nullable String keyError)
        implements Serializable {

    TargetTable getTarget() {
        return core.targets().get(0);
    }

    TableName getTableName() {
        return getTarget().name();
    }

    /** Returns an id that is unique to this sink in {@code job}, and stable across restarts. */
    UUID getSinkInstanceId(JobInfo job) {
        return UUID.nameUUIDFromBytes((seed + "/" + job.getJobId()).getBytes(UTF_8));
    }

    Lake openLake(FileIO fileIO) {
        return Lake.open(connection, fileIO).prioritizeReads();
    }
}
