package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.catalog.store.TableCache;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Snapshot;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The snapshot that a transaction is creating: its id counters and its declared changes. It can
 * contain changes of any number of tables, which share one new schema version.
 */
public final class PendingSnapshot {
    private static final String COUNTERS = "schema_version, next_catalog_id, next_file_id";
    private static final String RESERVE_SQL =
            """
            INSERT INTO ducklake_snapshot (snapshot_id, %1$s) SELECT snapshot_id + 1, %1$s
            FROM ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1 RETURNING snapshot_id, %1$s\
            """
                    .formatted(COUNTERS);

    /** The tokens by which DuckDB detects conflicts. It fails on a token that it does not know. */
    public enum ChangeType {
        FILES_ADDED("inserted_into_table"),
        ROWS_INLINED("inlined_insert"),
        ROWS_FLUSHED("inline_flush"),
        FILES_MERGED("merge_adjacent"),
        FILES_REWRITTEN("rewrite_delete"),
        FILE_ROWS_DELETED("deleted_from_table"),
        DELETES_INLINED("inlined_delete"),
        TABLE_ALTERED("altered_table"),
        TABLE_DROPPED("dropped_table"),
        VIEW_DROPPED("dropped_view"),
        SCALAR_MACRO_DROPPED("dropped_scalar_macro"),
        TABLE_MACRO_DROPPED("dropped_table_macro"),
        SCHEMA_DROPPED("dropped_schema");

        private final String token;

        ChangeType(String token) {
            this.token = token;
        }

        public boolean isDeclaredIn(Snapshot snapshot, long objectId) {
            return ("," + snapshot.changes() + ",").contains("," + token + ":" + objectId + ",");
        }
    }

    private final JdbcSession session;
    private final CommitInfo info;
    private final TableCache cache;
    private final long id;
    private final long previousSchemaVersion;
    private final Set<String> changes = new LinkedHashSet<>();
    private final long firstFileId;
    private long schemaVersion;
    private long nextCatalogId;
    private long nextFileId;

    private PendingSnapshot(JdbcSession session, CommitInfo info, TableCache cache, ResultSet row)
            throws SQLException {
        this.session = session;
        this.info = info;
        this.cache = cache;
        this.id = row.getLong(1);
        this.previousSchemaVersion = row.getLong(2);
        this.schemaVersion = previousSchemaVersion;
        this.nextCatalogId = row.getLong(3);
        this.firstFileId = row.getLong(4);
        this.nextFileId = firstFileId;
    }

    /**
     * Inserts the next snapshot's row. Every DuckLake writer must insert the same primary key, so
     * the row locks out all other writers until this transaction ends.
     */
    static PendingSnapshot reserve(JdbcSession session, CommitInfo info, TableCache cache)
            throws SQLException {
        return session.queryOne(RESERVE_SQL, row -> new PendingSnapshot(session, info, cache, row));
    }

    /** Inserts the first snapshot of a new lake. */
    static PendingSnapshot createInitial(JdbcSession session, long id) throws SQLException {
        var info = CommitInfo.EMPTY;
        String sql =
                "INSERT INTO ducklake_snapshot (snapshot_id) VALUES (?) RETURNING snapshot_id, 0,"
                        + " 0, 0";
        return session.queryOne(
                sql, row -> new PendingSnapshot(session, info, new TableCache(), row), id);
    }

    public long id() {
        return id;
    }

    long getSchemaVersion() {
        return schemaVersion;
    }

    /** Advances the version, once per snapshot, by which attached DuckDB readers cache tables. */
    public void advanceSchemaVersion() {
        schemaVersion = previousSchemaVersion + 1;
    }

    /** Invalidates the cached definition of a table, and returns the new schema version. */
    public long markTableChanged(long tableId) {
        advanceSchemaVersion();
        cache.invalidate(tableId, schemaVersion);
        return schemaVersion;
    }

    public long getFirstFileId() {
        return firstFileId;
    }

    public long allocateCatalogId() {
        return nextCatalogId++;
    }

    /** Also makes attached DuckDB readers reload table statistics, which they cache by this id. */
    public long allocateFileId() {
        return nextFileId++;
    }

    public void declareChange(ChangeType change, long objectId) {
        changes.add(change.token + ":" + objectId);
    }

    /**
     * Declares a flush in addition to {@code change}. DuckDB's inlined deletes conflict with a
     * flush but not with a compaction, after which they would be lost.
     */
    public void declareCompaction(ChangeType change, long tableId) {
        declareChange(change, tableId);
        declareChange(ChangeType.ROWS_FLUSHED, tableId);
    }

    public void declareCreated(String objectType, String quotedName) {
        changes.add("created_" + objectType + ":" + quotedName);
    }

    /** Sets {@code end_snapshot} on the live rows of {@code ducklake_<table>} with that id. */
    public void endLiveRows(String table, String idColumn, long objectId) throws SQLException {
        String set = " SET end_snapshot = ? WHERE " + idColumn + " = ? AND end_snapshot IS NULL";
        session.update("UPDATE ducklake_" + table + set, id, objectId);
    }

    void complete() throws SQLException {
        String sql =
                "UPDATE ducklake_snapshot SET snapshot_time = ?, schema_version = ?,"
                        + " next_catalog_id = ?, next_file_id = ? WHERE snapshot_id = ?";
        session.update(sql, Instant.now(), schemaVersion, nextCatalogId, nextFileId, id);
        String columns = "snapshot_id, changes_made, author, commit_message, commit_extra_info";
        String tokens = String.join(",", changes);
        session.insertInto("ducklake_snapshot_changes", columns)
                .values(id, tokens, info.author(), info.message(), info.extraInfo());
    }
}
