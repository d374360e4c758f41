package io.github.flinkducklake.table.catalog;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the same random statements through Flink on one lake and through DuckDB on another. Both
 * engines must read the same rows from both lakes at every snapshot. {@code -Dseeds=N} runs more.
 */
@Tag("interop")
class DifferentialDdlTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final int STATEMENT_COUNT = 24;

    /** Each type with the one that it widens to. */
    private static final Map<String, String> WIDER_TYPES =
            new TreeMap<>(
                    Map.of(
                            "SMALLINT",
                            "INT",
                            "INT",
                            "BIGINT",
                            "BIGINT",
                            "DECIMAL(22, 2)",
                            "FLOAT",
                            "DOUBLE",
                            "DATE",
                            "TIMESTAMP(6)",
                            "STRING",
                            ""));

    private final Map<String, String> columns = new LinkedHashMap<>();

    /** The table's name and columns at each snapshot that has it. */
    private final Map<Long, Map.Entry<String, Map<String, String>>> schemasBySnapshot =
            new TreeMap<>();

    private final Set<String> keyColumns = new HashSet<>();
    private final List<String> statementLog = new ArrayList<>();
    private Random random;
    private SqlSession flink;
    private DuckDbProcess duckdb;
    private String table = "t0";
    private int nextNameIndex;
    private long snapshotId;
    private boolean isFormat11;

    static Stream<Arguments> cases() {
        return Seeds.of(2);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void randomStatementsGiveTheSameHistoryAsDuckDb(CatalogKind kind, long seed) throws Exception {
        random = new Random(seed * 104_729);
        try (TestLake flinkLake = new TestLake(kind).withSingleThreadedDuckDb();
                TestLake duckDbLake = new TestLake(kind).withSingleThreadedDuckDb()) {
            flink = new SqlSession(flinkLake).enableAtomicity();
            duckdb = duckDbLake.getDuckDb();
            createTable();
            isFormat11 =
                    flinkLake
                            .querySql("SELECT value FROM ducklake_metadata WHERE key = 'version'")
                            .contains("1.1");
            while (statementLog.size() < STATEMENT_COUNT) {
                executeRandomStatement();
                assertThat(flinkLake.countSnapshots())
                        .isEqualTo(duckDbLake.countSnapshots())
                        .isEqualTo(snapshotId + 1);
                assertThat(flinkLake.getDuckDb().query("DESCRIBE " + table))
                        .isEqualTo(duckdb.query("DESCRIBE " + table));
            }
            String comments =
                    "SELECT comment FROM duckdb_columns() WHERE database_name = 'lake' ORDER BY"
                            + " table_name, column_index";
            assertThat(flinkLake.getDuckDb().query(comments)).isEqualTo(duckdb.query(comments));
            List<String> expected =
                    duckdb.queryColumn(buildHistoryQuery("%s AT (VERSION => %s)")).stream()
                            .sorted()
                            .toList();
            for (int pass = 0; pass < 2; pass++) {
                assertThat(
                                flinkLake
                                        .getDuckDb()
                                        .queryColumn(buildHistoryQuery("%s AT (VERSION => %s)"))
                                        .stream()
                                        .sorted())
                        .isEqualTo(expected);
                for (TestLake lake : List.of(flinkLake, duckDbLake)) {
                    assertThat(
                                    new SqlSession(lake)
                                            .set("parallelism.default", "1")
                                            .queryRows(buildHistoryQuery("`%s$snapshot_%s`")))
                            .isEqualTo(expected);
                    lake.newMaintenance().checkpoint();
                }
            }
            StatisticsAssertions.assertFiltersMatchFullScan(
                    flinkLake.getDuckDb(), table, List.copyOf(columns.keySet()));
        } catch (AssertionError | Exception e) {
            throw new AssertionError("after " + statementLog, e);
        }
    }

    /** Returns a query, valid in both engines, for all rows of all snapshots as strings. */
    private String buildHistoryQuery(String from) {
        return schemasBySnapshot.entrySet().stream()
                .map(schema ->
                        schema.getValue().getValue().entrySet().stream()
                                .map(column ->
                                        "coalesce(CAST("
                                                + castForComparison(
                                                        column.getKey(), column.getValue())
                                                + " AS STRING), '-')")
                                .collect(
                                        joining(
                                                " || '|' || ",
                                                "SELECT '" + schema.getKey() + ":' || ",
                                                " FROM "
                                                        + from.formatted(
                                                                schema.getValue().getKey(),
                                                                schema.getKey()))))
                .collect(joining(" UNION ALL "));
    }

    private static String castForComparison(String column, String type) {
        return switch (type) {
            case "FLOAT", "DOUBLE" -> "CAST(" + column + " AS DECIMAL(10, 2))";
            case "TIMESTAMP(6)" -> "CAST(" + column + " AS DATE)";
            default -> column;
        };
    }

    private void executeOnBoth(String flinkSql, String duckDbSql) {
        statementLog.add(flinkSql);
        flink.execute(flinkSql);
        duckdb.query(duckDbSql);
        schemasBySnapshot.put(++snapshotId, Map.entry(table, new LinkedHashMap<>(columns)));
    }

    private void alterOnBoth(String flinkSql, String duckDbSql) {
        executeOnBoth(
                "ALTER TABLE " + table + " " + flinkSql, "ALTER TABLE " + table + " " + duckDbSql);
    }

    private String addModelColumn() {
        String name = "c" + nextNameIndex++;
        columns.put(name, pickFrom(WIDER_TYPES.keySet()));
        return name + " " + columns.get(name);
    }

    private void createTable() {
        columns.clear();
        keyColumns.clear();
        String statement =
                "CREATE TABLE "
                        + table
                        + " ("
                        + addModelColumn()
                        + ", "
                        + addModelColumn()
                        + ", "
                        + addModelColumn()
                        + ")";
        executeOnBoth(statement, statement);
    }

    private void executeRandomStatement() {
        String column = pickFrom(columns.keySet());
        String type = columns.get(column);
        boolean isNonKey = !keyColumns.contains(column);
        switch (random.nextInt(16)) {
            case 0, 1 -> {
                String added = addModelColumn();
                alterOnBoth("ADD " + added, "ADD " + added);
            }
            case 2 -> {
                if (isNonKey && columns.size() > 1) {
                    columns.remove(column);
                    alterOnBoth("DROP " + column, "DROP " + column);
                }
            }
            case 3 -> {
                if (isNonKey) {
                    renameColumn(column, "c" + nextNameIndex++);
                }
            }
            case 4, 5 -> {
                String wider = WIDER_TYPES.getOrDefault(type, "");
                boolean needsFormat11 = List.of("BIGINT", "FLOAT", "DATE").contains(type);
                if (isNonKey && !wider.isEmpty() && (isFormat11 || !needsFormat11)) {
                    columns.put(column, wider);
                    alterOnBoth(
                            "MODIFY " + column + " " + wider, "ALTER " + column + " TYPE " + wider);
                }
            }
            case 6 -> {
                if (isNonKey && List.of("SMALLINT", "INT", "DATE", "STRING").contains(type)) {
                    String key = type.equals("DATE") ? "month(" + column + ")" : column;
                    keyColumns.add(column);
                    alterOnBoth(
                            "SET ('partitioned-by' = '" + key + "')",
                            "SET PARTITIONED BY (" + key + ")");
                }
            }
            case 7 -> {
                if (isNonKey && type.endsWith("INT")) {
                    keyColumns.add(column);
                    alterOnBoth(
                            "SET ('sorted-by' = '" + column + " DESC')",
                            "SET SORTED BY (" + column + " DESC)");
                }
            }
            case 8 ->
                    executeOnBoth(
                            "ALTER TABLE %s MODIFY %s %s COMMENT 'it''s %s'"
                                    .formatted(table, column, type, snapshotId),
                            "COMMENT ON COLUMN %s.%s IS 'it''s %s'"
                                    .formatted(table, column, snapshotId));
            case 9 -> recreateOrRenameTable();
            default -> insertRows();
        }
    }

    private void renameColumn(String column, String name) {
        Map<String, String> old = new LinkedHashMap<>(columns);
        columns.clear();
        old.forEach((each, type) -> columns.put(each.equals(column) ? name : each, type));
        alterOnBoth("RENAME " + column + " TO " + name, "RENAME " + column + " TO " + name);
    }

    private void recreateOrRenameTable() {
        String old = table;
        if (random.nextBoolean()) {
            table = "t" + nextNameIndex++;
            executeOnBoth(
                    "ALTER TABLE " + old + " RENAME TO " + table,
                    "ALTER TABLE " + old + " RENAME TO " + table);
        } else {
            executeOnBoth("DROP TABLE " + old, "DROP TABLE " + old);
            schemasBySnapshot.remove(snapshotId);
            createTable();
        }
    }

    private void insertRows() {
        int count = random.nextBoolean() ? 2 : 12;
        String values =
                Stream.generate(() ->
                                columns.values().stream()
                                        .map(this::generateValue)
                                        .collect(joining(", ", "(", ")")))
                        .limit(count)
                        .collect(joining(", ", " VALUES ", ""));
        executeOnBoth(
                "INSERT INTO " + table + " /*+ OPTIONS('sink.inline.max-rows' = '10') */" + values,
                "INSERT INTO " + table + values);
    }

    private String generateValue(String type) {
        int n = random.nextInt(5);
        String text = type.equals("FLOAT") ? n + ".25" : Integer.toString(n);
        if (type.startsWith("DATE") || type.startsWith("TIME")) {
            text = "2024-0" + (n + 1) + "-11";
        }
        return "CAST(" + (n == 0 ? "NULL" : "'" + text + "'") + " AS " + type + ")";
    }

    private String pickFrom(Collection<String> choices) {
        return List.copyOf(choices).get(random.nextInt(choices.size()));
    }
}
