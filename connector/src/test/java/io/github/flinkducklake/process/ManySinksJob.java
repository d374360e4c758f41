package io.github.flinkducklake.process;

import io.github.flinkducklake.sink.DuckLakeSink;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;

/**
 * A user's job with many sinks on one lake. Each table gets inlined rows, a flush, and a checkpoint
 * in Parquet.
 */
public final class ManySinksJob {
    private static final int IDS_PER_CHECKPOINT = 40;

    private ManySinksJob() {}

    /** Selects 5 ids of the first checkpoint, 40 of the second and 5 of the third. */
    static boolean isWritten(long id) {
        long checkpoint = id / IDS_PER_CHECKPOINT;
        return checkpoint == 1 || (checkpoint < 3 && id % IDS_PER_CHECKPOINT < 5);
    }

    /**
     * Takes the catalog, the metadata schema, the data path, the password and the number of sinks.
     */
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment(
                                Configuration.fromMap(
                                        Map.of(
                                                "execution.checkpointing.interval",
                                                "1s",
                                                "execution.checkpointing.min-pause",
                                                "1s",
                                                "restart-strategy.type",
                                                "none")))
                        .setParallelism(1);
        RateLimiterStrategy<NumberSequenceSplit> rate =
                RateLimiterStrategy.perCheckpoint(IDS_PER_CHECKPOINT);
        DataStream<Long> ids =
                env.fromSource(
                                new DataGeneratorSource<>(
                                        id -> id, Long.MAX_VALUE, rate, Types.LONG),
                                WatermarkStrategy.noWatermarks(),
                                "ids")
                        .filter(ManySinksJob::isWritten);
        DataType type =
                DataTypes.ROW(
                        DataTypes.FIELD("id", DataTypes.BIGINT()),
                        DataTypes.FIELD("name", DataTypes.STRING()));
        for (int index = 0; index < Integer.parseInt(args[4]); index++) {
            String table = "t" + index;
            ids.sinkTo(
                    DuckLakeSink.<Long>forType(type, id -> Row.of(id, table))
                            .setCatalog(args[0])
                            .setMetadataSchema(args[1])
                            .setDataPath(args[2])
                            .setUsername("flink")
                            .setPassword(args[3])
                            .setTableName(table)
                            .setInlineMaxRows(10)
                            .setFlushRows(1)
                            .build());
        }
        env.executeAsync();
    }
}
