package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.testing.FlinkCluster;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The example script, in the real SQL client on a real cluster. */
@Tag("interop")
class SqlClientIT {
    @Test
    void sqlClientRunsTheFlightsExample() throws Exception {
        try (TestLake workspace = new TestLake(CatalogKind.SQLITE);
                FlinkCluster cluster =
                        new FlinkCluster(
                                workspace.getDirectory().resolve("flink"),
                                1,
                                new FlinkCluster.Options().withConnectorInLib());
                DuckDbProcess duckdb = new DuckDbProcess()) {
            Path csv =
                    Files.copy(
                            Path.of(System.getProperty("flights.csv")),
                            workspace.getDirectory().resolve("flights.csv"));
            String output =
                    cluster.runSqlClient(
                            Files.readString(Path.of("../examples/sql/flights.sql"))
                                    .replace("/tmp/flights", workspace.getDirectory().toString()));

            assertThat(output.replaceAll(" +", " "))
                    .contains(
                            "| 13 | 328523 |",
                            "| 8255 |",
                            "| analyst | Without cancelled",
                            "'year(departure), month(departure)'",
                            "The scheduled hour");
            duckdb.query(
                    "ATTACH "
                            + SqlQuoting.quoteLiteral(
                                    "ducklake:sqlite:"
                                            + workspace.getDirectory().resolve("lake.sqlite"))
                            + " AS lake");
            assertThat(
                            duckdb.query(
                                    "FROM lake.flights EXCEPT ALL SELECT time_hour, carrier,"
                                            + " origin, dest, dep_delay, floor(distance * 1.609344)"
                                            + " FROM read_csv("
                                            + SqlQuoting.quoteLiteral(csv.toString())
                                            + ", nullstr = 'NA', types = {'time_hour':"
                                            + " 'TIMESTAMP'}) ORDER BY 1"))
                    .map(row -> row.get(3))
                    .containsExactly("LAX", "SFO");
            assertThat(duckdb.queryLong("SELECT count(*) FROM lake.flights")).isEqualTo(328_523);
            assertThat(duckdb.queryLong("SELECT count(*) FROM lake.flights AT (VERSION => 3)"))
                    .isEqualTo(336_776);
        }
    }
}
