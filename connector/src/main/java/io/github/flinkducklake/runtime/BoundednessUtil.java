package io.github.flinkducklake.runtime;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.InputFormatOperatorFactory;
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** Determines during planning whether a job's input is bounded. */
@Internal
public final class BoundednessUtil {
    private BoundednessUtil() {}

    public static boolean isBatchMode(StreamExecutionEnvironment env) {
        return env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                == RuntimeExecutionMode.BATCH;
    }

    public static boolean hasUnboundedSource(Transformation<?> transformation) {
        return transformation.getTransitivePredecessors().stream()
                .anyMatch(BoundednessUtil::isUnbounded);
    }

    /** An input format always ends, although {@code VALUES} reports itself unbounded. */
    private static boolean isUnbounded(Transformation<?> transformation) {
        return transformation instanceof WithBoundedness source
                && source.getBoundedness() != Boundedness.BOUNDED
                && !(transformation instanceof LegacySourceTransformation<?> legacy
                        && legacy.getOperatorFactory() instanceof InputFormatOperatorFactory);
    }
}
