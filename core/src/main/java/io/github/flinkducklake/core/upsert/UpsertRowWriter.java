package io.github.flinkducklake.core.upsert;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.catalog.store.InlinedDataStore;
import io.github.flinkducklake.core.commit.RowAppender;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.partition.Partitioner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.PartitionedFanoutWriter;
import io.github.flinkducklake.core.write.SchemaAdapter;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PrimitiveIterator;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Writes the new rows of an upsert commit, inlined or as files, and adds them to the key index
 * afterwards. An updated row keeps its row id. Inserted rows get theirs at the commit, and so go to
 * separate files.
 */
final class UpsertRowWriter {
    /** Above this, row locations are not tracked, and the next refresh reads the files instead. */
    private static final long MAX_TRACKED_ROWS = 4_000_000;

    /** The files of either the updated or the inserted rows. */
    private static final class FileGroup {
        final Table table;

        /** By partition, the slot and row id of each row, in file order. */
        final Map<Partition, LongStream.Builder> entries = new HashMap<>();

        List<WrittenFile> files = List.of();

        FileGroup(Table table) {
            this.table = table;
        }

        LongStream.Builder getEntries(Partition partition) {
            return entries.computeIfAbsent(partition, absent -> LongStream.builder());
        }
    }

    /** Receives the effective upserts of one batch. {@code rowIds} is NULL for new keys. */
    private interface RowConsumer {
        void accept(RowBatch rows, int[] slots, ColumnVector rowIds) throws IOException;
    }

    final KeyIndex index;
    final KeyLookupResult lookup;
    final Table table;
    private final LakeContext context;
    private final ChangelogReader changes;
    private final FileGroup updated;
    private final FileGroup inserted;
    private List<RowBatch> inlinedBatches = List.of();
    private int[] inlinedSlots = {};
    private long[] inlinedRowIds = {};
    private List<DataFileEntry> addedFiles = List.of();
    private boolean tracksLocations = true;

    UpsertRowWriter(ChangelogReader changes, KeyIndex index, KeyLookupResult lookup, Table target) {
        this.context = changes.context();
        this.changes = changes;
        this.index = index;
        this.lookup = lookup;
        this.table = RowAppender.withWritableColumns(target);
        this.updated =
                new FileGroup(table.withColumns(Column.concat(table.columns(), Column.ROW_ID)));
        this.inserted = new FileGroup(table);
    }

    /** Buffers the rows for inlining. Returns false, with no effect, if a value prevents that. */
    boolean tryInline() throws IOException {
        List<RowBatch> batches = new ArrayList<>();
        IntStream.Builder allSlots = IntStream.builder();
        readUpserts((rows, slots, rowIds) -> {
            batches.add(rows.withVector(rowIds));
            Arrays.stream(slots).forEach(allSlots);
        });
        if (!batches.stream().allMatch(InlinedDataStore::canInline)) {
            return false;
        }
        inlinedBatches = batches;
        inlinedSlots = allSlots.build().toArray();
        return true;
    }

    void writeFiles(PendingFileName prefix) throws IOException {
        tracksLocations =
                lookup.upsertCount() <= MAX_TRACKED_ROWS && table.layout().sortFields().isEmpty();
        var partitioner = new Partitioner(table, context.duckDb());
        try (var updates = context.newFileWriter(updated.table, () -> prefix);
                var inserts = context.newFileWriter(table, () -> prefix)) {
            readUpserts((rows, slots, rowIds) -> {
                if (tracksLocations) {
                    trackLocations(partitioner.split(rows), slots, rowIds);
                }
                writeRows(updates, rows.withVector(rowIds), row -> !rowIds.isNull(row));
                writeRows(inserts, rows, rowIds::isNull);
            });
            updated.files = updates.finish();
            inserted.files = inserts.finish();
        }
    }

    private static void writeRows(
            PartitionedFanoutWriter writer, RowBatch rows, IntPredicate filter) throws IOException {
        int[] selected = IntStream.range(0, rows.getRowCount()).filter(filter).toArray();
        if (selected.length > 0) {
            writer.write(selectRows(rows, selected));
        }
    }

    private static RowBatch selectRows(RowBatch rows, int[] selected) {
        return selected.length == rows.getRowCount() ? rows : rows.selectRows(selected);
    }

    private void trackLocations(
            Map<Partition, int[]> partitions, int[] slots, ColumnVector rowIds) {
        partitions.forEach((partition, rows) -> {
            LongStream.Builder updates = updated.getEntries(partition);
            LongStream.Builder inserts = inserted.getEntries(partition);
            for (int row : rows) {
                (rowIds.isNull(row) ? inserts : updates).add(slots[row]).add(rowIds.getLong(row));
            }
        });
    }

    private void readUpserts(RowConsumer consumer) throws IOException {
        SchemaAdapter adapter = SchemaAdapter.forExistingRows(table, context.duckDb());
        var changeCount = new AtomicInteger();
        changes.read(
                table.columns(),
                batch -> {
                    int first = changeCount.getAndAdd(batch.getRowCount());
                    ColumnVector isDelete = batch.getVector(table.columns().size());
                    IntPredicate isUpsert =
                            row -> lookup.isEffective(first + row) && isDelete.getLong(row) == 0;
                    int[] rows = IntStream.range(0, batch.getRowCount()).filter(isUpsert).toArray();
                    int[] slots = Arrays.stream(rows).map(i -> lookup.slots()[first + i]).toArray();
                    var rowIds = new ColumnVector(Column.ROW_ID);
                    for (int row : rows) {
                        long id = lookup.rowIds()[first + row];
                        if (id < 0) {
                            rowIds.addNull();
                        } else {
                            rowIds.addLong(id);
                        }
                    }
                    if (rows.length > 0) {
                        consumer.accept(adapter.adapt(selectRows(batch, rows)), slots, rowIds);
                    }
                });
    }

    /** Returns whether the rows can be committed to the table in {@code state}. */
    boolean isCompatibleWith(TableState state) {
        return RowAppender.withWritableColumns(state.table()).columns().equals(table.columns())
                && state.table().getPartitionSpec().equals(table.getPartitionSpec())
                && (inlinedBatches.isEmpty()
                        || (state.inlinable() && state.canDeleteInlinedRows()));
    }

    long getInlinedRowCount() {
        return inlinedSlots.length;
    }

    List<WrittenFile> getFiles() {
        return Stream.concat(updated.files.stream(), inserted.files.stream()).toList();
    }

    /** Adds the rows to {@code snapshot}, and returns the number of those in files. */
    long register(CatalogTransaction transaction, PendingSnapshot snapshot, TableState state)
            throws SQLException {
        var appender = new RowAppender(transaction, snapshot);
        if (!inlinedBatches.isEmpty()) {
            inlinedRowIds = appender.inlineRows(state, inlinedBatches);
        }
        for (FileGroup group : List.of(updated, inserted)) {
            if (!group.files.isEmpty()) {
                var result = new TableWriteResult(group.table, group.files, List.of());
                appender.addFiles(state.table(), result);
            }
        }
        if (!getFiles().isEmpty()) {
            addedFiles = transaction.getFileReader().listAddedBy(snapshot, table);
        }
        return addedFiles.stream().mapToLong(DataFileEntry::rowCount).sum();
    }

    /** Replaces the old rows in the index with those that {@code snapshotId} has committed. */
    void updateIndex(long snapshotId) throws IOException {
        index.removeRows(lookup.getAffectedSlots());
        if (!tracksLocations) {
            index.snapshotId = KeyIndex.UNKNOWN_SNAPSHOT;
            return;
        }
        for (int i = 0; i < inlinedSlots.length; i++) {
            index.setOnlyRow(inlinedSlots[i], index.getInlinedRows(), 0, inlinedRowIds[i]);
        }
        Map<String, DataFileEntry> filesByLocation = new HashMap<>();
        addedFiles.forEach(file -> filesByLocation.put(file.location(), file));
        for (FileGroup group : List.of(updated, inserted)) {
            Map<Partition, PrimitiveIterator.OfLong> entries = new HashMap<>();
            group.entries.forEach((key, builder) -> entries.put(key, builder.build().iterator()));
            for (WrittenFile file : group.files) {
                indexFile(
                        requireNonNull(filesByLocation.get(table.location() + file.path())),
                        requireNonNull(entries.get(file.partition())));
            }
        }
        index.snapshotId = snapshotId;
    }

    private void indexFile(DataFileEntry file, PrimitiveIterator.OfLong entries)
            throws IOException {
        KeyIndex.IndexedFile indexedFile = index.addFile(file);
        int[] slots = new int[(int) file.rowCount()];
        long[] rowIds = new long[slots.length];
        for (int position = 0; position < slots.length; position++) {
            slots[position] = (int) entries.nextLong();
            long oldId = entries.nextLong();
            rowIds[position] = file.rowIdStart() == null ? oldId : file.rowIdStart() + position;
        }
        for (int position : RowLocationFile.sortIndexesByOffset(slots)) {
            index.setOnlyRow(slots[position], indexedFile, position, rowIds[position]);
        }
    }
}
