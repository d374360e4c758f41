package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A new JobManager runs {@code main()} again, whatever has happened to the lake since the first.
 */
@Tag("interop")
class ApplicationRecoveryIT {
    private static final int ROWS_PER_SECOND = 200;

    @Test
    void recoverResumesAfterAColumnRenameAndWhileTheCatalogIsDown(@TempDir Path directory)
            throws Exception {
        try (PostgresServer server = new PostgresServer();
                TestLake lake = new TestLake(CatalogKind.POSTGRES, server.getPort(), null);
                FlinkCluster cluster =
                        new FlinkCluster(
                                directory.resolve("cluster"),
                                1,
                                new FlinkCluster.Options()
                                        .withConnectorInLib()
                                        .asApplication(
                                                JobJar.build(directory, false),
                                                ClusterJob.class,
                                                JobJar.buildArguments(
                                                        lake,
                                                        "rate=" + ROWS_PER_SECOND,
                                                        "restarts=yes")))) {
            await().until(() -> lake.countCommittedRows() > 0);

            cluster.killJobManager();
            lake.getDuckDb().query("ALTER TABLE t RENAME body TO payload");
            cluster.startJobManager();
            awaitLogLine(cluster, "has no column 'body'");
            awaitMoreRows(lake);

            cluster.killJobManager();
            server.stop();
            try {
                cluster.startJobManager();
                awaitLogLine(cluster, "Retrying to read the catalog, because");
            } finally {
                server.restart();
            }
            awaitMoreRows(lake);

            DuckDbProcess duckdb = lake.newDuckDb();
            JobJar.assertEachIdOnce(duckdb);
            assertThat(duckdb.queryLong("SELECT count(*) FROM t WHERE payload IS NULL")).isZero();
        }
    }

    private static void awaitLogLine(FlinkCluster cluster, String text) {
        await().pollInterval(Duration.ofMillis(500))
                .ignoreExceptions()
                .until(() -> !cluster.findLinesContaining(text).isEmpty());
    }

    /** Waits for more rows than a commit in progress at the JobManager's failure could add. */
    private static void awaitMoreRows(TestLake lake) {
        long snapshotCount = lake.countSnapshots();
        long rowCount = lake.countCommittedRows();
        await().pollInterval(Duration.ofMillis(200))
                .until(() ->
                        lake.countSnapshots() > snapshotCount + 5
                                && lake.countCommittedRows() > rowCount + ROWS_PER_SECOND);
    }
}
