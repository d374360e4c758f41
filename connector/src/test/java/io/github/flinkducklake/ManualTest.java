package io.github.flinkducklake;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.DuckDbProcess;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.SqlSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the SQL of the manual and checks its links. CONTRIBUTING.md describes the conventions. */
class ManualTest {
    private static final Path ROOT = Path.of("..");
    private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```(\\w*)\n(.*?)^ *```$");
    private static final Pattern STATEMENT =
            Pattern.compile("(?s)\\s*(EXECUTE STATEMENT SET.*?END|.+?);");
    private static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)'");
    private static final Pattern LINK = Pattern.compile("]\\((?!http)([^)#]*)#?([^)]*)\\)");

    @RegisterExtension static final MiniClusterExtension CLUSTER = SqlSession.newCluster();

    @TempDir private Path directory;

    private static List<Path> listPages(String subdirectory) throws IOException {
        try (Stream<Path> files = Files.walk(ROOT.resolve(subdirectory))) {
            return files.filter(file -> file.toString().endsWith(".md")).sorted().toList();
        }
    }

    static List<Path> listSqlitePages() throws IOException {
        List<Path> pages =
                new ArrayList<>(
                        List.of(ROOT.resolve("README.md"), ROOT.resolve("docs/quickstart.md")));
        for (Path page : listPages("docs/tasks")) {
            if (Files.readString(page).contains("```sql") && !page.endsWith("deploy.md")) {
                pages.add(page);
            }
        }
        return pages;
    }

    @ParameterizedTest
    @MethodSource("listSqlitePages")
    void sqlRunsAndReturnsTheResultsShown(Path page) throws Exception {
        runPage(Files.readString(page).replace("/tmp/demo", directory.toString()), null);
    }

    @Test
    @Tag("interop")
    void deploySqlRunsOnPostgres() throws Exception {
        try (var server = new PostgresServer();
                var catalog = new LakeFixture(CatalogKind.POSTGRES, server.getPort(), null)) {
            catalog.executeInTransaction(
                    List.of(
                            "REVOKE ALL ON DATABASE lake FROM PUBLIC",
                            "CREATE SCHEMA meta",
                            "CREATE ROLE flink LOGIN PASSWORD '" + PostgresServer.PASSWORD + "'"));
            Path passwordFile = Files.createTempFile(directory, "pgpass", "");
            Files.writeString(passwordFile, "*:*:lake:flink:" + PostgresServer.PASSWORD);
            runPage(
                    Files.readString(ROOT.resolve("docs/tasks/deploy.md"))
                            .replace(
                                    "host=db",
                                    "host=127.0.0.1 port=%d passfile=%s"
                                            .formatted(server.getPort(), passwordFile))
                            .replace("s3://bucket", directory.toString()),
                    catalog);
        }
    }

    @Test
    void linksResolveToFilesAndHeadings() throws IOException {
        List<Path> pages = new ArrayList<>(listPages("docs"));
        Stream.of("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docker/README.md")
                .map(ROOT::resolve)
                .forEach(pages::add);
        List<String> brokenLinks = new ArrayList<>();
        for (Path page : pages) {
            for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                String anchor = link.group(2);
                if (!Files.exists(target)
                        || !anchor.isEmpty() && !listAnchors(target).contains(anchor)) {
                    brokenLinks.add(page + ": " + link.group());
                }
            }
        }
        assertThat(brokenLinks).isEmpty();
    }

    private static List<String> listAnchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(line ->
                        line.toLowerCase(Locale.ROOT)
                                .replaceAll("^#+ |[^\\w -]", "")
                                .replace(' ', '-'))
                .toList();
    }

    /** DuckDB's blocks are skipped in a run without the reference reader. */
    private static void runPage(String page, LakeFixture postgres) throws Exception {
        TableEnvironment flink = TableEnvironment.create(LocalFlink.newConfig(1));
        List<List<String>> result = null;
        int blockCount = 0;
        for (MatchResult block : CODE_BLOCK.matcher(page).results().toList()) {
            String code = block.group(2);
            if (block.group(1).equals("text") && result != null) {
                assertThat(result).isEqualTo(parseRows(code));
            } else if (code.startsWith("-- In DuckDB")) {
                result = CatalogKind.INTEROP ? runInDuckDb(code) : null;
            } else if (code.startsWith("-- In PostgreSQL")) {
                postgres.querySql(code);
            } else if (block.group(1).equals("sql")) {
                for (MatchResult statement :
                        STATEMENT.matcher(code.replaceAll("-- .*", "")).results().toList()) {
                    flink = configure(flink, statement.group(1));
                    result = runInFlink(flink, statement.group(1));
                }
                blockCount++;
            }
        }
        assertThat(blockCount).isPositive();
    }

    /**
     * Applies a {@code SET} statement. As in the SQL client, a new runtime mode needs a new
     * environment, which keeps the current catalog.
     */
    private static TableEnvironment configure(TableEnvironment flink, String statement) {
        Matcher setting = SET.matcher(statement);
        if (!setting.matches()) {
            return flink;
        }
        flink.getConfig().set(setting.group(1), setting.group(2));
        if (!setting.group(1).equals("execution.runtime-mode")) {
            return flink;
        }
        TableEnvironment recreated = TableEnvironment.create(flink.getConfig().getConfiguration());
        flink.getCatalog("lake")
                .ifPresent(catalog -> {
                    recreated.registerCatalog("lake", catalog);
                    recreated.useCatalog(flink.getCurrentCatalog());
                });
        return recreated;
    }

    private static List<List<String>> runInFlink(TableEnvironment flink, String statement)
            throws Exception {
        if (SET.matcher(statement).matches()) {
            return List.of();
        }
        TableResult result = flink.executeSql(statement);
        List<List<String>> rows = new ArrayList<>();
        try (var iterator = result.collect()) {
            iterator.forEachRemaining(row ->
                    rows.add(
                            IntStream.range(0, row.getArity())
                                    .mapToObj(i -> String.valueOf(row.getField(i)))
                                    .toList()));
        }
        return rows;
    }

    private static List<List<String>> runInDuckDb(String sql) {
        try (var duckDb = new DuckDbProcess()) {
            return duckDb.query(sql);
        }
    }

    /** Returns the cells of a printed table, without its header. */
    private static List<List<String>> parseRows(String table) {
        return table.lines()
                .filter(line -> line.startsWith("|"))
                .skip(1)
                .map(line -> Stream.of(line.substring(1).split("\\|")).map(String::strip).toList())
                .toList();
    }
}
