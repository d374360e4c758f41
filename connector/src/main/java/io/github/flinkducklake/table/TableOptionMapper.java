package io.github.flinkducklake.table;

import static io.github.flinkducklake.table.DuckLakeOptions.PARTITIONED_BY;
import static io.github.flinkducklake.table.DuckLakeOptions.SORTED_BY;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.factories.FactoryUtil;
import org.jspecify.annotations.Nullable;

/**
 * Maps the {@code WITH} options of the Flink catalog's tables and databases to their stored form,
 * and back. Partition keys, sort keys and lake options are stored as DuckDB stores them. Job
 * options are stored as tags.
 */
@Internal
public final class TableOptionMapper {
    private static final String CONNECTOR_KEY = FactoryUtil.CONNECTOR.key();
    private static final String TAG_PREFIX = "flink.option.";
    private static final List<String> LAYOUT_KEYS = List.of(PARTITIONED_BY.key(), SORTED_BY.key());

    private TableOptionMapper() {}

    /** Returns {@code table} with the option set, or removed if {@code value} is null. */
    public static TableDefinition withOption(
            TableDefinition table, String key, @Nullable String value) {
        String text = requireNonNullElse(value, "");
        if (key.equals(PARTITIONED_BY.key())) {
            var fields = TableLayoutParser.parsePartitionFields(text, table.columns());
            return table.withLayout(fields, table.sortFields());
        }
        if (key.equals(SORTED_BY.key())) {
            var fields = TableLayoutParser.parseSortFields(text, table.columns());
            return table.withLayout(table.partitionFields(), fields);
        }
        if (LakeOption.find(key).isPresent()) {
            Map<LakeOption, String> options = new HashMap<>(table.options());
            options.remove(LakeOption.fromName(key));
            options.putAll(parseLakeOptions(Map.of(key, text)));
            return table.withOptions(options);
        }
        validateJobOption(key, value);
        return key.equals(CONNECTOR_KEY) ? table : table.withTag(TAG_PREFIX + key, value);
    }

    /**
     * Throws unless {@code key} is a job option whose {@code value} is valid or null. It also
     * accepts the redundant {@code 'connector' = 'ducklake'}.
     */
    public static void validateJobOption(String key, @Nullable String value) {
        if (key.equals(CONNECTOR_KEY) && DuckLakeTableFactory.IDENTIFIER.equals(value)) {
            return;
        }
        if (key.equals(CONNECTOR_KEY)
                || getKeys(DuckLakeOptions.CONNECTION_OPTIONS).contains(key)) {
            throw new ValidationException(
                    "A table in a DuckLake catalog cannot have '%s'. Remove the option, or use"
                            + " CREATE TEMPORARY TABLE for a table outside this lake.",
                    key);
        }
        List<String> jobKeys = getKeys(DuckLakeOptions.JOB_OPTIONS);
        if (!jobKeys.contains(key)) {
            var lakeOptions = Stream.of(LakeOption.values()).filter(each -> !each.isRetention());
            var lakeKeys = lakeOptions.map(LakeOption::getKey);
            var keyGroups = Stream.of(LAYOUT_KEYS.stream(), jobKeys.stream(), lakeKeys);
            throw new ValidationException(
                    "A table in a DuckLake catalog has no option '%s'. It can have %s.",
                    key, keyGroups.flatMap(Stream::sorted).collect(joining(", ")));
        }
        if (value != null) {
            var config = Configuration.fromMap(Map.of(key, value));
            FactoryUtil.validateFactoryOptions(Set.of(), DuckLakeOptions.collectOptional(), config);
        }
    }

    private static List<String> getKeys(List<ConfigOption<?>> options) {
        return options.stream().map(ConfigOption::key).toList();
    }

    /** Parses the lake options of a table or a schema, and omits those with a blank value. */
    public static Map<LakeOption, String> parseLakeOptions(Map<String, String> rawOptions) {
        Map<LakeOption, String> options = new HashMap<>();
        rawOptions.forEach((key, value) -> {
            LakeOption option = LakeOption.fromName(key);
            if (option.isRetention()) {
                throw new ValidationException(
                        "%1$s applies to the whole lake. Use CALL sys.set_option('%1$s', ...).",
                        option.getKey());
            }
            if (!value.isBlank()) {
                options.put(option, option.normalizeValue(value));
            }
        });
        return options;
    }

    public static Map<String, String> toFlinkOptions(Map<LakeOption, String> options) {
        Map<String, String> flinkOptions = new TreeMap<>();
        options.forEach((option, value) -> flinkOptions.put(option.getKey(), value));
        return flinkOptions;
    }

    /** Omits {@code partitioned-by} if {@code PARTITIONED BY} can express all partition keys. */
    public static Map<String, String> toFlinkOptions(TableDefinition table) {
        Map<String, String> options = toFlinkOptions(table.options());
        for (Map.Entry<String, String> tag : table.tags().entrySet()) {
            if (tag.getKey().startsWith(TAG_PREFIX)) {
                options.put(tag.getKey().substring(TAG_PREFIX.length()), tag.getValue());
            }
        }
        List<PartitionSpec.PartitionField> keys = table.partitionFields();
        if (keys.stream().anyMatch(key -> key.transform() != PartitionSpec.Transform.IDENTITY)) {
            String text = TableLayoutParser.formatPartitionFields(keys, table.columns());
            options.put(PARTITIONED_BY.key(), text);
        }
        if (!table.sortFields().isEmpty()) {
            options.put(SORTED_BY.key(), TableLayoutParser.formatSortFields(table.sortFields()));
        }
        return options;
    }

    /** Returns whether jobs read the option {@code key} from the lake's own metadata. */
    public static boolean isAppliedByLake(String key) {
        return LAYOUT_KEYS.contains(key) || LakeOption.find(key).isPresent();
    }
}
