package io.github.flinkducklake.core.catalog.store;

import static io.github.flinkducklake.testing.Events.parseRowType;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class InlinedDataStoreTest {
    private static String getInlinedTable(TestLake lake) {
        return lake.querySql("SELECT table_name FROM ducklake_inlined_data_tables").get(0);
    }

    private static MetadataCatalog openCatalog(TestLake lake) {
        return MetadataCatalog.forWriting(
                lake.getConnectionConfig().catalog(), lake.getConnectionConfig().dataPath());
    }

    private static void readAllRows(
            TestLake lake, CatalogTransaction transaction, InlinedDataStore.BatchConsumer consumer)
            throws SQLException, IOException {
        transaction
                .getInlinedDataStore()
                .readRows(
                        new InlinedDataStore.Range(getInlinedTable(lake), 0, Long.MAX_VALUE),
                        transaction
                                .getTableStore()
                                .getRequired(TableName.parse("t"))
                                .table()
                                .columns(),
                        consumer);
    }

    @OnEachCatalog
    void findOldestRangeEndsAtSnapshotReachingLimit(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake));
                MetadataCatalog catalog = openCatalog(lake)) {
            job.commit(Events.rangeIds(0, 3))
                    .commit(Events.rangeIds(3, 6))
                    .commit(Events.rangeIds(6, 9));
            String name = getInlinedTable(lake);
            long first = lake.countSnapshots() - 3;

            for (Map.Entry<Integer, Integer> limit :
                    Map.of(1, 0, 3, 0, 4, 1, 8, 2, 9, 2, 99, 2).entrySet()) {
                assertThat(
                                catalog.<Optional<InlinedDataStore.Range>>read(t ->
                                        t.getInlinedDataStore()
                                                .findOldestRange(name, -1, limit.getKey())))
                        .contains(
                                new InlinedDataStore.Range(name, first, first + limit.getValue()));
            }
            assertThat(
                            catalog.<Optional<InlinedDataStore.Range>>read(t ->
                                    t.getInlinedDataStore().findOldestRange(name, first + 2, 1)))
                    .isEmpty();
        }
    }

    @OnEachCatalog
    void removeRowsKeepsPhysicalIdsOfOtherRows(TestLake lake) throws Exception {
        lake.withFormatVersion("1.0");
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake));
                MetadataCatalog catalog = openCatalog(lake)) {
            job.commit(Events.rangeIds(0, 2))
                    .commit(Events.rangeIds(2, 100))
                    .commit(Events.rangeIds(100, 103));
            long middle = lake.countSnapshots() - 2;
            InlinedDataStore.Range range =
                    new InlinedDataStore.Range(getInlinedTable(lake), middle, middle);
            String rows =
                    "SELECT "
                            + (lake.isSqlite() ? "rowid" : "row_id")
                            + " || ' ' || id FROM "
                            + range.inlinedTable();
            List<String> others = lake.querySql(rows + " WHERE begin_snapshot <> " + middle);

            catalog.write(t -> {
                t.getInlinedDataStore().removeRows(range, 98);
                return true;
            });

            assertThat(lake.querySql(rows)).hasSize(5).isEqualTo(others);
        }
    }

    @OnEachCatalog
    void readRowsKeepsOrderAcrossBatches(TestLake lake) throws Exception {
        List<String> types = List.of("BIGINT", "STRING", "BOOLEAN");
        int columns = 200;
        RowType type =
                parseRowType(
                        IntStream.range(0, columns)
                                .mapToObj(i ->
                                        "c" + i + " " + (i == 150 ? "BYTES" : types.get(i % 3)))
                                .collect(joining(", ")));
        List<Row> rows = new RandomRows(1).nextRows(type, 2_500);
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(lake.configure(DuckLakeSink.forRow(type)))) {
            for (int i = 0; i < rows.size(); i += 100) {
                job.commit(rows.subList(i, i + 100));
            }
        }

        List<Row> read = new ArrayList<>();
        List<RowBatch> batches = new ArrayList<>();
        try (MetadataCatalog catalog = openCatalog(lake)) {
            catalog.read(t -> {
                readAllRows(lake, t, (batch, endSnapshots) -> batches.add(batch));
                return true;
            });
        }
        for (RowBatch batch : batches) {
            for (int i = 0; i < batch.getRowCount(); i++) {
                int row = i;
                read.add(
                        Row.of(
                                batch.getVectors().stream()
                                        .limit(columns)
                                        .map(vector -> getValue(vector, row))
                                        .toArray()));
            }
        }

        assertThat(batches).hasSizeGreaterThan(1);
        assertThat(read).isEqualTo(rows);
    }

    private static Object getValue(ColumnVector vector, int row) {
        if (vector.isNull(row)) {
            return null;
        }
        return vector.getColumn().getTypeId() == TypeId.VARCHAR
                ? new String(vector.getBytes(row), UTF_8)
                : VectorValues.get(vector, row);
    }

    @OnEachCatalog
    void readRowsLeavesCatalogUsableIfConsumerFails(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                        new SinkTestHarness<>(lake.configure(DuckLakeSink.forRow(Events.TYPE)));
                MetadataCatalog catalog = openCatalog(lake)) {
            for (long id = 0; id < 8; id++) {
                job.commit(List.of(Row.of(id, "x".repeat(1 << 20))));
            }

            assertThatThrownBy(() ->
                            catalog.read(t -> {
                                readAllRows(
                                        lake,
                                        t,
                                        (rows, endSnapshots) -> {
                                            throw new IOException("the disk is full");
                                        });
                                return true;
                            }))
                    .hasMessage("the disk is full");

            assertThat(catalog.exists()).isTrue();
        }
    }

    @Test
    void flushRejectsCorruptInlinedValues() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(Events.newSink(lake), Events.rangeIds(0, 1));

            lake.querySql(
                    "UPDATE " + getInlinedTable(lake) + " SET name = CAST(x'31FF32' AS TEXT)");
            assertThatThrownBy(() -> lake.runAction(MaintenanceAction.FLUSH))
                    .hasMessageContaining("not UTF-8");
            lake.querySql("UPDATE " + getInlinedTable(lake) + " SET name = 'a', id = 'one'");
            assertThatThrownBy(() -> lake.runAction(MaintenanceAction.FLUSH))
                    .hasMessageContaining("not the integer");

            assertThat(lake.countInlinedRows()).isOne();
            assertThat(lake.listFilesOnDisk()).isEmpty();
        }
    }
}
