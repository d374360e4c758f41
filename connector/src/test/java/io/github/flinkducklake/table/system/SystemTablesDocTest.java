package io.github.flinkducklake.table.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.table.api.Schema;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Checks that the reference has a section for every system table, with exactly its columns. */
class SystemTablesDocTest {
    private static final Path PAGE = Path.of("../docs/reference/system-tables.md");

    @ParameterizedTest
    @EnumSource(SystemTable.class)
    void referenceListsEveryColumn(SystemTable table) throws IOException {
        String heading = "`$" + table.name().toLowerCase(Locale.ROOT) + "`";
        List<String> documentedColumns =
                Stream.of(Files.readString(PAGE).split("\n## "))
                        .filter(section -> section.startsWith(heading))
                        .flatMap(String::lines)
                        .filter(line -> line.startsWith("| `"))
                        .map(line -> line.split("`", -1)[1])
                        .toList();

        assertThat(table.toCatalogTable().getUnresolvedSchema().getColumns())
                .map(Schema.UnresolvedColumn::getName)
                .isEqualTo(documentedColumns);
    }
}
