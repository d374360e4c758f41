package io.github.flinkducklake.core.catalog.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Catalog operations on more ids than fit into one SQLite statement of 1,000,000 bytes. */
class IdListsTest {
    private static final int FILE_COUNT = 60_000;
    private static final long FIRST_ID = 1L << 60;
    private static final String FROM_FILE_IDS =
            " FROM (WITH RECURSIVE ids(id) AS (SELECT %s UNION ALL SELECT id + 1 FROM ids WHERE id < %s) SELECT id FROM ids)"
                    .formatted(FIRST_ID, FIRST_ID + FILE_COUNT - 1);

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    @AutoClose
    private final MetadataCatalog catalog =
            MetadataCatalog.forWriting(
                    lake.getConnectionConfig().catalog(), lake.getConnectionConfig().dataPath());

    private Table table;

    /** Each file has one inlined delete. */
    @BeforeEach
    void addFiles() throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), Events.rangeIds(0, 1));
        table = catalog.read(t -> t.getTableStore().getRequired(TableName.parse("t"))).table();
        lake.executeInTransaction(
                List.of(
                        "INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot,"
                            + " path, path_is_relative, file_format, record_count, file_size_bytes,"
                            + " row_id_start) SELECT id, 1, 1, id || '.parquet', true, 'parquet',"
                            + " 2, 1, 0"
                                + FROM_FILE_IDS,
                        "CREATE TABLE ducklake_inlined_delete_1 (file_id BIGINT, row_id BIGINT,"
                                + " begin_snapshot BIGINT)",
                        "INSERT INTO ducklake_inlined_delete_1 SELECT id, 0, 2" + FROM_FILE_IDS));
    }

    @Test
    void readReturnsTheInlinedDeletesOfEveryFile() throws Exception {
        Map<Long, PositionDeletes> deletes =
                catalog.read(t ->
                        t.getInlinedDeleteStore(table.id())
                                .readByFile(t.getFileReader().listLive(table)));

        assertThat(deletes.values()).hasSize(FILE_COUNT).noneMatch(PositionDeletes::isEmpty);
    }

    @Test
    void markDeletedSetsEndSnapshotOfEveryFile() throws Exception {
        catalog.write(transaction -> {
            transaction
                    .getFileRemover()
                    .markDeleted(
                            transaction.beginSnapshot(TestLake.COMMIT_INFO),
                            transaction.getFileReader().listLive(table));
            return true;
        });

        assertThat(lake.countDataFiles()).isZero();
    }

    @Test
    void backlogExcludesDeletesOfEveryPendingFile() throws Exception {
        lake.querySql(
                "INSERT INTO flink_ducklake_staged_fold (old_file_id, new_file_id, table_id,"
                        + " folded_up_to, switched, staged_at) SELECT id, -id, 1, 2, false,"
                        + " '2030-01-01T00:00:00+00:00'"
                        + FROM_FILE_IDS
                        + " WHERE id > "
                        + FIRST_ID);

        try (Lake connector = lake.open()) {
            assertThat(connector.getFlushAction().getBacklog(table).rowCount())
                    .as("one inlined row and one delete")
                    .isEqualTo(2);
        }
    }

    @Test
    void deleteInlinedRowsAcceptsManyLargeRowIds() throws Exception {
        List<Long> rowIds =
                LongStream.concat(
                                LongStream.range(FIRST_ID, FIRST_ID + FILE_COUNT), LongStream.of(0))
                        .boxed()
                        .toList();

        long deletedCount =
                catalog.write(t ->
                        t.getRowDeleteStore()
                                .deleteInlinedRows(
                                        t.beginSnapshot(TestLake.COMMIT_INFO),
                                        t.getInlinedTableStore().listTables(table.id()).get(0),
                                        rowIds));

        assertThat(deletedCount).isOne();
    }
}
