package io.github.flinkducklake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Sinks outside the Flink catalog, on a table that the catalog gave a primary key. */
@Tag("interop")
class StoredPrimaryKeyTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);
    private final SqlSession sql =
            new SqlSession(lake)
                    .execute(
                            "CREATE TABLE t (name STRING, id BIGINT, PRIMARY KEY (id) NOT"
                                    + " ENFORCED)");

    @Test
    void commitUpsertsByTheStoredKey() throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), List.of(1L, 2L, 2L));
        SinkTestHarness.commitOnce(Events.newSink(lake).setPrimaryKey("ID"), List.of(2L, 3L));
        sql.execute(
                "CREATE TEMPORARY TABLE c (id BIGINT, name STRING) WITH ("
                        + lake.getSqlOptions()
                        + ", 'table-name' = 't')",
                "INSERT INTO c VALUES (3, 'new'), (4, 'new')");

        assertThat(lake.getDuckDb().queryColumn("SELECT id || ' ' || name FROM t ORDER BY id"))
                .containsExactly("1 event 1", "2 event 2", "3 new", "4 new");
    }

    @Test
    void commitMatchesStoredKeysThatAreFinerThanDeclared() throws Exception {
        sql.execute("CREATE TABLE u (k TIMESTAMP(3), v INT, PRIMARY KEY (k) NOT ENFORCED)");
        LocalDateTime updated = LocalDateTime.parse("1969-01-01T00:00:00.123456");
        LocalDateTime deleted = LocalDateTime.parse("2027-01-01T00:00:00.654321");
        lake.getDuckDb()
                .query("INSERT INTO u VALUES ('%s', 0), ('%s', 0)".formatted(updated, deleted));

        SinkTestHarness.commitOnce(
                lake.configure(DuckLakeSink.forRow(Events.parseRowType("k TIMESTAMP(3), v INT")))
                        .setTableName("u"),
                List.of(Row.of(updated, 1), Row.ofKind(RowKind.DELETE, deleted, 0)));

        assertThat(lake.getDuckDb().query("FROM u"))
                .containsExactly(List.of("1969-01-01 00:00:00.123", "1"));
    }

    @Test
    void buildRejectsAnotherKeyAndRowsWithoutTheKey() {
        assertThatThrownBy(() -> Events.newSink(lake).setPrimaryKey("id", "name").build())
                .hasMessageContaining("has the primary key [id], and the job declares [id, name]");
        sql.execute("ALTER TABLE t ADD other INT");
        assertThatThrownBy(() ->
                        lake.configure(DuckLakeSink.forRow(Events.parseRowType("other INT")))
                                .build())
                .hasMessageContaining("'id'");
    }

    @Test
    void openRejectsAKeyThatWasAddedAfterTheSinkWasBuilt() {
        DuckLakeSink<Long> sink = Events.newSink(lake).setTableName("u").build();
        sql.execute("CREATE TABLE u (id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED)");

        ExactlyOnceTest.assertFailsWithoutRestart(
                () -> new SinkTestHarness<>(sink, 1, null).close(), "has the primary key [id]");
    }
}
