package io.github.flinkducklake.core.upsert;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * Assigns each key a permanent number, its slot. A temporary SQLite database stores the complete
 * keys, so there are no hash collisions. Each of its rows has a {@link KeyBlock}, because one call
 * into SQLite costs as much as comparing hundreds of keys.
 */
final class KeyDictionary implements AutoCloseable {
    private static final int CACHE_KIB = 64 << 10;
    private static final int MAX_UNWRITTEN_BLOCKS = 4_096;
    private static final String SELECT_BLOCK =
            "SELECT rowid, next, entries FROM blocks WHERE first <= ? ORDER BY first DESC LIMIT 1";
    private static final String SELECT_SIZE =
            "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()";

    /** A row of the database. {@code nextKey} is the first key of the next block, if any. */
    @SuppressWarnings("ArrayRecordComponent")
    private record BlockRow(long id, byte @Nullable [] nextKey, KeyBlock block) {
        boolean covers(SerializedKeyBatch keys, int index) {
            return nextKey == null || keys.compare(index, nextKey, 0, nextKey.length) < 0;
        }
    }

    private final Path path;
    private final Connection connection;
    private final FileChannel file;
    private final PreparedStatement select;
    private final PreparedStatement update;
    private final PreparedStatement insert;

    KeyDictionary(Path path) throws IOException {
        this.path = path;
        String url = "jdbc:sqlite:" + path.toUri() + "?jdbc.get_generated_keys=false";
        try {
            connection = JdbcDriverLoader.getSqliteDriver().connect(url, new Properties());
            try (var statement = connection.createStatement()) {
                statement.execute("PRAGMA journal_mode = OFF");
                statement.execute("PRAGMA synchronous = OFF");
                statement.execute("PRAGMA locking_mode = EXCLUSIVE");
                statement.execute("PRAGMA cache_size = -" + CACHE_KIB);
                connection.setAutoCommit(false);
                statement.execute(
                        "CREATE TABLE blocks (first BLOB PRIMARY KEY, next BLOB, entries BLOB)");
                statement.execute("INSERT INTO blocks VALUES (x'', NULL, NULL)");
            }
            // Unix unlinks the file at once, so that not even a killed process leaves it behind.
            file = FileChannel.open(path, StandardOpenOption.DELETE_ON_CLOSE);
            select = connection.prepareStatement(SELECT_BLOCK);
            String updateSql = "UPDATE blocks SET next = ?2, entries = ?3 WHERE rowid = ?1";
            update = connection.prepareStatement(updateSql);
            insert = connection.prepareStatement("INSERT INTO blocks VALUES (?, ?, ?)");
        } catch (SQLException e) {
            throw toIOException(e);
        }
    }

    /** Inside a catalog transaction, an {@link SQLException} would count as the catalog's. */
    private IOException toIOException(SQLException e) {
        return new IOException(
                "The key index in " + path.getParent() + " failed: " + e.getMessage(), e);
    }

    /** Returns the slot of each key. New keys get theirs from {@code slots}. */
    int[] getOrAllocateSlots(SerializedKeyBatch unsorted, RowLocationFile slots)
            throws IOException {
        int[] order = unsorted.sortIndexes();
        SerializedKeyBatch keys = unsorted.select(order);
        int[] keySlots = new int[order.length];
        int writtenBlockCount = 0;
        int slot = RowLocationFile.NONE;
        try {
            for (int index = 0; index < order.length; ) {
                BlockRow row = findBlock(keys.get(index));
                for (; index < order.length && row.covers(keys, index); index++) {
                    if (index == 0 || !keys.areEqual(index, index - 1)) {
                        slot = row.block.getOrAllocateSlot(keys, index, slots);
                    }
                    keySlots[order[index]] = slot;
                }
                writtenBlockCount += storeBlock(row);
            }
            // Later lookups would otherwise evict and write the dirty pages one by one.
            if (writtenBlockCount > MAX_UNWRITTEN_BLOCKS) {
                connection.commit();
            }
        } catch (SQLException e) {
            throw toIOException(e);
        }
        return keySlots;
    }

    private BlockRow findBlock(byte[] key) throws SQLException {
        select.setBytes(1, key);
        try (ResultSet result = select.executeQuery()) {
            result.next();
            var block = new KeyBlock(requireNonNullElse(result.getBytes(3), new byte[0]));
            return new BlockRow(result.getLong(1), result.getBytes(2), block);
        }
    }

    /** Returns the number of blocks that it has written. */
    private int storeBlock(BlockRow row) throws SQLException {
        List<byte[]> blocks = row.block.splitIfModified();
        for (int i = 0; i < blocks.size(); i++) {
            boolean isLast = i + 1 == blocks.size();
            PreparedStatement statement = i == 0 ? update : insert;
            statement.setObject(1, i == 0 ? row.id : KeyBlock.getFirstKey(blocks.get(i)));
            statement.setBytes(2, isLast ? row.nextKey : KeyBlock.getFirstKey(blocks.get(i + 1)));
            statement.setBytes(3, blocks.get(i));
            statement.executeUpdate();
        }
        return blocks.size();
    }

    long getSizeBytes() throws IOException {
        try (var statement = connection.createStatement();
                ResultSet size = statement.executeQuery(SELECT_SIZE)) {
            size.next();
            return size.getLong(1);
        } catch (SQLException e) {
            throw toIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        try (file) {
            connection.close();
        } catch (SQLException e) {
            throw toIOException(e);
        }
    }
}
