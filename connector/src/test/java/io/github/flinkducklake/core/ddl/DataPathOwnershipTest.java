package io.github.flinkducklake.core.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.ExactlyOnceTest;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A data path belongs to one lake, and all of a job's hosts must see the same lake. */
class DataPathOwnershipTest {
    private static DuckLakeSinkBuilder<Long> createSecondSink(TestLake lake) {
        return Events.newSinkBuilder()
                .setCatalog("sqlite:" + lake.getDirectory().resolve("second.sqlite"))
                .setDataPath(lake.getDataLocation())
                .setTableName("t");
    }

    @OnEachCatalog
    void createRejectsADataPathOfAnotherLake(TestLake lake) throws Exception {
        DuckLakeSink<Long> builtEarlier = createSecondSink(lake).build();
        lake.create();

        assertThatThrownBy(() -> createSecondSink(lake).build())
                .hasMessageContainingAll(
                        lake.getDataLocation(),
                        lake.getConnectionConfig().catalog().toString(),
                        "another 'data-path'");
        ExactlyOnceTest.assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(builtEarlier, 1, null).close(), "another 'data-path'");
        SinkTestHarness.commitOnce(
                createSecondSink(lake).setDataPath(lake.getDataLocation() + "nested"), List.of(1L));
    }

    @Test
    @Tag("interop")
    void createRejectsADataPathWithFilesOfDuckDb() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            lake.getDuckDb().query("CREATE TABLE t AS FROM range(100)");

            assertThatThrownBy(() -> createSecondSink(lake).build())
                    .hasMessageContainingAll("main/t/ducklake-", "another 'data-path'");
        }
    }

    @Test
    void createAcceptsTheDataPathOfItsOwnDeletedCatalog() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), List.of(1L));
            Files.delete(lake.getCatalogFile());

            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(2L));

            assertThat(lake.readIds("t")).containsExactly(2L);
        }
    }

    @Test
    @Tag("interop")
    void openRejectsALocalDataPathThatThisHostDoesNotShare() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.POSTGRES)) {
            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L));
            Path otherHost =
                    Files.move(lake.getDataDirectory(), lake.getDirectory().resolve("other host"));

            ExactlyOnceTest.assertFailsWithoutRestart(
                    () -> SinkTestHarness.commitOnce(Events.newSink(lake), List.of(2L)),
                    lake.getDataLocation(),
                    "shared storage");
            assertThatThrownBy(() -> lake.newMaintenance().flushInlinedData())
                    .hasMessageContaining("shared storage");

            Files.move(otherHost, lake.getDataDirectory());
            SinkTestHarness.commitOnce(Events.newSink(lake).setInlineMaxRows(0), List.of(2L));
            // A copy of the data files alone is recognized by those files.
            FileUtils.deleteDirectory(lake.getDataDirectory().resolve("_flink_ducklake").toFile());
            SinkTestHarness.commitOnce(Events.newSink(lake), List.of(3L));
            assertThat(lake.readIds("t")).containsExactly(1L, 2L, 3L);
        }
    }

    @Test
    void checkpointFailsIfAWriterSeesAnotherCatalogFile() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            try (SinkTestHarness<Long> job = new SinkTestHarness<>(Events.newSink(lake))) {
                // The writer has created its lake. The rest of the job finds another at that path.
                FileUtils.deleteDirectory(lake.getDirectory().toFile());
                SinkTestHarness.commitOnce(Events.newSink(lake), List.of());

                ExactlyOnceTest.assertFailsWithoutRestart(
                        () -> job.commit(List.of()), "PostgreSQL", "shared storage");
            }
        }
    }
}
