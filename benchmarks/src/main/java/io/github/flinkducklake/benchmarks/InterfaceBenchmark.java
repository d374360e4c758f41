package io.github.flinkducklake.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.source.DuckLakeSource;
import io.github.flinkducklake.source.DuckLakeSourceBuilder;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;

/**
 * Times the same operations through each user interface on each dataset, including job planning and
 * startup.
 */
final class InterfaceBenchmark {
    private static final int SMALL_ROWS = 1_000;

    /** A large case has the dataset's row count divided by this. */
    private static final int LARGE_DIVISOR = 8;

    private static final int SMALL_FILES = 10;
    private static final int LARGE_FILES = 500;

    /** The sources repeat this many rows, so that creating a {@link Row} is not timed. */
    private static final int POOL_ROWS = 25_000;

    private static volatile List<RowData> internalPool = List.of();
    private static volatile List<Row> externalPool = List.of();

    private interface Operation {
        void run(TestLake lake) throws Exception;
    }

    private final Dataset dataset;
    private final int rows;
    private final GeneratedInput input;
    private final Checksum expected;

    private InterfaceBenchmark(Dataset dataset, int rows) throws Exception {
        this.dataset = dataset;
        this.rows = rows;
        this.input =
                new GeneratedInput(dataset, rows, id -> internalPool.get((int) (id % POOL_ROWS)));
        this.expected = input.computeChecksum(Checksum.ALL_ROWS);
    }

    static void run() throws Exception {
        Benchmarks.printHeader(
                "Dataset",
                "Rows",
                "Write: SQL, `RowData`, `Row`",
                "Read: the same",
                "`replace_table`",
                "`CHECKPOINT`: Java, procedure, command",
                "`verify`");
        for (Dataset dataset : Dataset.values()) {
            fillPools(dataset);
            if (dataset == Dataset.EVENTS) {
                new InterfaceBenchmark(dataset, 20 * POOL_ROWS).measureAll(LARGE_FILES);
            }
            System.out.println(new InterfaceBenchmark(dataset, SMALL_ROWS).measureAll(SMALL_FILES));
            System.out.println(
                    new InterfaceBenchmark(dataset, (int) dataset.getRowCount() / LARGE_DIVISOR)
                            .measureAll(LARGE_FILES));
        }
    }

    private static void fillPools(Dataset dataset) {
        DataStructureConverter<Object, Object> converter =
                DataStructureConverters.getConverter(
                        TypeConversions.fromLogicalToDataType(dataset.getRowType()));
        converter.open(InterfaceBenchmark.class.getClassLoader());
        internalPool = dataset.createRows(0, POOL_ROWS);
        externalPool = internalPool.stream().map(row -> (Row) converter.toExternal(row)).toList();
    }

    /** Returns one row of the result table, in seconds. */
    private String measureAll(int files) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            return "| %s | %,d | %s, %s, %s | %s, %s, %s | %s | %s, %s, %s | %s |"
                    .formatted(
                            dataset,
                            rows,
                            measureAndVerify(lake, this::insert),
                            measureInNewLake(this::writeRowData),
                            measureInNewLake(this::writeRows),
                            measureSeconds(lake, this::select),
                            measureSeconds(lake, full -> read(DuckLakeSource.forRowData(), full)),
                            measureSeconds(lake, full -> read(DuckLakeSource.forRow(), full)),
                            measureReplace(lake),
                            measureOnFiles(files, 1, old -> old.newMaintenance().checkpoint()),
                            measureOnFiles(files, 1, old -> callProcedure(old, "checkpoint()")),
                            measureOnFiles(files, 1, old -> runCommand(old, "checkpoint")),
                            measureOnFiles(files, files, old -> runCommand(old, "verify")));
        }
    }

    private static String measureSeconds(TestLake lake, Operation operation) throws Exception {
        long start = System.nanoTime();
        operation.run(lake);
        return "%.2f".formatted((System.nanoTime() - start) / 1e9);
    }

    private Checksum computeChecksum(TestLake lake) {
        return Checksum.computeInDuckDb(lake.getDuckDb(), dataset, "t", Checksum.ALL_ROWS);
    }

    private String measureAndVerify(TestLake lake, Operation operation) throws Exception {
        String seconds = measureSeconds(lake, operation);
        assertThat(computeChecksum(lake)).isEqualTo(expected);
        return seconds;
    }

    private String measureReplace(TestLake lake) throws Exception {
        long snapshots = lake.countSnapshots();
        String seconds =
                measureAndVerify(
                        lake, full -> callProcedure(full, "replace_table('t', 'SELECT * FROM t')"));
        assertThat(lake.countSnapshots()).isGreaterThan(snapshots);
        return seconds;
    }

    private String measureInNewLake(Operation operation) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            return measureAndVerify(lake, operation);
        }
    }

    private String measureOnFiles(int files, int expectedFileCount, Operation operation)
            throws Exception {
        try (TestLake lake =
                LargeHistoryGenerator.populate(
                        new TestLake(CatalogKind.SQLITE), dataset, files, files, rows / files)) {
            Checksum before = computeChecksum(lake);
            String seconds = measureSeconds(lake, operation);
            assertThat(lake.countDataFiles()).isEqualTo(expectedFileCount);
            assertThat(computeChecksum(lake)).isEqualTo(before);
            return seconds;
        }
    }

    private static Configuration createStreamingConfig() {
        return BenchmarkJobs.createStreamingConfig(Duration.ofSeconds(10));
    }

    private static <T extends TableEnvironment> T useLakeCatalog(T flink, TestLake lake) {
        flink.executeSql(
                "CREATE CATALOG c WITH (" + TableFormat.DUCKLAKE.getCatalogOptions(lake) + ")");
        flink.useCatalog("c");
        return flink;
    }

    private void insert(TestLake lake) throws Exception {
        useLakeCatalog(input.createSession(createStreamingConfig()), lake)
                .executeSql(
                        "CREATE TABLE t AS SELECT * FROM default_catalog.default_database.input")
                .await();
    }

    private void writeRowData(TestLake lake) throws Exception {
        StreamExecutionEnvironment env = LocalFlink.newEnvironment(createStreamingConfig());
        input.createStream(env)
                .sinkTo(lake.configure(DuckLakeSink.forRowData(dataset.getRowType())).build());
        env.execute();
    }

    private void writeRows(TestLake lake) throws Exception {
        StreamExecutionEnvironment env = LocalFlink.newEnvironment(createStreamingConfig());
        env.fromSequence(0, rows - 1)
                .map(
                        id -> externalPool.get((int) (id % POOL_ROWS)),
                        ExternalTypeInfo.<Row>of(
                                TypeConversions.fromLogicalToDataType(dataset.getRowType())))
                .sinkTo(lake.configure(DuckLakeSink.forRow(dataset.getRowType())).build());
        env.execute();
    }

    private void select(TestLake lake) throws Exception {
        TableEnvironment flink =
                useLakeCatalog(TableEnvironment.create(BenchmarkJobs.createBatchConfig()), lake);
        assertThat(Checksum.computeInFlink(flink, dataset, "t", Checksum.ALL_ROWS).checksum())
                .isEqualTo(expected);
    }

    private <T> void read(DuckLakeSourceBuilder<T> source, TestLake lake) throws Exception {
        StreamExecutionEnvironment env =
                LocalFlink.newEnvironment(BenchmarkJobs.createBatchConfig());
        env.fromSource(
                        source.setCatalog(lake.getCatalogUri()).setTableName("t").build(),
                        WatermarkStrategy.noWatermarks(),
                        "t")
                .filter(new RowCounter<>())
                .sinkTo(new DiscardingSink<>());
        assertThat(env.execute().<Long>getAccumulatorResult("rows")).isEqualTo(rows);
    }

    private static final class RowCounter<T> extends RichFilterFunction<T> {
        private static final long serialVersionUID = 1L;
        private final LongCounter rows = new LongCounter();

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator("rows", rows);
        }

        @Override
        public boolean filter(T row) {
            rows.add(1);
            return true;
        }
    }

    private static void callProcedure(TestLake lake, String procedure) throws Exception {
        useLakeCatalog(TableEnvironment.create(BenchmarkJobs.createBatchConfig()), lake)
                .executeSql("CALL sys." + procedure)
                .await();
    }

    private static void runCommand(TestLake lake, String command) throws Exception {
        Process process =
                new ProcessBuilder(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "-jar",
                                System.getProperty("shaded.jar"),
                                command,
                                "--catalog",
                                lake.getCatalogUri())
                        .redirectErrorStream(true)
                        .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }
}
