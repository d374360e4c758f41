package io.github.flinkducklake.core.catalog.postgres;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.catalog.file.SqliteFiles;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Copies the tables of a PostgreSQL catalog into a SQLite file, and back. Integers and booleans
 * become integers and all other values become text, so the backup is readable as a SQLite catalog.
 * An additional table stores the PostgreSQL definition of each table's columns and primary key.
 */
final class PostgresBackup {
    static final String FROM_CATALOG_TABLES =
            " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname ="
                    + " current_schema() AND c.relkind = 'r' AND c.relname ~ '^(flink_)?ducklake_'";

    private static final String DEFINITIONS_TABLE = SqliteFiles.POSTGRES_DEFINITIONS_TABLE;
    private static final int FETCH_ROW_COUNT = 256;
    private static final long MAX_BATCH_CHARS = 1 << 20;

    private PostgresBackup() {}

    /** Returns the text between the parentheses of each {@code CREATE TABLE}, by table name. */
    static Map<String, String> readTableDefinitions(JdbcSession postgres) throws SQLException {
        String select =
                """
                SELECT c.relname, concat_ws(', ',
                  (SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod)
                       || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END, ', ' ORDER BY attnum)
                   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
                  (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'))
                """;
        return queryMap(postgres, select + FROM_CATALOG_TABLES);
    }

    private static Map<String, String> queryMap(JdbcSession session, String sql)
            throws SQLException {
        Map<String, String> map = new TreeMap<>();
        session.forEachRow(sql, row -> map.put(row.getString(1), row.getString(2)));
        return map;
    }

    /** Writes the backup into the empty file {@code target}. Runs in the caller's transaction. */
    static void write(JdbcSession postgres, Path target) throws SQLException {
        postgres.execute(
                "SET LOCAL extra_float_digits = 3; SET LOCAL TimeZone = 'UTC'; SET LOCAL"
                    + " IntervalStyle = 'postgres'; SET LOCAL idle_in_transaction_session_timeout ="
                    + " 0");
        // A temporary file needs no journal, and is synced when it is published.
        try (var sqlite =
                SqliteFiles.open(target, "PRAGMA journal_mode = OFF", "PRAGMA synchronous = OFF")) {
            sqlite.execute("BEGIN");
            sqlite.execute(
                    "CREATE TABLE " + DEFINITIONS_TABLE + " (name VARCHAR, definition VARCHAR)");
            Map<String, List<TableColumn>> columns = readColumnsByTable(postgres);
            for (var table : readTableDefinitions(postgres).entrySet()) {
                String name = table.getKey();
                sqlite.insertInto(DEFINITIONS_TABLE, "name, definition")
                        .values(name, table.getValue());
                writeTable(postgres, sqlite, name, columns.getOrDefault(name, List.of()));
            }
            sqlite.execute("COMMIT");
        }
    }

    private record TableColumn(String table, String name, String type) {
        String getSqliteDefinition() {
            if (table.startsWith("ducklake_snapshot") && name.equals("snapshot_id")) {
                return "\"snapshot_id\" INTEGER PRIMARY KEY";
            }
            boolean isInteger = type.equals("boolean") || type.equals("bigint");
            return SqlQuoting.quoteIdentifier(name) + (isInteger ? " BIGINT" : " VARCHAR");
        }

        String getSelectExpression() {
            String castType = type.equals("boolean") ? "INTEGER" : "VARCHAR";
            return "CAST(" + SqlQuoting.quoteIdentifier(name) + " AS " + castType + ")";
        }

        static TableColumn read(ResultSet row) throws SQLException {
            return new TableColumn(row.getString(1), row.getString(2), row.getString(3));
        }
    }

    private static Map<String, List<TableColumn>> readColumnsByTable(JdbcSession postgres)
            throws SQLException {
        String sql =
                """
                SELECT relname, attname, format_type(atttypid, NULL)
                FROM pg_attribute JOIN (SELECT c.oid, c.relname %s) t ON attrelid = t.oid
                WHERE attnum > 0 AND NOT attisdropped ORDER BY attnum
                """
                        .formatted(FROM_CATALOG_TABLES);
        return postgres.queryList(sql, TableColumn::read).stream()
                .collect(groupingBy(TableColumn::table));
    }

    private static void writeTable(
            JdbcSession postgres, JdbcSession sqlite, String name, List<TableColumn> columns)
            throws SQLException {
        String table = SqlQuoting.quoteIdentifier(name);
        var definitions = columns.stream().map(TableColumn::getSqliteDefinition);
        sqlite.execute("CREATE TABLE " + table + " (" + definitions.collect(joining(", ")) + ")");
        // The driver's own fetch size would leave a named statement in the server's session.
        String list = columns.stream().map(TableColumn::getSelectExpression).collect(joining(", "));
        postgres.execute("DECLARE backup NO SCROLL CURSOR FOR SELECT " + list + " FROM " + table);
        String fetch = "FETCH " + FETCH_ROW_COUNT + " FROM backup";
        long rowCount = FETCH_ROW_COUNT;
        while (rowCount == FETCH_ROW_COUNT) {
            rowCount = copyRows(postgres, fetch, sqlite, table);
        }
        postgres.execute("CLOSE backup");
    }

    /** Returns the result of {@link #readTableDefinitions} that {@code backupFile} stores. */
    static Map<String, String> readBackupDefinitions(Path backupFile) throws SQLException {
        try (JdbcSession sqlite = SqliteFiles.open(backupFile)) {
            if (!SqliteFiles.hasTable(sqlite, DEFINITIONS_TABLE)) {
                throw new ValidationException(
                        "%s is a SQLite catalog, not a backup of a PostgreSQL one. Restore it into"
                                + " SQLite.",
                        backupFile);
            }
            return queryMap(sqlite, "SELECT name, definition FROM " + DEFINITIONS_TABLE);
        }
    }

    /** Runs in the caller's transaction. Tables with an unchanged definition keep their grants. */
    static void restore(Path source, Map<String, String> targetDefinitions, JdbcSession postgres)
            throws SQLException {
        try (JdbcSession sqlite = SqliteFiles.open(source)) {
            Map<String, String> currentDefinitions = readTableDefinitions(postgres);
            setReplicaIdentities(postgres);
            for (Map.Entry<String, String> table : currentDefinitions.entrySet()) {
                boolean isKept = table.getValue().equals(targetDefinitions.get(table.getKey()));
                String command = isKept ? "DELETE FROM " : "DROP TABLE ";
                postgres.execute(command + SqlQuoting.quoteIdentifier(table.getKey()));
            }
            for (Map.Entry<String, String> table : targetDefinitions.entrySet()) {
                String name = SqlQuoting.quoteIdentifier(table.getKey());
                if (!table.getValue().equals(currentDefinitions.get(table.getKey()))) {
                    postgres.execute("CREATE TABLE " + name + " (" + table.getValue() + ")");
                    PostgresTableProperties.copyPrivileges(
                            postgres, "ducklake_metadata", table.getKey());
                }
                copyRows(sqlite, "SELECT * FROM " + name, postgres, name);
            }
            setReplicaIdentities(postgres);
        }
    }

    private static void setReplicaIdentities(JdbcSession postgres) throws SQLException {
        for (String table : PostgresTableProperties.listWithoutReplicaIdentity(postgres)) {
            PostgresTableProperties.setReplicaIdentity(postgres, table);
        }
    }

    /** Inserts the rows of {@code query} into {@code table}, and returns their count. */
    private static long copyRows(JdbcSession source, String query, JdbcSession target, String table)
            throws SQLException {
        try (var select = source.getConnection().createStatement()) {
            ResultSet row = select.executeQuery(query);
            int columnCount = row.getMetaData().getColumnCount();
            String values = " VALUES (?" + ", ?".repeat(columnCount - 1) + ")";
            var insert = target.prepare("INSERT INTO " + table + values);
            long chars = 0;
            long rowCount = 0;
            while (row.next()) {
                rowCount++;
                for (int i = 1; i <= columnCount; i++) {
                    String value = row.getString(i);
                    insert.setString(i, value);
                    chars += 16 + (value == null ? 0 : value.length());
                }
                insert.addBatch();
                if (chars > MAX_BATCH_CHARS) {
                    insert.executeBatch();
                    chars = 0;
                }
            }
            insert.executeBatch();
            return rowCount;
        }
    }
}
