package io.github.flinkducklake.core.maintenance.schedule;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** Keeps registered metrics in maps, in place of an engine's metric system. */
final class InMemoryMetrics implements MetricRegistry {
    final Map<String, AtomicLong> counters = new HashMap<>();
    final Map<String, LongSupplier> gauges = new HashMap<>();

    @Override
    public LongConsumer registerCounter(String name) {
        return counters.computeIfAbsent(name, key -> new AtomicLong())::addAndGet;
    }

    @Override
    public void registerGauge(String name, LongSupplier value) {
        gauges.put(name, value);
    }
}
