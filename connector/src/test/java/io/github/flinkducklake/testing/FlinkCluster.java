package io.github.flinkducklake.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.testing.Commands;
import io.github.flinkducklake.core.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;

/**
 * Flink's own distribution as a session cluster on the loopback address: a JobManager and some
 * TaskManagers, each a process with stock memory and JVM options.
 */
public final class FlinkCluster implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** The distributions in {@code .services}. Those before 2.4 do not start on Java 25. */
    public enum Release {
        V2_2("2.2.1"),
        V2_3("2.3.0"),
        V2_4("2.4.0");

        private final String version;

        Release(String version) {
            this.version = version;
        }

        private Path getHome() {
            return Path.of(System.getProperty("services.dir"), "flink-" + version, "pyflink");
        }

        private Path getJavaHome() {
            return this == V2_4
                    ? Path.of(System.getProperty("java.home"))
                    : Path.of(System.getProperty("services.dir"), "java-17");
        }
    }

    /** How a cluster differs from the newest distribution. */
    public static final class Options {
        private Release release = Release.V2_4;
        private final List<String> settings =
                new ArrayList<>(
                        List.of(
                                "heartbeat.interval: 1s",
                                "web.refresh-interval: 100ms",
                                "pekko.ask.timeout: 2min"));
        private final List<Path> plugins = new ArrayList<>();
        private final Map<String, String> environment = new HashMap<>();
        private boolean connectorInLib;
        private List<String> jobManagerCommand = List.of("jobmanager.sh", "start-foreground");
        private int zooKeeperPort;

        public Options withRelease(Release other) {
            release = other;
            return this;
        }

        /** Otherwise {@link #runSqlClient} passes it with {@code -j}. */
        public Options withConnectorInLib() {
            connectorInLib = true;
            return this;
        }

        public Options withSettings(List<String> lines) {
            settings.addAll(lines);
            return this;
        }

        /** Takes the release that the plugins belong to. */
        public Options withS3(S3Server s3, String plugin) {
            plugins.add(S3Server.getPluginDirectory(plugin));
            return withRelease(Release.V2_3).withSettings(s3.getFlinkSettings());
        }

        /**
         * Runs one job in application mode, with high availability through a ZooKeeper of its own.
         */
        public Options asApplication(Path jar, Class<?> main, List<String> arguments) {
            jobManagerCommand =
                    Stream.concat(
                                    Stream.of(
                                            "standalone-job.sh",
                                            "start-foreground",
                                            "--jars",
                                            jar.toUri().toString(),
                                            "--job-classname",
                                            main.getName()),
                                    arguments.stream())
                            .toList();
            zooKeeperPort = Ports.findFreePort();
            return withSettings(
                    List.of(
                            "high-availability.type: zookeeper",
                            "high-availability.zookeeper.quorum: 127.0.0.1:" + zooKeeperPort,
                            "high-availability.zookeeper.client.session-timeout: 4s",
                            "high-availability.storageDir: "
                                    + jar.resolveSibling("high-availability").toUri()));
        }

        public Options withPrometheus() {
            plugins.add(release.getHome().resolve("plugins/metrics-prometheus"));
            return this;
        }

        public Options withEnvironmentVariable(String name, String value) {
            environment.put(name, value);
            return this;
        }
    }

    private final Options options;
    private final Path directory;
    private final int restPort = Ports.findFreePort();
    private final List<Process> processes = new ArrayList<>();
    private final Queue<Process> taskManagers = new ArrayDeque<>();
    private Process jobManager;

    /**
     * {@code directory} gets the configuration, the logs, the checkpoints and the temporary files.
     */
    public FlinkCluster(Path directory, int taskManagerCount, Options options) throws IOException {
        assertThat(options.release.getHome().resolve("bin/flink"))
                .as("Flink; run .ci/services start")
                .isExecutable();
        this.options = options;
        this.directory = Files.createDirectories(directory);
        linkFiles(
                "conf",
                listFiles(options.release.getHome().resolve("conf")).stream()
                        .filter(file -> !file.endsWith("config.yaml"))
                        .toList());
        linkFiles("lib", listFiles(options.release.getHome().resolve("lib")));
        linkFiles("lib", options.connectorInLib ? List.of(FlinkProcess.SHADED_JAR) : List.of());
        linkFiles("plugins", options.plugins);
        writeConfig();
        if (options.zooKeeperPort != 0) {
            startZooKeeper();
        }
        startJobManager();
        for (int i = 0; i < taskManagerCount; i++) {
            startTaskManager();
        }
        try {
            awaitTaskManagers();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private static List<Path> listFiles(Path directory) throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.toList();
        }
    }

    private void linkFiles(String subdirectory, List<Path> files) throws IOException {
        Path target = Files.createDirectories(directory.resolve(subdirectory));
        for (Path file : files) {
            Files.createSymbolicLink(target.resolve(file.getFileName()), file.toAbsolutePath());
        }
    }

    private void writeConfig() throws IOException {
        Configuration config =
                GlobalConfiguration.loadConfiguration(
                        options.release.getHome().resolve("conf").toString());
        for (String host :
                List.of(
                        "jobmanager.bind-host",
                        "jobmanager.rpc.address",
                        "taskmanager.bind-host",
                        "taskmanager.host",
                        "rest.address",
                        "rest.bind-address")) {
            config.setString(host, "127.0.0.1");
        }
        config.set(RestOptions.PORT, restPort)
                .set(JobManagerOptions.PORT, Ports.findFreePort())
                .set(TaskManagerOptions.NUM_TASK_SLOTS, 4)
                .set(CoreOptions.DEFAULT_PARALLELISM, 2)
                .set(SecurityOptions.DELEGATION_TOKENS_ENABLED, false)
                .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        directory.resolve("checkpoints").toUri().toString())
                .set(
                        CheckpointingOptions.SAVEPOINT_DIRECTORY,
                        directory.resolve("checkpoints").toUri().toString())
                .set(
                        CoreOptions.TMP_DIRS,
                        Files.createDirectories(getTemporaryDirectory()).toString());
        List<String> lines =
                new ArrayList<>(ConfigurationUtils.convertConfigToWritableLines(config, true));
        lines.addAll(options.settings);
        Files.write(directory.resolve("conf/config.yaml"), lines);
    }

    public Path getTemporaryDirectory() {
        return directory.resolve("tmp");
    }

    private void startZooKeeper() throws IOException {
        Path config = directory.resolve("conf/zoo.cfg");
        Files.deleteIfExists(config);
        Files.write(
                config,
                List.of(
                        "tickTime=500",
                        "clientPortAddress=127.0.0.1",
                        "clientPort=" + options.zooKeeperPort,
                        "admin.enableServer=false",
                        "dataDir=" + directory.resolve("zookeeper")));
        startScript("zookeeper.sh", "start-foreground", "1");
    }

    public void startJobManager() throws IOException {
        List<String> command = options.jobManagerCommand;
        jobManager =
                startScript(
                        command.get(0), command.subList(1, command.size()).toArray(String[]::new));
    }

    public void killJobManager() {
        kill(jobManager);
    }

    public void startTaskManager() throws IOException {
        taskManagers.add(startScript("taskmanager.sh", "start-foreground"));
    }

    public void awaitTaskManagers() {
        await().ignoreExceptions()
                .until(() ->
                        getJson("/overview").get("taskmanagers").asInt() == taskManagers.size());
    }

    /** Returns the JVM processes, oldest first. */
    public List<Process> getTaskManagers() {
        return List.copyOf(taskManagers);
    }

    /** Sends SIGKILL to the oldest one. */
    public void killTaskManager() {
        kill(taskManagers.remove());
    }

    private static void kill(Process process) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }

    /** Returns the REST API's response for {@code path}. */
    public JsonNode getJson(String path) throws IOException, InterruptedException {
        return callRestApi(path);
    }

    private JsonNode callRestApi(String path, String... arguments)
            throws IOException, InterruptedException {
        return JSON.readTree(
                Commands.run(
                        Stream.concat(
                                        Stream.of(
                                                "curl",
                                                "-sS",
                                                "--fail-with-body",
                                                "--noproxy",
                                                "*",
                                                "http://127.0.0.1:" + restPort + path),
                                        Stream.of(arguments))
                                .toArray(String[]::new)));
    }

    private JsonNode postJson(String path, Map<String, ?> body)
            throws IOException, InterruptedException {
        return callRestApi(
                path, "-H", "Content-Type: application/json", "-d", JSON.writeValueAsString(body));
    }

    /** Returns the id by which {@link #submitJob} takes it. */
    public String uploadJar(Path jar) throws IOException, InterruptedException {
        return PathUtil.getFileName(
                callRestApi("/jars/upload", "-F", "jarfile=@" + jar).get("filename").asText());
    }

    /** Returns the job's id. */
    public String submitJob(String jar, Class<?> main, List<String> arguments)
            throws IOException, InterruptedException {
        return postJson(
                        "/jars/" + jar + "/run",
                        Map.of("entryClass", main.getName(), "programArgsList", arguments))
                .get("jobid")
                .asText();
    }

    public String getJobStatus(String job) throws IOException, InterruptedException {
        return getJson("/jobs/" + job + "/status").get("status").asText();
    }

    /** Waits for {@code condition}, and fails at once if {@code job} has failed. */
    public void waitUntil(String job, Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(100))
                .until(() -> {
                    boolean failed = getJobStatus(job).equals("FAILED");
                    assertThat(
                                    failed
                                            ? getJson("/jobs/" + job + "/exceptions")
                                                    .findValuesAsText("stacktrace")
                                            : List.of())
                            .isEmpty();
                    return condition.call();
                });
    }

    public void cancelJob(String job) throws IOException, InterruptedException {
        callRestApi("/jobs/" + job, "-X", "PATCH");
        waitUntil(job, () -> getJobStatus(job).equals("CANCELED"));
    }

    /** Returns the savepoint. */
    public String stopWithSavepoint(String job) throws IOException, InterruptedException {
        String request =
                "/jobs/"
                        + job
                        + "/savepoints/"
                        + postJson("/jobs/" + job + "/stop", Map.of()).get("request-id").asText();
        waitUntil(job, () -> getJson(request).at("/status/id").asText().equals("COMPLETED"));
        assertThat(getJson(request).at("/operation/failure-cause/stack-trace").asText()).isEmpty();
        return getJson(request).at("/operation/location").asText();
    }

    /** The lines of logs, checkpoints and savepoints that have this text. */
    public List<String> findLinesContaining(String text) throws IOException {
        List<String> found = new ArrayList<>();
        for (String part : List.of("log", "checkpoints")) {
            try (Stream<Path> files =
                    Files.walk(Files.createDirectories(directory.resolve(part)))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    Files.readString(file, ISO_8859_1)
                            .lines()
                            .filter(line -> line.contains(text))
                            .forEach(found::add);
                }
            }
        }
        return found;
    }

    private Path getOutputFile(int process) {
        return directory.resolve("process-" + process + ".txt");
    }

    private Process startScript(String script, String... arguments) throws IOException {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                options.release
                                        .getHome()
                                        .resolve("bin")
                                        .resolve(script)
                                        .toString()));
        command.addAll(List.of(arguments));
        ProcessBuilder builder =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(getOutputFile(processes.size()).toFile());
        builder.environment()
                .putAll(
                        Map.of(
                                "FLINK_HOME",
                                options.release.getHome().toString(),
                                "FLINK_CONF_DIR",
                                directory.resolve("conf").toString(),
                                "FLINK_LIB_DIR",
                                directory.resolve("lib").toString(),
                                "FLINK_PLUGINS_DIR",
                                directory.resolve("plugins").toString(),
                                "FLINK_LOG_DIR",
                                Files.createDirectories(directory.resolve("log")).toString(),
                                "FLINK_PID_DIR",
                                directory.toString(),
                                "JAVA_HOME",
                                options.release.getJavaHome().toString(),
                                "AWS_EC2_METADATA_DISABLED",
                                "true",
                                // Only a TaskManager runs long enough to gain from the optimizing
                                // compiler.
                                "JVM_ARGS",
                                "-Djava.io.tmpdir="
                                        + getTemporaryDirectory()
                                        + (script.startsWith("taskmanager")
                                                ? ""
                                                : " -XX:TieredStopAtLevel=1")));
        builder.environment().putAll(options.environment);
        Process process = builder.start();
        processes.add(process);
        process.getOutputStream().close();
        return process;
    }

    /** Runs one of Flink's commands to a clean end, and returns what it printed. */
    public String runScript(String script, String... arguments)
            throws IOException, InterruptedException {
        Path output = getOutputFile(processes.size());
        Process process = startScript(script, arguments);
        boolean exited = process.waitFor(5, TimeUnit.MINUTES);
        String outputText = Files.readString(output);
        // The SQL client exits with 0 after a failed statement.
        assertThat(exited && process.exitValue() == 0 && !outputText.contains("[ERROR]"))
                .as("a clean exit after:%n%s", outputText)
                .isTrue();
        return outputText;
    }

    /**
     * Runs a script in the SQL client, which has the shaded jar, unless the script adds it, and the
     * jars in these directories.
     */
    public String runSqlClient(String script, Path... libraries)
            throws IOException, InterruptedException {
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "-f",
                                Files.writeString(
                                                Files.createTempFile(directory, "script", ".sql"),
                                                script)
                                        .toString(),
                                "-hist",
                                directory.resolve("history").toString()));
        if (!options.connectorInLib && !script.contains("ADD JAR")) {
            arguments.addAll(List.of("-j", FlinkProcess.SHADED_JAR.toString()));
        }
        Stream.of(libraries)
                .forEach(jars -> arguments.addAll(List.of("-l", jars.toUri().toString())));
        return runScript("sql-client.sh", arguments.toArray(String[]::new));
    }

    @Override
    public void close() {
        processes.forEach(FlinkCluster::kill);
    }
}
