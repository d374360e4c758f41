package io.github.flinkducklake.core.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class CloseableUtilTest {
    @Test
    void closeAllContinuesAfterFailuresAndThrowsFirst() {
        var first = new IOException("first");
        var second = new IllegalStateException("second");
        var closed = new AtomicBoolean();

        assertThatThrownBy(() ->
                        CloseableUtil.closeAll(
                                () -> {
                                    throw first;
                                },
                                null,
                                () -> {
                                    throw second;
                                },
                                () -> closed.set(true)))
                .isSameAs(first)
                .hasSuppressedException(second);
        assertThat(closed).isTrue();
    }
}
