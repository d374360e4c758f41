package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.commit.CommitSequence;
import io.github.flinkducklake.core.commit.Committable;
import io.github.flinkducklake.core.commit.CommittableSequencer;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.runtime.CommitExtraInfo;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.runtime.TimeLimitedCloser;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import org.apache.flink.api.common.JobInfo;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Runs the {@link CommittableSequencer}, and emits a committable at every barrier and at the end of
 * input. It requires parallelism 1 and aligned barriers from the writers, which Flink guarantees
 * within a sink: every result before a barrier belongs to that checkpoint, whatever its label.
 */
final class WriteAggregatorOperator extends AbstractStreamOperator<CommittableMessage<Committable>>
        implements OneInputStreamOperator<
                CommittableMessage<WriteResult>, CommittableMessage<Committable>> {
    private static final long serialVersionUID = 1L;

    private final FlinkSinkConfig sinkConfig;
    private final UUID seed;
    private final boolean isCheckpointingEnabled;

    private transient Lake lake;
    private transient SequencerStateStore stateStore;
    private transient CommittableSequencer sequencer;
    private transient JobInfo job;
    private transient boolean isFinished;

    /** {@code seed} is created when the job is planned, so it is the same in all its attempts. */
    WriteAggregatorOperator(FlinkSinkConfig sinkConfig, UUID seed, boolean isCheckpointingEnabled) {
        this.sinkConfig = sinkConfig;
        this.seed = seed;
        this.isCheckpointingEnabled = isCheckpointingEnabled;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        job = getRuntimeContext().getJobInfo();
        stateStore = new SequencerStateStore(sinkConfig, context);
        String jobId = job.getJobId().toHexString();
        var initial = CommitSequence.createInitial(seed, jobId, sinkConfig.core().generation());
        var state = stateStore.restore(initial);
        lake = sinkConfig.openLake(FlinkFileIO.forTask(getRuntimeContext()));
        UUID instanceId = sinkConfig.getSinkInstanceId(job);
        sequencer = new CommittableSequencer(lake, sinkConfig.core(), instanceId, state);
        UncommittedRowAgeGauge.register(getMetricGroup(), sequencer::getOldestRowMillis);
    }

    @Override
    public void processElement(StreamRecord<CommittableMessage<WriteResult>> element)
            throws IOException {
        if (element.getValue() instanceof CommittableWithLineage<WriteResult> message) {
            try {
                sequencer.add(message.getCommittable());
            } catch (LakeException e) {
                throw SinkExceptionTranslator.translate(
                        e, sinkConfig, sinkConfig.core().generation());
            }
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long id) throws IOException {
        if (!isFinished) {
            emit(sequencer.finishCheckpoint(id, CommitExtraInfo.toJson(job, id)));
        }
    }

    @Override
    public void finish() throws Exception {
        isFinished = true;
        String extraInfo = CommitExtraInfo.toJson(job, sequencer.getState().checkpointId() + 1);
        emit(sequencer.finishInput(isCheckpointingEnabled, extraInfo));
        super.finish();
    }

    private void emit(Committable committable) {
        long id = committable.checkpointId();
        output.collect(new StreamRecord<>(new CommittableSummary<>(0, 1, id, 1, 0)));
        output.collect(new StreamRecord<>(new CommittableWithLineage<>(committable, id, 0)));
    }

    /** Without checkpoints Flink does not align barriers, so a savepoint could have later rows. */
    @Override
    public OperatorSnapshotFutures snapshotState(
            long id, long timestamp, CheckpointOptions options, CheckpointStreamFactory streams)
            throws Exception {
        OperatorSnapshotFutures futures = super.snapshotState(id, timestamp, options, streams);
        if (options.getCheckpointType() instanceof SavepointType savepoint
                && !savepoint.isSynchronous()
                && !isCheckpointingEnabled) {
            // Failing the asynchronous phase with this reason declines it without failing the job.
            var failure =
                    new CheckpointException(
                            "Restoring this savepoint could repeat rows in DuckLake, because the"
                                    + " job runs without checkpoints. Use 'flink stop', or enable"
                                    + " checkpoints.",
                            CheckpointFailureReason.TASK_CHECKPOINT_FAILURE);
            futures.setOperatorStateRawFuture(
                    new FutureTask<>(() -> {
                        throw failure;
                    }));
        }
        return futures;
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        super.snapshotState(context);
        var state = sequencer.getState();
        stateStore.update(state);
        // A savepoint after the end of input refers to the marker, so maintenance must retain it.
        if (state.sequence().isUncheckpointed()) {
            lake.retainCommitMarker(state.sequence().writerId());
        }
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) throws Exception {
        super.notifyCheckpointComplete(checkpointId);
        sequencer.notifyCheckpointComplete(checkpointId);
    }

    @Override
    public void close() throws Exception {
        TimeLimitedCloser.closeAll(sequencer, lake);
        super.close();
    }
}
