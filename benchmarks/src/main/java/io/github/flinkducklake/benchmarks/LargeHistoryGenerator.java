package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Generates a long history by copying the file and catalog rows of one real commit, because
 * committing each snapshot would take minutes.
 */
final class LargeHistoryGenerator {
    private LargeHistoryGenerator() {}

    static TestLake populate(TestLake lake, int snapshots, int files, int rowsPerFile)
            throws Exception {
        return populate(lake, Dataset.EVENTS, snapshots, files, rowsPerFile);
    }

    /**
     * Adds {@code files} identical files to table {@code t}, one in each of the first snapshots.
     */
    static TestLake populate(
            TestLake lake, Dataset dataset, int snapshots, int files, int rowsPerFile)
            throws Exception {
        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.forRowData(dataset.getRowType())).setInlineMaxRows(0),
                dataset.createRows(0, rowsPerFile));
        Path file = lake.listFilesOnDisk().getFirst();
        for (int i = 1; i < files; i++) {
            Files.createLink(file.resolveSibling(i + "-" + file.getFileName()), file);
        }
        String last = " WHERE snapshot_id = " + (lake.countSnapshots() - 1);
        copyRows(
                lake,
                snapshots,
                "ducklake_snapshot",
                "snapshot_id + i, snapshot_time, schema_version, next_catalog_id, next_file_id + "
                        + files,
                last);
        copyRows(
                lake,
                snapshots,
                "ducklake_snapshot_changes",
                "snapshot_id + i, changes_made, author, commit_message, commit_extra_info",
                last);
        boolean isFormat11 =
                !lake.querySql("SELECT value FROM ducklake_metadata WHERE key = 'version'")
                        .contains("1.0");
        copyRows(
                lake,
                files,
                "ducklake_data_file",
                "data_file_id + i, table_id, begin_snapshot + i, end_snapshot, file_order, i || '-'"
                    + " || path, path_is_relative, file_format, record_count, file_size_bytes,"
                    + " footer_size, i * record_count, partition_id, encryption_key, mapping_id,"
                    + " partial_max"
                        + (isFormat11 ? ", row_group_count" : ""),
                "");
        copyRows(
                lake,
                files,
                "ducklake_file_column_stats",
                "data_file_id + i, table_id, column_id, column_size_bytes, value_count, null_count,"
                        + " min_value, max_value, contains_nan, extra_stats"
                        + (isFormat11 ? ", min_is_exact, max_is_exact" : ""),
                "");
        lake.querySql(
                "UPDATE ducklake_table_stats SET record_count = record_count * %1$s, next_row_id = next_row_id * %1$s, file_size_bytes = file_size_bytes * %1$s"
                        .formatted(files));
        assertThat(lake.countSnapshots()).isGreaterThanOrEqualTo(snapshots);
        assertThat(lake.countDataFiles()).isEqualTo(files);
        return lake;
    }

    /** Inserts copies, numbered {@code i} from 1, until each selected row has {@code total}. */
    private static void copyRows(
            TestLake lake, int total, String table, String values, String where) {
        lake.querySql(
                "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %s) INSERT INTO %s SELECT %s FROM (SELECT i FROM n WHERE i > 0) copies, %s%s"
                        .formatted(total, table, values, table, where));
    }
}
