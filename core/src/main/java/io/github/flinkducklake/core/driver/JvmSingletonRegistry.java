package io.github.flinkducklake.core.driver;

import java.lang.management.ManagementFactory;
import java.util.Map;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/**
 * Holds values that all jobs in a JVM share. Each job has its own class loader and static fields,
 * so they are stored in the platform MBean server. Values must consist of JDK types only. Other
 * connector versions use the same keys, so a key must change whenever its value's structure does.
 */
public final class JvmSingletonRegistry {
    /** Creates the value for a key that has none. */
    public interface Factory<T, E extends Exception> {
        T create() throws E;
    }

    private JvmSingletonRegistry() {}

    /** Returns the value for {@code name}. If {@code factory} throws, the next caller retries. */
    @SuppressWarnings("unchecked")
    public static <T, E extends Exception> T getOrCreate(String name, Factory<T, E> factory)
            throws E {
        var server = ManagementFactory.getPlatformMBeanServer();
        try {
            String prefix = "io.github.flinkducklake:type=Shared,name=";
            var id = new ObjectName(prefix + ObjectName.quote(name));
            synchronized (id.toString().intern()) {
                if (!server.isRegistered(id)) {
                    Map.Entry<String, T> entry = Map.entry(name, factory.create());
                    server.registerMBean(new StandardMBean(entry, Map.Entry.class), id);
                }
                return (T) server.getAttribute(id, "Value");
            }
        } catch (JMException e) {
            throw new IllegalStateException("Cannot share " + name + " within this JVM", e);
        }
    }
}
