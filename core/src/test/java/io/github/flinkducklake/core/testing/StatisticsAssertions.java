package io.github.flinkducklake.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.util.SqlQuoting;
import java.util.ArrayList;
import java.util.List;

/**
 * Checks a table's statistics by their effect: DuckDB must answer each filter and aggregate on the
 * lake as it does on a plain copy of the rows, which has none of the connector's statistics.
 */
public final class StatisticsAssertions {
    private StatisticsAssertions() {}

    /** {@code expressions} are scalar columns, or fields of structs. */
    public static void assertFiltersMatchFullScan(
            DuckDbProcess duckDb, String table, List<String> expressions) {
        duckDb.query("CREATE OR REPLACE TABLE memory.plain AS FROM " + table);
        assertQueryMatches(duckDb, table, "count(*)", "true");
        for (String column : expressions) {
            // Hashed because -0.0 and 0.0 are equal, and either may come back.
            assertQueryMatches(
                    duckDb, table, "hash(min(%1$s)), hash(max(%1$s))".formatted(column), "true");
            List<String> filters = new ArrayList<>(List.of(" IS NULL", " IS NOT NULL"));
            List<String> bounds =
                    duckDb.query(
                                    "SELECT min(%1$s), max(%1$s), any_value(typeof(%1$s)) FROM memory.plain"
                                            .formatted(column))
                            .get(0);
            // DuckDB cannot parse its own pruning query for a constant with a NUL.
            if (bounds.get(0) != null && !(bounds.get(0) + bounds.get(1)).contains("\0")) {
                String min =
                        "CAST("
                                + SqlQuoting.quoteLiteral(bounds.get(0))
                                + " AS "
                                + bounds.get(2)
                                + ")";
                String max =
                        "CAST("
                                + SqlQuoting.quoteLiteral(bounds.get(1))
                                + " AS "
                                + bounds.get(2)
                                + ")";
                filters.addAll(List.of(" <= " + min, " >= " + max, " <> " + min));
            }
            for (String filter : filters) {
                assertQueryMatches(duckDb, table, "count(*)", column + filter);
            }
        }
    }

    private static void assertQueryMatches(
            DuckDbProcess duckDb, String table, String select, String filter) {
        String query = "SELECT " + select + " FROM ";
        assertThat(duckDb.query(query + table + " WHERE " + filter))
                .as("%s%s WHERE %.300s", query, table, filter)
                .isEqualTo(duckDb.query(query + "memory.plain WHERE " + filter));
    }
}
