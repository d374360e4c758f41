package io.github.flinkducklake.benchmarks;

import io.github.flinkducklake.testing.LocalFlink;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;

/**
 * Generated rows. Without a rate limit, each of two source subtasks emits one half, in order.
 *
 * @param rowsPerSecond the rate limit, or 0 for none
 */
record GeneratedInput(
        Dataset dataset, long rowCount, MapFunction<Long, RowData> generator, int rowsPerSecond) {
    GeneratedInput(Dataset dataset, long rowCount, MapFunction<Long, RowData> generator) {
        this(dataset, rowCount, generator, 0);
    }

    GeneratedInput(Dataset dataset, long rowCount) {
        this(dataset, rowCount, dataset::createRow);
    }

    GeneratedInput withRate(int newRate) {
        return new GeneratedInput(dataset, rowCount, generator, newRate);
    }

    DataStream<RowData> createStream(StreamExecutionEnvironment env) {
        return (rowsPerSecond == 0
                        ? env.fromSequence(0, rowCount - 1)
                        : LocalFlink.generateIds(env, rowCount, rowsPerSecond))
                .map(generator, InternalTypeInfo.of(dataset.getRowType()));
    }

    /** Returns a session in which the rows are the view {@code input}. */
    TableEnvironment createSession(Configuration config) {
        StreamExecutionEnvironment env = LocalFlink.newEnvironment(config);
        StreamTableEnvironment flink = StreamTableEnvironment.create(env);
        flink.createTemporaryView("input", createStream(env));
        return flink;
    }

    /** Returns the expected checksum of the rows that match {@code condition}. */
    Checksum computeChecksum(String condition) throws Exception {
        return Checksum.computeInFlink(
                        createSession(BenchmarkJobs.createBatchConfig()),
                        dataset,
                        "input",
                        condition)
                .checksum();
    }
}
