package io.github.flinkducklake.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Commands that take their settings from {@code --config-path}. */
class ConfigPathTest {
    @TempDir Path directory;

    private Path writeFile(String name, String text) throws IOException {
        return Files.writeString(directory.resolve(name), text);
    }

    @OnEachCatalog
    void relativePathsResolveAgainstTheFileDirectory(TestLake lake) throws IOException {
        lake.create();
        Path file =
                Files.writeString(
                        lake.getDirectory().resolve("prod.properties"),
                        (!lake.isPostgres()
                                        ? "catalog = sqlite:my lake.sqlite"
                                        : "catalog = "
                                                + lake.getCatalogUri()
                                                + "\nmetadata-schema = "
                                                + lake.getMetadataSchema())
                                + "\ndata-path = data\nbackup.path = copies\nbackup.keep = 1\n");

        CliResult.runCli("catalog", "backup", "--config-path", file.toString());
        String newestBackup =
                CliResult.runCli(
                                "catalog",
                                "backup",
                                "--config-path",
                                lake.getDirectory().toString())
                        .out()
                        .strip();
        assertThat(lake.getDirectory().resolve("copies").toFile().listFiles())
                .containsExactly(new File(newestBackup));

        assertThat(
                        CliResult.runCli(
                                        "catalog",
                                        "backup",
                                        "--config-path",
                                        file.toString(),
                                        "--backup-path",
                                        directory.toString())
                                .out())
                .startsWith(directory.toRealPath().toString());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "backup.kep = 1 | unknown key 'backup.kep'",
                "sink.commit.autor = ada | unknown key 'sink.commit.autor'",
                "backup.keep = three | 'backup.keep' a whole number",
                "backup.enabled = yes | true or false",
                "backup.path = copies # nightly | 'backup.path' ends in a comment",
                "catalog = | No catalog is named",
                "catalog = postgres:host=127.0.0.1 password=secret | contains a password",
                "data-path = \\users | Cannot read"
            })
    void commandReportsInvalidConfigFile(String line, String cause) throws IOException {
        Path file = writeFile("a.properties", "catalog = sqlite:lake.sqlite\n" + line);

        CliResult result = CliResult.runCli("catalog", "list", "--config-path", file.toString());

        assertThat(result.exitCode()).isOne();
        assertThat(result.err()).hasLineCount(1).contains(cause).doesNotContain("secret");
    }
}
