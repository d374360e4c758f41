package io.github.flinkducklake.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.TestLake;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;

/**
 * Times one maintenance action by the connector and by the extension, interleaved, each on a new
 * table that the sink has filled with the same rows. Both write zstd at level 1.
 */
final class MaintenanceBenchmark {
    private static final int INLINED_PER_COMMIT = 500;

    private record Workload(Dataset dataset, int commits, int rowsPerCommit) {
        static Workload ofInlined(Dataset dataset, int rows) {
            return new Workload(dataset, rows / INLINED_PER_COMMIT, INLINED_PER_COMMIT);
        }

        int getRowCount() {
            return commits * rowsPerCommit;
        }
    }

    private final MaintenanceAction action;
    private final String call;
    private final TestLake testLake;
    private final Lake lake;
    private final DuckDbProcess extension;

    private MaintenanceBenchmark(
            MaintenanceAction action, String call, TestLake testLake, Lake lake) {
        this.action = action;
        this.call = call;
        this.testLake = testLake;
        this.lake = lake;
        this.extension = testLake.getDuckDb();
        extension.query("CALL lake.set_option('parquet_compression', 'zstd')");
        extension.query("CALL lake.set_option('parquet_compression_level', 1)");
    }

    static void runFlush() throws Exception {
        run(
                MaintenanceAction.FLUSH,
                "ducklake_flush_inlined_data('lake', table_name => '%s')",
                List.of(
                        Workload.ofInlined(Dataset.EVENTS, 100_000),
                        Workload.ofInlined(Dataset.EVENTS, 1_000),
                        Workload.ofInlined(Dataset.FLIGHTS, 20_000),
                        Workload.ofInlined(Dataset.WIDE, 2_000),
                        Workload.ofInlined(Dataset.TEXT, 10_000),
                        Workload.ofInlined(Dataset.NESTED, 20_000)));
    }

    static void runMerge() throws Exception {
        run(
                MaintenanceAction.MERGE,
                "ducklake_merge_adjacent_files('lake', '%s')",
                List.of(
                        new Workload(Dataset.EVENTS, 300, 1_000),
                        new Workload(Dataset.EVENTS, 300, 10),
                        new Workload(Dataset.WIDE, 50, 200),
                        new Workload(Dataset.TEXT, 50, 500),
                        new Workload(Dataset.SPARSE, 50, 2_000),
                        new Workload(Dataset.NESTED, 50, 2_000)));
    }

    private static void run(MaintenanceAction action, String call, List<Workload> workloads)
            throws Exception {
        Benchmarks.printHeader(
                "Action",
                "Catalog",
                "Dataset",
                "Rows",
                "Commits",
                "Connector ms",
                "Extension ms",
                "Extension / connector",
                "Backup alone ms");
        for (CatalogKind kind : List.of(CatalogKind.SQLITE, CatalogKind.POSTGRES)) {
            for (Workload workload : workloads) {
                try (TestLake testLake = new TestLake(kind);
                        Lake lake = testLake.open()) {
                    new MaintenanceBenchmark(action, call, testLake, lake).compare(workload);
                }
            }
        }
    }

    private void compare(Workload workload) throws Exception {
        List<Double> connectorMillis = new ArrayList<>();
        List<Double> extensionMillis = new ArrayList<>();
        List<Double> backups = new ArrayList<>();
        for (int round = 0; round <= Benchmarks.ROUNDS; round++) {
            String table = populateTable("connector" + round, workload);
            if (action == MaintenanceAction.MERGE) {
                backups.add(
                        Benchmarks.measureMillis(() ->
                                lake.newBackupManager(BackupSettings.DEFAULTS).createBackup()));
            }
            connectorMillis.add(measureConnector(table));
            extensionMillis.add(measureExtension(populateTable("extension" + round, workload)));
            assertThat(testLake.countInlinedRows()).isZero();
            assertThat(testLake.countDataFiles())
                    .as("one file for each table")
                    .isEqualTo(2L * connectorMillis.size());
            assertThat(computeDigest("connector" + round))
                    .startsWith(Integer.toString(workload.getRowCount()))
                    .isEqualTo(computeDigest("extension" + round));
        }
        double connectorMedian =
                Benchmarks.getMedian(connectorMillis.subList(1, connectorMillis.size()));
        double extensionMedian =
                Benchmarks.getMedian(extensionMillis.subList(1, extensionMillis.size()));
        System.out.printf(
                "| %s | %s | %s | %,d | %d | %.0f | %.0f | %.2f | %s |%n",
                action.getLabel(),
                testLake,
                workload.dataset(),
                workload.getRowCount(),
                workload.commits(),
                connectorMedian,
                extensionMedian,
                ResultSummary.addRatio(
                        action == MaintenanceAction.FLUSH ? Comparison.FLUSH : Comparison.MERGE,
                        extensionMedian / connectorMedian),
                backups.isEmpty()
                        ? ""
                        : Math.round(Benchmarks.getMedian(backups.subList(1, backups.size()))));
    }

    private String populateTable(String table, Workload workload) throws Exception {
        try (SinkTestHarness<RowData> job =
                new SinkTestHarness<>(
                        testLake.configure(DuckLakeSink.forRowData(workload.dataset().getRowType()))
                                .setTableName(table)
                                .setInlineMaxRows(
                                        action == MaintenanceAction.FLUSH
                                                ? workload.rowsPerCommit()
                                                : 0))) {
            for (long i = 0; i < workload.commits(); i++) {
                job.commit(
                        workload.dataset()
                                .createRows(
                                        i * workload.rowsPerCommit(), workload.rowsPerCommit()));
            }
        }
        return table;
    }

    /** Includes the backup before a merge, and the second phase on SQLite. */
    private double measureConnector(String table) throws Exception {
        MaintenanceRequest request =
                MaintenanceRequest.ofManualRun(TestLake.COMMIT_INFO)
                        .withTable(TestLake.getTable(lake, table).uuid());
        return Benchmarks.measureMillis(() ->
                lake.newMaintenanceCycle(request, BackupSettings.DEFAULTS)
                        .runAction(action)
                        .throwIfFailed());
    }

    private double measureExtension(String table) {
        // Loading the new table's schema is not timed.
        extension.query("FROM " + table + " LIMIT 0");
        return Benchmarks.measureMillis(extension, "CALL " + call.formatted(table));
    }

    private List<String> computeDigest(String table) {
        return extension
                .query("SELECT count(*), sum(hash(t, rowid)) FROM " + table + " t")
                .getFirst();
    }
}
