package io.github.flinkducklake.process;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flinkducklake.cli.Launcher;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import io.github.flinkducklake.table.catalog.DuckLakeCatalogFactory;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The shaded jar, added by {@code ADD JAR} to a JVM that has no other copy of the connector. */
class ShadedJarIT {
    private static final String FACTORIES =
            "META-INF/services/org.apache.flink.table.factories.Factory";
    private static final List<String> FLIGHT_COLUMNS =
            List.of(
                    "year",
                    "month",
                    "day",
                    "dep_time",
                    "sched_dep_time",
                    "dep_delay",
                    "arr_time",
                    "sched_arr_time",
                    "arr_delay",
                    "carrier",
                    "flight",
                    "tailnum",
                    "origin",
                    "dest",
                    "air_time",
                    "distance",
                    "hour",
                    "minute",
                    "time_hour");

    @Test
    void shadingRelocatesAllButNativeBindings() throws Exception {
        try (ZipFile jar = new ZipFile(FlinkProcess.SHADED_JAR.toFile())) {
            List<String> names = jar.stream().map(ZipEntry::getName).toList();
            assertThat(names)
                    .filteredOn(name -> name.endsWith(".class"))
                    .allMatch(name ->
                            name.matches(
                                    "(io/github/flinkducklake|cli-logging|org/duckdb|org/sqlite|org/apache/arrow/c)/.*"));
            assertThat(names)
                    .filteredOn(name ->
                            name.matches("META-INF/services/.+") && !name.contains(".shaded."))
                    .containsExactlyInAnyOrder(
                            FACTORIES, "META-INF/services/" + FileIO.class.getName());
            assertThat(
                            new String(
                                            jar.getInputStream(jar.getEntry(FACTORIES))
                                                    .readAllBytes(),
                                            UTF_8)
                                    .lines())
                    .containsExactlyInAnyOrder(
                            DuckLakeTableFactory.class.getName(),
                            DuckLakeCatalogFactory.class.getName());
            assertThat(names)
                    .contains(
                            "libduckdb_java.so_linux_amd64",
                            "libduckdb_java.so_linux_arm64",
                            "libduckdb_java.so_macos_arm64",
                            "libduckdb_java.so_windows_amd64");
        }
    }

    @Test
    void jobsWithSeparateClassLoadersShareOneSqliteCatalog() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                SinkTestHarness<Long> externalJob = new SinkTestHarness<>(newSink(lake));
                FlinkProcess jvm =
                        new FlinkProcess(
                                lake.getDirectory(),
                                List.of(),
                                SqlScriptRunner.class,
                                buildTwoJobScript(lake, 0),
                                buildTwoJobScript(lake, 4_000))) {
            AtomicLong nextId = new AtomicLong(8_000);
            await().until(() ->
                    externalJob.commit(List.of(nextId.getAndIncrement())) != null
                            && !jvm.isAlive());
            List<String> output = jvm.awaitSuccess().lines().toList();

            assertThat(lake.querySql("PRAGMA integrity_check")).containsExactly("ok");
            assertThat(lake.readIds("t")).isEqualTo(rangeIds(0, nextId.get()));
            assertThat(lake.querySql("SELECT changes_made FROM ducklake_snapshot_changes"))
                    .filteredOn(changes -> changes.matches("inline_flush:\\d+"))
                    .hasSizeGreaterThan(3);
            for (String library : List.of("sqlitejdbc", "duckdb_java", "arrow_cdata_jni|jnilib")) {
                assertThat(output)
                        .as(library)
                        .filteredOn(line ->
                                line.matches("temporary file: .*(" + library + ").*(?<!\\.lck)"))
                        .hasSize(1);
            }
        }
    }

    /** The second job starts after Flink has deleted the jar that the first one ran from. */
    private static String buildTwoJobScript(TestLake lake, int firstId) throws Exception {
        Path jar =
                Files.copy(FlinkProcess.SHADED_JAR, lake.getDirectory().resolve(firstId + ".jar"));
        return """
        ADD JAR '%s';
        CREATE TABLE ids (id BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '500',
            'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '1999');
        CREATE TABLE t (id BIGINT) WITH (%s, 'maintenance.interval' = '0s');
        INSERT INTO t SELECT id + %d FROM ids;
        INSERT INTO t SELECT id + %d FROM ids
        """
                .formatted(jar, lake.getSqlOptions(), firstId, firstId + 2_000);
    }

    private static String getFlightColumnType(String column) {
        return switch (column) {
            case "carrier", "tailnum", "origin", "dest" -> "STRING";
            case "time_hour" -> "TIMESTAMP(0)";
            default -> "INT";
        };
    }

    private static String formatFlightColumns(String format) {
        return FLIGHT_COLUMNS.stream()
                .map(c -> format.formatted("`" + c + "`", getFlightColumnType(c)))
                .collect(Collectors.joining(", "));
    }

    @Tag("interop")
    @OnEachCatalog
    void duckDbReadsBackEveryFlight(TestLake lake) throws Exception {
        String csv = SqlQuoting.quoteLiteral(System.getProperty("flights.csv"));
        String script =
                """
                ADD JAR '%s';
                CREATE TABLE csv (%s) WITH ('connector' = 'filesystem', 'format' = 'csv', 'csv.null-literal' = 'NA', 'path' = %s);
                CREATE TABLE flights (%s) WITH (%s);
                INSERT INTO flights SELECT %s FROM csv WHERE `year` <> 'year'
                """
                        .formatted(
                                FlinkProcess.SHADED_JAR,
                                formatFlightColumns("%s STRING"),
                                csv,
                                formatFlightColumns("%s %s"),
                                lake.getSqlOptions(),
                                formatFlightColumns("CAST(%s AS %s)")
                                        .replace(
                                                "`time_hour`",
                                                "REPLACE(LEFT(time_hour, 19), 'T', ' ')"));
        try (FlinkProcess jvm =
                new FlinkProcess(lake.getDirectory(), List.of(), SqlScriptRunner.class, script)) {
            jvm.awaitSuccess();
        }

        DuckDbProcess duckdb = lake.getDuckDb();
        duckdb.query(
                "CREATE TABLE memory.csv AS FROM read_csv("
                        + csv
                        + ", nullstr = 'NA', types = {'time_hour': 'TIMESTAMP'})");
        assertThat(duckdb.queryLong("SELECT count(*) FROM flights")).isEqualTo(336_776);
        for (String filter :
                List.of(
                        "true",
                        "month = 7 AND origin = 'JFK'",
                        "dep_delay > 600",
                        "tailnum IS NULL",
                        "time_hour >= '2013-12-31'")) {
            String actual = "FROM flights WHERE " + filter;
            String expected = "FROM memory.csv WHERE " + filter;
            assertThat(duckdb.queryLong("SELECT count(*) " + actual)).as(filter).isPositive();
            assertThat(
                            duckdb.query(
                                    "(%1$s EXCEPT ALL %2$s) UNION ALL (%2$s EXCEPT ALL %1$s) LIMIT 3"
                                            .formatted(actual, expected)))
                    .as(filter)
                    .isEmpty();
        }
        StatisticsAssertions.assertFiltersMatchFullScan(
                duckdb, "flights", List.of("dep_delay", "tailnum", "time_hour"));
    }

    /** Two readers overlap, so this process releases the file only if another requests it. */
    @Test
    void commandAcquiresADuckDbFileUnderConstantReads() throws Exception {
        ExecutorService readers = Executors.newFixedThreadPool(2);
        try (TestLake lake = new TestLake(CatalogKind.DUCKDB)) {
            SinkTestHarness.commitOnce(newSink(lake), rangeIds(0, 3));
            AtomicBoolean done = new AtomicBoolean();
            List<Future<?>> reads = new ArrayList<>();
            for (int i = 0; i < 2; i++) {
                reads.add(readers.submit(() -> readUntil(done, lake)));
            }
            try (FlinkProcess command =
                    new FlinkProcess(
                            lake.getDirectory(),
                            List.of(FlinkProcess.SHADED_JAR),
                            Launcher.class,
                            "tables",
                            "--catalog",
                            lake.getCatalogUri())) {
                assertThat(command.awaitSuccess()).contains("main.t");
            } finally {
                done.set(true);
                for (Future<?> read : reads) {
                    read.get();
                }
            }
        } finally {
            readers.shutdown();
        }
    }

    private static boolean readUntil(AtomicBoolean done, TestLake lake) throws IOException {
        try (MetadataCatalog catalog =
                MetadataCatalog.forWriting(
                        lake.getConnectionConfig().catalog(),
                        lake.getConnectionConfig().dataPath())) {
            while (!done.get()) {
                catalog.read(transaction -> {
                    LockSupport.parkNanos(
                            ThreadLocalRandom.current().nextLong(50_000_000, 150_000_000));
                    return true;
                });
            }
        }
        return true;
    }
}
