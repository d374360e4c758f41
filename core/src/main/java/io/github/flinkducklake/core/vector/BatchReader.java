package io.github.flinkducklake.core.vector;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A stream of row batches. */
public interface BatchReader extends Closeable {

    /** Receives batches, and may keep references to them. */
    interface BatchConsumer {
        void accept(RowBatch rows) throws IOException;
    }

    /** Returns the next batch, or null at the end of the stream. */
    @Nullable RowBatch readBatch() throws IOException;

    /** Makes {@link #close} close {@code resource} after the reader's own. Returns this reader. */
    BatchReader closeLast(AutoCloseable resource);

    /** Passes all remaining batches to {@code consumer}, and closes this reader. */
    default void forEachBatch(BatchConsumer consumer) throws IOException {
        try (this) {
            for (RowBatch rows = readBatch(); rows != null; rows = readBatch()) {
                consumer.accept(rows);
            }
        }
    }
}
