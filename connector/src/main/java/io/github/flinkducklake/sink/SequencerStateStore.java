package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.commit.CommitSequence;
import io.github.flinkducklake.core.commit.CommitSequenceSerializer;
import io.github.flinkducklake.core.commit.CommittableSequencer.State;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.io.VersionedSerializer;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriteResultSerializer;
import io.github.flinkducklake.runtime.FlinkSerializer;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.util.SimpleVersionedListState;
import org.apache.flink.util.CollectionUtil;

/** Keeps the state of a {@link CommittableSequencer} in Flink's operator state. */
final class SequencerStateStore {
    private final FlinkSinkConfig config;
    private final StateInitializationContext context;
    private final ListState<CommitSequence> sequenceState;
    private final ListState<WriteResult> deferredState;

    /** For a statement that commits at the end of input: its seed, and then "released". */
    private final ListState<String> statementState;

    SequencerStateStore(FlinkSinkConfig config, StateInitializationContext context)
            throws Exception {
        this.config = config;
        this.context = context;
        sequenceState = getListState("position", new CommitSequenceSerializer());
        deferredState = getListState("held-rows", new WriteResultSerializer());
        var descriptor = new ListStateDescriptor<>("held-step", StringSerializer.INSTANCE);
        statementState = context.getOperatorStateStore().getListState(descriptor);
    }

    private <T> ListState<T> getListState(String name, VersionedSerializer<T> serializer)
            throws Exception {
        var descriptor = new ListStateDescriptor<>(name, BytePrimitiveArraySerializer.INSTANCE);
        var bytes = context.getOperatorStateStore().getListState(descriptor);
        return new SimpleVersionedListState<>(bytes, new FlinkSerializer<>(serializer));
    }

    /** Returns the restored state, or the state of a new sink at {@code initialSequence}. */
    State restore(CommitSequence initialSequence) throws Exception {
        List<String> statement = CollectionUtil.iterableToList(statementState.get());
        boolean isCompatible =
                config.core().mode().commitsAtEndOfInput()
                        ? statement.contains(config.seed().toString())
                        : statement.isEmpty();
        if (context.isRestored() && !isCompatible) {
            var failure =
                    new LakeException(
                            "A statement that overwrites or replaces %s cannot share a savepoint"
                                + " with another submission: they would read different states of"
                                + " the lake. Run it without the savepoint.",
                            config.getTableName());
            throw new SuppressRestartsException(failure);
        }
        CommitSequence sequence = initialSequence;
        for (CommitSequence restored : sequenceState.get()) {
            sequence = restored;
        }
        List<TableWriteResult> deferred = new ArrayList<>();
        deferredState.get().forEach(result -> deferred.add(result.content()));
        long checkpointId = context.getRestoredCheckpointId().orElse(0);
        return new State(sequence, checkpointId, deferred, statement.size() > 1);
    }

    void update(State state) throws Exception {
        sequenceState.update(List.of(state.sequence()));
        if (config.core().mode().commitsAtEndOfInput()) {
            var deferred = state.deferredResults().stream();
            deferredState.update(
                    deferred.map(r -> new WriteResult(r, WriteResult.NO_ROWS)).toList());
            String seed = config.seed().toString();
            statementState.update(state.isReleased() ? List.of(seed, "released") : List.of(seed));
        }
    }
}
