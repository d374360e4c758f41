package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.commit.Committable;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.sink.ExactlyOnceCommitter;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.runtime.TimeLimitedCloser;
import java.io.IOException;
import java.util.Collection;
import java.util.UUID;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/**
 * Adapts {@link ExactlyOnceCommitter} to Flink, and reports its metrics. It never uses the retry or
 * failure signals of a commit request: the former gives up at once, and the latter drops the rows.
 */
final class DuckLakeCommitter implements Committer<Committable> {
    private final FlinkSinkConfig config;
    private final Lake lake;
    private final ExactlyOnceCommitter committer;
    private final Counter commits;
    private final Counter inlinedRows;
    private final Counter fileRows;
    private final Counter deletedRows;
    private volatile long firstRowMillis = WriteResult.NO_ROWS;

    DuckLakeCommitter(
            FlinkSinkConfig config, CommitterInitContext context, boolean ownsInstanceId) {
        var job = context.getJobInfo();
        this.config = config;
        this.lake = config.openLake(FlinkFileIO.forTask(context));
        lake.setJob(job.getJobId().toString(), job.getJobName());
        long restoredId = context.getRestoredCheckpointId().orElse(0);
        UUID instanceId = config.getSinkInstanceId(job);
        this.committer =
                new ExactlyOnceCommitter(
                        lake, config.core(), restoredId, instanceId, ownsInstanceId);
        UncommittedRowAgeGauge.register(context.metricGroup(), () -> firstRowMillis);
        MetricGroup metrics = context.metricGroup().addGroup("ducklake");
        this.commits = metrics.counter("commits");
        this.inlinedRows = metrics.counter("rowsInlined");
        this.fileRows = metrics.counter("rowsFiled");
        this.deletedRows = metrics.counter("rowsDeleted");
        metrics.gauge("lastCommitDurationMs", committer::getLastCommitMillis);
        if (!config.keyFields().isEmpty()) {
            var upserts = committer.getUpsertCommitter(config.getTableName());
            metrics.gauge("keyIndexSizeBytes", () -> upserts.getIndexMetrics().sizeBytes());
            metrics.gauge("keyIndexKeys", () -> upserts.getIndexMetrics().keyCount());
            metrics.gauge("keyIndexBuildMs", () -> upserts.getIndexMetrics().buildMillis());
        }
    }

    @Override
    public void commit(Collection<CommitRequest<Committable>> requests) throws IOException {
        for (CommitRequest<Committable> request : requests) {
            Committable committable = request.getCommittable();
            firstRowMillis = committable.firstRowMillis();
            try {
                var result = committer.commit(committable);
                if (result.isPresent()) {
                    commits.inc();
                    inlinedRows.inc(result.get().inlinedRowCount());
                    fileRows.inc(result.get().fileRowCount());
                    deletedRows.inc(result.get().deletedRowCount());
                } else if (!committable.isEmpty()) {
                    request.signalAlreadyCommitted();
                }
            } catch (LakeException e) {
                throw SinkExceptionTranslator.translate(
                        e, config, committable.sequence().generation());
            }
            firstRowMillis = WriteResult.NO_ROWS;
        }
    }

    @Override
    public void close() {
        TimeLimitedCloser.closeAll(committer, lake);
    }
}
