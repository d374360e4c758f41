package io.github.flinkducklake.core.util;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntToLongFunction;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repeats an operation with a backoff, and logs each retry. A policy is immutable, and unbounded
 * until it is given an attempt limit or a timeout.
 *
 * @param delayMillis returns the delay before a retry, the first of which has number 1
 * @param timesFirstAttempt whether the first attempt counts towards the timeout
 */
public record RetryPolicy(
        IntToLongFunction delayMillis,
        int maxAttempts,
        long timeoutNanos,
        boolean timesFirstAttempt) {
    private static final Logger LOG = LoggerFactory.getLogger(RetryPolicy.class);
    private static final int UNLIMITED = Integer.MAX_VALUE;
    private static final long MIN_WARNING_DELAY_MILLIS = 500;

    /** One execution of the operation. */
    public interface Attempt<T, E extends Exception> {
        T run() throws E, IOException;
    }

    public static RetryPolicy fixedDelay(Duration delay) {
        return of(retry -> delay.toMillis());
    }

    /** Doubles a limit from {@code initial} up to {@code max}, and waits 50 to 100% of it. */
    public static RetryPolicy exponentialBackoff(Duration initial, Duration max) {
        return of(retry -> {
            long uncapped = (long) Math.scalb((double) initial.toMillis(), retry - 1);
            long limit = Math.min(uncapped, max.toMillis());
            return ThreadLocalRandom.current().nextLong(limit / 2, limit);
        });
    }

    /** After {@code immediateRetries}, waits at random for up to {@code step} per retry so far. */
    public static RetryPolicy linearBackoff(Duration step, int immediateRetries) {
        return of(retry ->
                retry <= immediateRetries
                        ? 0
                        : ThreadLocalRandom.current().nextLong(step.toMillis() * retry));
    }

    private static RetryPolicy of(IntToLongFunction delayMillis) {
        return new RetryPolicy(delayMillis, UNLIMITED, Long.MAX_VALUE, true);
    }

    public RetryPolicy withMaxAttempts(int limit) {
        return new RetryPolicy(delayMillis, limit, timeoutNanos, timesFirstAttempt);
    }

    /** Stops after the first failed attempt that ends {@code timeout} or more after the start. */
    public RetryPolicy withTimeout(Duration timeout) {
        return new RetryPolicy(delayMillis, maxAttempts, timeout.toNanos(), true);
    }

    public RetryPolicy withTimeoutAfterFirstAttempt(Duration timeout) {
        return new RetryPolicy(delayMillis, maxAttempts, timeout.toNanos(), false);
    }

    /**
     * Repeats {@code attempt} while it throws an exception that {@code isRetryable} accepts, other
     * than an interruption. Rethrows the last exception when the policy is exhausted.
     *
     * @param operation completes the log message "Retrying to ..."
     */
    public <T, E extends Exception> T call(
            String operation, Predicate<Exception> isRetryable, Attempt<T, E> attempt)
            throws E, IOException {
        long start = System.nanoTime();
        for (int count = 1; ; count++) {
            try {
                return attempt.run();
            } catch (Exception e) {
                start = count == 1 && !timesFirstAttempt ? System.nanoTime() : start;
                if (e instanceof InterruptedIOException
                        || !isRetryable.test(e)
                        || isExhausted(count, start)) {
                    throw e;
                }
                long delay = delayMillis.applyAsLong(count);
                String format = "Retrying to {} in {} ms, after attempt {} failed: {}";
                if (delay >= MIN_WARNING_DELAY_MILLIS) {
                    LOG.warn(format, operation, delay, count, e.getMessage());
                } else if (maxAttempts != UNLIMITED) {
                    LOG.info(format, operation, delay, count, e.getMessage());
                } else {
                    LOG.debug(format, operation, delay, count, e.getMessage());
                }
                ThreadUtil.sleep(delay);
            }
        }
    }

    /** Polls {@code condition} until it is true. Returns false when the policy is exhausted. */
    public <E extends Exception> boolean waitUntil(String operation, Attempt<Boolean, E> condition)
            throws E, IOException {
        return poll(operation, () -> Optional.of(condition.run()).filter(met -> met)).isPresent();
    }

    /** Polls until {@code attempt} returns a value. Returns empty when the policy is exhausted. */
    public <T, E extends Exception> Optional<T> poll(
            String operation, Attempt<Optional<T>, E> attempt) throws E, IOException {
        long start = System.nanoTime();
        for (int count = 1; ; count++) {
            Optional<T> result = attempt.run();
            start = count == 1 && !timesFirstAttempt ? System.nanoTime() : start;
            if (result.isPresent() || isExhausted(count, start)) {
                return result;
            }
            LOG.debug("Retrying to {}, after attempt {}", operation, count);
            ThreadUtil.sleep(delayMillis.applyAsLong(count));
        }
    }

    private boolean isExhausted(int attemptCount, long startNanos) {
        return attemptCount >= maxAttempts || System.nanoTime() - startNanos >= timeoutNanos;
    }
}
