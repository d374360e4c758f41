package io.github.flinkducklake.core.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Parsing of config files. */
class ConfigFileTest {
    @TempDir Path directory;

    private Path writeFile(String name, String text) throws IOException {
        return Files.writeString(directory.resolve(name), text);
    }

    @Test
    void readNormalizesBomQuotesAndWhitespace() throws IOException {
        Path file =
                writeFile(
                        "a.properties",
                        "\uFEFF# the lake\r\n"
                                + "'catalog' = 'sqlite:café.sqlite'  \r\n"
                                + "  Backup.Keep:\u00a05 \r\n"
                                + "username =\r\n"
                                + "password = 'a #b' \r\n");

        assertThat(ConfigFile.read(file).values())
                .isEqualTo(
                        Map.of(
                                "catalog",
                                "sqlite:café.sqlite",
                                "backup.keep",
                                "5",
                                "password",
                                "'a #b' "));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'catalog' = 'postgres:dbname=lake host=db',\n'password' = 'it''s \\users, --x',\n",
                "WITH (\r\n"
                        + "  -- the lake\r\n"
                        + "  'catalog'='postgres:dbname=lake host=db', -- production\r\n"
                        + "  'password' = 'it''s \\users, --x'\r\n"
                        + ");",
                "CREATE CATALOG lake WITH ('catalog' = 'postgres:dbname=lake host=db', 'password' ="
                        + " 'it''s \\users, --x');",
                "catalog = old\n"
                        + "'catalog' = 'postgres:dbname=lake host=db'\n"
                        + ", 'password' = 'it''s \\users, --x')",
                "catalog = 'postgres:dbname=lake host=db',\npassword = it's \\\\users, --x"
            })
    void readAcceptsOptionsCopiedFromSql(String text) throws IOException {
        assertThat(ConfigFile.read(writeFile("a.properties", text)).values())
                .isEqualTo(
                        Map.of(
                                "catalog",
                                "postgres:dbname=lake host=db",
                                "password",
                                "it's \\users, --x"));
    }

    @Test
    void readRejectsAnAmbiguousDirectory() throws IOException {
        writeFile("a.properties", "username = a");
        writeFile("b.properties", "username = b");
        assertThatThrownBy(() -> ConfigFile.read(directory))
                .hasMessageContaining("Name the file itself");
        assertThatThrownBy(() -> ConfigFile.read(directory.resolve("c.properties")))
                .hasMessageContaining("There is no file");

        writeFile("ducklake.properties", "username = usual");
        assertThat(ConfigFile.read(directory).values()).containsEntry("username", "usual");
    }
}
