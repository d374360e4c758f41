package io.github.flinkducklake.core.maintenance.retention;

import static io.github.flinkducklake.sink.SinkTestHarness.commitOnce;
import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.flinkducklake.core.maintenance.action.ActionResult;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Snapshot expiry beside open DuckDB transactions, and on large catalogs. */
class ExpireSnapshotsTest {
    private static final String EXPIRED_CHANGE_ROWS =
            "SELECT count(*) FROM ducklake_snapshot_changes WHERE snapshot_id NOT IN (SELECT"
                    + " snapshot_id FROM ducklake_snapshot)";

    private static ActionResult expireAll(TestLake lake) throws IOException {
        lake.newMaintenance().setOption("expire_older_than", "0 seconds");
        return lake.runAction(MaintenanceAction.EXPIRE);
    }

    /** Moves the recorded time of every expiry so far to {@code age} ago. */
    private static void setExpiryAge(TestLake lake, Duration age) {
        lake.querySql(
                "UPDATE flink_ducklake_lease SET taken_at = '%s' WHERE work LIKE 'expired-%%'"
                        .formatted(Instant.now().minus(age)));
    }

    /** Returns a {@code FROM} clause with a column {@code n} from 1 to {@code count}. */
    private static String fromSequence(int count) {
        return " FROM (WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s) SELECT n FROM numbers) AS numbers"
                .formatted(count);
    }

    @Tag("interop")
    @OnEachCatalog
    void expireKeepsTheConflictOfAnOpenDuckDbTransaction(TestLake lake) throws Exception {
        assumeFalse(lake.hasTwoPhases(), "a manual merge would wait for the open transaction");
        long rowCount = 0;
        for (String statement :
                List.of(
                        "DELETE FROM t WHERE id % 2 = 0",
                        "DELETE FROM t WHERE id = 1", "UPDATE t SET id = -id WHERE id % 2 = 1")) {
            commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(rowCount, rowCount + 50));
            commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(rowCount + 50, rowCount + 100));
            DuckDbProcess duckdb = lake.getDuckDb();
            duckdb.query("BEGIN; " + statement);
            assertThat(lake.runAction(MaintenanceAction.MERGE).getFilesWritten()).isOne();
            commitOnce(newSink(lake), rangeIds(rowCount + 100, rowCount + 101));
            rowCount += 101;
            expireAll(lake);

            assertThat(duckdb.execute("COMMIT").error())
                    .as(statement)
                    .containsIgnoringCase("conflict");
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, rowCount));
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void expireRemovesChangeRowsOneDayAfterTheirSnapshots(TestLake lake) throws Exception {
        commitOnce(newSink(lake), rangeIds(0, 1));
        commitOnce(newSink(lake), rangeIds(1, 2));
        long firstCount = expireAll(lake).getSnapshotCount();
        assertThat(lake.queryLong(EXPIRED_CHANGE_ROWS)).isPositive().isEqualTo(firstCount);

        setExpiryAge(lake, Duration.ofHours(23));
        expireAll(lake);
        assertThat(lake.queryLong(EXPIRED_CHANGE_ROWS)).isEqualTo(firstCount);

        setExpiryAge(lake, Duration.ofHours(25));
        commitOnce(newSink(lake), rangeIds(2, 3));
        assertThat(expireAll(lake).getSnapshotCount()).isOne();
        assertThat(lake.queryLong(EXPIRED_CHANGE_ROWS))
                .as("only the row that just expired")
                .isOne();

        setExpiryAge(lake, Duration.ofHours(25));
        expireAll(lake);
        assertThat(lake.queryLong(EXPIRED_CHANGE_ROWS)).isZero();
        assertThat(lake.queryLong("SELECT count(*) FROM ducklake_snapshot_changes")).isOne();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 3));
    }

    @OnEachCatalog
    void expireSchedules120000DataAndDeleteFilesOfOneTable(TestLake lake) throws Exception {
        int fileCount = 120_000;
        commitOnce(newSink(lake).setInlineMaxRows(0), rangeIds(0, 5));
        commitOnce(newSink(lake), rangeIds(5, 10));
        lake.querySql(
                "INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot,"
                    + " end_snapshot, path, path_is_relative) SELECT 10000000 + n, 1, 1, 2, n ||"
                    + " '.parquet', true"
                        + fromSequence(fileCount));
        // Their data file stays, so they are removed by their own ids.
        lake.querySql(
                "INSERT INTO ducklake_delete_file (delete_file_id, table_id, begin_snapshot,"
                    + " end_snapshot, data_file_id, path, path_is_relative) SELECT 20000000 + n, 1,"
                    + " 1, 2, 0, n || '-delete.parquet', true"
                        + fromSequence(fileCount));
        lake.newMaintenance().setOption("expire_older_than", "0 seconds");

        assertThat(lake.newMaintenance().setDryRun(true).expireSnapshots().filesRemoved())
                .isEqualTo(2L * fileCount);
        assertThat(lake.runAction(MaintenanceAction.EXPIRE).getFilesRemoved())
                .isEqualTo(2L * fileCount);

        assertThat(
                        lake.queryLong(
                                "SELECT count(DISTINCT path) FROM"
                                        + " ducklake_files_scheduled_for_deletion"))
                .isEqualTo(2L * fileCount);
        assertThat(lake.queryLong("SELECT count(*) FROM ducklake_data_file")).isOne();
        assertThat(lake.queryLong("SELECT count(*) FROM ducklake_delete_file")).isZero();
        assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
    }

    @Test
    void expireDryRunCountsFilesBetweenManyRetainedSnapshots() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            commitOnce(newSink(lake), rangeIds(0, 1));
            // As from two writers whose clocks differ: only every 1,000th snapshot is old enough.
            lake.querySql(
                    "INSERT INTO ducklake_snapshot SELECT 10000000 + n, CASE WHEN n % 1000 = 0 THEN"
                            + " '2001' ELSE '2999' END || '-01-01T00:00:00+00:00', schema_version,"
                            + " next_catalog_id, next_file_id"
                            + fromSequence(120_001)
                            + ", ducklake_snapshot WHERE snapshot_id = 2");
            lake.querySql(
                    "INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot,"
                            + " end_snapshot, path, path_is_relative) VALUES (100, 1, 10001000,"
                            + " 10001001, 'expired.parquet', true), (101, 1, 10001000, 10001002,"
                            + " 'retained.parquet', true)");
            lake.querySql(
                    "INSERT INTO ducklake_delete_file (delete_file_id, table_id, begin_snapshot,"
                        + " data_file_id, path, path_is_relative) VALUES (102, 1, 10001000, 100,"
                        + " 'expired-delete.parquet', true), (103, 1, 10001000, 101,"
                        + " 'retained-delete.parquet', true)");
            lake.newMaintenance().setOption("expire_older_than", "0 seconds");

            assertThat(lake.newMaintenance().setDryRun(true).expireSnapshots().filesRemoved())
                    .isEqualTo(2);
            assertThat(lake.runAction(MaintenanceAction.EXPIRE).getFilesRemoved()).isEqualTo(2);
        }
    }

    /** Dropping them in one transaction would exceed {@code max_locks_per_transaction}. */
    @Tag("interop")
    @Test
    void expireRemovesThousandsOfDroppedTablesOnAStockPostgres() throws Exception {
        int tableCount = 3_000;
        try (PostgresServer postgres = new PostgresServer();
                TestLake lake = new TestLake(CatalogKind.POSTGRES, postgres.getPort(), null)) {
            commitOnce(newSink(lake), rangeIds(0, 10));
            lake.querySql(
                    "INSERT INTO ducklake_table SELECT 1000 + n, gen_random_uuid(), 1, 2, 0,"
                            + " 'dropped', n || '/', true"
                            + fromSequence(tableCount));
            lake.querySql(
                    "INSERT INTO ducklake_inlined_data_tables SELECT 1000 + n, 'dropped_' || n, 1"
                            + fromSequence(tableCount));
            lake.querySql(
                    """
                    DO $$ BEGIN FOR n IN 1..%s LOOP
                        EXECUTE 'CREATE TABLE dropped_' || n || ' (id BIGINT)';
                        EXECUTE 'CREATE TABLE ducklake_inlined_delete_' || 1000 + n || ' (file_id BIGINT)';
                        IF n %% 100 = 0 THEN COMMIT; END IF;
                    END LOOP; END $$
                    """
                            .formatted(tableCount));

            expireAll(lake);

            assertThat(
                            lake.queryLong(
                                    "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'dropped%'"
                                            + " OR tablename LIKE '%inlined_delete%'"))
                    .isZero();
            assertThat(lake.querySql("SELECT table_name FROM ducklake_table")).containsExactly("t");
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, 10));
        }
    }
}
