package io.github.flinkducklake.process;

import io.github.flinkducklake.testing.LocalFlink;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.table.api.TableEnvironment;

/** A program that runs its arguments concurrently, each as a SQL script in its own session. */
final class SqlScriptRunner {
    private SqlScriptRunner() {}

    public static void main(String[] scripts) {
        try {
            List<Callable<Void>> sessions = new ArrayList<>();
            for (String script : scripts) {
                sessions.add(() -> runScript(script));
            }
            for (Future<Void> session : Executors.newCachedThreadPool().invokeAll(sessions)) {
                session.get();
            }
            for (String file : new File(System.getProperty("java.io.tmpdir")).list()) {
                System.out.println("temporary file: " + file);
            }
            System.exit(0);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    private static Void runScript(String script) throws Exception {
        TableEnvironment flink = TableEnvironment.create(LocalFlink.newCheckpointingConfig(2));
        for (String statement : script.strip().split(";")) {
            flink.executeSql(statement).await();
        }
        return null;
    }
}
