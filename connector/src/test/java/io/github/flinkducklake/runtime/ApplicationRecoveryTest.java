package io.github.flinkducklake.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.source.DuckLakeSource;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Planning inside an application with high availability. */
@Tag("interop")
class ApplicationRecoveryTest {
    /** Gives the calling thread the context that Flink's application mode gives {@code main()}. */
    private static final class ApplicationContext extends StreamExecutionEnvironment {
        static void enter() {
            initializeContextEnvironment(config ->
                    new StreamExecutionEnvironment(
                            Configuration.fromMap(
                                    Map.of(
                                            "execution.target",
                                            "embedded",
                                            "high-availability.type",
                                            "zookeeper"))));
        }

        static void exit() {
            resetContextEnvironment();
        }
    }

    @AfterEach
    void exitApplication() {
        ApplicationContext.exit();
    }

    @Test
    void buildDefersTheFailureOfARenamedColumnToANewJob() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L));
            lake.getDuckDb().query("ALTER TABLE t RENAME name TO title");

            ApplicationContext.enter();
            DuckLakeSink<Long> sink = Events.newSink(lake).build();
            DuckLakeSource<Row> source =
                    DuckLakeSource.forRow()
                            .setCatalog(lake.getCatalogUri())
                            .setTableName("t")
                            .setColumns("name")
                            .build();
            ApplicationContext.exit();

            assertThat(source.getRowType().getFieldNames()).containsExactly("name");
            assertThat(LocalFlink.catchFailureMessages(() -> new SinkTestHarness<>(sink, 1, null)))
                    .contains("has no column 'name'");
            StreamExecutionEnvironment env = LocalFlink.newEnvironment(LocalFlink.newConfig(1));
            env.fromSource(source, WatermarkStrategy.noWatermarks(), "t")
                    .sinkTo(new DiscardingSink<>());
            assertThat(LocalFlink.catchFailureMessages(env::execute))
                    .contains("has no column 'name'");
        }
    }

    @Test
    void restoreFailsIfPlanningFoundAnotherPrimaryKey() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            new SqlSession(lake)
                    .execute(
                            "CREATE TABLE t (id BIGINT, name STRING, PRIMARY KEY (id) NOT"
                                    + " ENFORCED)");
            SinkTestHarness.Checkpoint savepoint;
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake))) {
                savepoint = job.completeCheckpoint(job.write(List.of(1L)).takeCheckpoint());
            }

            ApplicationContext.enter();
            DuckLakeSink<Long> sink = Events.newSink(lake).setPrimaryKey("name").build();

            assertThat(
                            LocalFlink.catchFailureMessages(
                                    () -> new SinkTestHarness<>(sink, 1, savepoint)))
                    .contains("has the primary key [id]");
        }
    }

    @Test
    void buildWaitsForAnUnavailableCatalog() throws Exception {
        try (PostgresServer server = new PostgresServer();
                TestLake lake = new TestLake(CatalogKind.POSTGRES, server.getPort(), null)) {
            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L));
            server.stop();
            ApplicationContext.enter();
            FutureTask<DuckLakeSource<Row>> build =
                    new FutureTask<>(
                            DuckLakeSource.forRow()
                                            .setCatalog(lake.getCatalogUri())
                                            .setMetadataSchema(lake.getMetadataSchema())
                                            .setTableName("t")
                                    ::build);
            new Thread(build).start();

            try {
                // Outside an application, planning times out after three seconds.
                await().during(Duration.ofSeconds(5)).until(() -> !build.isDone());
            } finally {
                server.restart();
            }

            assertThat(build.get().getRowType().getFieldNames()).containsExactly("id", "name");
        }
    }
}
