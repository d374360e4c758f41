package io.github.flinkducklake.core.catalog;

import static io.github.flinkducklake.core.testing.LakeFixture.COMMIT_INFO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.CommitConflictException;
import io.github.flinkducklake.core.exception.CommitStateUnknownException;
import io.github.flinkducklake.core.io.LocalFileIO;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** The outcomes of write transactions, and the table cache. */
class MetadataCatalogTest {
    private static final TableDefinition DEFINITION =
            TableDefinition.of(List.of(Column.of(1, "id", TypeId.INT64)));
    private static final Column ADDED_COLUMN = Column.of(2, "added", TypeId.INT32);
    private static final String COUNT_SNAPSHOTS = "SELECT count(*) FROM ducklake_snapshot";

    private final List<String> calls = new ArrayList<>();

    private Lake openRecording(LakeFixture fixture) {
        return InterceptingCatalog.open(
                fixture.getConnectionConfig(), new LocalFileIO(), calls::add);
    }

    private static Table createTable(Lake lake, String name) throws IOException {
        lake.findOrCreateTable(TableName.parse(name), DEFINITION, COMMIT_INFO);
        return LakeFixture.getTable(lake, name);
    }

    private static List<Column> addColumn(
            CatalogTransaction transaction, PendingSnapshot snapshot, Table table)
            throws SQLException {
        assertThat(transaction.getTableStore().find(table.uuid())).isPresent();
        var altered = TableDefinition.of(Column.concat(table.columns(), ADDED_COLUMN));
        transaction.getTableEditor().alterTable(snapshot, table, DEFINITION, altered);
        return transaction.getTableStore().find(table.uuid()).orElseThrow().table().columns();
    }

    @OnEachCatalog(withDuckDbFile = true)
    void writeAltersSeveralTablesInOneSnapshot(LakeFixture fixture) throws Exception {
        try (Lake lake = fixture.open()) {
            List<Table> tables = List.of(createTable(lake, "a"), createTable(lake, "b"));
            long snapshotCount = fixture.queryLong(COUNT_SNAPSHOTS);

            lake.getContext()
                    .catalog()
                    .write(transaction -> {
                        PendingSnapshot snapshot = transaction.beginSnapshot(COMMIT_INFO);
                        for (Table table : tables) {
                            assertThat(addColumn(transaction, snapshot, table))
                                    .contains(ADDED_COLUMN);
                        }
                        return true;
                    });

            assertThat(fixture.queryLong(COUNT_SNAPSHOTS)).isEqualTo(snapshotCount + 1);
        }
        fixture.getDuckDb().query("INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (3, 4)");
        assertThat(fixture.getDuckDb().query("FROM a UNION ALL FROM b ORDER BY id"))
                .containsExactly(List.of("1", "2"), List.of("3", "4"));
    }

    @OnEachCatalog
    void alterInvalidatesOnlyTheAlteredTable(LakeFixture fixture) throws Exception {
        try (Lake lake = openRecording(fixture)) {
            Table altered = createTable(lake, "a");
            Table unchanged = createTable(lake, "b");
            lake.getContext()
                    .catalog()
                    .write(t -> addColumn(t, t.beginSnapshot(COMMIT_INFO), altered));
            calls.clear();

            assertThat(lake.findTable(unchanged.uuid()).orElseThrow().table()).isEqualTo(unchanged);

            assertThat(calls).isNotEmpty().noneMatch(sql -> sql.contains("ducklake_column"));
        }
    }

    @OnEachCatalog
    void alterByAnotherWriterInvalidatesCachedTable(LakeFixture fixture) throws Exception {
        try (Lake lake = fixture.open()) {
            Table own = createTable(lake, "a");
            Table other = createTable(lake, "b");
            fixture.getDuckDb().query("ALTER TABLE b ADD COLUMN x INT");

            lake.getContext()
                    .catalog()
                    .write(t -> {
                        t.getTableEditor().dropTable(t.beginSnapshot(COMMIT_INFO), own.id());
                        return true;
                    });

            assertThat(lake.findTable(own.uuid())).isEmpty();
            assertThat(lake.findTable(other.uuid()).orElseThrow().table().columns()).hasSize(2);
        }
    }

    @OnEachCatalog(withDuckDbFile = true)
    void writeRollsBackConflictAndKeepsConnection(LakeFixture fixture) throws Exception {
        try (Lake lake = openRecording(fixture)) {
            Table table = createTable(lake, "a");
            long snapshotCount = fixture.queryLong(COUNT_SNAPSHOTS);
            var conflict = new CommitConflictException("injected");
            calls.clear();

            assertThatThrownBy(() ->
                            lake.getContext()
                                    .catalog()
                                    .write(t -> {
                                        addColumn(t, t.beginSnapshot(COMMIT_INFO), table);
                                        throw conflict;
                                    }))
                    .isSameAs(conflict);

            assertThat(lake.findTable(table.uuid()).orElseThrow().table()).isEqualTo(table);
            assertThat(fixture.queryLong(COUNT_SNAPSHOTS)).isEqualTo(snapshotCount);
            assertThat(calls).isNotEmpty().doesNotContain("connect");
        }
    }

    private static Throwable failWriteAt(LakeFixture fixture, String failingCall)
            throws IOException {
        fixture.create();
        var started = new AtomicBoolean();
        InterceptingCatalog.Hook hook =
                call -> {
                    if (started.get() && call.startsWith(failingCall)) {
                        throw new SQLException("injected");
                    }
                };
        try (Lake lake =
                InterceptingCatalog.open(fixture.getConnectionConfig(), new LocalFileIO(), hook)) {
            return catchThrowable(() ->
                    lake.getContext()
                            .catalog()
                            .write(t -> {
                                started.set(true);
                                return t.beginSnapshot(COMMIT_INFO);
                            }));
        }
    }

    @OnEachCatalog
    void writeReportsUnknownStateIfCommitFails(LakeFixture fixture) throws Exception {
        assertThat(failWriteAt(fixture, InterceptingCatalog.COMMITTED))
                .hasRootCauseMessage("injected")
                .isInstanceOfSatisfying(
                        CommitStateUnknownException.class,
                        failure -> assertThat(failure.isRetryable()).isTrue());
        assertThat(fixture.queryLong(COUNT_SNAPSHOTS)).isEqualTo(2);
    }

    @OnEachCatalog
    void writeReportsFailureBeforeCommitAsIoException(LakeFixture fixture) throws Exception {
        assertThat(failWriteAt(fixture, "INSERT INTO ducklake_snapshot_changes"))
                .isInstanceOf(IOException.class)
                .hasRootCauseMessage("injected");
        assertThat(fixture.queryLong(COUNT_SNAPSHOTS)).isOne();
    }
}
