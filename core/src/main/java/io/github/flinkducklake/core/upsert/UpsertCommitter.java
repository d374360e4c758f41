package io.github.flinkducklake.core.upsert;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.commit.TableChange;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.RetryPolicy;
import io.github.flinkducklake.core.write.ChangelogAdapter;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates the upsert changes of one table, and keeps its {@link KeyIndex} between commits. */
public final class UpsertCommitter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(UpsertCommitter.class);

    /** Maintenance may delete a file after a refresh has listed it. */
    private static final RetryPolicy FILE_READ_RETRY =
            RetryPolicy.fixedDelay(Duration.ZERO).withMaxAttempts(3);

    /** The index's size on disk, its slot count, and the duration of its last build. */
    public record KeyIndexMetrics(long sizeBytes, long keyCount, long buildMillis) {}

    private final LakeContext context;
    private final List<String> keyNames;
    private final KeyPrecision precision;
    private @Nullable KeyIndex index;
    private boolean isReadingFiles;
    private long buildMillis;
    private volatile KeyIndexMetrics metrics = new KeyIndexMetrics(0, 0, 0);

    public UpsertCommitter(LakeContext context, List<String> keyNames, KeyPrecision precision) {
        this.context = context;
        this.keyNames = keyNames;
        this.precision = precision;
    }

    public KeyIndexMetrics getIndexMetrics() {
        return metrics;
    }

    /**
     * Returns the change that applies {@code changes} in their order.
     *
     * @param commitInfo describes a flush, if the change needs one
     */
    public TableChange newChange(
            List<TableWriteResult> changes,
            long maxInlinedRows,
            CommitInfo commitInfo,
            PendingFileName prefix) {
        var reader = new ChangelogReader(context, changes);
        return new UpsertChange(reader, this, maxInlinedRows, commitInfo, prefix);
    }

    /** Returns the last row of each key that is not deleted, as files for an empty table. */
    public TableWriteResult collapse(
            List<TableWriteResult> changes, Table table, PendingFileName prefix)
            throws IOException {
        var reader = new ChangelogReader(context, changes);
        List<Column> key = ChangelogAdapter.getKeyColumns(table, keyNames);
        try (var empty = new KeyIndex(context.duckDb(), table.uuid(), key, precision)) {
            var writer =
                    new UpsertRowWriter(reader, empty, KeyLookupResult.of(reader, empty), table);
            writer.writeFiles(prefix);
            return new TableWriteResult(writer.table, writer.getFiles(), List.of());
        }
    }

    /** Deletes the files of committed {@code changes}, which a restore skips without reading. */
    public void deleteChangeFiles(List<TableWriteResult> changes) throws IOException {
        for (TableWriteResult result : changes) {
            context.deleteFiles(result.table(), result.files());
        }
    }

    /** Refreshes the index without the write lock. Returns empty if the table was dropped. */
    Optional<KeyIndexRefresh> refreshIndex(List<TableWriteResult> changes) throws IOException {
        return FILE_READ_RETRY.call(
                "refresh the key index",
                e -> isReadingFiles && e instanceof IOException,
                () -> {
                    long start = System.nanoTime();
                    isReadingFiles = false;
                    var refresh = context.catalog().read(t -> planRefresh(t, changes));
                    isReadingFiles = true;
                    if (refresh.isPresent()) {
                        applyRefresh(refresh.get(), start);
                    }
                    return refresh;
                });
    }

    private Optional<KeyIndexRefresh> planRefresh(
            CatalogTransaction transaction, List<TableWriteResult> changes)
            throws SQLException, IOException {
        TableState state = null;
        for (TableWriteResult result : changes) {
            state = transaction.getTableStore().find(result.table().uuid()).orElse(null);
            if (state == null) {
                return Optional.empty();
            }
        }
        KeyIndex current = getOrCreateIndex(requireNonNull(state).table(), changes.get(0).table());
        long snapshotId = transaction.getSnapshotStore().getLatestId();
        var refresh = new KeyIndexRefresh(transaction, state, current, snapshotId);
        if (refresh.requiresRebuild()) {
            close();
            return planRefresh(transaction, changes);
        }
        return Optional.of(refresh);
    }

    private void applyRefresh(KeyIndexRefresh refresh, long startNanos) throws IOException {
        boolean isBuild = refresh.index.getSlotCount() == 0 && refresh.countRowsToRead() > 0;
        try {
            refresh.apply(context);
        } catch (IOException e) {
            close();
            throw e;
        }
        if (isBuild) {
            buildMillis = (System.nanoTime() - startNanos) / 1_000_000;
            updateMetrics();
            LOG.info("Built the key index of {}: {}", refresh.state.table().name(), metrics);
        }
    }

    void updateMetrics() throws IOException {
        KeyIndex current = requireNonNull(index);
        metrics = new KeyIndexMetrics(current.getSizeBytes(), current.getSlotCount(), buildMillis);
    }

    /** A key of another type has another encoding, so it needs a new index. */
    private KeyIndex getOrCreateIndex(Table table, Table writtenTable) throws IOException {
        List<Column> key = new ArrayList<>();
        for (Column written : ChangelogAdapter.getKeyColumns(writtenTable, keyNames)) {
            Optional<Column> column = Column.find(table.columns(), written.id());
            if (column.isEmpty()) {
                throw new ValidationException(
                        "Column '%s' of the primary key was dropped from DuckLake table %s, so"
                            + " changes no longer find their rows. Start a job with another key.",
                        written.name(), table.name());
            }
            key.add(column.get());
        }
        if (index == null
                || !index.tableUuid.equals(table.uuid())
                || !Column.haveSameSchema(index.keyColumns, key)) {
            close();
            index = new KeyIndex(context.duckDb(), table.uuid(), key, precision);
        }
        return index;
    }

    /** Drops the index. The next commit builds it again. */
    @Override
    public void close() throws IOException {
        KeyIndex closed = index;
        index = null;
        if (closed != null) {
            closed.close();
        }
    }
}
