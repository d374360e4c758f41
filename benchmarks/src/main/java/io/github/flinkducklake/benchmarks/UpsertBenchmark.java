package io.github.flinkducklake.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/** Times a stream of upserts to random keys of a loaded table, with compaction enabled. */
final class UpsertBenchmark {
    private static final int KEYS = 2_000_000;
    private static final int UPSERTS = 12_000_000;
    private static final int WARM_UP_DIVISOR = 10;
    private static final Duration CHECKPOINT_INTERVAL = Duration.ofSeconds(1);

    private record TableConfig(String label, TableFormat format, String options) {}

    private static final List<TableConfig> TABLE_CONFIGS =
            List.of(
                    new TableConfig(
                            "Paimon, deletion vectors",
                            TableFormat.PAIMON,
                            "'bucket' = '2', 'deletion-vectors.enabled' = 'true'"),
                    new TableConfig("Paimon, merge on read", TableFormat.PAIMON, "'bucket' = '2'"),
                    new TableConfig(
                            "Iceberg",
                            TableFormat.ICEBERG,
                            "'format-version' = '2', 'write.upsert.enabled' = 'true',"
                                + " 'flink-maintenance.rewrite.enabled' = 'true',"
                                + " 'flink-maintenance.rewrite.schedule.interval-second' = '10',"
                                + " 'flink-maintenance.rate-limit-seconds' = '10',"
                                + " 'flink-maintenance.lock-check-delay-seconds' = '1'"),
                    new TableConfig(
                            "DuckLake", TableFormat.DUCKLAKE, "'maintenance.interval' = '10s'"));

    private record Times(double upsert, double scan) {}

    private final GeneratedInput load;
    private final GeneratedInput upserts;
    private final Checksum expected;

    private UpsertBenchmark(int keys, int count) throws Exception {
        load = new GeneratedInput(Dataset.EVENTS, keys);
        upserts =
                new GeneratedInput(
                        Dataset.EVENTS, count, i -> createEvent(getKey(i, keys, count), keys + i));
        int[] last = IntStream.range(0, keys).toArray();
        for (int i = 0; i < count; i++) {
            last[getKey(i, keys, count)] = keys + i;
        }
        expected =
                new GeneratedInput(Dataset.EVENTS, keys, id -> createEvent(id, last[id.intValue()]))
                        .computeChecksum(Checksum.ALL_ROWS);
    }

    /** One subtask emits even keys and the other odd keys, so each key's upserts are ordered. */
    private static int getKey(long number, int keys, int count) {
        return (int) (Dataset.computeHash(number) % (keys / 2)) * 2 + (number < count / 2 ? 0 : 1);
    }

    private static RowData createEvent(long key, long version) {
        GenericRowData row = (GenericRowData) Dataset.EVENTS.createRow(version);
        row.setField(0, key);
        return row;
    }

    static void run() throws Exception {
        UpsertBenchmark warmUp =
                new UpsertBenchmark(KEYS / WARM_UP_DIVISOR, UPSERTS / WARM_UP_DIVISOR);
        UpsertBenchmark timed = new UpsertBenchmark(KEYS, UPSERTS);
        Benchmarks.printHeader(
                "Format",
                "Upserts s",
                "Upserts per second",
                "Speed / the first",
                "Scan of the result s");
        List<Times> all = new ArrayList<>();
        for (TableConfig tableConfig : TABLE_CONFIGS) {
            warmUp.measure(tableConfig);
            Times times = timed.measure(tableConfig);
            all.add(times);
            System.out.printf(
                    "| %s | %.2f | %,.0f | %.2f | %.2f |%n",
                    tableConfig.label,
                    times.upsert,
                    UPSERTS / times.upsert,
                    all.getFirst().upsert / times.upsert,
                    times.scan);
        }
        ResultSummary.addRatio(Comparison.UPSERT, all.getFirst().upsert / all.getLast().upsert);
    }

    private Times measure(TableConfig tableConfig) throws Exception {
        try (SqlTable table =
                SqlTable.createWithPrimaryKey(
                        tableConfig.format, Dataset.EVENTS, "id", tableConfig.options)) {
            Configuration config = BenchmarkJobs.createStreamingConfig(CHECKPOINT_INTERVAL);
            // Only Iceberg's v2 sink supports compaction.
            config.setString("table.exec.iceberg.use-v2-sink", "true");
            table.insert(load);
            Times times =
                    new Times(
                            table.insert(upserts, config), table.scan(Checksum.ALL_ROWS, expected));
            if (tableConfig.format == TableFormat.DUCKLAKE) {
                table.verify(expected);
            }
            return times;
        }
    }
}
