package io.github.flinkducklake.benchmarks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.EnumMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** Times one large streaming {@code INSERT} into a new table of each format, without compaction. */
final class BulkAppendBenchmark {

    private BulkAppendBenchmark() {}

    static void run(List<Dataset> datasets) throws Exception {
        printHeader("Dataset");
        for (Dataset dataset : datasets) {
            compare(
                    Comparison.BULK,
                    dataset.toString(),
                    new GeneratedInput(dataset, dataset.getRowCount()),
                    format -> SqlTable.create(format, dataset));
        }
    }

    /**
     * Flights are clustered by month, whereas events are spread over all partitions at all times.
     */
    static void runPartitioned() throws Exception {
        printHeader("Partitions");
        comparePartitioned(
                "Flights, 12 months",
                new GeneratedInput(Dataset.FLIGHTS, Dataset.FLIGHTS.getRowCount()),
                "month",
                TableFormat::getNoCompactionOption);
        comparePartitioned(
                "Events, 8",
                new GeneratedInput(Dataset.EVENTS, 20_000_000),
                "kind",
                TableFormat::getNoCompactionOption);
        comparePartitioned(
                "Events, 1,000",
                new GeneratedInput(Dataset.EVENTS, 2_000_000),
                "page",
                BulkAppendBenchmark::getHashDistributionOptions);
    }

    private static String getHashDistributionOptions(TableFormat format) {
        return format.getNoCompactionOption()
                + switch (format) {
                    case DUCKLAKE -> "";
                    case ICEBERG -> ", 'write.distribution-mode' = 'hash'";
                    case PAIMON -> ", 'partition.sink-strategy' = 'hash'";
                };
    }

    private static void comparePartitioned(
            String label,
            GeneratedInput input,
            String column,
            Function<TableFormat, String> options)
            throws Exception {

        compare(
                Comparison.PARTITIONED,
                label,
                input,
                format ->
                        SqlTable.createPartitioned(
                                format, input.dataset(), column, options.apply(format)));
    }

    private static void printHeader(String first) {
        Benchmarks.printHeader(
                first, "Rows", FormatComparison.COLUMNS, "MB, in that order", "Files");
    }

    private static void compare(
            Comparison comparison,
            String label,
            GeneratedInput input,
            Function<TableFormat, SqlTable> tables)
            throws Exception {
        Checksum expected = input.computeChecksum(Checksum.ALL_ROWS);
        Map<TableFormat, LongSummaryStatistics> files = new EnumMap<>(TableFormat.class);
        String times =
                FormatComparison.run(
                        comparison,
                        (format, warmUp) -> {
                            try (SqlTable table = tables.apply(format)) {
                                if (warmUp) {
                                    return table.insert(
                                            new GeneratedInput(
                                                    input.dataset(), input.rowCount() / 4));
                                }
                                double seconds = table.insert(input);
                                assertThat(table.countRows())
                                        .as("rows of %s in %s", format, table.getFileSizes())
                                        .isEqualTo(input.rowCount());
                                if (files.put(format, table.getFileSizes()) == null) {
                                    table.verify(expected);
                                }
                                return seconds;
                            }
                        });
        System.out.printf(
                "| %s | %,d | %s | %s | %s |%n",
                label,
                input.rowCount(),
                times,
                formatCell(files, sizes -> sizes.getSum() / 1_000_000),
                formatCell(files, LongSummaryStatistics::getCount));
    }

    private static String formatCell(
            Map<TableFormat, LongSummaryStatistics> files,
            ToLongFunction<LongSummaryStatistics> metric) {
        return files.values().stream()
                .map(sizes -> Long.toString(metric.applyAsLong(sizes)))
                .collect(joining(", "));
    }
}
