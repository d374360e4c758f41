package io.github.flinkducklake.core.catalog.file;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Properties;

/** Access to SQLite files, which also serve other databases as lock files and as backups. */
public final class SqliteFiles {
    /** The table that only the backup of a PostgreSQL catalog has. It holds table definitions. */
    public static final String POSTGRES_DEFINITIONS_TABLE = "flink_ducklake_postgres_table";

    private static final int SQLITE_CORRUPT = 11;
    private static final int SQLITE_NOTADB = 26;

    private SqliteFiles() {}

    /** Opens or creates {@code path}, and executes {@code statements} on the new session. */
    public static JdbcSession open(Path path, String... statements) throws SQLException {
        var settings = new Properties();
        // Short, because SQLite's busy handler cannot be interrupted. MetadataCatalog retries.
        settings.setProperty("busy_timeout", "500");
        settings.setProperty("jdbc.get_generated_keys", "false");
        String url = "jdbc:sqlite:" + path.toUri();
        var session = new JdbcSession(JdbcDriverLoader.getSqliteDriver().connect(url, settings));
        try {
            for (String statement : statements) {
                session.execute(statement);
            }
            return session;
        } catch (SQLException e) {
            session.close();
            throw e;
        }
    }

    /**
     * Locks the database until {@code session} is closed, or throws a lock contention error. A file
     * that is too corrupt to be locked cannot have readers, so that is not an error.
     */
    public static void lockExclusively(JdbcSession session) throws SQLException {
        try {
            session.execute("PRAGMA locking_mode = EXCLUSIVE");
            session.execute("BEGIN EXCLUSIVE");
            session.execute("ROLLBACK");
            // With an empty WAL, a crash between moving the file and its WAL loses no commit.
            session.execute("PRAGMA wal_checkpoint(TRUNCATE)");
        } catch (SQLException e) {
            if (!isCorruptFile(e)) {
                throw e;
            }
        }
    }

    public static boolean isCorruptFile(SQLException e) {
        int code = e.getErrorCode() & 0xff;
        return code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    }

    public static boolean hasTable(JdbcSession session, String name) throws SQLException {
        return session.queryLong("SELECT count(*) FROM sqlite_master WHERE name = ?", name) > 0;
    }
}
