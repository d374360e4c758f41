package io.github.flinkducklake.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.util.ThreadUtil;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.source.DuckLakeSplitReader.Batch;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsAddition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the resume position and the memory bound of the fetcher. */
@Timeout(120)
class DuckLakeSplitReaderTest {

    private static final int ROW_COUNT = 5_000;
    private static final UUID TABLE_UUID = new UUID(1, 2);
    private static final List<Column> COLUMNS =
            List.of(Column.of(1, "id", TypeId.INT64), Column.of(2, "payload", TypeId.BLOB));

    @AutoClose private final FetchContext fetchContext = new FetchContext(new LocalFileIO());

    private DuckLakeSplitReader openReader(int payloadBytes, long emittedRowCount) {
        RowBatch rows = RowBatch.empty(COLUMNS);
        for (int id = 0; id < ROW_COUNT; id++) {
            rows.getVector(0).addLong(id);
            rows.getVector(1).addBytes(new byte[payloadBytes]);
        }
        var context =
                new ScanContext(
                        null,
                        TableName.parse("t"),
                        TABLE_UUID,
                        1,
                        1,
                        null,
                        ScanSpec.of(COLUMNS),
                        Long.MAX_VALUE);
        var reader = new DuckLakeSplitReader(context, fetchContext);
        ScanSplit scan = ScanSplit.ofRows(TABLE_UUID, 1, new InMemoryRows(COLUMNS, rows));
        reader.handleSplitsChanges(
                new SplitsAddition<>(List.of(new DuckLakeSplit("0", scan, emittedRowCount))));
        return reader;
    }

    private static List<Batch> listBatches(RecordsWithSplitIds<Batch> records) {
        List<Batch> batches = new ArrayList<>();
        if (records.nextSplit() != null) {
            Stream.generate(records::nextRecordFromSplit)
                    .takeWhile(Objects::nonNull)
                    .forEach(batches::add);
        }
        return batches;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2_048, 3_000, ROW_COUNT})
    void fetchResumesAfterTheEmittedRows(int emittedRowCount) throws Exception {
        try (var reader = openReader(1, emittedRowCount)) {
            RecordsWithSplitIds<Batch> records = reader.fetch();
            List<Long> ids = new ArrayList<>();
            for (Batch batch : listBatches(records)) {
                for (int row = batch.firstIndex(); row < batch.rows().getRowCount(); row++) {
                    ids.add(batch.rows().getVector(0).getLong(row));
                }
            }
            assertThat(ids)
                    .isEqualTo(LongStream.range(emittedRowCount, ROW_COUNT).boxed().toList());
            assertThat(records.finishedSplits()).containsExactly("0");
        }
    }

    @Test
    void fetchWaitsUntilALargeBatchIsEmitted() throws Exception {
        try (var reader = openReader(4_096, 0)) {
            List<Batch> first = listBatches(reader.fetch());
            assertThat(first).hasSize(1);
            var blockedFetch = startBlockedFetch(reader);
            first.get(0).emitted().complete(null);
            assertThat(listBatches(blockedFetch.get())).isEmpty();
            Batch second = listBatches(reader.fetch()).get(0);
            assertThat(second.rows().getVector(0).getLong(0))
                    .isEqualTo(first.get(0).rows().getRowCount());
        }
    }

    @Test
    void cancelInterruptsARunningFetchAndSkipsLaterOnes() throws Exception {
        var started = new CountDownLatch(1);
        var fetch =
                new FutureTask<>(() -> {
                    Optional<Object> result =
                            fetchContext.callCancellably(() -> {
                                started.countDown();
                                ThreadUtil.sleep(Long.MAX_VALUE);
                                return "rows";
                            });
                    return List.of(result.isPresent(), Thread.currentThread().isInterrupted());
                });
        new Thread(fetch).start();
        started.await();

        fetchContext.cancel();

        assertThat(fetch.get()).as("has a result, is interrupted").containsExactly(false, false);
        try (var reader = openReader(1, 0)) {
            assertThat(listBatches(reader.fetch())).isEmpty();
        }
    }

    @Test
    void wakeUpEndsABlockedFetch() throws Exception {
        try (var reader = openReader(4_096, 0)) {
            reader.fetch();
            var blockedFetch = startBlockedFetch(reader);
            reader.wakeUp();
            assertThat(listBatches(blockedFetch.get())).isEmpty();
        }
    }

    /** Returns once the thread that runs the fetch is parked. */
    private static FutureTask<RecordsWithSplitIds<Batch>> startBlockedFetch(
            DuckLakeSplitReader reader) {
        var fetch = new FutureTask<>(reader::fetch);
        var thread = new Thread(fetch);
        thread.start();
        while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
            LockSupport.parkNanos(1_000_000);
        }
        assertThat(fetch).isNotDone();
        return fetch;
    }
}
