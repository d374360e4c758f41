package io.github.flinkducklake.core.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.InterruptedIOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RetryPolicyTest {
    private final AtomicInteger attempts = new AtomicInteger();

    private int failUntilAttempt(int successfulAttempt) throws SQLException {
        if (attempts.incrementAndGet() < successfulAttempt) {
            throw new SQLException("attempt " + attempts);
        }
        return attempts.get();
    }

    @Test
    void callRetriesUntilAttemptSucceeds() throws Exception {
        int result =
                RetryPolicy.fixedDelay(Duration.ZERO)
                        .call("test", e -> true, () -> failUntilAttempt(4));

        assertThat(result).isEqualTo(4);
    }

    @Test
    void callRethrowsLastFailureAtAttemptLimit() {
        RetryPolicy policy = RetryPolicy.fixedDelay(Duration.ZERO).withMaxAttempts(3);

        assertThatThrownBy(() -> policy.call("test", e -> true, () -> failUntilAttempt(4)))
                .isInstanceOf(SQLException.class)
                .hasMessage("attempt 3");
    }

    @Test
    void callRethrowsNonRetryableFailureImmediately() {
        assertThatThrownBy(() ->
                        RetryPolicy.fixedDelay(Duration.ZERO)
                                .call("test", e -> false, () -> failUntilAttempt(2)))
                .hasMessage("attempt 1");
    }

    @Test
    void callNeverRetriesInterruption() {
        RetryPolicy.Attempt<Integer, SQLException> attempt =
                () -> {
                    attempts.incrementAndGet();
                    throw new InterruptedIOException();
                };

        assertThatThrownBy(() ->
                        RetryPolicy.fixedDelay(Duration.ZERO)
                                .withMaxAttempts(2)
                                .call("test", e -> true, attempt))
                .isInstanceOf(InterruptedIOException.class);
        assertThat(attempts).hasValue(1);
    }

    @Test
    void callStopsWhenThreadIsInterrupted() {
        Thread.currentThread().interrupt();

        Throwable failure =
                catchThrowable(() ->
                        RetryPolicy.fixedDelay(Duration.ZERO)
                                .call("test", e -> true, () -> failUntilAttempt(2)));

        assertThat(Thread.interrupted()).isTrue();
        assertThat(failure).isInstanceOf(InterruptedIOException.class);
    }

    @Test
    void timeoutIncludesFirstAttemptUnlessExcluded() throws Exception {
        Duration timeout = Duration.ofMillis(500);
        RetryPolicy.Attempt<Integer, SQLException> slowFirstAttempt =
                () -> {
                    ThreadUtil.sleep(attempts.get() == 0 ? timeout.toMillis() + 1 : 0);
                    return failUntilAttempt(2);
                };

        assertThatThrownBy(() ->
                        RetryPolicy.fixedDelay(Duration.ZERO)
                                .withTimeout(timeout)
                                .call("test", e -> true, slowFirstAttempt))
                .hasMessage("attempt 1");
        attempts.set(0);
        assertThat(
                        RetryPolicy.fixedDelay(Duration.ZERO)
                                .withTimeoutAfterFirstAttempt(timeout)
                                .call("test", e -> true, slowFirstAttempt))
                .isEqualTo(2);
    }

    @Test
    void waitUntilChecksOnceWithZeroTimeout() throws Exception {
        RetryPolicy policy = RetryPolicy.fixedDelay(Duration.ZERO).withTimeout(Duration.ZERO);

        assertThat(policy.waitUntil("test", () -> attempts.incrementAndGet() == 2)).isFalse();
        assertThat(policy.waitUntil("test", () -> attempts.incrementAndGet() == 2)).isTrue();
    }

    @Test
    void pollReturnsFirstPresentValue() throws Exception {
        Optional<Integer> value =
                RetryPolicy.fixedDelay(Duration.ZERO)
                        .poll(
                                "test",
                                () ->
                                        Optional.of(attempts.incrementAndGet())
                                                .filter(count -> count > 2));

        assertThat(value).contains(3);
    }

    @Test
    void exponentialBackoffDoublesUpToMaximum() {
        var delays =
                RetryPolicy.exponentialBackoff(Duration.ofMillis(2), Duration.ofSeconds(1))
                        .delayMillis();

        assertThat(delays.applyAsLong(1)).isOne();
        assertThat(delays.applyAsLong(5)).isBetween(16L, 31L);
        assertThat(delays.applyAsLong(10_000)).isBetween(500L, 999L);
    }

    @Test
    void linearBackoffStartsAfterImmediateRetries() {
        var delays = RetryPolicy.linearBackoff(Duration.ofMillis(10), 3).delayMillis();

        assertThat(delays.applyAsLong(3)).isZero();
        assertThat(LongStream.generate(() -> delays.applyAsLong(4)).limit(10_000).max())
                .hasValue(39);
    }
}
