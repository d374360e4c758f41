package io.github.flinkducklake.core.exception;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class LakeExceptionTest {
    private static final Map<ErrorCode, String> REMEDIES =
            Map.of(ErrorCode.INVALID_SORT_ORDER, "Change 'sorted-by'.");

    @Test
    void withRemediesAppendsRemedyOnceForMatchingCode() {
        LakeException failure =
                new ValidationException("Cannot sort %s.", "t")
                        .withCode(ErrorCode.INVALID_SORT_ORDER);

        assertThat(failure.withRemedies(REMEDIES).withRemedies(REMEDIES))
                .isInstanceOf(ValidationException.class)
                .hasMessage("Cannot sort t. Change 'sorted-by'.");
    }

    @Test
    void withRemediesKeepsMessageWithoutMatchingCode() {
        assertThat(new LakeException("Failed.").withRemedies(REMEDIES)).hasMessage("Failed.");
        assertThat(
                        new LakeException("Failed.")
                                .withCode(ErrorCode.PARTITION_COLUMN_IN_USE)
                                .withRemedies(REMEDIES))
                .hasMessage("Failed.");
    }
}
