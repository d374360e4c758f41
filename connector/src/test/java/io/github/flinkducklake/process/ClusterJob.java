package io.github.flinkducklake.process;

import static java.util.stream.Collectors.toMap;

import io.github.flinkducklake.sink.DuckLakeSink;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * A user's job, for a real cluster: it streams ids from 0 up into the table {@code t}. Its
 * arguments are {@code name=value}.
 */
public final class ClusterJob {
    static final int KEY_COUNT = 3_000;

    private ClusterJob() {}

    public static void main(String[] args) throws Exception {
        Map<String, String> parameters =
                Stream.of(args)
                        .map(pair -> pair.split("=", 2))
                        .collect(toMap(pair -> pair[0], pair -> pair[1]));
        Configuration config =
                Configuration.fromMap(
                        Map.of(
                                "execution.checkpointing.interval",
                                parameters.getOrDefault("checkpoints", "200ms"),
                                "state.backend.type",
                                parameters.getOrDefault("state", "hashmap"),
                                "restart-strategy.type",
                                parameters.containsKey("restarts") ? "fixed-delay" : "none",
                                "restart-strategy.fixed-delay.attempts",
                                "1000000",
                                "restart-strategy.fixed-delay.delay",
                                "300ms"));
        if (parameters.containsKey("savepoint")) {
            config.set(StateRecoveryOptions.SAVEPOINT_PATH, parameters.get("savepoint"));
        }
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment(config).setParallelism(2);
        DataStream<Long> ids =
                env.fromSource(
                                new DataGeneratorSource<>(
                                        id -> id,
                                        Long.parseLong(
                                                parameters.getOrDefault("rows", "1000000000")),
                                        RateLimiterStrategy.perSecond(
                                                Integer.parseInt(
                                                        parameters.getOrDefault("rate", "2000"))),
                                        Types.LONG),
                                WatermarkStrategy.noWatermarks(),
                                "ids")
                        .uid("ids")
                        .setParallelism(1);
        if (parameters.containsKey("state")) {
            ids.keyBy(id -> id % 100).reduce(Long::sum).uid("sums").sinkTo(new DiscardingSink<>());
        }
        if (parameters.containsKey("catalog")) {
            int bytes = Integer.parseInt(parameters.getOrDefault("bytes", "8"));
            DataType type =
                    DataTypes.ROW(
                            DataTypes.FIELD("id", DataTypes.BIGINT()),
                            DataTypes.FIELD("body", DataTypes.BYTES()));
            ids.sinkTo(
                    configureSink(
                                    DuckLakeSink.<Long>forType(
                                            type, id -> Row.of(id, generateRandomBytes(id, bytes))),
                                    parameters)
                            .setTableName("t")
                            .build());
        }
        if (parameters.containsKey("upserts")) {
            DataType type =
                    DataTypes.ROW(
                            DataTypes.FIELD("k", DataTypes.BIGINT().notNull()),
                            DataTypes.FIELD("id", DataTypes.BIGINT()));
            ids.sinkTo(
                    configureSink(
                                    DuckLakeSink.<Long>forType(
                                            type,
                                            id ->
                                                    Row.ofKind(
                                                            id % 7 == 0
                                                                    ? RowKind.DELETE
                                                                    : RowKind.UPDATE_AFTER,
                                                            id * id % KEY_COUNT,
                                                            id)),
                                    parameters)
                            .setTableName("latest")
                            .setPrimaryKey("k")
                            .build());
        }
        env.executeAsync();
    }

    private static byte[] generateRandomBytes(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    private static DuckLakeSinkBuilder<Long> configureSink(
            DuckLakeSinkBuilder<Long> sink, Map<String, String> parameters) {
        Optional.ofNullable(parameters.get("schema")).ifPresent(sink::setMetadataSchema);
        Optional.ofNullable(parameters.get("password"))
                .ifPresent(password -> sink.setUsername("flink").setPassword(password));
        return sink.setCatalog(parameters.get("catalog"))
                .setDataPath(parameters.get("data"))
                .setInlineMaxRows(Integer.parseInt(parameters.getOrDefault("inline", "450")))
                .setMaintenanceInterval(Duration.ofSeconds(2));
    }
}
