package io.github.flinkducklake.core.driver;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Driver;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class JdbcDriverLoaderTest {
    /** The classes under test come from a directory, which has no manifest. */
    @Test
    void getDuckDbDriverRegistersUnderProjectVersion() throws Exception {
        String projectVersion =
                Pattern.compile("<version>(.*?)</version>")
                        .matcher(Files.readString(Path.of("pom.xml")))
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1);

        Driver driver = JdbcDriverLoader.getDuckDbDriver();

        assertThat(JdbcDriverLoader.CONNECTOR_VERSION).isEqualTo(projectVersion);
        assertThat(JdbcDriverLoader.DUCKDB_KEY).startsWith("duckdb-" + projectVersion + "-");
        Object shared = JvmSingletonRegistry.getOrCreate(JdbcDriverLoader.DUCKDB_KEY, Object::new);
        assertThat(shared).isSameAs(driver);
    }
}
