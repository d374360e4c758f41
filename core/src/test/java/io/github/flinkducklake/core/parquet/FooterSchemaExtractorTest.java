package io.github.flinkducklake.core.parquet;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FooterSchemaExtractorTest {
    @TempDir Path directory;

    private Path writeFile(EmbeddedDuckDb engine, String select, String options)
            throws SQLException {
        Path file = directory.resolve(UUID.randomUUID() + ".parquet");
        try (Connection connection = engine.connect();
                Statement statement = connection.createStatement()) {
            statement.execute(
                    "COPY (SELECT %s) TO %s (FORMAT parquet%s)"
                            .formatted(select, SqlQuoting.quoteLiteral(file.toString()), options));
        }
        return file;
    }

    @Test
    void extractReturnsEqualBytesOnlyForEqualSchemas() throws Exception {
        String manyColumns =
                IntStream.range(0, 20).mapToObj(i -> "1 AS c" + i).collect(joining(", "));
        String nested = "{'a': [1.5], 'b': MAP {now(): uuid()}} AS s, 1::UTINYINT AS u, ";
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
            Set<ByteBuffer> seen = new HashSet<>();
            // Each differs from the one before in its last column alone.
            for (String select :
                    List.of(
                            "1 AS x",
                            "1 AS y",
                            "'1' AS y",
                            manyColumns + ", 1 AS x",
                            manyColumns + ", 1::BIGINT AS x",
                            nested + "1.5 AS x",
                            nested + "1.55 AS x")) {
                ByteBuffer bytes =
                        FooterSchemaExtractor.extract(writeFile(engine, select, ""))
                                .orElseThrow()
                                .bytes();
                assertThat(
                                FooterSchemaExtractor.extract(
                                        writeFile(
                                                engine,
                                                select + " FROM range(5000)",
                                                ", COMPRESSION zstd, ROW_GROUP_SIZE 2048")))
                        .contains(new FooterSchemaExtractor.RawSchema(bytes, 3));
                assertThat(seen.add(bytes)).as(select).isTrue();
            }
            assertThat(
                            FooterSchemaExtractor.extract(
                                    writeFile(engine, "1 AS x", ", FIELD_IDS {x: 1}")))
                    .isNotEqualTo(
                            FooterSchemaExtractor.extract(
                                    writeFile(engine, "1 AS x", ", FIELD_IDS {x: 2}")));
        }
    }

    @Test
    void readFooterNamesACorruptFile() throws Exception {
        try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
            Path validFile = writeFile(engine, "1 AS x", "");
            byte[] bytes = Files.readAllBytes(validFile);
            for (byte[] corruptBytes :
                    List.of(
                            new byte[0],
                            Arrays.copyOf(bytes, bytes.length - 1),
                            Arrays.copyOfRange(bytes, bytes.length - 20, bytes.length))) {
                Path corruptFile = Files.write(directory.resolve("bad.parquet"), corruptBytes);

                assertThat(FooterSchemaExtractor.extract(corruptFile)).isEmpty();
                assertThatThrownBy(() -> engine.getFooterReader().readFooter(corruptFile))
                        .hasMessageContaining("bad.parquet");
            }
        }
    }
}
