package io.github.flinkducklake.core.catalog;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.io.FileIO;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;

/** Opens a real catalog with a hook before each call to its database, and after each commit. */
public final class InterceptingCatalog {
    public static final String COMMITTED = "done COMMIT";

    /** Receives the SQL of each call, or the name of its method. */
    public interface Hook {
        void onCall(String call) throws SQLException;
    }

    private interface Interceptor {
        Object call(Method method, Object[] arguments, Callable<Object> delegate) throws Exception;
    }

    private final Hook hook;

    private InterceptingCatalog(Hook hook) {
        this.hook = hook;
    }

    public static Lake open(LakeConnectionConfig config, FileIO fileIo, Hook hook) {
        CatalogDialect dialect =
                new InterceptingCatalog(hook).wrapDialect(config.catalog().createDialect());
        return new Lake(
                config,
                new MetadataCatalog(config.catalog(), dialect, config.dataPath(), false),
                fileIo);
    }

    /** Returns an exception that every dialect classifies as transient. */
    public static SQLException createTransientFailure() {
        return new SQLException("injected", "08006", 5);
    }

    private CatalogDialect wrapDialect(CatalogDialect dialect) {
        return wrap(
                CatalogDialect.class,
                dialect,
                (method, arguments, delegate) -> {
                    // A pooled connection would carry the hook to other users of the lake.
                    if (method.getName().equals("getPoolKey")) {
                        return Optional.empty();
                    }
                    if (method.getReturnType() != JdbcSession.class) {
                        return delegate.call();
                    }
                    hook.onCall("connect");
                    JdbcSession session = (JdbcSession) delegate.call();
                    return new JdbcSession(wrapConnection(session.getConnection()), session::close);
                });
    }

    private Connection wrapConnection(Connection connection) {
        return wrap(
                Connection.class,
                connection,
                (method, arguments, delegate) ->
                        switch (method.getName()) {
                            case "prepareStatement" ->
                                    wrapStatement(
                                            PreparedStatement.class, delegate.call(), arguments[0]);
                            case "createStatement" ->
                                    wrapStatement(Statement.class, delegate.call(), null);
                            case "commit", "rollback" ->
                                    callWithHook(
                                            method.getName().toUpperCase(Locale.ROOT), delegate);
                            default -> delegate.call();
                        });
    }

    private <T> T wrapStatement(Class<T> type, Object statement, Object sql) {
        return wrap(
                type,
                statement,
                (method, arguments, delegate) ->
                        method.getName().startsWith("execute")
                                ? callWithHook(
                                        String.valueOf(arguments == null ? sql : arguments[0]),
                                        delegate)
                                : delegate.call());
    }

    private Object callWithHook(String call, Callable<Object> delegate) throws Exception {
        hook.onCall(call);
        Object result = delegate.call();
        if (call.equals("COMMIT")) {
            hook.onCall(COMMITTED);
        }
        return result;
    }

    private static <T> T wrap(Class<T> type, Object target, Interceptor interceptor) {
        return type.cast(
                Proxy.newProxyInstance(
                        InterceptingCatalog.class.getClassLoader(),
                        new Class<?>[] {type},
                        (proxy, method, arguments) -> {
                            try {
                                return interceptor.call(
                                        method, arguments, () -> method.invoke(target, arguments));
                            } catch (InvocationTargetException e) {
                                throw e.getCause();
                            }
                        }));
    }
}
