package io.github.flinkducklake.core.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** The saved JSON represents the footers of existing files, so it must never change. */
class FooterMetadataTest {
    private static final FooterMetadata METADATA =
            new FooterMetadata(
                    1,
                    1_787_047_200_000L,
                    UUID.fromString("0198bc6e-7c00-7000-8000-000000000001"),
                    "main",
                    "it's \"t\"",
                    12,
                    List.of(
                            new FooterMetadata.Field(1, "id", "int64", false, null, null),
                            new FooterMetadata.Field(
                                    2, "price", "decimal(9,2)", true, "'1.50'", null),
                            new FooterMetadata.Field(
                                    3,
                                    "tags",
                                    "list",
                                    true,
                                    null,
                                    List.of(
                                            new FooterMetadata.Field(
                                                    4, "element", "varchar", true, null, null)))),
                    List.of(
                            new FooterMetadata.PartitionKey(1, "bucket(4)"),
                            new FooterMetadata.PartitionKey(2, "identity")),
                    Arrays.asList("3", null),
                    List.of("a.parq", "b-delete.parquet"),
                    null);

    private static String readSavedJson() throws IOException {
        try (InputStream in = FooterMetadataTest.class.getResourceAsStream("label.v1.json")) {
            return new String(in.readAllBytes(), UTF_8).strip();
        }
    }

    @Test
    void parseAndToJsonMatchTheSavedFixture() throws IOException {
        assertThat(FooterMetadata.KEY).isEqualTo("flink_ducklake");
        assertThat(FooterMetadata.parse(readSavedJson())).isEqualTo(METADATA);
        assertThat(METADATA.toJson()).isEqualTo(readSavedJson());
        assertThat(METADATA.columns())
                .map(field -> FooterMetadata.Field.of(field.toColumn()))
                .isEqualTo(METADATA.columns());
    }

    @Test
    void parseIgnoresUnknownKeysAndRejectsNewerVersions() throws IOException {
        assertThat(
                        FooterMetadata.parse(
                                readSavedJson()
                                        .replace("\"version\":1", "\"version\":1,\"later\":[]")))
                .isEqualTo(METADATA);
        assertThatThrownBy(() ->
                        FooterMetadata.parse(
                                readSavedJson().replace("\"version\":1", "\"version\":2")))
                .hasMessageContaining("newer connector");
    }
}
