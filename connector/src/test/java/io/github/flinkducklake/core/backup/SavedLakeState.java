package io.github.flinkducklake.core.backup;

import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** A saved copy of a lake's catalog and files, which is reinstated without the code under test. */
final class SavedLakeState implements AutoCloseable {
    private static final Pattern RANDOM_UUID =
            Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final String RECENT_TIME =
            "(?!2001)2\\d{3}-\\d\\d-\\d\\d[T ][\\d:.+-]+|\\d{8}T\\d{6}Z";

    private final TestLake lake;
    private final Path savedDirectory = Files.createTempDirectory("ducklake-saved");
    private final String savedSchema;
    private final List<String> tables;
    private final Connection postgres;

    SavedLakeState(TestLake lake) throws IOException, SQLException {
        this.lake = lake;
        savedSchema = "saved_" + lake.getMetadataSchema();
        postgres = lake.isSqlite() ? null : lake.connect();
        tables = lake.querySql(getListTablesSql());
        copyDirectory(lake.getDirectory(), savedDirectory);
        if (postgres != null) {
            execute(
                    "SET synchronous_commit = off; CREATE SCHEMA "
                            + savedSchema
                            + ";"
                            + formatForEachTable(
                                    tables,
                                    "CREATE TABLE %2$s.%1$s (LIKE %1$s INCLUDING ALL); INSERT INTO"
                                            + " %2$s.%1$s TABLE %1$s;"));
        }
    }

    private String getListTablesSql() {
        return lake.isSqlite()
                ? "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"
                : "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1";
    }

    private String formatForEachTable(List<String> names, String sql) {
        return names.stream().map(name -> sql.formatted(name, savedSchema)).collect(joining());
    }

    private void execute(String sql) throws SQLException {
        try (Statement statement = postgres.createStatement()) {
            statement.execute(sql);
        }
    }

    private static void copyDirectory(Path from, Path to) throws IOException {
        for (Path file : listFiles(from)) {
            Path target = to.resolve(from.relativize(file));
            Files.createDirectories(target.getParent());
            Files.copy(file, target, StandardCopyOption.COPY_ATTRIBUTES);
        }
    }

    private static List<Path> listFiles(Path directory) throws IOException {
        try (Stream<Path> files = Files.walk(directory)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }

    /** Resets the lake to the saved state. The catalog must not be open. */
    void reset() throws IOException, SQLException {
        FileUtils.cleanDirectory(lake.getDirectory().toFile());
        copyDirectory(savedDirectory, lake.getDirectory());
        if (postgres != null) {
            List<String> currentTables = queryRows(postgres, getListTablesSql());
            execute(
                    formatForEachTable(
                                    currentTables.stream()
                                            .filter(name -> !tables.contains(name))
                                            .toList(),
                                    "DROP TABLE %s;")
                            + formatForEachTable(
                                    tables.stream()
                                            .filter(name -> !currentTables.contains(name))
                                            .toList(),
                                    "CREATE TABLE %1$s (LIKE %2$s.%1$s INCLUDING ALL);")
                            + formatForEachTable(
                                    tables, "DELETE FROM %1$s; INSERT INTO %1$s TABLE %2$s.%1$s;")
                            // A restore sets it, and would otherwise make fewer calls the next
                            // time.
                            + formatForEachTable(
                                    tables, "ALTER TABLE %1$s REPLICA IDENTITY DEFAULT;"));
        }
    }

    /**
     * Returns the catalog's rows and the files' names and sizes, with UUIDs and times normalized.
     */
    String computeFingerprint() throws IOException, SQLException {
        StringBuilder text = new StringBuilder();
        try (Connection sqlite = postgres == null ? lake.connect() : null) {
            Connection catalog = postgres == null ? sqlite : postgres;
            for (String table : queryRows(catalog, getListTablesSql())) {
                text.append(table)
                        .append(
                                queryRows(catalog, "SELECT * FROM " + table).stream()
                                        .sorted()
                                        .toList());
            }
        }
        Map<String, String> aliasesByUuid = new HashMap<>();
        String normalized =
                RANDOM_UUID
                        .matcher(text)
                        .replaceAll(id ->
                                aliasesByUuid.computeIfAbsent(
                                        id.group(), key -> "#" + aliasesByUuid.size()));
        List<String> files = new ArrayList<>();
        for (Path file : listFiles(lake.getDirectory())) {
            String name =
                    RANDOM_UUID
                            .matcher(file.toString())
                            .replaceAll(id -> aliasesByUuid.getOrDefault(id.group(), "?"));
            files.add(
                    name + (name.contains(".parq") && !name.contains("?") ? Files.size(file) : ""));
        }
        return (normalized + files.stream().sorted().toList()).replaceAll(RECENT_TIME, "now");
    }

    private static List<String> queryRows(Connection catalog, String query) throws SQLException {
        List<String> rows = new ArrayList<>();
        try (Statement statement = catalog.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            while (row.next()) {
                StringJoiner values = new StringJoiner("|");
                for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
                    values.add(row.getString(i));
                }
                rows.add(values.toString());
            }
        }
        return rows;
    }

    @Override
    public void close() throws IOException, SQLException {
        FileUtils.deleteDirectory(savedDirectory.toFile());
        if (postgres != null) {
            execute("DROP SCHEMA " + savedSchema + " CASCADE");
            postgres.close();
        }
    }
}
