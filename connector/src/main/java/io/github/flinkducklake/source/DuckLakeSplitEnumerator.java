package io.github.flinkducklake.source;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.runtime.FlinkFileIO;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.jspecify.annotations.Nullable;

/** Plans all splits at the start, and assigns one split for each request of a reader. */
final class DuckLakeSplitEnumerator implements SplitEnumerator<DuckLakeSplit, List<DuckLakeSplit>> {

    private final ScanContext scanContext;
    private final SplitEnumeratorContext<DuckLakeSplit> context;
    private final Deque<DuckLakeSplit> pendingSplits;
    private final boolean restored;

    DuckLakeSplitEnumerator(
            ScanContext scanContext,
            SplitEnumeratorContext<DuckLakeSplit> context,
            @Nullable List<DuckLakeSplit> restored) {
        this.scanContext = scanContext;
        this.context = context;
        this.pendingSplits = new ArrayDeque<>(requireNonNullElse(restored, List.of()));
        this.restored = restored != null;
    }

    @Override
    public void start() {
        context.metricGroup().setUnassignedSplitsGauge(() -> (long) pendingSplits.size());
        if (restored) {
            return;
        }
        try (Lake lake = Lake.openReadOnly(scanContext.connectionConfig(), new FlinkFileIO())) {
            List<ScanSplit> scans =
                    lake.newSnapshotResolver()
                            .planSplits(
                                    scanContext.tableUuid(),
                                    scanContext.tableName(),
                                    scanContext.snapshotId(),
                                    scanContext.spec(),
                                    context.currentParallelism());
            for (ScanSplit scan : scans) {
                pendingSplits.add(new DuckLakeSplit(String.valueOf(pendingSplits.size()), scan, 0));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (LakeException e) {
            e.withRemedies(
                    Map.of(ErrorCode.TOO_MANY_INLINED_ROWS, "Run CALL sys.flush_inlined_data()."));
            // A cause indicates an unavailable catalog, for which a restart can succeed.

            throw e.getCause() == null ? new SuppressRestartsException(e) : e;
        }
    }

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {
        if (!context.registeredReaders().containsKey(subtask)) {
            return;
        }
        if (pendingSplits.isEmpty()) {
            context.signalNoMoreSplits(subtask);
        } else {
            context.assignSplit(pendingSplits.remove(), subtask);
        }
    }

    @Override
    public void addSplitsBack(List<DuckLakeSplit> splits, int subtask) {
        pendingSplits.addAll(splits);
    }

    @Override
    public void addReader(int subtask) {}

    @Override
    public List<DuckLakeSplit> snapshotState(long checkpointId) {
        return List.copyOf(pendingSplits);
    }

    @Override
    public void close() {}
}
