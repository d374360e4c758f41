package io.github.flinkducklake.sink;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.coordinator.MaintenanceMode;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness.Checkpoint;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import org.apache.flink.types.Row;

/** When the sink inlines rows, writes a file, or commits nothing. */
class InliningTest {
    private static final long NEW_TABLE_SNAPSHOT_COUNT = 2;

    @OnEachCatalog
    void inlineLimitAppliesToAllWritersCombined(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 4, null)) {
            job.commit(rangeIds(0, 10_000));
            assertThat(lake.countInlinedRows()).isEqualTo(10_000);
            assertThat(lake.listFilesOnDisk()).isEmpty();
            job.commit(rangeIds(10_000, 20_001));
        }
        assertThat(lake.countInlinedRows()).isEqualTo(10_000);
        assertThat(lake.listFilesOnDisk()).hasSize(1);
        assertThat(lake.countSnapshots()).isEqualTo(NEW_TABLE_SNAPSHOT_COUNT + 2);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20_001));
    }

    @OnEachCatalog
    void idleCheckpointCreatesNoFileOrSnapshot(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(lake).setInlineMaxRows(0), 4, null)) {
            job.commit(rangeIds(0, 1));
            for (int i = 0; i < 1_000; i++) {
                job.commit(rangeIds(0, 0));
            }
        }
        assertThat(lake.querySql("SELECT record_count FROM ducklake_data_file"))
                .containsExactly("1");
        assertThat(lake.listFilesOnDisk()).hasSize(1);
        assertThat(lake.countSnapshots()).isEqualTo(NEW_TABLE_SNAPSHOT_COUNT + 1);
    }

    @OnEachCatalog
    void stateSizeIsBoundedWhileCheckpointsFail(TestLake lake) throws Exception {
        DuckLakeSinkBuilder<Long> sink =
                lake.configure(
                        DuckLakeSink.<Long>forType(
                                Events.TYPE, id -> Row.of(id, "x".repeat(50_000))));
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink)) {
            Checkpoint last = null;
            for (long id = 0; id < 200; id += 10) {
                last = job.write(rangeIds(id, id + 10)).takeCheckpoint();
            }
            assertThat(last.committer().getStateSize()).isLessThan(2_500_000);
            job.completeCheckpoint(last);
            long inlined = lake.countInlinedRows();
            job.commit(rangeIds(200, 210));
            assertThat(lake.countInlinedRows()).isEqualTo(inlined + 10);
        }
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 210));
    }

    @OnEachCatalog
    void inliningStopsAtBacklogLimit(TestLake lake) throws Exception {
        DuckLakeSinkBuilder<Long> sink = newSink(lake).setInlineMaxRows(10).setFlushRows(10);
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink)) {
            for (long id = 0; id < 120; id += 10) {
                job.commit(rangeIds(id, id + 10));
            }
            assertThat(lake.countInlinedRows()).isEqualTo(100);
            SinkTestHarness.commitOnce(
                    sink.setMaintenanceMode(MaintenanceMode.OFF), rangeIds(120, 130));
            assertThat(lake.flush("t").getRowCount()).isEqualTo(110);
            job.commit(rangeIds(130, 140));
        }
        assertThat(lake.countInlinedRows()).isEqualTo(10);
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 140));
    }

    @OnEachCatalog
    void restoreCreatesNoSchemaVersion(TestLake lake) throws Exception {
        Checkpoint checkpoint = null;
        for (long id = 0; id < 20; id++) {
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake), 1, checkpoint)) {
                checkpoint =
                        job.completeCheckpoint(job.write(rangeIds(id, id + 1)).takeCheckpoint());
            }
        }
        assertThat(lake.queryLong("SELECT max(schema_version) FROM ducklake_snapshot")).isOne();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 20));
    }
}
