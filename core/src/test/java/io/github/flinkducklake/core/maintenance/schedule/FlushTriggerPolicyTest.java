package io.github.flinkducklake.core.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.maintenance.action.MaintenanceAction;
import io.github.flinkducklake.core.maintenance.flush.FlushInlinedDataAction.Backlog;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** When the scheduler polls the backlog, and when it flushes. */
class FlushTriggerPolicyTest {
    private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
    private final FlushTriggerPolicy policy = createPolicy(Duration.ofMinutes(5), 100_000);

    private static FlushTriggerPolicy createPolicy(Duration interval, long flushRows) {
        CatalogUri catalog =
                CatalogUri.parse(
                        "sqlite:unused.sqlite",
                        new CatalogUri.ConnectionProperties(null, null, null),
                        Path.of("").toAbsolutePath());
        return new FlushTriggerPolicy(
                new ScheduleConfig(
                        catalog,
                        null,
                        Set.of(MaintenanceAction.FLUSH),
                        interval,
                        flushRows,
                        BackupSettings.DEFAULTS,
                        false));
    }

    @Test
    void flushIsDueByAgeOfExistingRows() {
        assertThat(policy.isPollDue(NOW)).isTrue();
        assertThat(policy.updateAndCheckFlushDue(new Backlog(1, NOW.minusSeconds(298), 0), NOW))
                .isFalse();
        assertThat(policy.isPollDue(NOW.plusSeconds(1))).isFalse();
        assertThat(policy.isPollDue(NOW.plusSeconds(2))).isTrue();
        assertThat(
                        policy.updateAndCheckFlushDue(
                                new Backlog(1, NOW.minusSeconds(298), 0), NOW.plusSeconds(2)))
                .isTrue();
    }

    @Test
    void flushIsDueAtRowOrByteLimit() {
        policy.updateAndCheckFlushDue(new Backlog(0, null, 0), NOW);
        policy.recordCommit(99_999, 0);
        assertThat(policy.isPollDue(NOW)).isFalse();
        policy.recordCommit(1, 0);
        assertThat(policy.isPollDue(NOW)).isTrue();
        assertThat(policy.updateAndCheckFlushDue(new Backlog(100_000, NOW, 0), NOW)).isTrue();

        policy.recordCommit(10, 64L << 20);
        assertThat(policy.updateAndCheckFlushDue(new Backlog(10, NOW, 0), NOW)).isTrue();
    }

    @Test
    void flushIsDueWithZeroIntervalDespiteClockSkew() {
        FlushTriggerPolicy zeroIntervalPolicy = createPolicy(Duration.ZERO, 100);
        assertThat(zeroIntervalPolicy.updateAndCheckFlushDue(new Backlog(0, null, 0), NOW))
                .isFalse();
        assertThat(zeroIntervalPolicy.isPollDue(NOW)).isTrue();
        assertThat(
                        zeroIntervalPolicy.updateAndCheckFlushDue(
                                new Backlog(1, NOW.plusSeconds(60), 0), NOW))
                .isTrue();
    }

    @Test
    void pollIsDelayedAfterFailure() {
        policy.startBackoff(NOW);
        assertThat(policy.isPollDue(NOW.plusSeconds(1))).isFalse();
        assertThat(policy.isPollDue(NOW.plusSeconds(5))).isTrue();
    }

    @Test
    void flushIsDueAfterOldestSnapshotExpired() {
        policy.updateAndCheckFlushDue(new Backlog(1, NOW, 0), NOW);
        Instant later = NOW.plusSeconds(300);
        assertThat(policy.updateAndCheckFlushDue(new Backlog(1, later.minusSeconds(1), 0), later))
                .isTrue();
    }

    @Test
    void flushIntervalRestartsDespiteUnflushableRows() {
        Backlog unflushable = new Backlog(1, NOW.minusSeconds(3_600), 0);
        assertThat(policy.updateAndCheckFlushDue(unflushable, NOW)).isTrue();
        policy.recordFlush(NOW);
        assertThat(policy.updateAndCheckFlushDue(unflushable, NOW.plusSeconds(299))).isFalse();
        assertThat(policy.updateAndCheckFlushDue(unflushable, NOW.plusSeconds(300))).isTrue();
    }
}
