package io.github.flinkducklake.coordinator;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;

/** Triggers a maintenance operator that follows no sink: several times a second, or once. */
final class TriggerSource extends DataGeneratorSource<Long> {
    private static final long serialVersionUID = 1L;
    private static final int TRIGGERS_PER_SECOND = 4;

    private final Boundedness boundedness;

    TriggerSource(boolean runOnce) {
        super(
                count -> count,
                runOnce ? 1 : Long.MAX_VALUE,
                RateLimiterStrategy.perSecond(TRIGGERS_PER_SECOND),
                Types.LONG);
        this.boundedness = runOnce ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public Boundedness getBoundedness() {
        return boundedness;
    }
}
