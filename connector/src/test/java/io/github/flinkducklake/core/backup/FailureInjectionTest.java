package io.github.flinkducklake.core.backup;

import static io.github.flinkducklake.testing.Events.newSink;
import static io.github.flinkducklake.testing.Events.rangeIds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.InterceptingCatalog;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.action.MaintenanceRequest;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.OnEachCatalog;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

/**
 * Fails one storage or catalog call in each maintenance action, a backup and a restore. It takes a
 * sample of the calls, which {@code -Dseed=N} varies; {@code -Dfailures=all} takes every one.
 */
@Tag("interop")
class FailureInjectionTest {
    private static final boolean INJECT_ALL_FAILURES = "all".equals(System.getProperty("failures"));
    private static final List<String> COUNTED_TABLES =
            List.of(
                    "ducklake_snapshot",
                    "ducklake_data_file",
                    "ducklake_delete_file",
                    "ducklake_files_scheduled_for_deletion",
                    "flink_ducklake_staged_file",
                    "flink_ducklake_staged_fold");

    private interface LakeOperation {
        void run(Lake lake) throws IOException;
    }

    /** A transient failure makes the catalog retry the transaction. */
    private record Failure(int index, String call, boolean isTransient) {}

    private final Random random = new Random(Long.getLong("seed", 0));
    private final List<String> calls = new ArrayList<>();
    private final Set<String> verifiedFingerprints = new HashSet<>();
    private final List<String> violations = new ArrayList<>();
    private TestLake lake;
    private Failure failure;
    private Map<Long, List<List<String>>> originalHistory;
    private Map<Long, List<List<String>>> historyAtBackup;
    private String backup;
    private Path orphan;
    private long lastOldSnapshot;

    @OnEachCatalog
    void operationLosesNothingAndCompletesAfterInjectedFailure(TestLake testLake) throws Exception {
        lake = testLake;
        prepareInputForEveryAction();
        try (SavedLakeState fixture = new SavedLakeState(lake)) {
            for (MaintenanceAction action : MaintenanceAction.values()) {
                injectFailures(
                        action.getLabel(),
                        fixture,
                        connector ->
                                connector
                                        .newMaintenanceCycle(
                                                MaintenanceRequest.ofManualRun(
                                                        TestLake.COMMIT_INFO),
                                                BackupSettings.DEFAULTS)
                                        .runAction(action)
                                        .throwIfFailed(),
                        () -> assertHistoryPreserved(action));
            }
            injectFailures(
                    "backup",
                    fixture,
                    connector ->
                            connector
                                    .newBackupManager(new BackupSettings(true, 1, null))
                                    .createBackup(),
                    () -> assertHistoryPreserved(MaintenanceAction.FLUSH));
            injectFailures(
                    "restore",
                    fixture,
                    connector ->
                            connector
                                    .newCatalogRestore(BackupSettings.DEFAULTS)
                                    .restoreFrom(backup),
                    this::assertRestoreIsAtomic);
        }
        assertThat(violations).isEmpty();
    }

    private void prepareInputForEveryAction() throws Exception {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "CREATE TABLE dropped AS FROM range(50); INSERT INTO dropped VALUES (1); DROP TABLE"
                        + " dropped");
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(newSink(lake).setInlineMaxRows(5))) {
            job.commit(rangeIds(0, 20)).commit(rangeIds(20, 40));
            lake.runAction(MaintenanceAction.MERGE);
            lastOldSnapshot = lake.queryLong("SELECT max(snapshot_id) FROM ducklake_snapshot");
            lake.querySql("UPDATE ducklake_snapshot SET snapshot_time = '2001-01-01 00:00:00+00'");
            lake.querySql(
                    "UPDATE ducklake_files_scheduled_for_deletion SET schedule_start = '2001-01-01"
                            + " 00:00:00+00'");
            job.commit(rangeIds(40, 60)).commit(rangeIds(60, 80)).commit(rangeIds(80, 84));
        }
        duckDb.query(
                "CALL lake.set_option('expire_older_than', '1 year'); CALL"
                        + " lake.set_option('delete_older_than', '1 year'); CALL"
                        + " lake.set_option('rewrite_delete_threshold', 0.3)");
        historyAtBackup = readHistory();
        backup = lake.runCliSuccessfully("catalog", "backup", "--keep", "1");
        duckDb.query("DELETE FROM t WHERE id < 15; DELETE FROM t WHERE id IN (30, 81)");
        originalHistory = readHistory();
        orphan =
                Files.writeString(
                        lake.getDataDirectory().resolve("main/t/orphan.parquet"),
                        "left by a crash");
        Files.setLastModifiedTime(orphan, FileTime.fromMillis(0));
    }

    private void injectFailures(
            String name, SavedLakeState fixture, LakeOperation operation, Runnable check)
            throws Exception {
        fixture.reset();
        String untouched = fixture.computeFingerprint();
        Map<String, Object> before = readOutcome();
        try (Lake connector = openLake(null)) {
            operation.run(connector);
        }
        List<Failure> failures = selectFailures();
        Map<String, Object> finished = readOutcome();
        assertThat(finished).as("the %s has work to do", name).isNotEqualTo(before);
        verifiedFingerprints.clear();
        verifiedFingerprints.add(untouched);
        for (Failure plannedFailure : failures) {
            fixture.reset();
            try (Lake connector = openLake(plannedFailure)) {
                assertThat(catchThrowable(() -> operation.run(connector)))
                        .satisfiesAnyOf(
                                thrown -> assertThat(thrown).isNull(),
                                thrown ->
                                        assertThat(thrown)
                                                .isInstanceOfAny(
                                                        IOException.class, LakeException.class)
                                                .hasStackTraceContaining("injected"));
                assertThat(calls).as("calls made").hasSizeGreaterThan(plannedFailure.index);
                failure = null;
                connector.disconnect();
                verifyIfStateIsNew(fixture, check);
                operation.run(connector);
                connector.disconnect();
                assertThat(readOutcome()).isEqualTo(finished);
                verifyIfStateIsNew(fixture, check);
            } catch (AssertionError | Exception e) {
                violations.add(name + " after " + plannedFailure + ": " + e);
            }
        }
        System.out.printf("%s, %s: %s failures injected%n", lake, name, failures.size());
    }

    private void verifyIfStateIsNew(SavedLakeState fixture, Runnable check) throws Exception {
        if (verifiedFingerprints.add(fixture.computeFingerprint())) {
            check.run();
        }
    }

    /** The sample has one arbitrary call, and one that fails after taking effect. */
    private List<Failure> selectFailures() {
        List<Failure> failures = new ArrayList<>();
        for (int i = 0; i < calls.size(); i++) {
            failures.add(new Failure(i, calls.get(i), false));
            // Fails at the end of the transaction, so that all of it is repeated.
            if (calls.get(i).matches("(done )?COMMIT|ROLLBACK")) {
                failures.add(new Failure(i, calls.get(i), true));
            }
        }
        Collections.shuffle(failures, random);
        return INJECT_ALL_FAILURES
                ? failures
                : Stream.concat(
                                failures.stream().limit(1),
                                failures.stream()
                                        .filter(f ->
                                                f.call.matches("done (COMMIT|move|upload|delete)"))
                                        .limit(1))
                        .toList();
    }

    private Lake openLake(Failure planned) {
        failure = planned;
        calls.clear();
        return InterceptingCatalog.open(
                lake.getConnectionConfig(),
                new InterceptingFileIO((call, location) -> {
                    if (recordCallAndShouldFail(call)) {
                        throw new IOException("injected");
                    }
                }),
                call -> {
                    if (recordCallAndShouldFail(call)) {
                        throw failure.isTransient
                                ? InterceptingCatalog.createTransientFailure()
                                : new SQLException("injected");
                    }
                });
    }

    private synchronized boolean recordCallAndShouldFail(String call) {
        calls.add(call);
        return failure != null && failure.index == calls.size() - 1;
    }

    private Map<String, Object> readOutcome() throws IOException {
        Map<String, Object> outcome = new TreeMap<>();
        outcome.put(
                "rows of " + COUNTED_TABLES,
                lake.querySql(
                                COUNTED_TABLES.stream()
                                        .map(table -> "SELECT count(*) FROM " + table)
                                        .collect(joining(" UNION ALL ")))
                        .toString());
        outcome.put("inlined rows", lake.countInlinedRows());
        outcome.put("orphan", Files.exists(orphan));
        outcome.put("first backup", Files.exists(Path.of(backup)));
        outcome.put(
                "sink files",
                lake.listFilesOnDisk().stream()
                        .filter(file -> file.toString().endsWith(".parq"))
                        .count());
        return outcome;
    }

    /** Reattaches the lake first, because the catalog may have been reset. */
    private Map<Long, List<List<String>>> readHistory() {
        DuckDbProcess duckDb = lake.getDuckDb();
        duckDb.query(
                "USE memory; DETACH lake; ATTACH %s AS lake%s; USE lake"
                        .formatted(
                                SqlQuoting.quoteLiteral("ducklake:" + lake.getCatalogUri()),
                                lake.isSqlite()
                                        ? ""
                                        : " (METADATA_SCHEMA '" + lake.getMetadataSchema() + "')"));
        Map<Long, List<List<String>>> history = new TreeMap<>();
        for (String id :
                lake.querySql(
                        "SELECT snapshot_id FROM ducklake_snapshot, ducklake_table WHERE table_name"
                                + " = 't' AND snapshot_id > begin_snapshot")) {
            history.put(
                    Long.valueOf(id),
                    duckDb.query("SELECT rowid, * FROM t AT (VERSION => " + id + ") ORDER BY ALL"));
        }
        return history;
    }

    private void assertHistoryPreserved(MaintenanceAction action) {
        NavigableMap<Long, List<List<String>>> actual = new TreeMap<>(readHistory());
        NavigableMap<Long, List<List<String>>> expected = new TreeMap<>(originalHistory);
        actual.tailMap(expected.lastKey(), false)
                .keySet()
                .forEach(id -> expected.put(id, expected.lastEntry().getValue()));
        if (action == MaintenanceAction.EXPIRE) {
            expected.headMap(lastOldSnapshot, true).keySet().retainAll(actual.keySet());
        }
        assertThat(actual).isEqualTo(expected);
        assertBackupsAreIntact();
    }

    private List<String> assertBackupsAreIntact() {
        List<String> backups = BackupTestUtil.listBackups(lake);
        assertThat(backups)
                .isNotEmpty()
                .allSatisfy(backup ->
                        assertThat(BackupTestUtil.query(backup, "PRAGMA integrity_check"))
                                .isEqualTo("ok"));
        return backups;
    }

    /**
     * If the restore changed the lake, the oldest pre-restore backup must have the original state.
     */
    private void assertRestoreIsAtomic() {
        Map<Long, List<List<String>>> actual = readHistory();
        List<String> backups = assertBackupsAreIntact();
        if (!actual.equals(originalHistory)) {
            assertThat(actual).isEqualTo(historyAtBackup);
            String previous =
                    backups.stream()
                            .filter(backup -> backup.contains(".pre-restore-"))
                            .sorted()
                            .findFirst()
                            .orElseThrow();
            lake.runCliSuccessfully("catalog", "restore", "--from", previous);
            assertThat(readHistory()).isEqualTo(originalHistory);
        }
    }
}
