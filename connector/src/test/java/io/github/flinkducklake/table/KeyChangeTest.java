package io.github.flinkducklake.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Update events that change the primary key, from sources that declare one. */
@Tag("interop")
class KeyChangeTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final String COLUMNS = " (id BIGINT, v STRING, PRIMARY KEY (id) NOT ENFORCED)";

    /** Key 1 becomes 2, key 3 is updated, key 4 becomes 5 and then 4, and key 6 is deleted. */
    private static final List<Row> EVENTS =
            List.of(
                    Row.of(1L, "a"),
                    Row.of(3L, "b"),
                    Row.of(4L, "c"),
                    Row.of(6L, "d"),
                    Row.ofKind(RowKind.UPDATE_BEFORE, 1L, "a"),
                    Row.ofKind(RowKind.UPDATE_AFTER, 2L, "a"),
                    Row.ofKind(RowKind.UPDATE_BEFORE, 3L, "b"),
                    Row.ofKind(RowKind.UPDATE_AFTER, 3L, "e"),
                    Row.ofKind(RowKind.UPDATE_BEFORE, 4L, "c"),
                    Row.ofKind(RowKind.UPDATE_AFTER, 5L, "c"),
                    Row.ofKind(RowKind.UPDATE_BEFORE, 5L, "c"),
                    Row.ofKind(RowKind.UPDATE_AFTER, 4L, "f"),
                    Row.ofKind(RowKind.DELETE, 6L, "d"));

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    /** Emits {@link #EVENTS}. */
    private record EventSource(ChangelogMode mode, DataType rowType) implements ScanTableSource {
        @Override
        public ChangelogMode getChangelogMode() {
            return mode;
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return SourceProvider.of(
                    new DataGeneratorSource<RowData>(
                            index -> {
                                Row event = EVENTS.get(index.intValue());
                                return GenericRowData.ofKind(
                                        event.getKind(),
                                        event.getField(0),
                                        StringData.fromString(event.getFieldAs(1)));
                            },
                            EVENTS.size(),
                            context.createTypeInformation(rowType)));
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "events";
        }
    }

    /** A table named {@code upserts} declares an upsert changelog, and any other a retract one. */
    private static final class EventSourceFactory implements DynamicTableSourceFactory {
        @Override
        public DynamicTableSource createDynamicTableSource(Context context) {
            return new EventSource(
                    context.getObjectIdentifier().getObjectName().equals("upserts")
                            ? ChangelogMode.upsert()
                            : ChangelogMode.all(),
                    context.getPhysicalRowDataType());
        }

        @Override
        public String factoryIdentifier() {
            return "events";
        }

        @Override
        public Set<ConfigOption<?>> requiredOptions() {
            return Set.of();
        }

        @Override
        public Set<ConfigOption<?>> optionalOptions() {
            return Set.of();
        }
    }

    private SqlSession openSession() {
        SqlSession sql =
                new SqlSession(lake, LocalFlink.newConfig(1), ", 'maintenance.mode' = 'off'");
        sql.getTableEnvironment()
                .registerCatalog(
                        "cdc",
                        new GenericInMemoryCatalog("cdc", "db") {
                            @Override
                            public Optional<Factory> getFactory() {
                                return Optional.of(new EventSourceFactory());
                            }
                        });
        return sql.execute(
                "CREATE TABLE t" + COLUMNS,
                "CREATE TABLE cdc.db.events" + COLUMNS,
                "CREATE TABLE cdc.db.other" + COLUMNS,
                "CREATE TABLE cdc.db.upserts" + COLUMNS);
    }

    private void assertFinalRows(String table) {
        assertThat(
                        lake.getDuckDb()
                                .queryColumn(
                                        "SELECT id || lower(v) FROM " + table + " ORDER BY id"))
                .containsExactly("2a", "3e", "4f");
    }

    @ParameterizedTest(name = "{0} {1}")
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    SELECT * FROM cdc.db.events                                              | pipeline.object-reuse
                    SELECT * FROM cdc.db.events                                              | table.exec.source.cdc-events-duplicate
                    SELECT id, UPPER(v) FROM cdc.db.events WHERE id > 0                      |
                    SELECT a.id, b.v FROM cdc.db.events a JOIN cdc.db.other b ON a.id = b.id |
                    """)
    void updateOfTheKeyRemovesTheOldRow(String query, String enabledOption) {
        SqlSession sql = openSession();
        if (enabledOption != null) {
            sql.set(enabledOption, "true");
        }
        sql.execute("INSERT INTO t " + query);
        assertFinalRows("t");
    }

    @Test
    void updateOfTheKeyReachesEverySinkOfACompiledPlan() throws Exception {
        SqlSession sql = openSession().execute("CREATE TABLE u" + COLUMNS);
        sql.getTableEnvironment()
                .createStatementSet()
                .addInsertSql("INSERT INTO t SELECT * FROM cdc.db.events")
                .addInsertSql(
                        "INSERT INTO u /*+ OPTIONS('sink.parallelism' = '3') */ SELECT * FROM"
                                + " cdc.db.events")
                .compilePlan()
                .execute()
                .await();
        assertFinalRows("t");
        assertFinalRows("u");
    }

    @Test
    void updateOfTheKeyInAChangelogStreamRemovesTheOldRow() throws Exception {
        StreamExecutionEnvironment environment = LocalFlink.newEnvironment(LocalFlink.newConfig(1));
        StreamTableEnvironment flink = StreamTableEnvironment.create(environment);
        flink.executeSql("CREATE TABLE t" + COLUMNS + " WITH (" + lake.getSqlOptions() + ")");
        flink.fromChangelogStream(
                        environment.fromData(
                                EVENTS,
                                Types.ROW_NAMED(
                                        new String[] {"id", "v"}, Types.LONG, Types.STRING)),
                        Schema.newBuilder()
                                .column("id", "BIGINT NOT NULL")
                                .column("v", "STRING")
                                .primaryKey("id")
                                .build())
                .executeInsert("t")
                .await();
        assertFinalRows("t");
    }

    @Test
    void planComparesTheKeyThatTheSourceDeclares() {
        assertThat(
                        openSession()
                                .getTableEnvironment()
                                .explainSql(
                                        "INSERT INTO t SELECT * FROM cdc.db.events",
                                        ExplainDetail.JSON_EXECUTION_PLAN))
                .contains("KeyChangeToDelete(key=[id])");
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"events", "upserts"})
    void planHasNoStatefulOperatorForAKeyedSource(String source) {
        assertThat(
                        openSession()
                                .getTableEnvironment()
                                .explainSql(
                                        "INSERT INTO t SELECT * FROM cdc.db." + source,
                                        ExplainDetail.JSON_EXECUTION_PLAN))
                .doesNotContain("ChangelogNormalize", "upsertMaterialize", "SinkMaterializer");
    }
}
