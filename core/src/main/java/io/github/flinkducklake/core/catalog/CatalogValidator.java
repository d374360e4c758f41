package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Checks that a catalog backup is complete and readable. A backup is a SQLite or a DuckDB file, and
 * both list their tables in {@code sqlite_master}.
 */
public record CatalogValidator(JdbcSession session) {
    private static final String VERSION_TABLE = "flink_ducklake_version";
    private static final Pattern CREATE_TABLE =
            Pattern.compile("CREATE TABLE (\\w+) \\(([^;]*)\\);");
    private static final Pattern ADD_COLUMN =
            Pattern.compile("ALTER TABLE (\\w+) ADD COLUMN (\\w+)");
    private static final Pattern COLUMN = Pattern.compile("(?:^|,)\\s*\"?([a-z_]+)\"?\\s+[$A-Z]");

    /**
     * Returns a description of each missing table or column, and reads every value once.
     *
     * @throws SQLException if a page or block of the file is corrupt
     */
    public List<String> findDefects() throws SQLException, IOException {
        String sql =
                "SELECT name FROM sqlite_master WHERE type = 'table' AND (name LIKE 'ducklake%' OR"
                        + " name LIKE 'flink_ducklake%')";
        Set<String> tables = new TreeSet<>(session.queryList(sql, row -> row.getString(1)));
        if (!tables.contains("ducklake_metadata")) {
            return List.of("table ducklake_metadata is missing");
        }
        List<String> defects = new ArrayList<>();
        for (var expected : getExpectedColumns(tables).entrySet()) {
            String table = expected.getKey();
            if (!tables.contains(table)) {
                defects.add("table " + table + " is missing");
                continue;
            }
            for (String column : expected.getValue()) {
                if (!session.getColumnNames(table).contains(quoteIdentifier(column))) {
                    defects.add("column " + table + "." + column + " is missing");
                }
            }
        }
        if (!defects.isEmpty()) {
            return List.copyOf(defects);
        }
        sql =
                "SELECT table_name FROM ducklake_inlined_data_tables WHERE table_id IN (SELECT"
                        + " table_id FROM ducklake_table)";
        session.queryList(sql, row -> row.getString(1)).stream()
                .filter(table -> !tables.contains(table))
                .forEach(table -> defects.add("table " + table + " is missing"));
        if (session.queryLong("SELECT count(*) FROM ducklake_snapshot") == 0) {
            defects.add("table ducklake_snapshot is empty");
        }
        for (String table : tables) {
            readAllValues(table);
        }
        return List.copyOf(defects);
    }

    /** Returns the column names by table, from the scripts that create this catalog version. */
    private Map<String, List<String>> getExpectedColumns(Set<String> tables)
            throws SQLException, IOException {
        Map<String, List<String>> columns = new TreeMap<>();
        addColumns("ducklake-1.0.sql", columns);
        if (session.getFormat() == FormatVersion.V1_1) {
            addColumns("ducklake-1.1.sql", columns);
        }
        if (wasUsedByConnector(tables)) {
            addColumns("connector-tables.sql", columns);
            // The earliest catalogs of version 1 lack this column.
            requireNonNull(columns.get("flink_ducklake_staged_fold")).remove("file_first_snapshot");
        }
        if (tables.contains(VERSION_TABLE)
                && session.queryLong("SELECT version FROM " + VERSION_TABLE) >= 2) {
            addColumns("connector-tables-2.sql", columns);
        }
        return columns;
    }

    /** A lake that only DuckDB has written has none of the connector's tables. */
    private boolean wasUsedByConnector(Set<String> tables) throws SQLException {
        String sql = "SELECT count(*) FROM ducklake_metadata WHERE \"key\" = ? AND \"value\" = ?";
        return tables.contains(VERSION_TABLE)
                || tables.contains("flink_ducklake_marker")
                || session.queryLong(sql, "created_by", "flink-connector-ducklake") > 0;
    }

    private static void addColumns(String scriptName, Map<String, List<String>> columnsByTable)
            throws IOException {
        String script = CatalogInitializer.readScript(scriptName);
        for (Matcher table = CREATE_TABLE.matcher(script); table.find(); ) {
            var names = COLUMN.matcher(table.group(2)).results().map(column -> column.group(1));
            columnsByTable.put(table.group(1), new ArrayList<>(names.toList()));
        }
        for (Matcher column = ADD_COLUMN.matcher(script); column.find(); ) {
            requireNonNull(columnsByTable.get(column.group(1))).add(column.group(2));
        }
    }

    /** Aggregates inside the database, so that no row is transferred. */
    private void readAllValues(String table) throws SQLException {
        session.queryListUncached(
                session.getColumnNames(table).stream()
                        .map(column -> "max(length(CAST(" + column + " AS VARCHAR)))")
                        .collect(joining(", ", "SELECT ", " FROM " + quoteIdentifier(table))),
                row -> true);
    }
}
