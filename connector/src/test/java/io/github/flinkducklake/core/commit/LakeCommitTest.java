package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.testing.LakeFixture.COMMIT_INFO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.CommitMarkerStore.CommitMarkerUpdate;
import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.upsert.KeyPrecision;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.testing.InterceptingFileIO;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commits of several table changes, and their retries after a conflict. */
class LakeCommitTest {
    private static final List<String> KEY = List.of("id");
    private static final PendingFileName PREFIX = new PendingFileName(UUID.randomUUID(), 0);

    private final CommitMarkerUpdate marker =
            new CommitMarkerUpdate(
                    UUID.randomUUID(), 1, UUID.randomUUID(), new UUID(0, 0), 1, null);

    @OnEachCatalog
    @Tag("interop")
    void commitAppliesEachKindOfChangeInOneSnapshot(LakeFixture fixture) throws Exception {
        DuckDbProcess duckDb = fixture.getDuckDb();
        for (String table : List.of("appended", "upserted", "overwritten", "truncated")) {
            duckDb.query(
                    "CREATE TABLE "
                            + table
                            + " AS SELECT range AS id, 0::BIGINT AS v FROM range(2)");
        }
        fixture.create();
        long snapshotCount = fixture.countSnapshots();
        try (Lake lake = fixture.open();
                var upserts = lake.newUpsertCommitter(KEY, KeyPrecision.EXACT)) {
            var overwrite = new WriteMode.Overwrite("", Map.of(), WriteMode.NOT_READ);

            CommitResult result =
                    commit(
                            lake,
                            newAppend(lake, createRow(lake, "appended", List.of())),
                            upserts.newChange(
                                    List.of(createRow(lake, "upserted", KEY)),
                                    10,
                                    COMMIT_INFO,
                                    PREFIX),
                            TableChange.forWrite(
                                    lake.getContext(),
                                    List.of(createRow(lake, "overwritten", List.of())),
                                    overwrite,
                                    PREFIX),
                            new TruncateChange(lake.getContext(), TableName.parse("truncated")));

            assertThat(result).isEqualTo(new CommitResult.Committed(snapshotCount, 3, 0, 1));
        }
        assertThat(fixture.countSnapshots()).isEqualTo(snapshotCount + 1);
        String rows = "SELECT id || ' ' || v FROM %s ORDER BY 1";
        assertThat(duckDb.queryColumn(rows.formatted("appended")))
                .containsExactly("0 0", "1 0", "1 7");
        assertThat(duckDb.queryColumn(rows.formatted("upserted"))).containsExactly("0 0", "1 7");
        assertThat(duckDb.queryColumn(rows.formatted("overwritten"))).containsExactly("1 7");
        assertThat(duckDb.queryColumn(rows.formatted("truncated"))).isEmpty();
    }

    @ParameterizedTest(name = "upsert: {0}")
    @ValueSource(booleans = {false, true})
    void commitChangesNoTableIfOneWasDropped(boolean isUpsert) throws Exception {
        try (var fixture = new LakeFixture(CatalogKind.SQLITE);
                Lake lake = createTables(fixture, "kept", "dropped");
                var upserts = lake.newUpsertCommitter(KEY, KeyPrecision.EXACT)) {
            TableWriteResult row = createRow(lake, "dropped", isUpsert ? KEY : List.of());
            TableChange change =
                    isUpsert
                            ? upserts.newChange(List.of(row), 10, COMMIT_INFO, PREFIX)
                            : newAppend(lake, row);
            lake.newTableDdl(COMMIT_INFO).drop(row.table().name());

            CommitResult result =
                    commit(lake, newAppend(lake, createRow(lake, "kept", List.of())), change);

            assertThat(result).isEqualTo(new CommitResult.TableNotFound(row.table()));
            assertThat(fixture.countCommittedRows()).isZero();
            assertThat(lake.findCommitMarker(marker.writerId())).isEmpty();
        }
    }

    @Test
    void commitResolvesConflictsOfAllTablesInOneRetry() throws Exception {
        try (var fixture = new LakeFixture(CatalogKind.SQLITE);
                Lake lake = createTables(fixture, "a", "b", "c")) {
            var attemptCount = new AtomicInteger();
            List<TableChange> changes = new ArrayList<>();
            for (String table : List.of("a", "b")) {
                TableWriteResult row = createRow(lake, table, List.of());
                changes.add(newAppend(lake, lake.getContext().writeToFiles(row, PREFIX)));
                partitionBy(lake, table, "v");
            }

            changes.add(newAttemptCounter("c", attemptCount));

            CommitResult result = commit(lake, changes.toArray(TableChange[]::new));

            assertThat(result)
                    .isEqualTo(new CommitResult.Committed(fixture.countSnapshots() - 1, 0, 2, 0));
            assertThat(attemptCount).hasValue(2);
        }
    }

    @Test
    void commitRejectsTwoChangesOfOneTable() throws Exception {
        try (var fixture = new LakeFixture(CatalogKind.SQLITE);
                Lake lake = createTables(fixture, "t")) {
            TableWriteResult row = createRow(lake, "t", List.of());

            assertThatThrownBy(() -> commit(lake, newAppend(lake, row), newAppend(lake, row)))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("main.t");
        }
    }

    /** The table's partition key changes each time that the commit has written a file. */
    @ParameterizedTest(name = "upsert: {0}")
    @ValueSource(booleans = {false, true})
    void commitFailsAfterBoundedAttempts(boolean isUpsert) throws Exception {
        var changeCount = new AtomicInteger();
        try (var fixture = new LakeFixture(CatalogKind.SQLITE);
                Lake other = createTables(fixture, "t");
                Lake lake =
                        fixture.open(
                                new InterceptingFileIO((call, location) -> {
                                    if (call.equals("done upload") && changeCount.get() < 50) {
                                        partitionBy(
                                                other,
                                                "t",
                                                changeCount.incrementAndGet() % 2 == 0
                                                        ? "id"
                                                        : "v");
                                    }
                                }));
                var upserts = lake.newUpsertCommitter(KEY, KeyPrecision.EXACT)) {
            TableWriteResult row = createRow(lake, "t", isUpsert ? KEY : List.of());
            TableChange change =
                    isUpsert
                            ? upserts.newChange(List.of(row), 0, COMMIT_INFO, PREFIX)
                            : newAppend(lake, lake.getContext().writeToFiles(row, PREFIX));

            assertThatThrownBy(() -> commit(lake, change))
                    .isInstanceOfSatisfying(
                            CommitConflictException.class,
                            e -> assertThat(e.isRetryable()).isTrue())
                    .hasMessageContaining("main.t: concurrent changes invalidated 31 attempts");
            assertThat(changeCount).hasValue(31);
            assertThat(fixture.countCommittedRows()).isZero();
        }
    }

    private static Lake createTables(LakeFixture fixture, String... names) throws IOException {
        var columns = List.of(Column.of(1, "id", TypeId.INT64), Column.of(2, "v", TypeId.INT64));
        var definition =
                new TableDefinition(columns, List.of(), List.of(), Map.of(), Map.of(), Map.of());
        Lake lake = fixture.open();
        for (String name : names) {
            lake.findOrCreateTable(TableName.parse(name), definition, COMMIT_INFO);
        }
        return lake;
    }

    /** Returns the row (1, 7): an upsert, or a plain row if {@code key} is empty. */
    private static TableWriteResult createRow(Lake lake, String table, List<String> key)
            throws IOException {
        var empty =
                TableWriteResult.of(LakeFixture.getTable(lake, table), key, List.of(), List.of());
        RowBatch row = RowBatch.empty(empty.getFileTable().columns());
        List<Object> values = List.of(1L, 7L, false);
        for (int i = 0; i < row.getVectors().size(); i++) {
            VectorValues.add(row.getVector(i), values.get(i));
        }
        return empty.withContent(List.of(), List.of(row));
    }

    private static TableChange newAppend(Lake lake, TableWriteResult rows) {
        return TableChange.forWrite(
                lake.getContext(), List.of(rows), new WriteMode.Append(), PREFIX);
    }

    private static TableChange newAttemptCounter(String table, AtomicInteger attemptCount) {
        return new TableChange() {
            @Override
            public TableName getTableName() {
                return TableName.parse(table);
            }

            @Override
            public void prepare() {
                attemptCount.incrementAndGet();
            }

            @Override
            public ApplyResult apply(CatalogTransaction transaction, PendingSnapshot snapshot) {
                return new ApplyResult.Unchanged();
            }
        };
    }

    private CommitResult commit(Lake lake, TableChange... changes) throws IOException {
        return new LakeCommit(lake.getContext().catalog(), COMMIT_INFO, List.of(changes))
                .commit(marker);
    }

    private static void partitionBy(Lake lake, String table, String column) throws IOException {
        TableDdl.DefinitionEditor editor =
                (current, ids) ->
                        current.withLayout(
                                TableLayoutParser.parsePartitionFields(column, current.columns()),
                                List.of());
        lake.newTableDdl(COMMIT_INFO).alter(TableName.parse(table), editor);
    }
}
