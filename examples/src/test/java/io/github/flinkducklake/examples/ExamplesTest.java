package io.github.flinkducklake.examples;

import static io.github.flinkducklake.testing.Events.rangeIds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Runs each example, and checks the lake that it writes. */
class ExamplesTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    @Test
    void shortExamplesWriteTheirRows() throws Exception {
        lake.create();
        DataStreamExample.main(new String[] {lake.getCatalogUri()});
        SqlExample.main(new String[] {lake.getCatalogUri()});
        assertThat(lake.readIds("squares")).isEqualTo(rangeIds(0, 1_000));
        assertThat(lake.readIds("events")).isEqualTo(rangeIds(0, 1_000));
    }

    @Test
    void demoLogsCommitsAndPrintsValidQueries() throws Exception {
        PrintStream console = System.out;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        System.setOut(new PrintStream(bytes, true, UTF_8));
        try {
            FlightsDemo.main(new String[] {lake.getDirectory().toString()});
        } finally {
            System.setOut(console);
        }
        String output = bytes.toString(UTF_8);
        assertThat(output)
                .contains("Streaming 6,099 flights", "Committed checkpoint", "flush: ", "ATTACH");
        if (CatalogKind.INTEROP) {
            try (DuckDbProcess duckdb = new DuckDbProcess()) {
                List<List<String>> carriers =
                        duckdb.query(output.substring(output.indexOf("ATTACH")));
                assertThat(carriers.stream().mapToLong(row -> Long.parseLong(row.get(1))).sum())
                        .isEqualTo(6_099);
            }
        }
    }
}
