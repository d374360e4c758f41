package io.github.flinkducklake.core.upsert;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.exception.ValidationException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The row location of each slot: an array in a temporary file, with a bounded page cache. Unlike a
 * key, a location changes with every update, which is far faster in an array than in a tree.
 */
final class RowLocationFile implements AutoCloseable {
    /** No slot, or no file. It is 0 because a new page is all zeros. */
    static final int NONE = 0;

    private static final int POSITION_OFFSET = 4;
    private static final int ROW_ID_OFFSET = 8;
    private static final int NEXT_SLOT_OFFSET = 16;
    private static final int ENTRY_BYTES = 20;
    private static final int PAGE_ENTRIES = 204;
    private static final int PAGE_BYTES = 4_096;
    private static final int CACHED_PAGES = 8_192;

    private static final int MAX_PENDING_ENTRIES = 1 << 18;

    /**
     * The location of one row.
     *
     * @param fileId the {@link KeyIndex.IndexedFile#id} of its file, or of the inlined rows
     * @param nextSlot the slot of a further row with the same key
     */
    record Entry(int fileId, int position, long rowId, int nextSlot) {}

    private static final class Page {
        final byte[] array = new byte[PAGE_BYTES];
        final ByteBuffer bytes = ByteBuffer.wrap(array).order(ByteOrder.nativeOrder());
        int pageIndex = -1;
        boolean dirty;
    }

    private final FileChannel file;
    private final @Nullable Page[] cache = new Page[CACHED_PAGES];
    private final Map<Integer, Entry> pending = new HashMap<>();
    private int nextFreeSlot = 1;
    private int lastSetSlot;

    RowLocationFile(Path path) throws IOException {
        file = FileChannel.open(path, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
    }

    int allocate() {
        if (nextFreeSlot == Integer.MAX_VALUE) {
            throw new ValidationException(
                    "The table has more than two billion keys, which one sink cannot upsert. Split"
                            + " it into several tables.");
        }
        return nextFreeSlot++;
    }

    int getSlotCount() {
        return nextFreeSlot - 1;
    }

    long getSizeBytes() {
        return (nextFreeSlot / PAGE_ENTRIES + 1L) * PAGE_BYTES;
    }

    private Page getPage(int slot) throws IOException {
        int pageIndex = slot / PAGE_ENTRIES;
        Page page = cache[pageIndex % CACHED_PAGES];
        if (page == null) {
            page = new Page();
            cache[pageIndex % CACHED_PAGES] = page;
        }
        if (page.pageIndex != pageIndex) {
            loadPage(page, pageIndex);
        }
        return page;
    }

    private void loadPage(Page page, int pageIndex) throws IOException {
        ByteBuffer bytes = page.bytes;
        for (bytes.clear(); page.dirty && bytes.hasRemaining(); ) {
            file.write(bytes, (long) page.pageIndex * PAGE_BYTES + bytes.position());
        }
        page.dirty = false;
        page.pageIndex = pageIndex;
        bytes.clear();
        int readBytes = 0;
        while (bytes.hasRemaining() && readBytes >= 0) {
            readBytes = file.read(bytes, (long) pageIndex * PAGE_BYTES + bytes.position());
        }
        Arrays.fill(page.array, bytes.position(), PAGE_BYTES, (byte) 0);
    }

    private static int getOffset(int slot) {
        return slot % PAGE_ENTRIES * ENTRY_BYTES;
    }

    Entry get(int slot) throws IOException {
        Entry pendingEntry = pending.isEmpty() ? null : pending.get(slot);
        if (pendingEntry != null) {
            return pendingEntry;
        }
        ByteBuffer bytes = getPage(slot).bytes;
        int offset = getOffset(slot);
        return new Entry(
                bytes.getInt(offset),
                bytes.getInt(offset + POSITION_OFFSET),
                bytes.getLong(offset + ROW_ID_OFFSET),
                bytes.getInt(offset + NEXT_SLOT_OFFSET));
    }

    /** Buffers an isolated entry, since writing a page costs many times more than reading one. */
    void set(int slot, Entry entry) throws IOException {
        boolean isIsolated =
                Math.abs(slot - lastSetSlot) > 2 * PAGE_ENTRIES
                        && nextFreeSlot > CACHED_PAGES * PAGE_ENTRIES;
        lastSetSlot = slot;
        if (!isIsolated && (pending.isEmpty() || !pending.containsKey(slot))) {
            write(slot, entry);
        } else if (pending.put(slot, entry) == null && pending.size() >= MAX_PENDING_ENTRIES) {
            for (int pendingSlot :
                    pending.keySet().stream().mapToInt(Integer::intValue).sorted().toArray()) {
                write(pendingSlot, requireNonNull(pending.get(pendingSlot)));
            }
            pending.clear();
        }
    }

    private void write(int slot, Entry entry) throws IOException {
        Page page = getPage(slot);
        int offset = getOffset(slot);
        page.bytes
                .putInt(offset, entry.fileId)
                .putInt(offset + POSITION_OFFSET, entry.position)
                .putLong(offset + ROW_ID_OFFSET, entry.rowId)
                .putInt(offset + NEXT_SLOT_OFFSET, entry.nextSlot);
        page.dirty = true;
    }

    /**
     * Returns the indexes of {@code slots} in approximate file order, which reduces cache misses.
     * The sort is stable.
     */
    static int[] sortIndexesByOffset(int[] slots) {
        int maxSlot = Arrays.stream(slots).max().orElse(0);
        int bucketWidth = Math.max(PAGE_ENTRIES, maxSlot / (slots.length + 1));
        int[] bucketStarts = new int[maxSlot / bucketWidth + 2];
        for (int slot : slots) {
            bucketStarts[slot / bucketWidth + 1]++;
        }
        for (int i = 1; i < bucketStarts.length; i++) {
            bucketStarts[i] += bucketStarts[i - 1];
        }
        int[] order = new int[slots.length];
        for (int i = 0; i < slots.length; i++) {
            order[bucketStarts[slots[i] / bucketWidth]++] = i;
        }
        return order;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
