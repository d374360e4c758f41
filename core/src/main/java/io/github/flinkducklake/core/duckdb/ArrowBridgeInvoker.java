package io.github.flinkducklake.core.duckdb;

import io.github.flinkducklake.core.driver.JdbcDriverLoader;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;

/** Calls {@link ArrowBridge} and {@link ArrowExport} in the class loader of DuckDB's driver. */
final class ArrowBridgeInvoker {

    private ArrowBridgeInvoker() {}

    /** See {@link ArrowBridge#register}. */
    static AutoCloseable registerView(
            Connection connection,
            String view,
            List<String> schema,
            Supplier<Optional<Map.Entry<int[], List<ByteBuffer>>>> batches)
            throws SQLException {
        Class<?>[] parameterTypes = {Connection.class, String.class, List.class, Supplier.class};
        try {
            var register = loadClass(ArrowBridge.class).getMethod("register", parameterTypes);
            return (AutoCloseable) register.invoke(null, connection, view, schema, batches);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot register an Arrow stream with DuckDB", e);
        }
    }

    /** Returns an {@link ArrowExport}, which the caller closes as an {@link AutoCloseable}. */
    @SuppressWarnings("unchecked")
    static Callable<Optional<Map.Entry<int[], List<ByteBuffer>>>> exportResult(
            ResultSet result, int rowsPerBatch) throws SQLException {
        try {
            var constructor =
                    loadClass(ArrowExport.class).getConstructor(ResultSet.class, int.class);
            Object export = constructor.newInstance(result, rowsPerBatch);
            return (Callable<Optional<Map.Entry<int[], List<ByteBuffer>>>>) export;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot export a DuckDB result as an Arrow stream", e);
        }
    }

    private static Class<?> loadClass(Class<?> type) throws SQLException, ClassNotFoundException {
        return JdbcDriverLoader.loadDriverSideClass(
                JdbcDriverLoader.getDuckDbDriver(), type.getName());
    }
}
