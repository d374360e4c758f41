package io.github.flinkducklake.sink;

import io.github.flinkducklake.coordinator.MaintenanceOperator;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableName;
import java.util.HashSet;
import java.util.Set;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SinkTransformation;

/**
 * Assigns a sink a uid that is stable across changes to the job, so that its state can be restored,
 * and an operator name that identifies the table in its metrics.
 *
 * <p>{@code Transformation.addMetricVariable} is unsuitable: Flink's Prometheus reporter drops a
 * metric such as {@code numRecordsIn} if another operator reports it with other labels.
 */
final class SinkUidAssigner {
    /** The name of a sink that the user has not named. */
    private static final String FLINK_DEFAULT_NAME = "Sink";

    private final TableName table;

    /** Flink's transformation counter when this sink was last added to a job graph. */
    private int plannedNodeId;

    SinkUidAssigner(TableName table) {
        this.table = table;
    }

    /** Assigns missing uids and names, and returns the number of streams that use {@code sink}. */
    int assignUids(DuckLakeSink<?> sink, StreamExecutionEnvironment env) {
        Set<String> uids = new HashSet<>();
        for (Transformation<?> transformation : env.getTransformations()) {
            if (!(transformation instanceof SinkTransformation<?, ?> candidate)
                    || !sink.equals(candidate.getSink())) {
                continue;
            }
            if (transformation.getName().equals(FLINK_DEFAULT_NAME)) {
                transformation.setName(MaintenanceOperator.getNamePrefix(table));
            }
            if (transformation.getUid() == null) {
                transformation.setUid("ducklake:" + table);
            }
            if (!uids.add(transformation.getUid()) || isUidTaken(transformation, sink, env)) {
                throw new ValidationException(
                        "Two DuckLake sinks in this job have the uid '%s'. Give each sink on table"
                                + " %s its own: 'sink.uid' in SQL, as in INSERT INTO t /*+"
                                + " OPTIONS('sink.uid'='second') */, or uid(...) after sinkTo.",
                        transformation.getUid(), table);
            }
        }
        plannedNodeId = Transformation.getNewNodeId();
        return uids.size();
    }

    /**
     * An environment also lists the sinks of earlier SQL statements. Those were planned before
     * {@code transformation} was created, whereas a sink of the same job was planned after it.
     */
    private static boolean isUidTaken(
            Transformation<?> transformation,
            DuckLakeSink<?> sink,
            StreamExecutionEnvironment env) {
        return env.getTransformations().stream()
                .anyMatch(other ->
                        other instanceof SinkTransformation<?, ?> candidate
                                && candidate.getSink() instanceof DuckLakeSink<?> otherSink
                                && !otherSink.equals(sink)
                                && transformation.getUid().equals(other.getUid())
                                && otherSink.getUidAssigner().plannedNodeId
                                        > transformation.getId());
    }
}
