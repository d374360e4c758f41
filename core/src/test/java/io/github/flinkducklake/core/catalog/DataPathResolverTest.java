package io.github.flinkducklake.core.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Resolution of {@code data-path} against the path that a lake has stored. */
class DataPathResolverTest {
    private Path root;
    private CatalogUri catalog;

    @BeforeEach
    void createCatalogUri(@TempDir Path directory) throws IOException {
        root = directory.toRealPath();
        catalog =
                CatalogUri.parse("sqlite:meta/lake.db", CatalogUri.ConnectionProperties.NONE, root);
    }

    private String resolve(String option, String stored) {
        return DataPathResolver.of(option, root).resolve(stored, catalog);
    }

    @Test
    void resolveAcceptsEquivalentFormsOfStoredPath() throws IOException {
        Path data = Files.createDirectory(root.resolve("my data"));
        Files.createSymbolicLink(root.resolve("link"), data);
        for (String option :
                List.of(
                        "my data",
                        "./my data/",
                        data + "//",
                        "x/../my data",
                        "file:" + data,
                        "file://" + data,
                        data.toUri().toString(),
                        "link")) {
            assertThat(resolve(option, data + "/")).isEqualTo(data + "/");
            assertThat(resolve(option, "file://" + data + "/")).isEqualTo(data + "/");
        }
        assertThat(resolve("S3A://bucket//lake", "s3://bucket/lake/"))
                .isEqualTo("s3a://bucket/lake/");
    }

    @Test
    void resolveForNewLakeReturnsAbsoluteDirectory() {
        assertThat(DataPathResolver.of("data", root).resolveForNewLake(catalog))
                .isEqualTo(root + "/data/");
        assertThat(DataPathResolver.of(null, root).resolveForNewLake(catalog))
                .isEqualTo(root + "/meta/lake.db.files/");
    }

    @Test
    void resolveRejectsAmbiguousRelativePath() throws IOException {
        assertThatThrownBy(() -> resolve(null, "data/")).hasMessageContaining("absolute form");
        assertThat(resolve("/mnt/data", "data/")).isEqualTo("/mnt/data/");
        assertThatThrownBy(() -> resolve("/mnt/other", "data/"))
                .hasMessageContaining("keeps its files in data");

        Files.createDirectories(root.resolve("meta/data"));
        assertThat(resolve(null, "data/")).isEqualTo(root + "/meta/data/");
        Files.createDirectories(root.resolve("data"));
        assertThatThrownBy(() -> resolve(null, "data/")).hasMessageContaining("absolute form");
    }
}
