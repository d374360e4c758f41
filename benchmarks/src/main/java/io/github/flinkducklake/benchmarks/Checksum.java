package io.github.flinkducklake.benchmarks;

import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.jspecify.annotations.Nullable;

/**
 * A row count, and for each column the sum of its values or lengths, or its latest timestamp. All
 * aggregates are integers, so they are independent of row order and equal in Flink and DuckDB.
 */
record Checksum(List<String> aggregates) {
    static final String ALL_ROWS = "TRUE";

    record Timed(double seconds, Checksum checksum) {}

    private enum Engine {
        FLINK,
        DUCKDB
    }

    static Timed computeInFlink(
            TableEnvironment flink, Dataset dataset, String table, String condition)
            throws Exception {
        TableResult job = flink.executeSql(buildQuery(Engine.FLINK, dataset, table, condition));
        try (CloseableIterator<Row> rows = job.collect()) {
            Row row = rows.next();
            List<String> aggregates =
                    IntStream.range(0, row.getArity())
                            .mapToObj(i -> formatValue(row.getField(i)))
                            .toList();
            return new Timed(BenchmarkJobs.awaitRuntimeSeconds(job), new Checksum(aggregates));
        }
    }

    static Checksum computeInDuckDb(
            DuckDbProcess duckdb, Dataset dataset, String table, String condition) {
        return new Checksum(
                duckdb.query(buildQuery(Engine.DUCKDB, dataset, table, condition)).getFirst());
    }

    long getRowCount() {
        return Long.parseLong(aggregates.getFirst());
    }

    private static @Nullable String formatValue(@Nullable Object aggregate) {
        return switch (aggregate) {
            case null -> null;
            case LocalDateTime time -> formatValue(time.toInstant(ZoneOffset.UTC));
            case Instant time -> formatValue(ChronoUnit.MICROS.between(Instant.EPOCH, time));
            default -> aggregate.toString();
        };
    }

    private static String buildQuery(
            Engine engine, Dataset dataset, String table, String condition) {
        return "SELECT COUNT(*), %s FROM %s WHERE %s"
                .formatted(buildAggregates(engine, "", dataset.getRowType()), table, condition);
    }

    private static String buildAggregates(Engine engine, String prefix, RowType type) {
        return type.getFields().stream()
                .map(field ->
                        buildAggregate(
                                engine,
                                prefix + quoteName(engine, field.getName()),
                                field.getType()))
                .collect(joining(", "));
    }

    private static String quoteName(Engine engine, String name) {
        return engine == Engine.FLINK ? "`" + name + "`" : SqlQuoting.quoteIdentifier(name);
    }

    private static String buildAggregate(Engine engine, String value, LogicalType type) {
        boolean inFlink = engine == Engine.FLINK;
        // Flink's cast truncates a fraction, whereas DuckDB's rounds it.
        String truncate = inFlink ? "(" : "trunc(";
        return switch (type.getTypeRoot()) {
            case ROW -> buildAggregates(engine, value + ".", (RowType) type);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    (inFlink ? "(" : "epoch_us(") + "MAX(" + value + "))";
            case VARCHAR -> buildSum("CHAR_LENGTH(" + value + ")");
            case ARRAY -> buildSum((inFlink ? "CARDINALITY(" : "len(") + value + ")");
            case MAP -> buildSum("CARDINALITY(" + value + ")");
            case DOUBLE -> buildSum(truncate + value + " * 1e2)");
            default -> buildSum(truncate + value + ")");
        };
    }

    private static String buildSum(String value) {
        return "SUM(CAST(" + value + " AS BIGINT))";
    }
}
