package io.github.flinkducklake.core.duckdb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.BatchReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DuckDbBatchReaderTest {
    @TempDir Path directory;

    @Test
    void closeReleasesAllResourcesAfterOneFails() throws IOException {
        Path temporaryFile = Files.createFile(directory.resolve("download"));
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
            BatchReader reader =
                    new DuckDbBatchReader(
                                    engine,
                                    DuckDbRelation.ofInput(
                                            "SELECT 1 AS c0", DuckDbRelation.Input.NONE),
                                    List.of(Column.ROW_ID))
                            .closeLast(() -> Files.delete(directory.resolve("missing")))
                            .closeLast(() -> Files.delete(temporaryFile));

            assertThatThrownBy(reader::close)
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("missing");
            assertThat(temporaryFile).doesNotExist();
        }
    }

    @Test
    void constructorReleasesTheQueryAndReportsItsOwnFailure() throws IOException {
        Path temporaryFile = Files.createFile(directory.resolve("download"));
        DuckDbRelation invalidQuery =
                DuckDbRelation.ofInput(
                        "SELECT unknown_column AS c0",
                        connection ->
                                () -> {
                                    Files.delete(temporaryFile);
                                    Files.delete(directory.resolve("missing"));
                                });
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
            assertThatThrownBy(() ->
                            new DuckDbBatchReader(engine, invalidQuery, List.of(Column.ROW_ID)))
                    .hasMessageContaining("unknown_column");
            assertThat(temporaryFile).doesNotExist();
        }
    }

    /** DuckDB detects corruption either when the query starts or while its rows are streamed. */
    @ParameterizedTest
    @ValueSource(doubles = {0, 0.3, 0.8})
    void readOfACorruptPageNamesFileAndCause(double relativeOffset) throws Exception {
        Path file = directory.resolve("bad.parquet");
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb();
                Connection connection = engine.connect();
                Statement statement = connection.createStatement()) {
            statement.execute(
                    "COPY (FROM range(5000000)) TO %s (COMPRESSION zstd, ROW_GROUP_SIZE 50000)"
                            .formatted(SqlQuoting.quoteLiteral(file.toString())));
            byte[] bytes = Files.readAllBytes(file);
            int from = 4 + (int) (bytes.length * relativeOffset);
            Arrays.fill(bytes, from, from + bytes.length / 10, (byte) -1);
            Files.write(file, bytes);
            DuckDbRelation query =
                    DuckDbRelation.ofFile(
                            "SELECT s0 AS c0 FROM "
                                    + ScanSqlBuilder.buildReadParquet(List.of(file), 1),
                            "s3://lake/a.parquet",
                            file);

            assertThatThrownBy(() ->
                            new DuckDbBatchReader(engine, query, List.of(Column.ROW_ID))
                                    .forEachBatch(rows -> {}))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("s3://lake/a.parquet")
                    .hasMessageNotContaining("Invalid result set");
        }
    }
}
