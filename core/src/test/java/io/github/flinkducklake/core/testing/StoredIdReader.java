package io.github.flinkducklake.core.testing;

import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads an append-only table's ids from its inlined rows and files, when no reference reader is
 * installed.
 */
public final class StoredIdReader {
    private StoredIdReader() {}

    public static List<Long> readIds(LakeFixture lake, String table) {
        String tableFilter =
                " WHERE table_id = (SELECT table_id FROM ducklake_table WHERE table_name = %s)"
                        .formatted(SqlQuoting.quoteLiteral(table));
        List<String> ids = new ArrayList<>();
        for (String inlined :
                lake.querySql(
                        "SELECT table_name FROM ducklake_inlined_data_tables" + tableFilter)) {
            ids.addAll(lake.querySql("SELECT id FROM " + inlined + " WHERE end_snapshot IS NULL"));
        }
        String files =
                lake
                        .querySql(
                                "SELECT path FROM ducklake_data_file"
                                        + tableFilter
                                        + " AND end_snapshot IS NULL")
                        .stream()
                        .map(path ->
                                SqlQuoting.quoteLiteral(
                                        lake.getDataDirectory() + "/main/" + table + "/" + path))
                        .collect(joining(", "));
        if (!files.isEmpty()) {
            try (EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb();
                    Connection duckdb = engine.connect()) {
                ids.addAll(
                        LakeFixture.queryFirstColumn(
                                duckdb, "SELECT id FROM read_parquet([" + files + "])"));
            } catch (SQLException | IOException e) {
                throw new IllegalStateException(e);
            }
        }
        return ids.stream().map(Long::valueOf).sorted().toList();
    }
}
