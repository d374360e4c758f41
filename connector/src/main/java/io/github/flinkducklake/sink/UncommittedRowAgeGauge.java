package io.github.flinkducklake.sink;

import java.util.function.LongSupplier;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** The age of the oldest uncommitted row in one operator, or 0 if it has none. */
record UncommittedRowAgeGauge(LongSupplier firstRowMillis) implements Gauge<Long> {
    static void register(MetricGroup operatorMetrics, LongSupplier firstRowMillis) {
        var gauge = new UncommittedRowAgeGauge(firstRowMillis);
        operatorMetrics.addGroup("ducklake").gauge("oldestUncommittedRowAgeMs", gauge);
    }

    @Override
    public Long getValue() {
        return Math.max(0, System.currentTimeMillis() - firstRowMillis.getAsLong());
    }
}
