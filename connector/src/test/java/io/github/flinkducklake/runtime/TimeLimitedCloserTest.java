package io.github.flinkducklake.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class TimeLimitedCloserTest {
    @Test
    void closeAllContinuesAfterFailureAndInterrupt() {
        AtomicBoolean closed = new AtomicBoolean();
        Thread.currentThread().interrupt();

        TimeLimitedCloser.closeAll(
                () -> {
                    throw new IOException("the storage is down");
                },
                null,
                () -> closed.set(true));

        assertThat(Thread.interrupted()).isTrue();
        assertThat(closed).isTrue();
    }
}
