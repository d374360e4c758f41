package io.github.flinkducklake.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * Starts the command line. The jar keeps its logging library in the {@code cli-logging} directory,
 * where it cannot conflict with Flink's. Without Flink, a class loader adds that directory.
 */
public final class Launcher {
    private Launcher() {}

    public static void main(String[] args) throws ReflectiveOperationException, IOException {
        var loader = Launcher.class.getClassLoader();
        if (loader.getResource("org/slf4j/Logger.class") == null) {
            URL jar = Launcher.class.getProtectionDomain().getCodeSource().getLocation();
            URL[] classPath = {jar, URI.create("jar:" + jar + "!/cli-logging/").toURL()};
            loader = new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader());
            Thread.currentThread().setContextClassLoader(loader);
            System.getProperties().putIfAbsent("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        }
        Class<?> cli = Class.forName(Launcher.class.getPackageName() + ".Cli", true, loader);
        var run = cli.getMethod("run", PrintWriter.class, PrintWriter.class, String[].class);
        var out = new PrintWriter(System.out, true, UTF_8);
        var err = new PrintWriter(System.err, true, UTF_8);
        System.exit((int) run.invoke(null, out, err, args));
    }
}
