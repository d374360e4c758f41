package io.github.flinkducklake.core.upsert;

import static io.github.flinkducklake.core.upsert.RowLocationFile.NONE;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.io.TempFileProvider;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.upsert.RowLocationFile.Entry;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Maps each primary key of one table to the locations of its rows. It is a cache on local disk,
 * which {@link KeyIndexRefresh} fills. An entry is valid only while its file is live and its
 * position is not deleted, so removing a file does not touch its entries.
 */
final class KeyIndex implements AutoCloseable {
    static final long UNKNOWN_SNAPSHOT = -1;

    private static final int MAX_CHUNK_KEYS = 1 << 19;
    private static final int MAX_CHUNK_BYTES = 16 << 20;

    /** A live data file, or all inlined rows if {@code file} is null. */
    static final class IndexedFile {
        final int id;
        @Nullable DataFileEntry file;

        /** The deletes of other writers. This writer's deletes overwrite the entry instead. */
        RoaringBitmap deletedPositions = new RoaringBitmap();

        /** Deleted rows never become live again, so an equal count means equal rows. */
        long liveRowCount;

        private IndexedFile(int id, @Nullable DataFileEntry file) {
            this.id = id;
            this.file = file;
        }
    }

    /** The live rows of some keys. */
    record RowLocations(Map<DataFileEntry, int[]> positionsByFile, List<Long> inlinedRowIds) {
        long count() {
            return inlinedRowIds.size()
                    + positionsByFile.values().stream().mapToLong(rows -> rows.length).sum();
        }
    }

    final UUID tableUuid;
    final List<Column> keyColumns;
    private final KeyPrecision precision;
    private final RowLocationFile slots;
    private final KeyDictionary keys;
    private final Map<Integer, IndexedFile> filesById = new HashMap<>();
    private int lastFileId;
    private IndexedFile inlined = addFile(null);

    /** The snapshot whose rows the index has, or {@link #UNKNOWN_SNAPSHOT}. */
    long snapshotId = UNKNOWN_SNAPSHOT;

    /** Increases whenever a refresh finds rows that other writers have added or deleted. */
    long revision;

    KeyIndex(TempFileProvider tempFiles, UUID tableUuid, List<Column> key, KeyPrecision precision)
            throws IOException {
        this.tableUuid = tableUuid;
        this.keyColumns = key;
        this.precision = precision;
        this.slots = new RowLocationFile(tempFiles.newTempFile());
        try {
            this.keys = new KeyDictionary(tempFiles.newTempFile());
        } catch (IOException | RuntimeException e) {
            slots.close();
            throw e;
        }
    }

    /** Returns the leading key columns of {@code rows}, at the precision of the index. */
    List<ColumnVector> getKeyVectors(RowBatch rows) {
        return precision.truncate(rows.getVectors().subList(0, keyColumns.size()));
    }

    static boolean isFullChunk(SerializedKeyBatch keys) {
        return keys.size() >= MAX_CHUNK_KEYS || keys.getByteSize() >= MAX_CHUNK_BYTES;
    }

    int[] getOrAllocateSlots(SerializedKeyBatch chunk) throws IOException {
        return keys.getOrAllocateSlots(chunk, slots);
    }

    IndexedFile addFile(@Nullable DataFileEntry file) {
        var indexed = new IndexedFile(++lastFileId, file);
        filesById.put(indexed.id, indexed);
        return indexed;
    }

    void removeFile(IndexedFile file) {
        filesById.remove(file.id);
    }

    List<IndexedFile> listFiles() {
        return filesById.values().stream().filter(indexed -> indexed.file != null).toList();
    }

    IndexedFile getInlinedRows() {
        return inlined;
    }

    void clearInlinedRows() {
        removeFile(inlined);
        inlined = addFile(null);
    }

    private @Nullable IndexedFile findLiveFile(Entry entry) {
        IndexedFile file = filesById.get(entry.fileId());
        return file == null || file.deletedPositions.contains(entry.position()) ? null : file;
    }

    /** Adds a row of the key in {@code slot}, which keeps any live row that it has. */
    void addRow(int slot, IndexedFile file, int position, long rowId) throws IOException {
        file.liveRowCount++;
        Entry old = slots.get(slot);
        var row = new Entry(file.id, position, rowId, old.nextSlot());
        if (findLiveFile(old) == null) {
            slots.set(slot, row);
            return;
        }
        int duplicateSlot = slots.allocate();
        slots.set(duplicateSlot, row);
        slots.set(slot, new Entry(old.fileId(), old.position(), old.rowId(), duplicateSlot));
    }

    /** Removes all rows of the keys in {@code keySlots}, after a commit has deleted them. */
    void removeRows(int[] keySlots) throws IOException {
        BiConsumer<IndexedFile, Entry> decrement = (file, entry) -> file.liveRowCount--;
        for (int slot : keySlots) {
            forEachLiveRow(slot, decrement);
            slots.set(slot, new Entry(NONE, 0, 0, NONE));
        }
    }

    /** Sets the row of a key that has none. */
    void setOnlyRow(int slot, IndexedFile file, int position, long rowId) throws IOException {
        file.liveRowCount++;
        slots.set(slot, new Entry(file.id, position, rowId, NONE));
    }

    /** Returns the id of a live row of the key in {@code slot}, or -1. */
    long findRowId(int slot) throws IOException {
        for (int current = slot; current != NONE; ) {
            Entry entry = slots.get(current);
            if (findLiveFile(entry) != null) {
                return entry.rowId();
            }
            current = entry.nextSlot();
        }
        return -1;
    }

    RowLocations locateRows(int[] sortedSlots) throws IOException {
        Map<IndexedFile, IntStream.Builder> positions = new LinkedHashMap<>();
        List<Long> inlinedRowIds = new ArrayList<>();
        BiConsumer<IndexedFile, Entry> collect =
                (indexed, entry) -> {
                    if (indexed.file == null) {
                        inlinedRowIds.add(entry.rowId());
                    } else {
                        positions
                                .computeIfAbsent(indexed, absent -> IntStream.builder())
                                .add(entry.position());
                    }
                };
        for (int slot : sortedSlots) {
            forEachLiveRow(slot, collect);
        }
        Map<DataFileEntry, int[]> byFile = new LinkedHashMap<>();
        positions.forEach((indexed, rows) ->
                byFile.put(requireNonNull(indexed.file), rows.build().toArray()));
        return new RowLocations(byFile, inlinedRowIds);
    }

    private void forEachLiveRow(int slot, BiConsumer<IndexedFile, Entry> consumer)
            throws IOException {
        for (int current = slot; current != NONE; ) {
            Entry entry = slots.get(current);
            IndexedFile file = findLiveFile(entry);
            if (file != null) {
                consumer.accept(file, entry);
            }
            current = entry.nextSlot();
        }
    }

    /** Counts every key that was ever looked up, and every additional row of a key. */
    long getSlotCount() {
        return slots.getSlotCount();
    }

    long getSizeBytes() throws IOException {
        return slots.getSizeBytes() + keys.getSizeBytes();
    }

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(slots, keys);
    }
}
