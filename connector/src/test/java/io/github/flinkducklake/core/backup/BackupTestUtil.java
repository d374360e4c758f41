package io.github.flinkducklake.core.backup;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.RawCatalog;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** Lists, queries and modifies backups independently of the classes under test. */
final class BackupTestUtil {
    private BackupTestUtil() {}

    /** Returns the paths that {@code catalog list} prints. */
    static List<String> listBackups(TestLake lake) {
        return lake.runCliSuccessfully("catalog", "list")
                .lines()
                .map(line -> line.split("\t")[0])
                .toList();
    }

    static String query(String backup, String sql) {
        return runInBackup(
                backup,
                connection -> {
                    try (Statement statement = connection.createStatement();
                            ResultSet row = statement.executeQuery(sql)) {
                        row.next();
                        return row.getString(1);
                    }
                });
    }

    static void execute(String backup, String sql) {
        runInBackup(
                backup,
                connection -> {
                    try (Statement statement = connection.createStatement()) {
                        return statement.execute(sql);
                    }
                });
    }

    private static <T> T runInBackup(String backup, RawCatalog.Callback<T> callback) {
        try {
            return RawCatalog.runInTransaction(
                    CatalogUri.parse(
                            (backup.contains(".ducklake") ? "" : "sqlite:") + backup,
                            CatalogUri.ConnectionProperties.NONE,
                            Path.of("/")),
                    callback);
        } catch (SQLException e) {
            throw new IllegalStateException(backup, e);
        }
    }

    /** Makes the catalog unreadable, as a lost disk or a dropped schema would. */
    static void destroyCatalog(TestLake lake) throws IOException {
        if (!lake.isPostgres()) {
            Files.writeString(lake.getCatalogFile(), "no database ".repeat(500));
        } else {
            lake.querySql("DROP SCHEMA " + lake.getMetadataSchema() + " CASCADE");
        }
    }

    static void assertRejected(CliResult result, String... expectedTexts) {
        assertThat(result.exitCode()).as("%s", result).isEqualTo(1);
        assertThat(result.out()).isEmpty();
        assertThat(result.err().lines().filter(line -> !line.matches("\\[\\d+ s] .*")))
                .singleElement()
                .asString()
                .startsWith("error: ")
                .contains(expectedTexts);
    }
}
