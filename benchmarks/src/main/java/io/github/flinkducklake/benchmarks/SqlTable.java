package io.github.flinkducklake.benchmarks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LongSummaryStatistics;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** A new table in a temporary catalog of any format, written and read through Flink SQL. */
final class SqlTable implements AutoCloseable {
    private static final String NAME = "c.db.t";

    private final TestLake lake = new TestLake(CatalogKind.SQLITE);
    private final TableFormat format;
    private final Dataset dataset;

    private SqlTable(
            TableFormat format, Dataset dataset, String key, String partitioning, String options) {
        this.format = format;
        this.dataset = dataset;
        String columns =
                dataset.getRowType().getFields().stream()
                        .map(field ->
                                "`"
                                        + field.getName()
                                        + "` "
                                        + field.getType().asSerializableString())
                        .collect(joining(", "));
        TableEnvironment flink =
                registerCatalog(TableEnvironment.create(BenchmarkJobs.createBatchConfig()));
        flink.executeSql("CREATE DATABASE c.db");
        flink.executeSql(
                "CREATE TABLE %s (%s%s) %s WITH (%s, %s)"
                        .formatted(
                                NAME,
                                columns,
                                key,
                                partitioning,
                                format.getTableOptions(),
                                options));
    }

    static SqlTable create(TableFormat format, Dataset dataset) {
        return create(format, dataset, format.getNoCompactionOption());
    }

    static SqlTable create(TableFormat format, Dataset dataset, String options) {
        return new SqlTable(format, dataset, "", "", options);
    }

    static SqlTable createPartitioned(
            TableFormat format, Dataset dataset, String column, String options) {
        return new SqlTable(format, dataset, "", "PARTITIONED BY (`" + column + "`)", options);
    }

    static SqlTable createWithPrimaryKey(
            TableFormat format, Dataset dataset, String column, String options) {
        return new SqlTable(
                format, dataset, ", PRIMARY KEY (" + column + ") NOT ENFORCED", "", options);
    }

    private TableEnvironment registerCatalog(TableEnvironment flink) {
        flink.executeSql("CREATE CATALOG c WITH (" + format.getCatalogOptions(lake) + ")");
        return flink;
    }

    /**
     * Returns the seconds of a streaming {@code INSERT} with only a final checkpoint. Iceberg's
     * default sink can lose a writer's rows if a checkpoint occurs between the ends of two writers.
     */
    double insert(GeneratedInput input) throws Exception {
        return insert(input, BenchmarkJobs.createStreamingConfig(Duration.ofMinutes(10)));
    }

    double insert(GeneratedInput input, Configuration config) throws Exception {
        return BenchmarkJobs.awaitRuntimeSeconds(startInsert(input, config));
    }

    TableResult startInsert(GeneratedInput input, Configuration config) {
        TableEnvironment flink = registerCatalog(input.createSession(config));
        System.gc();
        return flink.executeSql("INSERT INTO " + NAME + " SELECT * FROM input");
    }

    /**
     * Returns the seconds of a batch job that computes the checksum, which must be {@code
     * expected}.
     */
    double scan(String condition, Checksum expected) throws Exception {
        TableEnvironment flink =
                registerCatalog(TableEnvironment.create(BenchmarkJobs.createBatchConfig()));
        System.gc();
        Checksum.Timed result = Checksum.computeInFlink(flink, dataset, NAME, condition);
        assertThat(result.checksum()).as("checksum of %s", format).isEqualTo(expected);
        return result.seconds();
    }

    /** Stock DuckDB reads a DuckLake table. The baselines use their own Flink sources. */
    void verify(Checksum expected) throws Exception {
        if (format == TableFormat.DUCKLAKE) {
            assertThat(
                            Checksum.computeInDuckDb(
                                    lake.getDuckDb(), dataset, "db.t", Checksum.ALL_ROWS))
                    .isEqualTo(expected);
        } else {
            scan(Checksum.ALL_ROWS, expected);
        }
    }

    /** Stock DuckDB reads every value of a DuckLake table. The baselines use {@code count(*)}. */
    long countRows() throws Exception {
        if (format == TableFormat.DUCKLAKE) {
            return lake.getDuckDb()
                    .queryLong("SELECT count(*) FROM db.t WHERE hash(t) IS DISTINCT FROM 0");
        }
        return countRows(NAME);
    }

    long countSnapshots() throws Exception {
        return countRows("c.db.`t$snapshots`");
    }

    private long countRows(String table) throws Exception {
        TableEnvironment flink =
                registerCatalog(TableEnvironment.create(BenchmarkJobs.createBatchConfig()));
        try (CloseableIterator<Row> rows =
                flink.executeSql("SELECT count(*) FROM " + table).collect()) {
            return rows.next().<Long>getFieldAs(0);
        }
    }

    /** The sizes of the Parquet files on disk. */
    LongSummaryStatistics getFileSizes() throws IOException {
        try (Stream<Path> files = Files.walk(lake.getDataDirectory())) {
            return files.filter(file -> file.toString().matches(".*\\.parq(uet)?"))
                    .mapToLong(file -> file.toFile().length())
                    .summaryStatistics();
        }
    }

    /** Counts data and metadata files, excluding Hadoop's local checksum files. */
    long countAllFiles() throws IOException {
        try (Stream<Path> files = Files.walk(lake.getDirectory())) {
            return files.filter(
                            file -> Files.isRegularFile(file) && !file.toString().endsWith(".crc"))
                    .count();
        }
    }

    @Override
    public void close() throws Exception {
        lake.close();
    }
}
