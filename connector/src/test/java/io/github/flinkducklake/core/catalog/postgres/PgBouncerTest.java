package io.github.flinkducklake.core.catalog.postgres;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.PgBouncer;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lakes behind a transaction pooler whose clients all share one server session. */
@Tag("interop")
class PgBouncerTest {
    /** Leaves out what PgBouncer sets for each client, and what each transaction resets. */
    private static final String SESSION_STATE =
            """
            SELECT name || '=' || setting FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'TimeZone', 'DateStyle', 'client_encoding')
            AND name NOT LIKE 'transaction%'
            UNION ALL SELECT 'statement ' || statement FROM pg_prepared_statements
            UNION ALL SELECT 'cursor ' || name FROM pg_cursors WHERE name <> ''
            UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()\
            """;

    @AutoClose private final PgBouncer pooler = new PgBouncer(1);
    @AutoClose private final TestLake first = new TestLake(CatalogKind.POSTGRES);
    @AutoClose private final TestLake second = new TestLake(CatalogKind.POSTGRES);

    PgBouncerTest() throws IOException {}

    private String getPooledCatalog() {
        return TestLake.getPostgresCatalogUri(pooler.getPort());
    }

    private CliResult runCommand(TestLake lake, String... arguments) {
        return CliResult.runCli(
                Stream.concat(
                                Stream.of(arguments),
                                Stream.of(
                                        "--catalog",
                                        getPooledCatalog(),
                                        "--metadata-schema",
                                        lake.getMetadataSchema()))
                        .toArray(String[]::new));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " prepareThreshold=0", " prepareThreshold=1 defaultRowFetchSize=5"})
    void commitGoesToItsOwnLake(String settings) throws Exception {
        String catalog = getPooledCatalog() + settings;
        try (SinkTestHarness<Long> firstJob =
                        new SinkTestHarness<>(newSink(first).setCatalog(catalog));
                SinkTestHarness<Long> secondJob =
                        new SinkTestHarness<>(newSink(second).setCatalog(catalog))) {
            for (long id = 0; id < 100; id += 10) {
                firstJob.commit(rangeIds(id, id + 10));
                secondJob.commit(rangeIds(1_000 + id, 1_010 + id));
            }
            assertThat(pooler.query(SESSION_STATE)).isEmpty();
        }
        assertThat(first.readIds("t")).isEqualTo(rangeIds(0, 100));
        assertThat(second.readIds("t")).isEqualTo(rangeIds(1_000, 1_100));
    }

    @Test
    void maintenanceAndRestoreNeitherUseNorLeaveSessionState() throws Exception {
        SinkTestHarness.commitOnce(newSink(second), rangeIds(1_000, 1_005));
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(first))) {
            job.commit(rangeIds(0, 300)).commit(rangeIds(300, 600));
        }
        pooler.query(
                "SET search_path = %s; SET default_transaction_isolation = serializable"
                        .formatted(second.getMetadataSchema()));
        List<String> stateOfOtherClient = pooler.query(SESSION_STATE);

        for (String command :
                List.of(
                        "catalog backup",
                        "checkpoint",
                        "catalog restore",
                        "checkpoint",
                        "verify")) {
            CliResult result = runCommand(first, command.split(" "));
            assertThat(result.exitCode()).as("%s", result).isZero();
            assertThat(pooler.query(SESSION_STATE)).as(command).isEqualTo(stateOfOtherClient);
        }

        assertThat(first.readIds("t")).isEqualTo(rangeIds(0, 600));
        assertThat(first.countInlinedRows()).isZero();
        assertThat(second.readIds("t")).isEqualTo(rangeIds(1_000, 1_005));
        assertThat(second.countInlinedRows()).isEqualTo(5);
    }

    @Test
    void restoreIsRejectedUntilAnIdleJobStops() throws Exception {
        try (SinkTestHarness<Long> job =
                new SinkTestHarness<>(newSink(first).setCatalog(getPooledCatalog()))) {
            job.commit(rangeIds(0, 5));
            first.runCliSuccessfully("catalog", "backup");
            job.commit(rangeIds(5, 10));

            assertThat(runCommand(first, "catalog", "restore").err())
                    .contains("has it open for writing");
        }
        assertThat(runCommand(first, "catalog", "restore").exitCode()).isZero();
        assertThat(first.readIds("t")).isEqualTo(rangeIds(0, 5));
    }
}
