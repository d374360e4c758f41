package io.github.flinkducklake.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code flink stop} on a streaming job that commits only at the end of its input. */
@Tag("interop")
class DrainTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    /** Returns the failure's messages, or "no failure". */
    private String stopJob(JobClient job, boolean drain) {
        String directory = lake.getDirectory().resolve("savepoints").toUri().toString();
        return await().atMost(Duration.ofMinutes(1))
                .until(
                        () ->
                                LocalFlink.catchFailureMessages(() ->
                                        job.stopWithSavepoint(
                                                        drain,
                                                        directory,
                                                        SavepointFormatType.CANONICAL)
                                                .get()),
                        failure ->
                                !failure.contains("Not all required tasks are currently running"));
    }

    @ParameterizedTest(name = "{0}, checkpoints {1}")
    @CsvSource({
        "INSERT OVERWRITE t, false",
        "REPLACE TABLE t AS, false",
        "INSERT OVERWRITE t, true"
    })
    void drainIsDeclinedAndCommitsNothing(String statement, boolean hasCheckpoints)
            throws Exception {
        lake.getDuckDb().query("CREATE TABLE t AS SELECT -1::BIGINT AS id");
        long snapshotCount = lake.countSnapshots();
        SqlSession sql =
                new SqlSession(
                                lake,
                                hasCheckpoints
                                        ? LocalFlink.newCheckpointingConfig(1)
                                        : LocalFlink.newConfig(1),
                                ", 'maintenance.mode' = 'off'")
                        .enableAtomicity()
                        .execute(
                                "CREATE TEMPORARY TABLE ids (id BIGINT) WITH ('connector' ="
                                    + " 'datagen', 'rows-per-second' = '100', 'number-of-rows' ="
                                    + " '1000000')");
        CountDownLatch firstRow = new CountDownLatch(1);
        ConcurrentActionFunction.register(sql, Executors.callable(firstRow::countDown));
        JobClient job =
                sql.getTableEnvironment()
                        .executeSql(statement + " SELECT run_action(id) AS id FROM ids")
                        .getJobClient()
                        .orElseThrow();
        assertThat(firstRow.await(1, TimeUnit.MINUTES)).isTrue();

        String failure = stopJob(job, true);
        assertThat(lake.readIds("t")).containsExactly(-1L);
        assertThat(failure).contains("--drain", "partial result");
        assertThat(job.getJobStatus().get()).isEqualTo(JobStatus.RUNNING);

        assertThat(stopJob(job, false)).isEqualTo("no failure");
        job.getJobExecutionResult().get();
        assertThat(lake.countSnapshots()).isEqualTo(snapshotCount);
    }
}
