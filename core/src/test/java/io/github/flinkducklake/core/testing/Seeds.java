package io.github.flinkducklake.core.testing;

import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

/**
 * The catalogs and seeds of a random test. By default, its few seeds are assigned to the catalogs
 * round-robin. {@code -Dseeds=N} runs that many on each, from {@code -DfirstSeed} on.
 */
public final class Seeds {
    private Seeds() {}

    public static Stream<Arguments> of(long defaultCount) {
        return listSeeds(defaultCount)
                .flatMap(seed -> listCatalogs(seed).map(kind -> Arguments.of(kind, seed)));
    }

    /** A DuckDB file is slow, and gets only seed 0. */
    public static Stream<Arguments> withDuckDbFile(long defaultCount) {
        return listSeeds(defaultCount)
                .flatMap(seed ->
                        (seed == 0 ? CatalogKind.listEnabled(true, false) : listCatalogs(seed))
                                .map(kind -> Arguments.of(kind, seed)));
    }

    /**
     * The seeds that SQLite gets also run on it in format 1.0, where maintenance takes two phases.
     */
    public static Stream<Arguments> withTwoPhases(long defaultCount) {
        return listSeeds(defaultCount)
                .flatMap(seed ->
                        listCatalogs(seed)
                                .flatMap(kind ->
                                        kind == CatalogKind.SQLITE && DuckDbProcess.IS_DUCKDB_2
                                                ? Stream.of(kind, CatalogKind.SQLITE_1_0)
                                                : Stream.of(kind))
                                .map(kind -> Arguments.of(kind, seed)));
    }

    private static Stream<Long> listSeeds(long defaultCount) {
        long first = Long.getLong("firstSeed", 0);
        return LongStream.range(first, first + Long.getLong("seeds", defaultCount)).boxed();
    }

    private static Stream<CatalogKind> listCatalogs(long seed) {
        List<CatalogKind> kinds = CatalogKind.listEnabled();
        return Long.getLong("seeds") == null
                ? Stream.of(kinds.get(Math.floorMod(seed, kinds.size())))
                : kinds.stream();
    }
}
