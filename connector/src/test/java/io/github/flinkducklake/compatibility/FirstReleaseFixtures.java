package io.github.flinkducklake.compatibility;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.apache.flink.util.FileUtils;

/**
 * A private copy of {@code first-release.zip}. Catalogs and Flink state contain absolute paths, so
 * the copy goes to a directory whose path has the length of the original, and replaces it bytewise.
 */
final class FirstReleaseFixtures implements AutoCloseable {
    private static final String ORIGINAL_ROOT = "/tmp/flink-ducklake-v1";

    private final Path root =
            Path.of(
                    ("/tmp/v1-" + UUID.randomUUID().toString().replace("-", ""))
                            .substring(0, ORIGINAL_ROOT.length()));

    FirstReleaseFixtures() throws IOException {
        Files.createDirectory(root);
        try (ZipInputStream zip =
                new ZipInputStream(getClass().getResourceAsStream("first-release.zip"))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                Path file = root.resolve(entry.getName());
                Files.createDirectories(file.getParent());
                byte[] bytes = zip.readAllBytes();
                // Readers find a delete file's data file through the catalog, not by the path in
                // it.
                Files.write(file, entry.getName().contains(".parq") ? bytes : replaceRoot(bytes));
            }
        }
    }

    private byte[] replaceRoot(byte[] bytes) {
        return new String(bytes, ISO_8859_1)
                .replace(ORIGINAL_ROOT, root.toString())
                .getBytes(ISO_8859_1);
    }

    Path getPath(String relativePath) {
        return root.resolve(relativePath);
    }

    /**
     * Returns the only file or directory under {@code directory} whose name starts with {@code
     * prefix}.
     */
    Path findPath(String directory, String prefix) throws IOException {
        try (Stream<Path> paths = Files.walk(root.resolve(directory))) {
            List<Path> matches =
                    paths.filter(path -> path.getFileName().toString().startsWith(prefix)).toList();
            assertThat(matches).hasSize(1);
            return matches.get(0);
        }
    }

    @Override
    public void close() throws IOException {
        FileUtils.deleteDirectory(root.toFile());
    }
}
