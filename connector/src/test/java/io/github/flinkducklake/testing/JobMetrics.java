package io.github.flinkducklake.testing;

import java.util.Objects;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.runtime.testutils.InMemoryReporter;
import org.apache.flink.test.junit5.MiniClusterExtension;

/** Retains the metrics of a cluster's jobs after the jobs have terminated. */
public final class JobMetrics {
    private final InMemoryReporter reporter = InMemoryReporter.createWithRetainedMetrics();

    public MiniClusterExtension newCluster() {
        return LocalFlink.newCluster(8, reporter.addToConfiguration(LocalFlink.newConfig(1)));
    }

    /** One value for each operator that has the metric, rounded up. */
    public LongStream getValues(JobID job, String name) {
        return reporter.findGroups("").stream()
                .filter(group -> job.toString().equals(group.getAllVariables().get("<job_id>")))
                .map(group -> reporter.getMetricsByGroup(group).get(name))
                .filter(Objects::nonNull)
                .mapToLong(metric ->
                        metric instanceof Counter counter
                                ? counter.getCount()
                                : (long)
                                        Math.ceil(
                                                ((Number) ((Gauge<?>) metric).getValue())
                                                        .doubleValue()));
    }
}
