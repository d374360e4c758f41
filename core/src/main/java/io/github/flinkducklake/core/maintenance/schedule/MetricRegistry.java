package io.github.flinkducklake.core.maintenance.schedule;

import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** Publishes the metrics of scheduled maintenance in an engine's metric system. */
public interface MetricRegistry {
    /** Returns a thread-safe function that adds to a new counter. */
    LongConsumer registerCounter(String name);

    void registerGauge(String name, LongSupplier value);
}
