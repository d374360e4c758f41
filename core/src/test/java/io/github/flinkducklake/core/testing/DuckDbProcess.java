package io.github.flinkducklake.core.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The reference reader: stock DuckDB with the ducklake extension, in another process. The system
 * properties {@code reader.version} and {@code reader.python} select it.
 */
public final class DuckDbProcess implements AutoCloseable {
    /** False in the run with DuckDB 1.5, in which every lake has format 1.0. */
    public static final boolean IS_DUCKDB_2 =
            !System.getProperty("reader.version", "2").startsWith("1.");

    private static final ObjectMapper JSON = new ObjectMapper();

    /** A statement's rows as text and how long DuckDB took, or its error. */
    public record QueryResult(List<List<String>> rows, double seconds, String error) {}

    /**
     * Checking the extensions' signatures dominates the startup time, so it is done once per JVM.
     */
    private static volatile boolean signaturesChecked;

    private final Process process;
    private final Writer requests;
    private final BufferedReader responses;
    private String attachStatement;
    private boolean inTransaction;

    public DuckDbProcess() {
        String python = System.getProperty("reader.python");
        assertThat(Path.of(python))
                .as("the reference reader; run .ci/services start")
                .isExecutable();
        try (InputStream script = DuckDbProcess.class.getResourceAsStream("reference_reader.py")) {
            process =
                    new ProcessBuilder(
                                    python,
                                    "-X",
                                    "utf8",
                                    "-c",
                                    new String(script.readAllBytes(), UTF_8),
                                    signaturesChecked ? "signatures-checked" : "")
                            .redirectError(ProcessBuilder.Redirect.INHERIT)
                            .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        requests = process.outputWriter(UTF_8);
        responses = process.inputReader(UTF_8);
        assertThat(queryString("SELECT version()"))
                .isEqualTo("v" + System.getProperty("reader.version"));
        signaturesChecked = true;
        query("SET TimeZone = 'UTC'");
    }

    /**
     * Attaches with {@code statement} before each query and detaches after it, unless a transaction
     * is open. The connector cannot use a DuckDB file while it is attached here.
     */
    public void attachForEachStatement(String statement) {
        attachStatement = statement;
        query("SELECT 1");
    }

    public synchronized QueryResult execute(String sql) {
        if (attachStatement == null) {
            return sendRequest(sql);
        }
        if (!inTransaction) {
            await().pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .untilAsserted(() -> assertThat(sendRequest(attachStatement).error()).isNull());
        }
        QueryResult result = sendRequest(sql);
        inTransaction =
                (inTransaction || sql.contains("BEGIN"))
                        && !sql.matches("(?s).*(COMMIT|ROLLBACK).*");
        if (!inTransaction) {
            assertThat(sendRequest("USE memory; DETACH lake").error()).isNull();
        }
        return result;
    }

    private QueryResult sendRequest(String sql) {
        try {
            requests.write(JSON.writeValueAsString(sql) + "\n");
            requests.flush();
            String line = responses.readLine();
            assertThat(line).as("DuckDB's response to %s", sql).isNotNull();
            return JSON.readValue(line, QueryResult.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs statements that must succeed, and returns the last one's rows. */
    public List<List<String>> query(String sql) {
        QueryResult result = execute(sql);
        if (result.error() != null) {
            throw new AssertionError(
                    "DuckDB failed: %.600s%nin: %.600s".formatted(result.error(), sql));
        }
        return result.rows();
    }

    public List<String> queryColumn(String sql) {
        return query(sql).stream().map(row -> row.get(0)).toList();
    }

    public List<Long> queryLongs(String sql) {
        return queryColumn(sql).stream().map(Long::valueOf).toList();
    }

    public String queryString(String sql) {
        List<String> values = queryColumn(sql);
        assertThat(values).as(sql).hasSize(1);
        return values.get(0);
    }

    public long queryLong(String sql) {
        return Long.parseLong(queryString(sql));
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
