package io.github.flinkducklake.benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.EnumSet;
import java.util.List;
import java.util.Map;

/** Times a batch query of all columns, on a table that each format has written itself. */
final class ScanBenchmark {
    private record Query(String label, String condition) {}

    private static final Query FULL = new Query("All rows", Checksum.ALL_ROWS);

    private ScanBenchmark() {}

    static void run() throws Exception {
        Benchmarks.printHeader(
                "Dataset", "Rows", "Query", "Matching rows", FormatComparison.COLUMNS);
        compare(
                new GeneratedInput(Dataset.EVENTS, 10_000_000),
                List.of(
                        FULL,
                        new Query("A range of ids", "id >= 7000000 AND id < 7100000"),
                        new Query("One user, scattered", "user_id = 4711")));
        compare(new GeneratedInput(Dataset.EVENTS, 100_000), List.of(FULL));
        for (Dataset dataset : EnumSet.complementOf(EnumSet.of(Dataset.EVENTS))) {
            compare(new GeneratedInput(dataset, dataset.getRowCount() / 8), List.of(FULL));
        }
    }

    private static void compare(GeneratedInput input, List<Query> queries) throws Exception {
        try (SqlTable duckLake = SqlTable.create(TableFormat.DUCKLAKE, input.dataset());
                SqlTable iceberg = SqlTable.create(TableFormat.ICEBERG, input.dataset());
                SqlTable paimon = SqlTable.create(TableFormat.PAIMON, input.dataset())) {
            Map<TableFormat, SqlTable> tables =
                    Map.of(
                            TableFormat.DUCKLAKE,
                            duckLake,
                            TableFormat.ICEBERG,
                            iceberg,
                            TableFormat.PAIMON,
                            paimon);
            for (SqlTable table : tables.values()) {
                table.insert(input);
            }
            duckLake.verify(input.computeChecksum(Checksum.ALL_ROWS));
            for (Query query : queries) {
                Checksum expected = input.computeChecksum(query.condition);
                System.out.printf(
                        "| %s | %,d | %s | %,d | %s |%n",
                        input.dataset(),
                        input.rowCount(),
                        query.label,
                        expected.getRowCount(),
                        FormatComparison.run(
                                Comparison.SCAN,
                                (format, warmUp) ->
                                        requireNonNull(tables.get(format))
                                                .scan(query.condition, expected)));
            }
        }
    }
}
