package io.github.flinkducklake.core.testing;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The catalog databases that the suite runs on. */
public enum CatalogKind {
    SQLITE,
    /** SQLite in format 1.0, where a flush or a merge takes two phases. */
    SQLITE_1_0,
    POSTGRES,
    DUCKDB;

    /** Whether this run uses stock DuckDB and PostgreSQL. If so, a missing one fails the tests. */
    public static final boolean INTEROP = Boolean.getBoolean("interop");

    /** A DuckDB file is slow, so only some tests take it unless {@code -Dcatalogs} names it. */
    public static List<CatalogKind> listEnabled() {
        return Stream.of(
                        System.getProperty("catalogs", INTEROP ? "SQLITE,POSTGRES" : "SQLITE")
                                .split(",", -1))
                .map(CatalogKind::valueOf)
                .toList();
    }

    public static Stream<CatalogKind> listEnabled(boolean withDuckDbFile, boolean withTwoPhases) {
        List<CatalogKind> kinds = new ArrayList<>(listEnabled());
        if (withDuckDbFile && INTEROP) {
            kinds.add(DUCKDB);
        }
        // With DuckDB 1.5 as the reader, SQLITE has format 1.0 already.
        if (withTwoPhases && DuckDbProcess.IS_DUCKDB_2) {
            kinds.add(SQLITE_1_0);
        }
        return kinds.stream().distinct();
    }
}
