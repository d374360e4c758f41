package io.github.flinkducklake.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.apache.flink.util.CollectionUtil;

/** A Flink SQL session whose current catalog, {@code lake}, is a test's lake. */
public final class SqlSession {
    private final TableEnvironment tableEnvironment;

    public SqlSession(TestLake lake, Configuration config, String extraOptions) {
        tableEnvironment = TableEnvironment.create(config);
        execute(
                "CREATE CATALOG lake WITH (" + lake.getCatalogOptions() + extraOptions + ")",
                "USE CATALOG lake");
    }

    /** In batch mode, with no maintenance, so that only statements make snapshots. */
    public SqlSession(TestLake lake) {
        this(
                lake,
                LocalFlink.newConfig(2)
                        .set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH),
                ", 'maintenance.mode' = 'off'");
    }

    /** One cluster for all jobs of a test class. */
    public static MiniClusterExtension newCluster() {
        return LocalFlink.newCluster(8, LocalFlink.newConfig(1));
    }

    public TableEnvironment getTableEnvironment() {
        return tableEnvironment;
    }

    public SqlSession set(String key, String value) {
        tableEnvironment.getConfig().set(key, value);
        return this;
    }

    public SqlSession enableAtomicity() {
        return set("table.rtas-ctas.atomicity-enabled", "true");
    }

    /** Waits for each statement's job. */
    public SqlSession execute(String... statements) {
        for (String statement : statements) {
            try {
                tableEnvironment.executeSql(statement).await();
            } catch (InterruptedException | ExecutionException e) {
                throw new IllegalStateException(statement, e);
            }
        }
        return this;
    }

    public List<Row> collect(String query) {
        return CollectionUtil.iteratorToList(tableEnvironment.executeSql(query).collect());
    }

    /** Each row as its fields with commas between, sorted. */
    public List<String> queryRows(String query) {
        return collect(query).stream()
                .map(row -> row.toString().replaceAll("(?s)^\\+I\\[|]$", ""))
                .sorted()
                .toList();
    }

    public String queryString(String query) {
        List<String> rows = queryRows(query);
        assertThat(rows).as(query).hasSize(1);
        return rows.get(0);
    }

    public String catchFailureMessages(String statement) {
        return LocalFlink.catchFailureMessages(() -> collect(statement));
    }
}
