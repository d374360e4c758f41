package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Merges the writers' results for one checkpoint, and decides between inlining and Parquet. If the
 * in-memory rows of all writers are within the limits, they stay in memory to be inlined. Otherwise
 * they become one file per partition, not one per writer.
 */
public final class WriteResultAggregator implements AutoCloseable {
    private record Group(
            List<WrittenFile> files, List<RowBatch> rows, PartitionedFanoutWriter writer) {}

    private final SinkCatalog lake;
    private final SinkConfig config;
    private final Supplier<PendingFileName> prefix;

    /** Keyed by empty results: writers that straddle a schema change differ in their table. */
    private final Map<TableWriteResult, Group> groups = new LinkedHashMap<>();

    private final List<TableWriteResult> finishedResults = new ArrayList<>();
    private long inMemoryRowCount;
    private long inMemoryBytes;
    private boolean exceedsLimits;

    public WriteResultAggregator(
            SinkCatalog lake, SinkConfig config, Supplier<PendingFileName> prefix) {
        this.lake = lake;
        this.config = config;
        this.prefix = prefix;
    }

    /** {@code maxInMemoryBytes} limits the in-memory rows of the whole checkpoint. */
    public void add(TableWriteResult result, long maxInMemoryBytes) throws IOException {
        lake.checkSameLake(result.table());
        TableWriteResult key = result.withContent(List.of(), List.of());
        if (result.isEmpty() && !config.mode().commitsAtEndOfInput()) {
            return;
        }
        // Changes must stay in order, and a group's files are read before its rows. After an
        // aborted checkpoint, those rows may be older changes of the same keys.
        if (result.isChangelog()
                && (!groups.containsKey(key)
                        || (!result.files().isEmpty() && inMemoryRowCount > 0))) {
            finishGroups();
        }
        Group group = groups.computeIfAbsent(key, this::createGroup);
        group.files().addAll(result.files());
        group.rows().addAll(result.rows());
        inMemoryRowCount += result.getInMemoryRowCount();
        inMemoryBytes += result.getInMemoryBytes();
        exceedsLimits |= inMemoryRowCount > config.getInliningLimit(result.table());
        exceedsLimits |= inMemoryBytes > maxInMemoryBytes;
        if (exceedsLimits) {
            for (Group openGroup : groups.values()) {
                openGroup.writer().writeAll(openGroup.rows());
                openGroup.rows().clear();
            }
        }
    }

    private Group createGroup(TableWriteResult key) {
        var writer = lake.getContext().newFileWriter(key.getFileTable(), prefix);
        return new Group(new ArrayList<>(), new ArrayList<>(), writer);
    }

    private void finishGroups() throws IOException {
        for (var entry : groups.entrySet()) {
            Group group = entry.getValue();
            group.files().addAll(group.writer().finish());
            finishedResults.add(entry.getKey().withContent(group.files(), group.rows()));
        }
        groups.clear();
    }

    /** Returns the merged results, and starts the next checkpoint. */
    public List<TableWriteResult> finishCheckpoint() throws IOException {
        finishGroups();
        List<TableWriteResult> results = List.copyOf(finishedResults);
        finishedResults.clear();
        inMemoryRowCount = 0;
        inMemoryBytes = 0;
        exceedsLimits = false;
        return results;
    }

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(groups.values().stream().map(Group::writer).toList());
    }
}
