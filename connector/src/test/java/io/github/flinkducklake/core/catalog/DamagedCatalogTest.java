package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The errors that commands and jobs report for a corrupt catalog. */
class DamagedCatalogTest {
    private static void assertSuggestsRestore(TestLake lake) {
        CliResult result = lake.runCli("verify");
        assertThat(result.exitCode()).isOne();
        assertThat(result.err())
                .contains("damaged", "'catalog restore'")
                .doesNotContain("names the right database");
    }

    @OnEachCatalog(withDuckDbFile = true)
    void verifySuggestsRestoreForMissingTableOrColumn(TestLake lake) throws Exception {
        SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
        lake.runCliSuccessfully("catalog", "backup");
        for (String damage :
                List.of(
                        "DROP TABLE ducklake_data_file",
                        "DROP TABLE ducklake_metadata",
                        "ALTER TABLE ducklake_data_file DROP COLUMN path")) {
            lake.querySql(damage);

            assertSuggestsRestore(lake);

            lake.runCliSuccessfully("catalog", "restore");
            lake.runCliSuccessfully("verify");
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void commitSuggestsRestoreForMissingTable(TestLake lake) throws Exception {
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake))) {
            job.commit(rangeIds(0, 5));
            lake.querySql("DROP TABLE ducklake_snapshot_changes");

            assertThatThrownBy(() -> job.commit(rangeIds(5, 10)))
                    .hasMessageContaining("'catalog restore'");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"SQLITE", "DUCKDB"})
    void verifySuggestsRestoreForCorruptFile(CatalogKind kind) throws Exception {
        try (TestLake lake = new TestLake(kind)) {
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 5));
            byte[] intact = Files.readAllBytes(lake.getCatalogFile());
            for (int offset : List.of(0, 16_384)) {
                byte[] overwritten = intact.clone();
                Arrays.fill(overwritten, offset, overwritten.length, (byte) 'x');
                Files.write(lake.getCatalogFile(), overwritten);
                assertSuggestsRestore(lake);
            }
            Files.write(lake.getCatalogFile(), Arrays.copyOf(intact, 20_000));
            assertSuggestsRestore(lake);
        }
    }
}
