package io.github.flinkducklake.table.catalog;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.core.testing.StatisticsAssertions;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.testing.SqlSession;
import io.github.flinkducklake.testing.TestLake;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Overwrites random partitions, and has DuckDB compare the table with a model. Each partition
 * differs from one base partition in at most one column, so an error in any key selects a partition
 * that has rows.
 */
@Tag("interop")
class OverwritePropertyTest {
    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    private static final List<String> ZONES =
            List.of(
                    "Europe/Berlin",
                    "America/St_Johns",
                    "Australia/Lord_Howe",
                    "Asia/Kathmandu",
                    "UTC");

    /** The last four need format 1.1. */
    private static final List<String> CALENDAR_TRANSFORMS =
            List.of(
                    "years",
                    "months",
                    "days",
                    "hours",
                    "epoch_year",
                    "epoch_month",
                    "epoch_day",
                    "epoch_hour");

    /** How an overwrite names its partitions. */
    private enum Clause {
        STATIC,
        STATIC_WITHOUT_ROWS,
        PARTIAL,
        PARTIAL_WITHOUT_ROWS,
        DYNAMIC
    }

    /** One value, as the text of a Flink literal and as a DuckDB expression. Null text is NULL. */
    private record Value(String flinkText, String duckDbSql) {
        static final Value NULL = new Value(null, "NULL");
    }

    private record KeyColumn(String name, String flinkType, List<Value> values) {
        String toFlinkSql(Value value) {
            return "CAST(%s AS %s)"
                    .formatted(
                            value.flinkText == null
                                    ? "NULL"
                                    : SqlQuoting.quoteLiteral(value.flinkText),
                            flinkType);
        }
    }

    private record ModelRow(long id, Map<KeyColumn, Value> values) {}

    private final List<KeyColumn> columns = new ArrayList<>();
    private final List<KeyColumn> identityKeys = new ArrayList<>();
    private final Map<KeyColumn, Value> basePartition = new LinkedHashMap<>();
    private Random random;
    private ZoneId zone;
    private DuckDbProcess duckdb;
    private SqlSession sql;
    private long nextId;

    static Stream<Arguments> seeds() {
        return Seeds.of(2);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("seeds")
    void overwriteChangesOnlyItsPartitions(CatalogKind kind, long seed) throws Exception {
        random = new Random(new SplittableRandom(seed).nextLong());
        zone = ZoneId.of(ZONES.get((int) (seed % ZONES.size())));
        try (TestLake lake = new TestLake(kind)) {
            duckdb = lake.getDuckDb();
            sql = new SqlSession(lake).set("table.local-time-zone", zone.getId());
            String partitionSql =
                    createTable(
                            seed % 2 == 0,
                            lake.querySql(
                                            "SELECT value FROM ducklake_metadata WHERE key ="
                                                    + " 'version'")
                                    .contains("1.1"));
            insertRows();
            List<Clause> clauses = new ArrayList<>(List.of(Clause.values()));
            Collections.shuffle(clauses, random);
            for (Clause clause : clauses) {
                overwriteAndCompare(clause, partitionSql, seed % 2 == 0);
            }
            StatisticsAssertions.assertFiltersMatchFullScan(duckdb, "t", List.of("id"));
        }
    }

    private <T> T pickFrom(List<T> list) {
        return list.get(random.nextInt(list.size()));
    }

    private void addColumn(String flinkType, UnaryOperator<String> toDuckDbText, String... texts) {
        List<Value> values = new ArrayList<>(List.of(Value.NULL));
        Stream.of(texts)
                .forEach(text ->
                        values.add(
                                new Value(
                                        text, SqlQuoting.quoteLiteral(toDuckDbText.apply(text)))));
        columns.add(new KeyColumn("k" + columns.size(), flinkType, values));
    }

    private void addColumn(String flinkType, String... texts) {
        addColumn(flinkType, UnaryOperator.identity(), texts);
    }

    /** The first three columns are those that take calendar transforms. */
    private void addColumns() {
        String[] timestamps = {
            "2026-01-05 09:00:00",
            "2026-01-05 09:30:00",
            "2026-01-05 10:00:00",
            "2026-01-06 09:00:00",
            "2026-02-05 09:00:00",
            "2025-01-05 09:00:00",
            "1969-12-31 23:59:59"
        };
        addColumn("DATE", "2026-01-05", "2026-01-06", "2026-02-05", "2025-01-05", "1969-12-31");
        addColumn("TIMESTAMP(" + random.nextInt(10) + ")", timestamps);
        addColumn(
                "TIMESTAMP_LTZ(" + random.nextInt(7) + ")",
                this::toInstantText,
                Stream.concat(Stream.of(timestamps), listTransitionTimes()).toArray(String[]::new));
        addColumn(
                "TIMESTAMP_LTZ(6)",
                this::toInstantText,
                "2026-01-05 09:00:00.000001",
                "2026-01-05 09:00:00");
        addColumn("TIMESTAMP(9)", "2026-01-05 09:00:00.000000001", "2026-01-05 09:00:00");
        addColumn(
                "TIMESTAMP(3)",
                text -> text.substring(0, 23),
                "2026-01-05 09:00:00.0009",
                "2026-01-05 09:00:00.0010");
        addColumn("TIME(3)", "00:00:00", "23:59:59.999", "09:00:00.5");
        addColumn("BOOLEAN", "true", "false");
        addColumn("TINYINT", "-128", "0", "127");
        addColumn("SMALLINT", "-1", "1");
        addColumn("INT", "-2147483648", "007");
        addColumn("BIGINT", "9223372036854775807", "9223372036854775806");
        addColumn("FLOAT", "0.1", "1e10", "-1.5");
        addColumn("DOUBLE", "0.1", "1e300", "1e-7");
        addColumn("DECIMAL(4, 3)", "0.5", "-0.001", "0");
        addColumn("DECIMAL(38, 2)", "1", "1.01", "123456789012345678901234567890");
        addColumn("CHAR(4)", "%-4s"::formatted, "eu", "", "asia");
        addColumn(
                "VARCHAR(3)",
                text -> text.substring(0, Math.min(3, text.length())),
                "eu",
                "eu ",
                "europe");
        addColumn("STRING", "", "NULL", "a/b=c%20", "it's ü", "A", "a", Partition.NULL_IN_PATH);
        addColumn("BINARY(3)", text -> text + "\\x00".repeat(3 - text.length()), "ab", "abc");
        addColumn("BYTES", text -> text.replace("\\", "\\x5C"), "A", "\\x41", "");
    }

    private String toInstantText(String localTime) {
        return LocalDateTime.parse(localTime.replace(' ', 'T')).atZone(zone).toInstant().toString();
    }

    /** Local times within the zone's next gap and overlap. */
    private Stream<String> listTransitionTimes() {
        return Stream.iterate(
                        zone.getRules().nextTransition(Instant.parse("2026-01-01T00:00:00Z")),
                        Objects::nonNull,
                        transition -> zone.getRules().nextTransition(transition.getInstant()))
                .limit(2)
                .map(transition ->
                        (transition.isGap()
                                        ? transition.getDateTimeBefore()
                                        : transition.getDateTimeAfter())
                                .plusMinutes(10))
                .map(time -> time.toString().replace('T', ' ') + ":00");
    }

    /** Returns a DuckDB expression that is equal for the rows of one partition. */
    private String createTable(boolean isStaticallyAddressable, boolean hasEpochTransforms) {
        addColumns();
        List<KeyColumn> calendarColumns = columns.subList(0, 3);
        for (KeyColumn column : columns) {
            basePartition.put(column, pickFrom(column.values.subList(1, column.values.size())));
            if (calendarColumns.contains(column)
                    ? isStaticallyAddressable
                    : random.nextInt(4) > 0) {
                identityKeys.add(column);
            }
        }
        String identityNames = identityKeys.stream().map(KeyColumn::name).collect(joining(", "));
        List<String> transformKeys =
                new ArrayList<>(random.nextBoolean() ? List.of("bucket(2, id)") : List.of());
        StringJoiner partitionSql = new StringJoiner(", ", "(", ")::VARCHAR").add(identityNames);
        for (KeyColumn column : calendarColumns) {
            String transform = pickFrom(CALENDAR_TRANSFORMS.subList(0, hasEpochTransforms ? 8 : 4));
            String part = transform.replaceAll("^epoch_|s$", "");
            transformKeys.add(transform + "(" + column.name + ")");
            partitionSql.add("date_trunc('%s', %s)".formatted(part, column.name));
        }
        sql.execute(
                "CREATE TABLE t (id BIGINT, %s) PARTITIONED BY (%s) WITH ('partitioned-by' = '%s')"
                        .formatted(
                                columns.stream()
                                        .map(column -> column.name + " " + column.flinkType)
                                        .collect(joining(", ")),
                                identityNames,
                                String.join(", ", transformKeys)));
        duckdb.query(
                "CREATE TABLE memory.expected AS FROM t; CREATE TABLE memory.written AS FROM t");
        return partitionSql.toString();
    }

    private ModelRow createRow(KeyColumn column, Value value) {
        Map<KeyColumn, Value> values = new LinkedHashMap<>(basePartition);
        values.put(column, value);
        return new ModelRow(nextId++, values);
    }

    /** Spreads a row for every value over the connector's and DuckDB's files and inlined rows. */
    private void insertRows() {
        List<ModelRow> rows = new ArrayList<>();
        columns.forEach(
                column -> column.values.forEach(value -> rows.add(createRow(column, value))));
        Collections.shuffle(rows, random);
        duckdb.query("INSERT INTO memory.expected " + toDuckDbValues(rows));
        duckdb.query(
                "SET TimeZone = '%s'; INSERT INTO t %s; INSERT INTO t %s; SET TimeZone = 'UTC'"
                        .formatted(
                                zone,
                                toDuckDbValues(rows.subList(0, 8)),
                                toDuckDbValues(rows.subList(8, 40))));
        sql.execute("CREATE TABLE input LIKE t (EXCLUDING ALL)");
        duckdb.query("INSERT INTO input FROM memory.expected ANTI JOIN t USING (id)");
        sql.execute(
                """
                EXECUTE STATEMENT SET BEGIN
                INSERT INTO t SELECT * FROM input WHERE MOD(id, 2) = 0;
                INSERT INTO t /*+ OPTIONS('sink.uid' = 'files', 'sink.inline.max-rows' = '0') */ SELECT * FROM input WHERE MOD(id, 2) = 1;
                END\
                """);
    }

    private static String toDuckDbValues(List<ModelRow> rows) {
        return rows.stream()
                .map(row ->
                        row.values.values().stream()
                                .map(Value::duckDbSql)
                                .collect(joining(", ", "(" + row.id + ", ", ")")))
                .collect(joining(", ", "VALUES ", ""));
    }

    private void overwriteAndCompare(
            Clause clause, String partitionSql, boolean isStaticallyAddressable) {
        List<KeyColumn> staticKeys =
                switch (clause) {
                    case STATIC, STATIC_WITHOUT_ROWS -> identityKeys;
                    case PARTIAL, PARTIAL_WITHOUT_ROWS ->
                            identityKeys.subList(0, 1 + random.nextInt(identityKeys.size() - 1));
                    case DYNAMIC -> List.of();
                };
        List<KeyColumn> dynamicColumns =
                columns.stream().filter(column -> !staticKeys.contains(column)).toList();
        List<ModelRow> rows = new ArrayList<>();
        if (staticKeys.equals(identityKeys) && isStaticallyAddressable) {
            KeyColumn column = pickFrom(staticKeys);
            rows.add(createRow(column, pickFrom(column.values.subList(1, column.values.size()))));
        } else {
            for (int i = 0; i < 6; i++) {
                KeyColumn column =
                        pickFrom(
                                i < 3
                                        ? dynamicColumns.subList(
                                                0, Math.min(3, dynamicColumns.size()))
                                        : dynamicColumns);
                rows.add(createRow(column, pickFrom(column.values)));
            }
        }
        boolean hasRows =
                clause != Clause.STATIC_WITHOUT_ROWS && clause != Clause.PARTIAL_WITHOUT_ROWS;
        String statement =
                "INSERT OVERWRITE t /*+ OPTIONS('sink.inline.max-rows' = '%d') */ %s SELECT * FROM (VALUES %s) WHERE %s"
                        .formatted(
                                random.nextInt(2) * 100,
                                staticKeys.isEmpty()
                                        ? ""
                                        : staticKeys.stream()
                                                .map(key ->
                                                        key.name
                                                                + " = "
                                                                + SqlQuoting.quoteLiteral(
                                                                        rows.get(0)
                                                                                .values
                                                                                .get(key)
                                                                                .flinkText))
                                                .collect(joining(", ", "PARTITION (", ")")),
                                rows.stream()
                                        .map(row ->
                                                Stream.concat(
                                                                Stream.of(Long.toString(row.id)),
                                                                dynamicColumns.stream()
                                                                        .map(column ->
                                                                                column.toFlinkSql(
                                                                                        row.values
                                                                                                .get(
                                                                                                        column))))
                                                        .collect(joining(", ", "(", ")")))
                                        .collect(joining(", ")),
                                hasRows);
        long previousSnapshot = duckdb.queryLong("SELECT max(snapshot_id) FROM lake.snapshots()");
        duckdb.query(
                "CREATE OR REPLACE TABLE memory.previous AS FROM memory.expected; DELETE FROM"
                        + " memory.written; INSERT INTO memory.written "
                        + toDuckDbValues(rows));
        if (hasRows || (clause == Clause.STATIC_WITHOUT_ROWS && isStaticallyAddressable)) {
            duckdb.query(
                    "DELETE FROM memory.expected WHERE %1$s IN (SELECT %1$s FROM memory.written)"
                            .formatted(partitionSql));
        }
        if (hasRows) {
            duckdb.query("INSERT INTO memory.expected FROM memory.written");
        }
        sql.execute(statement);
        assertSameRows(statement, "FROM t", "FROM memory.expected");
        assertSameRows(statement, "SELECT count(*) FROM t", "SELECT count(*) FROM memory.expected");
        assertSameRows(
                statement,
                "FROM t AT (VERSION => " + previousSnapshot + ")",
                "FROM memory.previous");
        assertSameRows(
                statement,
                "SELECT id FROM lake.table_changes('t', %1$d, %1$d)"
                        .formatted(previousSnapshot + 1),
                "SELECT id FROM memory.previous FULL JOIN memory.expected USING (id) WHERE"
                        + " previous.id IS NULL OR expected.id IS NULL");
    }

    private void assertSameRows(String statement, String actualQuery, String expectedQuery) {
        assertThat(
                        duckdb.queryColumn(
                                "SELECT 'unexpected ' || r FROM ((%1$s) EXCEPT ALL (%2$s)) r UNION ALL SELECT 'missing ' || r FROM ((%2$s) EXCEPT ALL (%1$s)) r"
                                        .formatted(actualQuery, expectedQuery)))
                .as("%s after %s", actualQuery, statement)
                .isEmpty();
    }
}
