package io.github.flinkducklake.core.catalog;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.store.ColumnStore;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore;
import io.github.flinkducklake.core.catalog.store.ExpiredMetadataCleaner;
import io.github.flinkducklake.core.catalog.store.FileEntryReader;
import io.github.flinkducklake.core.catalog.store.FileEntryRemover;
import io.github.flinkducklake.core.catalog.store.FileEntryWriter;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.catalog.store.InlinedDeleteStore;
import io.github.flinkducklake.core.catalog.store.InlinedTableStore;
import io.github.flinkducklake.core.catalog.store.LakeMetadata;
import io.github.flinkducklake.core.catalog.store.MaintenanceLeaseStore;
import io.github.flinkducklake.core.catalog.store.PendingDeleteFlushStore;
import io.github.flinkducklake.core.catalog.store.PendingReplacementStore;
import io.github.flinkducklake.core.catalog.store.RowDeleteStore;
import io.github.flinkducklake.core.catalog.store.ScheduledDeletionStore;
import io.github.flinkducklake.core.catalog.store.SchemaStore;
import io.github.flinkducklake.core.catalog.store.SnapshotStore;
import io.github.flinkducklake.core.catalog.store.TableCreator;
import io.github.flinkducklake.core.catalog.store.TableEditor;
import io.github.flinkducklake.core.catalog.store.TableLayoutStore;
import io.github.flinkducklake.core.catalog.store.TableStatisticsStore;
import io.github.flinkducklake.core.catalog.store.TableStore;
import io.github.flinkducklake.core.catalog.store.TagStore;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.Table;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One transaction on the catalog. The stores that it returns are valid until it ends. */
public final class CatalogTransaction {
    private final JdbcSession session;
    private final MetadataCatalog catalog;
    private final CatalogDialect dialect;
    private @Nullable LakeMetadata metadata;
    private @Nullable PendingSnapshot snapshot;
    private boolean discarded;

    CatalogTransaction(MetadataCatalog catalog, JdbcSession session) {
        this.session = session;
        this.catalog = catalog;
        this.dialect = catalog.dialect;
    }

    public JdbcSession getSession() {
        return session;
    }

    public CatalogInitializer getInitializer() {
        return new CatalogInitializer(session, dialect);
    }

    public CatalogValidator getValidator() {
        return new CatalogValidator(session);
    }

    /** Also checks the format version, because a lake can be migrated while a job is running. */
    public LakeMetadata getMetadata() throws SQLException {
        if (metadata == null) {
            metadata = new LakeMetadata(session, catalog.getUri(), catalog.dataPathResolver);
        }
        return metadata;
    }

    /** Reserves the next snapshot. Call it before reading the state that the snapshot changes. */
    public PendingSnapshot beginSnapshot(CommitInfo commitInfo) throws SQLException {
        snapshot = PendingSnapshot.reserve(session, commitInfo, catalog.cache);
        getMetadata();
        catalog.cache.validateFor(snapshot.getSchemaVersion(), getFormat());
        return snapshot;
    }

    public FormatVersion getFormat() throws SQLException {
        return session.getFormat();
    }

    /** Returns whether a flush or merge can replace its inputs in one phase. */
    public boolean isolatesReaders() throws SQLException {
        return !getReplacementStrategy().isTwoPhase(getFormat());
    }

    public FileReplacementStrategy getReplacementStrategy() {
        return dialect.getReplacementStrategy();
    }

    public TableStore getTableStore() throws SQLException {
        LakeMetadata current = getMetadata();
        if (snapshot == null) {
            catalog.cache.validateFor(getSnapshotStore().getLatestSchemaVersion(), getFormat());
        }
        return new TableStore(session, current, getInlinedTableStore(), catalog.cache);
    }

    public TableCreator getTableCreator() {
        return new TableCreator(session, getInlinedTableStore());
    }

    public TableEditor getTableEditor() {
        return new TableEditor(session, getInlinedTableStore());
    }

    public SchemaStore getSchemaStore() {
        return new SchemaStore(session);
    }

    public TagStore getTagStore() {
        return new TagStore(session);
    }

    public RowDeleteStore getRowDeleteStore() throws SQLException {
        return new RowDeleteStore(session, dialect, getScheduledDeletionStore());
    }

    public InlinedTableStore getInlinedTableStore() {
        return new InlinedTableStore(session, dialect);
    }

    public InlinedDataStore getInlinedDataStore() throws SQLException {
        return new InlinedDataStore(session, dialect, getFormat());
    }

    /** The number of a table's inlined rows, and of those that have an end snapshot. */
    public record InlinedRowCount(long rowCount, long deletedCount) {
        public long getLiveCount() {
            return rowCount - deletedCount;
        }
    }

    public InlinedRowCount countInlinedRows(Table table) throws SQLException {
        long rowCount = 0;
        long deletedCount = 0;
        for (var inlined : getInlinedTableStore().listTables(table.id())) {
            var range = new InlinedDataStore.Range(inlined.name(), 0, Long.MAX_VALUE);
            InlinedDataStore.Count count = getInlinedDataStore().countRows(range);
            rowCount += count.rowCount();
            deletedCount += count.deletedCount();
        }
        return new InlinedRowCount(rowCount, deletedCount);
    }

    public FileEntryWriter getFileWriter() {
        return new FileEntryWriter(session);
    }

    public FileEntryReader getFileReader() {
        return new FileEntryReader(session, dialect);
    }

    /** Lists every data and delete file that some snapshot contains. */
    public List<FileEntryReader.FileReference> listFileReferences() throws SQLException {
        return getFileReader().listReferences(getTableStore().listLocations());
    }

    public InlinedDeleteStore getInlinedDeleteStore(long tableId) throws SQLException {
        return new InlinedDeleteStore(session, dialect, tableId);
    }

    public FileEntryRemover getFileRemover() throws SQLException {
        return new FileEntryRemover(session, dialect, getScheduledDeletionStore());
    }

    public ScheduledDeletionStore getScheduledDeletionStore() throws SQLException {
        return new ScheduledDeletionStore(session, getMetadata().getDataPath());
    }

    public ExpiredMetadataCleaner getMetadataCleaner() throws SQLException {
        return new ExpiredMetadataCleaner(session, getFileRemover(), getInlinedTableStore());
    }

    public SnapshotStore getSnapshotStore() {
        return new SnapshotStore(session);
    }

    public TableLayoutStore getLayoutStore() {
        return new TableLayoutStore(session);
    }

    public ColumnStore getColumnStore() {
        return new ColumnStore(session);
    }

    public MaintenanceLeaseStore getLeaseStore() {
        return new MaintenanceLeaseStore(session);
    }

    public PendingDeleteFlushStore getPendingDeleteFlushStore() throws SQLException {
        return new PendingDeleteFlushStore(session, dialect, getFileRemover());
    }

    /** Sets {@code option} at {@code scope}. A null {@code value} removes it. */
    public void setOption(LakeMetadata.Scope scope, LakeOption option, @Nullable String value)
            throws SQLException {
        LakeMetadata.setValue(session, scope, option.getKey(), value);
        metadata = null;
    }

    /** Sets a global key of {@code ducklake_metadata}. A null {@code value} removes the key. */
    public void setMetadata(String key, @Nullable String value) throws SQLException {
        LakeMetadata.setValue(session, LakeMetadata.Scope.LAKE, key, value);
        metadata = null;
    }

    public TableStatisticsStore getStatisticsStore() {
        return new TableStatisticsStore(session);
    }

    public CommitMarkerStore getMarkerStore() {
        return new CommitMarkerStore(session);
    }

    public PendingReplacementStore getPendingReplacementStore() {
        return new PendingReplacementStore(session);
    }

    /** Returns the ids of the data files that are part of a pending two-phase replacement. */
    public Set<Long> listPendingFileIds(Table table) throws SQLException {
        return getReplacementStrategy().listPendingFileIds(this, table);
    }

    /** Deletes the pending snapshot. The transaction's other changes are still committed. */
    public void cancelSnapshot() throws SQLException {
        getSnapshotStore().delete(List.of(requireNonNull(snapshot).id()));
        snapshot = null;
        catalog.cache.clear();
    }

    /** Marks this transaction for rollback. */
    public void discard() {
        discarded = true;
    }

    /** Completes the pending snapshot. Returns false if the transaction must be rolled back. */
    boolean prepareCommit() throws SQLException {
        if (snapshot != null && !discarded) {
            snapshot.complete();
        }
        return !discarded;
    }
}
