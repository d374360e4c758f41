package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.exception.LakeException;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.PendingCheckpoint;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.jspecify.annotations.Nullable;

/**
 * Declines {@code flink stop --drain} for a sink that commits only at the end of its input.
 *
 * <p>An operator cannot do this: draining ends its input before the savepoint's barrier arrives,
 * and without checkpoints Flink commits at that end. A coordinator is called before any source is.
 */
final class DrainGuard implements OperatorCoordinator {
    private final Context context;
    private final String tableName;

    private DrainGuard(Context context, String tableName) {
        this.context = context;
        this.tableName = tableName;
    }

    /** As {@code input.transform}, with a guard if the write mode in {@code config} needs one. */
    static <I, O> SingleOutputStreamOperator<O> addOperator(
            FlinkSinkConfig config,
            DataStream<I> input,
            String name,
            TypeInformation<O> outputType,
            OneInputStreamOperator<I, O> operator) {
        if (!config.core().mode().commitsAtEndOfInput()) {
            return input.transform(name, outputType, operator);
        }
        var factory = new GuardedOperatorFactory<>(operator, config.getTableName().toString());
        return input.transform(name, outputType, factory);
    }

    private static final class GuardedOperatorFactory<I, O> extends SimpleOperatorFactory<O>
            implements OneInputStreamOperatorFactory<I, O>, CoordinatedOperatorFactory<O> {
        private static final long serialVersionUID = 1L;

        private final String tableName;

        GuardedOperatorFactory(OneInputStreamOperator<I, O> operator, String tableName) {
            super(operator);
            this.tableName = tableName;
        }

        @Override
        public Provider getCoordinatorProvider(String operatorName, OperatorID operatorId) {
            return new GuardProvider(operatorId, tableName);
        }
    }

    private record GuardProvider(OperatorID operatorId, String tableName) implements Provider {
        @Override
        public OperatorID getOperatorId() {
            return operatorId;
        }

        @Override
        public OperatorCoordinator create(Context context) {
            return new DrainGuard(context, tableName);
        }
    }

    @Override
    public void checkpointCoordinator(long checkpointId, CompletableFuture<byte[]> result) {
        if (isDrainingSavepoint(checkpointId)) {
            result.completeExceptionally(
                    new LakeException(
                            "'flink stop --drain' would commit a partial result to %s, which this"
                                + " job overwrites, replaces or creates. Cancel the job, or let it"
                                + " finish.",
                            tableName));
        } else {
            result.complete(new byte[0]);
        }
    }

    private boolean isDrainingSavepoint(long checkpointId) {
        var coordinator = context.getCheckpointCoordinator();
        PendingCheckpoint checkpoint =
                coordinator == null ? null : coordinator.getPendingCheckpoints().get(checkpointId);
        // Only a savepoint cannot be subsumed.
        if (checkpoint == null || checkpoint.canBeSubsumed()) {
            return false;
        }
        try {
            Method getProps = PendingCheckpoint.class.getDeclaredMethod("getProps");
            getProps.setAccessible(true);
            return ((CheckpointProperties) getProps.invoke(checkpoint)).getCheckpointType()
                            instanceof SavepointType savepoint
                    && savepoint.shouldDrain();
        } catch (ReflectiveOperationException e) {
            // The savepoint's type is unknown, so it may drain.
            return true;
        }
    }

    /** A batch job recovers from a JobManager failure only if every coordinator returns true. */
    @Override
    public boolean supportsBatchSnapshot() {
        return true;
    }

    @Override
    public void start() {}

    @Override
    public void close() {}

    @Override
    public void handleEventFromOperator(int subtask, int attemptNumber, OperatorEvent event) {}

    @Override
    public void notifyCheckpointComplete(long checkpointId) {}

    @Override
    public void resetToCheckpoint(long checkpointId, byte @Nullable [] checkpointData) {}

    @Override
    public void subtaskReset(int subtask, long checkpointId) {}

    @Override
    public void executionAttemptFailed(
            int subtask, int attemptNumber, @Nullable Throwable reason) {}

    @Override
    public void executionAttemptReady(int subtask, int attemptNumber, SubtaskGateway gateway) {}
}
