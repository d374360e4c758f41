package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.commit.Committable;
import io.github.flinkducklake.core.commit.CommittableSerializer;
import io.github.flinkducklake.core.io.VersionedSerializer;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriteResultSerializer;
import io.github.flinkducklake.runtime.FlinkSerializer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.runtime.operators.sink.CommitterOperatorFactory;
import org.apache.flink.streaming.runtime.operators.sink.SinkWriterOperatorFactory;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.util.AbstractStreamOperatorTestHarness;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.flink.util.IOUtils;

/**
 * A sink's writers, aggregator and committer in Flink's own operators, with each barrier,
 * notification and restore triggered by the test. Closing it simulates a crash.
 */
public final class SinkTestHarness<T> implements AutoCloseable {
    private static final int MAX_PARALLELISM = 128;

    /** The job's state at one barrier. */
    public record Checkpoint(
            long id,
            List<OperatorSubtaskState> writers,
            OperatorSubtaskState aggregator,
            OperatorSubtaskState committer) {}

    private final List<OneInputStreamOperatorTestHarness<T, CommittableMessage<WriteResult>>>
            writers = new ArrayList<>();
    private final OneInputStreamOperatorTestHarness<
                    CommittableMessage<WriteResult>, CommittableMessage<Committable>>
            aggregator;
    private final OneInputStreamOperatorTestHarness<
                    CommittableMessage<Committable>, CommittableMessage<Committable>>
            committer;
    private final PrimaryKeySelector<T> keySelector;
    private long checkpointId;
    private int nextWriter;

    public SinkTestHarness(DuckLakeSinkBuilder<T> sink) throws Exception {
        this(sink, 1, null);
    }

    /** {@code restored} is null for a new job. */
    public SinkTestHarness(DuckLakeSinkBuilder<T> builder, int parallelism, Checkpoint restored)
            throws Exception {
        this(builder.build(), parallelism, restored);
    }

    /** For a restart, which unlike a submission does not plan the sink again. */
    public SinkTestHarness(DuckLakeSink<T> sink, int parallelism, Checkpoint restored)
            throws Exception {
        keySelector = sink.createKeySelector().orElse(null);
        checkpointId = restored == null ? 0 : restored.id();
        for (int i = 0; i < parallelism; i++) {
            writers.add(
                    openOperator(
                            new SinkWriterOperatorFactory<>(sink),
                            parallelism,
                            i,
                            new WriteResultSerializer(),
                            restored == null
                                    ? null
                                    : rescaleState(restored.writers(), parallelism, i)));
        }
        aggregator =
                openOperator(
                        SimpleOperatorFactory.of(
                                new WriteAggregatorOperator(
                                        sink.getConfig(), UUID.randomUUID(), true)),
                        1,
                        0,
                        new CommittableSerializer(),
                        restored == null ? null : restored.aggregator());
        committer =
                openOperator(
                        new CommitterOperatorFactory<>(sink, false, true),
                        1,
                        0,
                        new CommittableSerializer(),
                        restored == null ? null : restored.committer());
    }

    private static OperatorSubtaskState rescaleState(
            List<OperatorSubtaskState> states, int parallelism, int subtask) throws Exception {
        return AbstractStreamOperatorTestHarness.repartitionOperatorState(
                AbstractStreamOperatorTestHarness.repackageState(
                        states.toArray(OperatorSubtaskState[]::new)),
                MAX_PARALLELISM,
                states.size(),
                parallelism,
                subtask);
    }

    private <I, O> OneInputStreamOperatorTestHarness<I, CommittableMessage<O>> openOperator(
            StreamOperatorFactory<CommittableMessage<O>> factory,
            int parallelism,
            int subtask,
            VersionedSerializer<O> outputSerializer,
            OperatorSubtaskState state)
            throws Exception {
        OneInputStreamOperatorTestHarness<I, CommittableMessage<O>> harness =
                new OneInputStreamOperatorTestHarness<>(
                        factory, MAX_PARALLELISM, parallelism, subtask);
        // The harness copies its output through this, as the network would.
        TypeSerializer<CommittableMessage<O>> serializer =
                CommittableMessageTypeInfo.of(() -> new FlinkSerializer<>(outputSerializer))
                        .createSerializer(harness.getExecutionConfig().getSerializerConfig());
        harness.setup(serializer);
        if (state != null) {
            harness.setRestoredCheckpointId(checkpointId);
            harness.initializeState(state);
        }
        harness.open();
        return harness;
    }

    /** Distributes the records to the writers, round-robin or by primary key. */
    public SinkTestHarness<T> write(List<T> records) throws Exception {
        for (T record : records) {
            writers.get(
                            Math.floorMod(
                                    keySelector == null ? nextWriter++ : keySelector.getKey(record),
                                    writers.size()))
                    .processElement(new StreamRecord<>(record));
        }
        return this;
    }

    /** Ends the input. The next checkpoint commits what is left. */
    public SinkTestHarness<T> endInput() throws Exception {
        for (OneInputStreamOperatorTestHarness<T, CommittableMessage<WriteResult>> writer :
                writers) {
            writer.endInput();
            forwardOutput(writer, aggregator);
        }
        aggregator.getOperator().finish();
        forwardOutput(aggregator, committer);
        return this;
    }

    /** Starts a checkpoint, and aborts it between the writers' barrier and the aggregator's. */
    public SinkTestHarness<T> abortCheckpoint() throws Exception {
        checkpointId++;
        for (OneInputStreamOperatorTestHarness<T, CommittableMessage<WriteResult>> writer :
                writers) {
            writer.prepareSnapshotPreBarrier(checkpointId);
            forwardOutput(writer, aggregator);
        }
        return this;
    }

    private void sendBarrier() throws Exception {
        abortCheckpoint();
        aggregator.prepareSnapshotPreBarrier(checkpointId);
        forwardOutput(aggregator, committer);
    }

    private static <R> void forwardOutput(
            AbstractStreamOperatorTestHarness<R> restored,
            OneInputStreamOperatorTestHarness<R, ?> to)
            throws Exception {
        for (R value : restored.extractOutputValues()) {
            to.processElement(new StreamRecord<>(value));
        }
        restored.getOutput().clear();
    }

    /** Takes a checkpoint without notifying the operators of its completion. */
    public Checkpoint takeCheckpoint() throws Exception {
        sendBarrier();
        List<OperatorSubtaskState> writerStates = new ArrayList<>();
        for (AbstractStreamOperatorTestHarness<?> writer : writers) {
            writerStates.add(writer.snapshot(checkpointId, 0));
        }
        return new Checkpoint(
                checkpointId,
                writerStates,
                aggregator.snapshot(checkpointId, 0),
                committer.snapshot(checkpointId, 0));
    }

    public Checkpoint completeCheckpoint(Checkpoint checkpoint) throws Exception {
        notifyComplete(checkpoint.id());
        return checkpoint;
    }

    private void notifyComplete(long id) throws Exception {
        aggregator.notifyOfCompletedCheckpoint(id);
        committer.notifyOfCompletedCheckpoint(id);
        committer.getOutput().clear();
    }

    /** Writes the records and commits them, keeping no state. */
    public SinkTestHarness<T> commit(List<T> records) throws Exception {
        write(records).sendBarrier();
        notifyComplete(checkpointId);
        return this;
    }

    /** Runs a new job with one checkpoint. */
    public static <T> void commitOnce(DuckLakeSinkBuilder<T> sink, List<T> records)
            throws Exception {
        try (SinkTestHarness<T> job = new SinkTestHarness<>(sink)) {
            job.commit(records);
        }
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(writers);
        IOUtils.closeAll(aggregator, committer);
    }
}
