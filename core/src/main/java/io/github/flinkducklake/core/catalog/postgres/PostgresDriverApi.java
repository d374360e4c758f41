package io.github.flinkducklake.core.catalog.postgres;

import java.lang.reflect.Method;
import java.sql.SQLException;

/** Calls PostgreSQL driver methods by reflection, since the driver has an isolated class loader. */
final class PostgresDriverApi {
    private PostgresDriverApi() {}

    static Method getMethod(Object target, String name, Class<?>... parameters) {
        try {
            return target.getClass().getMethod(name, parameters);
        } catch (NoSuchMethodException e) {
            throw new LinkageError("The PostgreSQL driver lacks " + name, e);
        }
    }

    static Object invoke(Method method, Object target, Object... arguments) throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (ReflectiveOperationException e) {
            throw e.getCause() instanceof SQLException cause
                    ? cause
                    : new SQLException("The PostgreSQL driver failed in " + method.getName(), e);
        }
    }
}
