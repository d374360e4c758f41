package io.github.flinkducklake.core.maintenance.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.coordinator.DuckLakeMaintenance;
import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.CliResult;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Orphan deletion on a data path that two lakes share, as the first release allowed. */
@Tag("interop")
class SharedDataPathTest {
    private static final int ROW_COUNT = 5_000;

    private static DuckLakeSinkBuilder<Row> newSink(TestLake lake) {
        return lake.configure(DuckLakeSink.forRow(Events.TYPE));
    }

    private static List<Row> createRows(RowKind kind, long firstId, long endId) {
        return Events.rangeIds(firstId, endId).stream()
                .map(id -> Row.ofKind(kind, id, "name"))
                .toList();
    }

    /** Writes a sink's file, a flushed file and a delete file. Ids 3,000 to 5,001 remain. */
    private static void writeFiles(TestLake lake) throws Exception {
        try (SinkTestHarness<Row> job =
                new SinkTestHarness<>(newSink(lake).setPrimaryKey("id").setInlineMaxRows(10))) {
            job.commit(createRows(RowKind.INSERT, 0, ROW_COUNT))
                    .commit(createRows(RowKind.DELETE, 0, 3_000))
                    .commit(createRows(RowKind.INSERT, ROW_COUNT, ROW_COUNT + 2));
        }
        lake.runAction(MaintenanceAction.FLUSH);
    }

    private static List<Path> listTableFiles(TestLake lake) throws IOException {
        return lake.listFilesOnDisk().stream()
                .filter(file -> file.toString().contains(".parq"))
                .toList();
    }

    /** Moves the files of {@code other} to the data path of {@code lake}, and returns them. */
    private static List<Path> shareDataPath(TestLake other, TestLake lake) throws IOException {
        List<Path> moved = new ArrayList<>();
        for (Path file : listTableFiles(other)) {
            moved.add(
                    Files.move(
                            file,
                            lake.getDataDirectory()
                                    .resolve(other.getDataDirectory().relativize(file))));
        }
        FileUtils.deleteDirectory(other.getDataDirectory().toFile());
        Files.createSymbolicLink(other.getDataDirectory(), lake.getDataDirectory());
        return moved;
    }

    /** Deletes orphans with the shortest retention, and returns their locations. */
    private static List<String> deleteOrphans(TestLake lake, FileIO storage) throws IOException {
        for (Path file : listTableFiles(lake)) {
            Files.setLastModifiedTime(
                    file, FileTime.from(Instant.now().minus(Duration.ofDays(30))));
        }
        lake.runCliSuccessfully("option", "set", "delete_older_than", "0s");
        lake.runCliSuccessfully("option", "set", "flink_savepoint_retention", "1 day");
        try (Lake connector = lake.open(storage)) {
            return TestLake.runScheduled(connector, MaintenanceAction.ORPHANS, null)
                    .getDeletedFiles();
        }
    }

    @ParameterizedTest(name = "hasLakeId={0}")
    @ValueSource(booleans = {true, false})
    void orphanDeletionKeepsEveryFileOfAnotherLake(boolean hasLakeId) throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                TestLake other = new TestLake(CatalogKind.SQLITE)) {
            writeFiles(lake);
            writeFiles(other);
            other.getDuckDb().query("INSERT INTO t SELECT range, 'DuckDB' FROM range(5002, 6000)");
            if (!hasLakeId) {
                lake.querySql(
                        "DELETE FROM ducklake_metadata WHERE \"key\" = 'flink_ducklake_lake_id'");
            }
            List<String> ownOrphans = new ArrayList<>();
            for (Path file : listTableFiles(lake)) {
                if (file.toString().endsWith(".parquet")) {
                    ownOrphans.add(
                            Files.copy(file, file.resolveSibling("orphan-" + file.getFileName()))
                                    .toString());
                }
            }
            List<Path> otherFiles = shareDataPath(other, lake);

            assertThat(deleteOrphans(lake, new LocalFileIO()))
                    .hasSize(2)
                    .hasSameElementsAs(ownOrphans);

            assertThat(otherFiles).hasSize(4).allMatch(Files::exists);
            assertThat(other.readIds("t")).isEqualTo(Events.rangeIds(3_000, 6_000));
            assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(3_000, ROW_COUNT + 2));
        }
    }

    @Test
    void orphanDeletionKeepsNewFilesOfALakeThatWasRebuiltFromTheSameFiles() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            writeFiles(lake);
            String rebuilt = "sqlite:" + lake.getDirectory().resolve("rebuilt.sqlite");
            assertThat(
                            CliResult.runCli(
                                            "catalog",
                                            "rebuild",
                                            "--catalog",
                                            rebuilt,
                                            "--data-path",
                                            lake.getDataLocation())
                                    .exitCode())
                    .isZero();
            SinkTestHarness.commitOnce(
                    newSink(lake).setCatalog(rebuilt), createRows(RowKind.INSERT, 0, 2));
            DuckLakeMaintenance.forCatalog(rebuilt).flushInlinedData();

            assertThat(deleteOrphans(lake, new LocalFileIO())).isEmpty();
        }
    }

    @OnEachCatalog
    void orphanDeletionKeepsAnotherLakesDeleteFileForADataFileOfDuckDb(TestLake lake)
            throws Exception {
        try (TestLake other = new TestLake(CatalogKind.SQLITE)) {
            writeFiles(lake);
            other.getDuckDb()
                    .query("CREATE TABLE t AS SELECT range AS id, 'name' AS name FROM range(5000)");
            SinkTestHarness.commitOnce(
                    newSink(other).setPrimaryKey("id"), createRows(RowKind.DELETE, 0, 3_000));
            assertThat(shareDataPath(other, lake)).hasSize(2);

            assertThat(deleteOrphans(lake, new LocalFileIO())).isEmpty();

            assertThat(other.readIds("t")).isEqualTo(Events.rangeIds(3_000, ROW_COUNT));
        }
    }

    @Test
    void orphanDeletionDownloadsOneRemoteFileOfAnotherLake() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE);
                TestLake other = new TestLake(CatalogKind.SQLITE)) {
            writeFiles(lake);
            try (SinkTestHarness<Long> job =
                    new SinkTestHarness<>(Events.newSink(other).setInlineMaxRows(0))) {
                job.commit(Events.rangeIds(0, 1))
                        .commit(Events.rangeIds(1, 2))
                        .commit(Events.rangeIds(2, 3));
            }
            shareDataPath(other, lake);
            List<String> calls = new ArrayList<>();

            assertThat(
                            deleteOrphans(
                                    lake,
                                    new InterceptingFileIO((call, location) -> calls.add(call))))
                    .isEmpty();

            assertThat(calls).containsOnlyOnce("download");
        }
    }
}
