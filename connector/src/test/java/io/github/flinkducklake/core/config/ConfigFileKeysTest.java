package io.github.flinkducklake.core.config;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.table.DuckLakeTableFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps the keys that {@link ConfigFile} accepts consistent with the connector's options. */
class ConfigFileKeysTest {
    @TempDir Path directory;

    private Path writeFile(String name, String text) throws IOException {
        return Files.writeString(directory.resolve(name), text);
    }

    @Test
    void readAcceptsEveryConnectorOption() throws IOException {
        DuckLakeTableFactory factory = new DuckLakeTableFactory();
        List<String> keys =
                Stream.concat(
                                factory.requiredOptions().stream(),
                                factory.optionalOptions().stream())
                        .map(ConfigOption::key)
                        .toList();

        assertThat(
                        ConfigFile.read(writeFile("a.properties", String.join("=x\n", keys) + "=x"))
                                .values())
                .containsOnlyKeys(keys);
    }
}
