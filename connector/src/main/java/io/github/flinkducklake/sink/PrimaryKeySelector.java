package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import io.github.flinkducklake.runtime.row.RowEncoder;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/** Routes all changes of a key to one writer, without keyed state and so without a batch sort. */
final class PrimaryKeySelector<T> implements KeySelector<T, Integer> {
    private static final long serialVersionUID = 1L;

    /** Differs from the seed of the writer's hash table, so that its buckets are not skewed. */
    private static final int SEED = 1;

    private final FlinkSinkConfig config;
    private final SerializableFunction<? super T, ?> mapper;

    private transient @Nullable KeyBuffer buffer;

    PrimaryKeySelector(FlinkSinkConfig config, SerializableFunction<? super T, ?> mapper) {
        this.config = config;
        this.mapper = mapper;
    }

    DataStream<T> partitionByKey(DataStream<T> input) {
        // Uses keyBy's partitioner: Flink rejects a custom one with unaligned checkpoints.
        return new DataStream<>(
                input.getExecutionEnvironment(), input.keyBy(this, Types.INT).getTransformation());
    }

    private final class KeyBuffer {
        final List<Integer> fields = config.keyFields();
        final RowEncoder encoder =
                new RowEncoder(config.getTableName(), config.rowType(), fields, fields);
        final SerializedKeyBatch keys = new SerializedKeyBatch();
        final List<Column> columns;
        RowBatch rows;
        List<ColumnVector> key;

        KeyBuffer() {
            List<Column> all = FlinkToLakeTypeConverter.toColumns(config.rowType());
            columns = Column.concat(fields.stream().map(all::get).toList(), Column.IS_DELETE);
            reset();
        }

        private void reset() {
            rows = RowBatch.empty(columns);
            key = rows.getVectors().subList(0, fields.size());
        }
    }

    /**
     * Returns the key's hash. A record whose key cannot be encoded goes to a fixed writer, which
     * fails the job. If this method threw, a chained operator could catch that and drop the record.
     */
    @Override
    public Integer getKey(T record) {
        try {
            return hashKey(record);
        } catch (RuntimeException firstFailure) {
            // After a transient failure, the wrong writer would accept the record.
            try {
                return hashKey(record);
            } catch (RuntimeException reportedByWriter) {
                return 0;
            }
        }
    }

    private int hashKey(T record) {
        // Detached until the key is complete, so that an exception leaves no partial row in it.
        KeyBuffer current = buffer == null ? new KeyBuffer() : buffer;
        buffer = null;
        current.encoder.addRecord(mapper.apply(record), current.rows);
        current.keys.clear();
        current.keys.add(current.key, current.rows.getRowCount() - 1);
        if (current.rows.isHalfFull()) {
            current.reset();
        }
        buffer = current;
        return current.keys.hash(0, SEED);
    }
}
