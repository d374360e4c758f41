package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Splits ids into SQL lists of bounded length, so that no statement grows with the lake. */
final class IdLists {
    /** An id takes at most 22 characters, and SQLite rejects a statement above 1,000,000. */
    private static final int MAX_IDS_PER_LIST = 40_000;

    private IdLists() {}

    /** Returns non-empty lists such as {@code (1, 2, 3)} that together contain {@code ids}. */
    static List<String> toSqlLists(Collection<Long> ids) {
        List<String> all = ids.stream().map(String::valueOf).toList();
        List<String> lists = new ArrayList<>();
        for (int start = 0; start < all.size(); start += MAX_IDS_PER_LIST) {
            int end = Math.min(all.size(), start + MAX_IDS_PER_LIST);
            lists.add("(" + String.join(", ", all.subList(start, end)) + ")");
        }
        return lists;
    }

    /** Executes {@code sqlPrefix} followed by each list, and returns the total update count. */
    static long executeForIds(JdbcSession session, String sqlPrefix, Collection<Long> ids)
            throws SQLException {
        long updateCount = 0;
        for (String list : toSqlLists(ids)) {
            updateCount += session.execute(sqlPrefix + list);
        }
        return updateCount;
    }
}
