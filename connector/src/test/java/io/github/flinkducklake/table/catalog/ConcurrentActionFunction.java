package io.github.flinkducklake.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.testing.SqlSession;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * The SQL function {@code run_action(id)}. It returns its argument, and its first call runs the
 * registered action, so that the action is concurrent with the query.
 */
public final class ConcurrentActionFunction extends ScalarFunction {
    private static final AtomicReference<Callable<?>> ACTION = new AtomicReference<>();

    public Long eval(Long id) throws Exception {
        synchronized (ACTION) {
            Callable<?> action = ACTION.get();
            if (action != null) {
                action.call();
                ACTION.set(null);
            }
        }
        return id;
    }

    static SqlSession register(SqlSession sql, Callable<?> action) {
        ACTION.set(action);
        return sql.execute(
                "CREATE TEMPORARY SYSTEM FUNCTION IF NOT EXISTS run_action AS '"
                        + ConcurrentActionFunction.class.getName()
                        + "'");
    }

    static void assertActionCompleted() {
        assertThat(ACTION.get()).as("the pending concurrent action").isNull();
    }
}
