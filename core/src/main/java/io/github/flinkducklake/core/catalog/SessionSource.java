package io.github.flinkducklake.core.catalog;

import java.io.IOException;
import java.sql.SQLException;

/** Provides the session for each transaction of one {@link MetadataCatalog}. */
public interface SessionSource extends AutoCloseable {
    /** Each purpose has a connection quota of its own, so that none can starve another. */
    enum Purpose {
        /** The database runs one write at a time, so the others wait in a fair queue. */
        WRITE(1),
        /** A write that timed out in the queue, as when the preceding one waits for storage. */
        OVERDUE_WRITE(1),
        /** A read that a checkpoint waits for. */
        SINK_READ(2),
        /** Any other read by a writer. A flush or a backup can last minutes. */
        READ(3),
        LEASE(1),
        /** A read by a catalog that does not write. */
        INSPECT(2);

        final int maxConnections;

        Purpose(int maxConnections) {
            this.maxConnections = maxConnections;
        }
    }

    /** A callback that ends every transaction that it begins, unless it throws. */
    interface Action<T> {
        T run(JdbcSession session) throws SQLException, IOException;
    }

    /** If {@code action} throws, its connection is closed, which rolls back any transaction. */
    <T> T withSession(Purpose purpose, Action<T> action) throws SQLException, IOException;

    @Override
    void close();
}
