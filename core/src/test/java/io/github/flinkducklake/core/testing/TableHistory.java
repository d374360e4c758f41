package io.github.flinkducklake.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What DuckDB reads of a table at each retained snapshot. */
public final class TableHistory {
    private TableHistory() {}

    /** Each snapshot's rows, with their row ids first. */
    public static Map<Long, List<List<String>>> readAll(DuckDbProcess duckDb, String table) {
        return readSince(duckDb, table, 0);
    }

    /** From a snapshot on. */
    public static Map<Long, List<List<String>>> readSince(
            DuckDbProcess duckDb, String table, long firstSnapshotId) {
        Map<Long, List<List<String>>> history = new TreeMap<>();
        for (long id : listSnapshots(duckDb, table, firstSnapshotId)) {
            history.put(id, readAtSnapshot(duckDb, table, id));
        }
        return history;
    }

    /** Those that have a table of this name. */
    public static List<Long> listSnapshots(DuckDbProcess duckDb, String table) {
        return listSnapshots(duckDb, table, 0);
    }

    private static List<Long> listSnapshots(
            DuckDbProcess duckDb, String table, long firstSnapshotId) {
        return duckDb
                .queryLongs(
                        "SELECT snapshot_id FROM lake.snapshots() WHERE snapshot_id >= "
                                + firstSnapshotId
                                + " ORDER BY 1")
                .stream()
                .dropWhile(id ->
                        String.valueOf(
                                        duckDb.execute(
                                                        "FROM "
                                                                + table
                                                                + " AT (VERSION => "
                                                                + id
                                                                + ") LIMIT 0")
                                                .error())
                                .contains("does not exist"))
                .toList();
    }

    public static List<List<String>> readAtSnapshot(
            DuckDbProcess duckDb, String table, long snapshot) {
        String from = " FROM " + table + " AT (VERSION => " + snapshot + ")";
        List<List<String>> rows = duckDb.query("SELECT rowid, *" + from + " ORDER BY ALL");
        assertThat(duckDb.queryLong("SELECT count(*)" + from))
                .as("count(*) at %s", snapshot)
                .isEqualTo(rows.size());
        return rows;
    }
}
