package io.github.flinkducklake.core.driver;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import com.google.flatbuffers.FlatBufferBuilder;
import io.github.flinkducklake.core.util.CloseableUtil;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import org.apache.arrow.c.jni.JniLoader;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.unsafe.UnsafeAllocationManager;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.commons.codec.binary.Hex;
import org.duckdb.DuckDBDriver;
import org.slf4j.LoggerFactory;
import org.sqlite.JDBC;
import org.sqlite.SQLiteJDBCLoader;

/**
 * Loads each JDBC driver once per JVM, in an isolated class loader.
 *
 * <p>Two copies of SQLite or DuckDB in one process drop each other's file locks and corrupt a
 * catalog; each copy leaves its native library behind; and a driver pins the loader that loaded it.
 * Native libraries are loaded eagerly, because Flink deletes a job's jar when the job ends, and
 * because a class loader in which loading has failed, as on a full disk, cannot be reused.
 */
public final class JdbcDriverLoader {
    /** Not read from the manifest: a job jar that bundles the connector has its own. */
    public static final String CONNECTOR_VERSION = "0.1.0-SNAPSHOT";

    /** Builds of one version may have incompatible bridge classes, and must not share a loader. */
    public static final String DUCKDB_KEY =
            "duckdb-%s-%x-%x"
                    .formatted(
                            CONNECTOR_VERSION, hashClass("ArrowBridge"), hashClass("ArrowExport"));

    private interface NativeLibraryLoader {
        void load(ClassLoader loader) throws ReflectiveOperationException;
    }

    private JdbcDriverLoader() {}

    public static Driver getSqliteDriver() throws SQLException {
        return getOrLoad("sqlite", List.of(JDBC.class), JdbcDriverLoader::loadSqliteLibrary);
    }

    private static void loadSqliteLibrary(ClassLoader loader) throws ReflectiveOperationException {
        loader.loadClass(SQLiteJDBCLoader.class.getName()).getMethod("initialize").invoke(null);
    }

    public static Driver getPostgresDriver() throws SQLException {
        Class<?> driver = org.postgresql.Driver.class;
        return getOrLoad(driver.getName(), List.of(driver), loader -> {});
    }

    /** Loaded once per {@link #DUCKDB_KEY}, as its class loader also has Arrow and this module. */
    public static Driver getDuckDbDriver() throws SQLException {
        List<Class<?>> jarClasses =
                List.of(
                        DuckDBDriver.class,
                        JdbcDriverLoader.class,
                        JniLoader.class,
                        VectorSchemaRoot.class,
                        RootAllocator.class,
                        UnsafeAllocationManager.class,
                        Message.class,
                        FlatBufferBuilder.class,
                        Hex.class,
                        ObjectMapper.class,
                        JsonFactory.class,
                        JsonCreator.class,
                        JavaTimeModule.class);
        return getOrLoad(DUCKDB_KEY, jarClasses, JdbcDriverLoader::loadDuckDb);
    }

    private static int hashClass(String simpleName) {
        String resource = "/io/github/flinkducklake/core/duckdb/" + simpleName + ".class";
        try (var bytes = JdbcDriverLoader.class.getResourceAsStream(resource)) {
            return Arrays.hashCode(requireNonNull(bytes, resource).readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + resource, e);
        }
    }

    private static void loadDuckDb(ClassLoader loader) throws ReflectiveOperationException {
        Class<?> arrow = loader.loadClass(JniLoader.class.getName());
        arrow.getMethod("ensureLoaded").invoke(arrow.getMethod("get").invoke(null));
        Class.forName(DuckDBDriver.class.getPackageName() + ".DuckDBNative", true, loader);
    }

    /** Returns the one driver that opens catalog files for all connector versions in this JVM. */
    public static Driver getDuckDbCatalogDriver() throws SQLException {
        return JvmSingletonRegistry.getOrCreate(
                "duckdb-for-catalogs", JdbcDriverLoader::getDuckDbDriver);
    }

    /** DuckDB's own defaults follow the host and not the container, and download extensions. */
    public static Properties createDuckDbSettings() {
        Properties settings = new Properties();
        // Each statement runs on its caller's thread alone, which also keeps rows in order.
        settings.setProperty("threads", "1");
        settings.setProperty("async_threads", "0");
        settings.setProperty("memory_limit", "256MiB");
        settings.setProperty("autoinstall_known_extensions", "false");
        settings.setProperty("autoload_known_extensions", "false");
        return settings;
    }

    /** Loads and initializes {@code className} in the class loader of {@code driver}. */
    public static Class<?> loadDriverSideClass(Driver driver, String className)
            throws ClassNotFoundException {
        return Class.forName(className, true, driver.getClass().getClassLoader());
    }

    private static Driver getOrLoad(String key, List<Class<?>> jars, NativeLibraryLoader libraries)
            throws SQLException {
        return JvmSingletonRegistry.getOrCreate(key, () -> loadDriver(jars, libraries));
    }

    /**
     * {@code jarClasses} has one class of each jar, the driver first. The driver is initialized
     * last: it registers itself with DriverManager, which would pin a class loader that failed
     * later.
     */
    private static Driver loadDriver(
            List<Class<?>> jarClasses, NativeLibraryLoader nativeLibraryLoader)
            throws SQLException {
        String name = jarClasses.get(0).getName();
        Thread thread = Thread.currentThread();
        ClassLoader previousLoader = thread.getContextClassLoader();
        URLClassLoader loader = new IsolatedClassLoader(name, jarClasses);
        // Threads that the driver starts would inherit the job's.
        thread.setContextClassLoader(loader);
        try {
            nativeLibraryLoader.load(loader);
            var driverClass = Class.forName(name, true, loader).asSubclass(Driver.class);
            return driverClass.getConstructor().newInstance();
        } catch (ReflectiveOperationException | LinkageError e) {
            CloseableUtil.closeAfterFailure(e, loader);
            throw new SQLException(
                    "Cannot load %s. Its native library is unpacked into %s, which must have room and allow programs to run"
                            .formatted(name, System.getProperty("java.io.tmpdir")),
                    e);
        } finally {
            thread.setContextClassLoader(previousLoader);
        }
    }

    /** Loads only the JDK's classes, those of its own jars, and the process's SLF4J. */
    private static final class IsolatedClassLoader extends URLClassLoader {
        IsolatedClassLoader(String name, List<Class<?>> jarClasses) {
            super(name, getJarUrls(jarClasses), ClassLoader.getPlatformClassLoader());
        }

        private static URL[] getJarUrls(List<Class<?>> jarClasses) {
            return jarClasses.stream()
                    .map(jarClass -> jarClass.getProtectionDomain().getCodeSource().getLocation())
                    .toArray(URL[]::new);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            return name.startsWith("org.slf4j.")
                    ? Class.forName(name, false, LoggerFactory.class.getClassLoader())
                    : super.findClass(name);
        }
    }
}
