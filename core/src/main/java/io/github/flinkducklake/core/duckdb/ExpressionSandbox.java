package io.github.flinkducklake.core.duckdb;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.util.JsonUtil;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLSyntaxErrorException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Evaluates and validates SQL expressions from the catalog, in a DuckDB instance that has no access
 * to files or the network. The instance starts on first use.
 */
final class ExpressionSandbox implements ExpressionEvaluator, Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(ExpressionSandbox.class);

    /** The only scalar function that binds a query, and so opens the files that the query names. */
    private static final String QUERY_BINDING_FUNCTION = "json_serialize_plan";

    private static final Pattern ERROR_TYPE = Pattern.compile("\\w Error: ");
    private static final Pattern TRANSIENT_ERROR_TYPE =
            Pattern.compile(
                    "(Out of Memory|IO|Connection|Executor|INTERRUPT|INTERNAL|FATAL) Error: ");

    private final Properties settings;
    private final Set<String> validatedExpressions = new HashSet<>();
    private final Set<SortField> loggedSortKeys = new HashSet<>();
    private final DuckDbInstance instance =
            new DuckDbInstance(DuckDbInstanceLimiter.SHARED, this::startInstance);

    ExpressionSandbox(Properties settings) {
        this.settings = settings;
    }

    @Override
    public synchronized List<@Nullable String> evaluate(String expression, Column column, int count)
            throws IOException {
        try {
            validateExpression(expression);
            return queryStrings(
                    "SELECT CAST(CAST((%s) AS %s) AS VARCHAR) FROM range(%s)"
                            .formatted(expression, column.toSqlType(), count));
        } catch (SQLException e) {
            throwIfTransient(e, "Cannot compute the default of column '" + column.name() + "'");
            throw new LakeException(
                            "Cannot compute the default %s of column '%s': %s Supply that column in"
                                    + " the job, or change its default.",
                            expression, column.name(), e.getMessage())
                    .withCause(e);
        }
    }

    /** Implements {@link ParquetEngine#subtractInterval}. */
    synchronized Instant subtractInterval(Instant now, String interval) throws IOException {
        long nowMicros = ChronoUnit.MICROS.between(Instant.EPOCH, now);
        String sql =
                "SELECT epoch_us(make_timestamp(%s) - CAST(%s AS INTERVAL))"
                        .formatted(nowMicros, quoteLiteral(interval));
        try {
            String micros = queryStrings(sql).get(0);
            if (micros != null && Long.parseLong(micros) <= nowMicros) {
                return Instant.EPOCH.plus(Long.parseLong(micros), ChronoUnit.MICROS);
            }
        } catch (SQLException e) {
            throwIfTransient(e, "Cannot parse the interval '" + interval + "'");
        }
        throw new ValidationException(
                "'%s' is not a length of time. Give one such as '90 days' or '12 hours'.",
                interval);
    }

    /** Returns the longest prefix of {@code keys} that is valid for {@code columns}. */
    synchronized List<SortField> selectValidSortKeys(List<SortField> keys, List<Column> columns)
            throws IOException {
        var nulls = new StringJoiner(", ", "SELECT ", "");
        columns.forEach(column -> nulls.add(ProjectionSqlBuilder.buildCast("NULL", column)));
        for (int index = 0; index < keys.size(); index++) {
            SortField key = keys.get(index);
            try {
                validateExpression(key.expression());
                String sorted = CopyStatement.buildSelect(nulls.toString(), columns, List.of(key));
                queryStrings("DESCRIBE " + sorted);
            } catch (SQLException e) {
                throwIfTransient(e, "Cannot check the sort key " + key.expression());
                if (loggedSortKeys.add(key)) {
                    String format = "Ignoring the sort key {} and the keys after it: {}";
                    LOG.warn(format, key.expression(), e.getMessage());
                }
                return keys.subList(0, index);
            }
        }
        return keys;
    }

    /**
     * Rejects text that is not exactly one expression, or that contains a query. Sort keys depend
     * on this check alone: they run in a {@code COPY}, which needs file access.
     */
    private void validateExpression(String expression) throws SQLException, IOException {
        if (isStringLiteral(expression) || validatedExpressions.contains(expression)) {
            return;
        }
        // The text cannot predict this alias, so a trailing comment or clause cannot supply it.
        String alias = UUID.randomUUID().toString();
        String select = "SELECT (" + expression + ") AS " + quoteIdentifier(alias);
        String sql = "SELECT json_serialize_sql(" + quoteLiteral(select) + ")";
        JsonNode parsed = JsonUtil.MAPPER.readTree(queryStrings(sql).get(0));
        JsonNode selectList = parsed.at("/statements/0/node/select_list");
        if (parsed.path("statements").size() != 1
                || selectList.size() != 1
                || !selectList.path(0).path("alias").asText().equals(alias)) {
            throw new SQLSyntaxErrorException("Parser Error: it is not a single SQL expression.");
        }
        if (!selectList.findValues("subquery").isEmpty()
                || selectList.findValuesAsText("function_name").stream()
                        .anyMatch(QUERY_BINDING_FUNCTION::equalsIgnoreCase)) {
            throw new SQLSyntaxErrorException(
                    "Permission Error: it contains a subquery or "
                            + QUERY_BINDING_FUNCTION
                            + ", which could read files.");
        }
        validatedExpressions.add(expression);
    }

    private static boolean isStringLiteral(String text) {
        if (text.length() < 2) {
            return false;
        }
        String content = text.substring(1, text.length() - 1).replace("''", "'");
        return text.equals(quoteLiteral(content));
    }

    /** Throws an {@link IOException} unless the expression itself caused {@code failure}. */
    private void throwIfTransient(SQLException failure, String context) throws IOException {
        String message = String.valueOf(failure.getMessage());
        if (!ERROR_TYPE.matcher(message).find() || TRANSIENT_ERROR_TYPE.matcher(message).find()) {
            var transientFailure = new IOException(context + ": " + message, failure);
            // A fatal error invalidates the instance.
            CloseableUtil.closeAfterFailure(transientFailure, this);
            throw transientFailure;
        }
    }

    /** Returns the first column of the result. */
    private List<@Nullable String> queryStrings(String sql) throws SQLException {
        EmbeddedDuckDb.RowReader<@Nullable String> reader = row -> row.getString(1);
        return instance.run(connection -> EmbeddedDuckDb.queryList(connection, sql, reader));
    }

    private Connection startInstance() throws SQLException {
        return DuckDbInstance.configure(
                JdbcDriverLoader.getDuckDbDriver().connect("jdbc:duckdb:", settings),
                List.of(
                        "SET GLOBAL temp_directory = ''",
                        "SET GLOBAL enable_external_access = false",
                        "SET GLOBAL lock_configuration = true"));
    }

    @Override
    public synchronized void close() throws IOException {
        CloseableUtil.closeAll(instance.detach());
    }
}
