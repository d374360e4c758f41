package io.github.flinkducklake.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Upgrades a SQL job by stopping it with a savepoint, as the manual describes. */
class UpgradeTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static SqlSession openSession(TestLake lake) {
        return new SqlSession(lake, LocalFlink.newCheckpointingConfig(1), "")
                .execute(
                        "CREATE TEMPORARY TABLE ids (id BIGINT) WITH ('connector' = 'datagen',"
                                + " 'rows-per-second' = '1000', 'fields.id.kind' = 'sequence',"
                                + " 'fields.id.start' = '0', 'fields.id.end' = '99999')");
    }

    private static String runAndStop(SqlSession sql, String insert, TestLake lake)
            throws Exception {
        long initialRowCount = lake.countCommittedRows();
        JobClient job = sql.getTableEnvironment().executeSql(insert).getJobClient().orElseThrow();
        await().until(() -> lake.countCommittedRows() > initialRowCount);
        return job.stopWithSavepoint(
                        false,
                        lake.getDirectory().toUri().toString(),
                        SavepointFormatType.CANONICAL)
                .get();
    }

    @OnEachCatalog
    void restoreAcceptsANewColumnAndMaintenanceSettings(TestLake lake) throws Exception {
        String savepoint =
                runAndStop(
                        openSession(lake)
                                .execute(
                                        "CREATE TABLE t (id BIGINT, kind STRING) WITH"
                                                + " ('maintenance.parallelism' = '2')"),
                        "INSERT INTO t SELECT id, 'click' FROM ids",
                        lake);
        long rowCountAtSavepoint = lake.countCommittedRows();

        SqlSession upgraded =
                openSession(lake)
                        .execute(
                                "ALTER TABLE t ADD doubled BIGINT",
                                "ALTER TABLE t RESET ('maintenance.parallelism')")
                        .set("execution.state-recovery.path", savepoint);
        runAndStop(upgraded, "INSERT INTO t SELECT id, 'click', 2 * id FROM ids", lake);

        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, lake.countCommittedRows()));
        assertThat(
                        new SqlSession(lake)
                                .queryString(
                                        "SELECT count(*) FROM t WHERE doubled IS DISTINCT FROM CASE"
                                                + " WHEN id >= "
                                                + rowCountAtSavepoint
                                                + " THEN 2 * id END"))
                .isEqualTo("0");
    }
}
