package io.github.flinkducklake.table;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.table.catalog.DuckLakeCatalogFactory;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.description.TextElement;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.util.TimeUtils;
import org.junit.jupiter.api.Test;

/**
 * Generates the tables in the option reference from {@link DuckLakeOptions}, and compares them with
 * the page. {@code -DupdateDocs=true} rewrites them first.
 */
class OptionsDocTest {
    private static final Path PAGE = Path.of("../docs/reference/options.md");
    private static final Pattern GENERATED_BLOCK =
            Pattern.compile("(?s)(<!-- generated:(\\w+) -->\n).*?(<!-- /generated -->)");
    private static final String HEADER =
            "| Key | Type | Default | Description |\n|---|---|---|---|\n";

    private record TypedOption(ConfigOption<?> option, Class<?> type) {}

    @Test
    void generatedTablesMatchTheReference() throws Exception {
        Map<String, String> tablesByGroup = new HashMap<>();
        for (TypedOption typed : listOptions()) {
            tablesByGroup.merge(getGroup(typed.option), renderRow(typed), String::concat);
        }
        String page = Files.readString(PAGE);
        assertThat(GENERATED_BLOCK.matcher(page).results().map(block -> block.group(2)))
                .containsExactlyInAnyOrderElementsOf(tablesByGroup.keySet());

        String expected =
                GENERATED_BLOCK
                        .matcher(page)
                        .replaceAll(block ->
                                "$1"
                                        + Matcher.quoteReplacement(
                                                HEADER + tablesByGroup.get(block.group(2)))
                                        + "\n$3");
        if (Boolean.getBoolean("updateDocs")) {
            Files.writeString(PAGE, expected);
        }

        assertThat(Files.readString(PAGE))
                .as("%s; run this test with -DupdateDocs=true", PAGE)
                .isEqualTo(expected);
    }

    @Test
    void factoriesAcceptExactlyTheDocumentedOptions() throws Exception {
        List<String> documented = listOptions().stream().map(typed -> typed.option.key()).toList();

        assertThat(listKeys(new DuckLakeTableFactory()))
                .containsExactlyInAnyOrderElementsOf(
                        documented.stream()
                                .filter(key -> !key.equals("default-database"))
                                .toList());
        assertThat(listKeys(new DuckLakeCatalogFactory()))
                .contains("default-database")
                .isSubsetOf(documented);
    }

    @Test
    void referenceNamesEveryLakeOption() throws IOException {
        assertThat(Files.readString(PAGE))
                .contains(
                        Stream.of(LakeOption.values())
                                .map(option -> "`" + option.getKey() + "`")
                                .toList());
    }

    private static List<String> listKeys(Factory factory) {
        return Stream.concat(factory.requiredOptions().stream(), factory.optionalOptions().stream())
                .map(ConfigOption::key)
                .toList();
    }

    /** Returns the options in declaration order. Only the field exposes an option's type. */
    private static List<TypedOption> listOptions() throws IllegalAccessException {
        List<TypedOption> options = new ArrayList<>();
        for (Field field : DuckLakeOptions.class.getFields()) {
            var type = (ParameterizedType) field.getGenericType();
            options.add(
                    new TypedOption(
                            (ConfigOption<?>) field.get(null),
                            (Class<?>) type.getActualTypeArguments()[0]));
        }
        return options;
    }

    private static String getGroup(ConfigOption<?> option) {
        if (DuckLakeOptions.CONNECTION_OPTIONS.contains(option)
                || option.equals(DuckLakeOptions.DEFAULT_DATABASE)) {
            return "connection";
        }
        String prefix = option.key().replaceAll("\\..*", "");
        return switch (prefix) {
            case "sink", "scan", "maintenance" -> prefix;
            case "backup" -> "maintenance";
            default -> "table";
        };
    }

    private static String renderRow(TypedOption typed) {
        ConfigOption<?> option = typed.option;
        String description =
                option.description().getBlocks().stream()
                        .map(block -> ((TextElement) block).getFormat())
                        .collect(joining(" "));
        assertThat(description)
                .as("description of %s", option.key())
                .endsWith(".")
                .doesNotContain("|");
        String type =
                typed.type.isEnum()
                        ? Stream.of(typed.type.getEnumConstants())
                                .map(OptionsDocTest::renderValue)
                                .collect(joining(", "))
                        : typed.type.getSimpleName();
        String defaultValue =
                option.hasDefaultValue() ? renderValue(option.defaultValue()) : "(none)";
        return "| `%s` | %s | %s | %s |\n".formatted(option.key(), type, defaultValue, description);
    }

    private static String renderValue(Object value) {
        if (value instanceof Duration duration) {
            return "`" + TimeUtils.formatWithHighestUnit(duration) + "`";
        }
        return "`"
                + (value instanceof Enum<?> constant
                        ? constant.name().toLowerCase(Locale.ROOT)
                        : value)
                + "`";
    }
}
