package io.github.flinkducklake.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.Ports;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** One Kafka node on the loopback address, with one topic and Kafka's console producer for it. */
final class KafkaBroker implements AutoCloseable {
    private final Path jars;
    private final Path directory;
    private final String address = "127.0.0.1:" + Ports.findFreePort();
    private final List<Process> processes = new ArrayList<>();
    private final Writer producer;

    KafkaBroker(Path jars, Path directory, String topic) throws Exception {
        this.jars = jars;
        this.directory = Files.createDirectories(directory);
        Files.writeString(
                directory.resolve("node.properties"),
                """
                process.roles=broker,controller
                node.id=1
                listeners=PLAINTEXT://%1$s,CONTROLLER://127.0.0.1:%2$d
                controller.listener.names=CONTROLLER
                controller.quorum.voters=1@127.0.0.1:%2$d
                log.dirs=data
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                """
                        .formatted(address, Ports.findFreePort()));
        String target = " --bootstrap-server " + address + " --topic " + topic;
        try {
            runProgram(
                    "kafka.tools.StorageTool format -t AAAAAAAAAAAAAAAAAAAKLw -c node.properties");
            startProgram("kafka.Kafka node.properties");
            // This waits for the broker.
            runProgram("org.apache.kafka.tools.TopicCommand --create --partitions 3" + target);
            producer =
                    startProgram(
                                    "org.apache.kafka.tools.ConsoleProducer --reader-property"
                                            + " parse.key=true --reader-property null.marker=null"
                                            + target)
                            .outputWriter(UTF_8);
        } catch (Exception | AssertionError e) {
            close();
            throw e;
        }
    }

    String getAddress() {
        return address;
    }

    /** Each message is a key, a tab, and a value or {@code null}. */
    void sendMessages(List<String> messages) throws IOException {
        for (String message : messages) {
            producer.write(message + "\n");
        }
        producer.flush();
    }

    private Process startProgram(String program) throws IOException {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "-Xmx512m",
                                "-XX:TieredStopAtLevel=1",
                                "-cp",
                                jars + "/*"));
        command.addAll(List.of(program.split(" ")));
        Process process =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(
                                ProcessBuilder.Redirect.appendTo(directory.resolve("log").toFile()))
                        .start();
        processes.add(process);
        return process;
    }

    private void runProgram(String program) throws IOException, InterruptedException {
        int exitCode = startProgram(program).waitFor();
        assertThat(exitCode)
                .as("%s%n%s", program, Files.readString(directory.resolve("log")))
                .isZero();
    }

    @Override
    public void close() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }
}
