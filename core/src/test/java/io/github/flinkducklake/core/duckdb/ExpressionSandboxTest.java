package io.github.flinkducklake.core.duckdb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Default and sort expressions from the catalog: what they can access, and how they fail. */
class ExpressionSandboxTest {
    private static final Column NAME = Column.of(1, "name", TypeId.VARCHAR);

    @TempDir Path directory;
    @AutoClose private final EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb();

    private Path inputFile;
    private Path outputFile;

    @BeforeEach
    void createInputFile() throws IOException {
        inputFile = Files.writeString(directory.resolve("input.csv"), "file_content\n1\n");
        outputFile = directory.resolve("output.csv");
    }

    private static SortField createSortKey(String expression) {
        return new SortField(expression, false, false);
    }

    private List<String> listFileAccessExpressions() {
        return Stream.of(
                        "(SELECT content FROM read_text('$IN'))",
                        "name IN (FROM '$IN')",
                        "json_serialize_plan('FROM ''$IN''')",
                        "TRY(main.\"JSON_SERIALIZE_PLAN\"('FROM ''$IN'''))",
                        "1); COPY (SELECT 1) TO '$OUT'; SELECT (1",
                        "1) AS VARCHAR) AS VARCHAR); COPY (SELECT 1) TO '$OUT'; SELECT"
                                + " CAST(CAST((1",
                        "1) --")
                .map(expression ->
                        expression
                                .replace("$IN", inputFile.toString())
                                .replace("$OUT", outputFile.toString()))
                .toList();
    }

    @Test
    void evaluateRejectsFileAccess() {
        for (String expression : listFileAccessExpressions()) {
            assertThatThrownBy(() -> engine.evaluate(expression, NAME, 1), "%s", expression)
                    .isInstanceOf(LakeException.class)
                    .hasMessageContaining("column 'name'")
                    .hasMessageNotContaining("file_content");
        }
        assertThat(outputFile).doesNotExist();
    }

    @Test
    void sortKeyCheckRejectsFileAccess() throws IOException {
        SortField validKey = createSortKey("lower(name) || ';--'");
        for (String expression : listFileAccessExpressions()) {
            assertThat(
                            engine.selectValidSortKeys(
                                    List.of(validKey, createSortKey(expression)), List.of(NAME)))
                    .as(expression)
                    .containsExactly(validKey);
        }
        assertThat(outputFile).doesNotExist();
    }

    @Test
    void evaluateReportsOnlyAnInvalidExpressionAsPermanent() throws IOException {
        assertThatThrownBy(() -> engine.evaluate("CAST('x' AS INT)", NAME, 1))
                .isInstanceOf(LakeException.class);
        assertThat(engine.evaluate("strftime(TIMESTAMPTZ '2026-01-01 00:00:00+02', '%H')", NAME, 2))
                .containsExactly("22", "22");
    }

    @Test
    void evaluateAndSortKeyCheckReportOutOfMemoryAsRetryable() throws IOException {
        Properties settings = JdbcDriverLoader.createDuckDbSettings();
        settings.setProperty("memory_limit", "1KiB");
        try (ExpressionSandbox sandbox = new ExpressionSandbox(settings)) {
            assertThatThrownBy(() -> sandbox.evaluate("uuid()", NAME, 10_000))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Out of Memory");
            assertThatThrownBy(() ->
                            sandbox.selectValidSortKeys(
                                    List.of(createSortKey("lower(name)")), List.of(NAME)))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Out of Memory");
        }
    }

    @Test
    void evaluateNeedsNoTempDirectory() throws IOException {
        try (EmbeddedDuckDb withoutDirectory = new EmbeddedDuckDb(inputFile)) {
            List<SortField> keys = List.of(createSortKey("lower(name)"));

            assertThat(withoutDirectory.selectValidSortKeys(keys, List.of(NAME))).isEqualTo(keys);
            assertThat(withoutDirectory.evaluate("1 + 1", NAME, 1)).containsExactly("2");
        }
    }
}
