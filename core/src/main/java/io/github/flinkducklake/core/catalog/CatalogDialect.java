package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.InlinedRowCursor.SourceColumn;
import io.github.flinkducklake.core.exception.CatalogRestoredException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.ColumnVector;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Everything that differs between catalog databases. {@link CatalogUri#createDialect} creates one
 * instance for each {@link MetadataCatalog}.
 */
public interface CatalogDialect {
    /** How an inlined value is bound and read. */
    enum StorageEncoding {
        BOOLEAN,
        INTEGER,
        FLOAT,
        BYTES,
        TEXT
    }

    /** The SQL type and the encoding of one column of an inlined data table. */
    record InlinedType(String sql, StorageEncoding encoding) {}

    /** The column types of the metadata tables, other than BIGINT and VARCHAR. */
    record MetadataTypes(String booleanType, String uuidType, String timestampType) {}

    /** Opens a session that the caller closes. */
    interface ConnectionFactory {
        JdbcSession connect() throws SQLException;
    }

    /** Returns whether the database runs in this process, on a local file. */
    boolean isEmbedded();

    /** Returns false if connecting would create the database. */
    boolean databaseExists();

    /** Connects for reading. SQLite creates a missing file: check {@link #databaseExists} first. */
    JdbcSession connectToInspect() throws SQLException;

    /** Connects for writing. A caller other than a restore must hold a {@link WriterLease}. */
    JdbcSession connectToWrite() throws SQLException;

    /** Returns equal keys for dialects that may share connections, or empty if none may. */
    default Optional<Object> getPoolKey(boolean forWriting) throws SQLException, IOException {
        return Optional.empty();
    }

    /** Returns a key that is equal for dialects that may share a {@link WriterLease}. */
    Object getLeaseKey();

    /** Creates the store of the writer lease, without performing I/O. */
    WriterLeaseStore createLeaseStore();

    /** Throws a {@code LakeException} if this database cannot store every commit. */
    default void checkWritable(JdbcSession session) throws SQLException {}

    /**
     * Begins a read transaction with snapshot isolation.
     *
     * @param epoch the epoch that a writer expects, or null
     * @throws CatalogRestoredException if the catalog has another epoch
     */
    void beginRead(JdbcSession session, @Nullable UUID epoch) throws SQLException, IOException;

    /** Begins a transaction under the catalog's write lock. Otherwise as {@link #beginRead}. */
    void beginWrite(JdbcSession session, @Nullable UUID epoch) throws SQLException, IOException;

    default void commit(JdbcSession session) throws SQLException {
        session.getConnection().commit();
    }

    default void rollback(JdbcSession session) throws SQLException {
        session.getConnection().rollback();
    }

    /** Returns whether a retry may succeed, as after lock contention or a lost connection. */
    boolean isTransient(SQLException e);

    /** Returns whether the other open connections to the database are probably unusable too. */
    default boolean isServerLost(SQLException e) {
        return false;
    }

    /** Returns whether the catalog is corrupt, or lacks a table or a column. */
    boolean isCorruption(SQLException e);

    /** Returns whether {@link #setReplicaIdentities} corrects the failure {@code e}. */
    default boolean isReplicaIdentityMissing(SQLException e) {
        return false;
    }

    /** Makes the tables writable under logical replication. No transaction may be open. */
    default void setReplicaIdentities(JdbcSession session) throws SQLException {}

    boolean hasTable(JdbcSession session, String name) throws SQLException;

    /** Creates a catalog table. {@code name} must be valid without quotes. */
    default void createTable(JdbcSession session, String name, String definition)
            throws SQLException {
        session.execute("CREATE TABLE " + name + " (" + definition + ")");
    }

    /** Grants the privileges of the table {@code template} on the new {@code table}. */
    default void copyPrivileges(JdbcSession session, String template, String table)
            throws SQLException {}

    /** Returns a table expression that expands a bound JSON array into the column {@code value}. */
    default String getJsonArrayTableSql() {
        return "json_each(?)";
    }

    /** Creates what must exist before the first metadata table, such as the schema. */
    default void prepareNewLake(JdbcSession session) throws SQLException {}

    default MetadataTypes getMetadataTypes() {
        return new MetadataTypes("BOOLEAN", "UUID", "TIMESTAMPTZ");
    }

    InlinedType getInlinedType(Column column);

    /** Returns whether an inlined variant can be selected as text. */
    default boolean supportsVariantAsText() {
        return false;
    }

    /** Inserts the rows of {@code vectors}. {@code table} and {@code columnList} must be quoted. */
    default void insertInlinedRows(
            JdbcSession session, String table, String columnList, List<ColumnVector> vectors)
            throws SQLException {
        String sql = JdbcSession.buildInsertSql(table, columnList, vectors.size());
        InlinedColumnMapping.insertRows(session.prepare(sql), vectors, this);
    }

    /** Returns whether this database can store a table of {@code columns} that DuckDB can read. */
    boolean canInlineColumns(List<Column> columns);

    /** Opens a cursor over the inlined rows that {@code fromClause} selects, in insertion order. */
    InlinedRowCursor selectInlinedRows(
            JdbcSession session, List<SourceColumn> columns, String fromClause) throws SQLException;

    /** Deletes the {@code rowCount} inlined rows of {@code table} that meet {@code condition}. */
    default void deleteInlinedRows(
            JdbcSession session, String table, String condition, long rowCount)
            throws SQLException {
        session.execute("DELETE FROM " + SqlQuoting.quoteIdentifier(table) + " WHERE " + condition);
    }

    /** Prepares a new table of inlined deletes for reading them by file and snapshot. */
    default void indexInlinedDeletes(JdbcSession session, String table) throws SQLException {}

    /** Returns the strategy by which flushes and merges replace rows and files. */
    default FileReplacementStrategy getReplacementStrategy() {
        return FileReplacementStrategy.SINGLE_PHASE;
    }

    long getSizeBytes(JdbcSession session) throws SQLException;

    /** Writes a consistent backup to the empty file {@code target}, outside any transaction. */
    void writeBackup(JdbcSession session, Path target) throws SQLException, IOException;

    /** Replaces the catalog atomically. Fails if a writer or a reader has it open. */
    void replaceCatalog(RestoreContext context) throws SQLException, IOException;
}
