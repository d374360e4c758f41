package io.github.flinkducklake.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.testing.FlinkProcess;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Packages a job's main class in a jar, as a user would. */
final class JobJar {
    private JobJar() {}

    /** If {@code withConnector} is true, the jar also has the contents of the shaded jar. */
    static Path build(Path directory, boolean withConnector) throws IOException {
        return build(directory, withConnector, ClusterJob.class);
    }

    static Path build(Path directory, boolean withConnector, Class<?> mainClass)
            throws IOException {
        Path jar = directory.resolve(withConnector ? "fat-job.jar" : "job.jar");
        if (withConnector) {
            Files.copy(FlinkProcess.SHADED_JAR, jar);
        }
        String name = mainClass.getName().replace('.', '/') + ".class";
        try (FileSystem zip = FileSystems.newFileSystem(jar, Map.of("create", "true"));
                InputStream job = mainClass.getClassLoader().getResourceAsStream(name)) {
            Files.createDirectories(zip.getPath(name).getParent());
            Files.copy(job, zip.getPath(name));
        }
        return jar;
    }

    static List<String> buildArguments(TestLake lake, String... extraArguments) {
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "catalog=" + lake.getCatalogUri(),
                                "data=" + lake.getDataLocation()));
        if (lake.isPostgres()) {
            arguments.add("schema=" + lake.getMetadataSchema());
        }
        arguments.addAll(List.of(extraArguments));
        return arguments;
    }

    /** Checks that {@code t} has each id from 0 up once, and returns how many. */
    static long assertEachIdOnce(DuckDbProcess duckdb) {
        List<String> counts =
                duckdb.query(
                                "SELECT count(id), count(DISTINCT id), max(id) + 1, (SELECT"
                                        + " count(*) FROM t) FROM t")
                        .get(0);
        assertThat(counts)
                .as("rows, distinct ids, the end of the ids, and count(*)")
                .containsOnly(counts.get(0));
        return Long.parseLong(counts.get(0));
    }
}
