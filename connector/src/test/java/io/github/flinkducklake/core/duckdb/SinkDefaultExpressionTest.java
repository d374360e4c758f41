package io.github.flinkducklake.core.duckdb;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests that the sink evaluates column defaults in the {@link ExpressionSandbox}. */
class SinkDefaultExpressionTest {

    @Test
    void sinkFailsOnADefaultThatReadsAFile(@TempDir Path directory) throws Exception {
        Path file = Files.writeString(directory.resolve("input.csv"), "file_content\n1\n");
        String expression = "(SELECT content FROM read_text('" + file + "'))";
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L));
            lake.querySql(
                    "UPDATE ducklake_column SET default_value_type = 'expression', default_value = %s WHERE column_name = 'name'"
                            .formatted(SqlQuoting.quoteLiteral(expression)));

            assertThat(
                            LocalFlink.catchFailureMessages(() ->
                                    SinkTestHarness.commitOnce(
                                            lake.configure(
                                                    DuckLakeSink.forRow(
                                                            Events.parseRowType("id BIGINT"))),
                                            List.of(Row.of(2L)))))
                    .contains("column 'name'", "subquery");
            assertThat(lake.countCommittedRows()).isOne();
        }
    }
}
