package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.store.LakeMetadata;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads and sets the DuckLake options of a lake, a schema or a table. */
public record LakeOptionStore(MetadataCatalog catalog, ParquetEngine engine) {
    /** The table if it is set, or else the schema if it is set, or else the lake. */
    public record OptionTarget(@Nullable String schema, @Nullable TableName table) {
        public static final OptionTarget LAKE = new OptionTarget(null, null);
    }

    /** Returns the options that apply to {@code target}, including inherited ones. */
    public Map<LakeOption, String> getOptions(OptionTarget target) throws IOException {
        LakeOptions options =
                catalog.read(t -> {
                    if (target.table != null) {
                        return t.getTableStore().getRequired(target.table).table().options();
                    }
                    if (target.schema != null) {
                        return t.getMetadata()
                                .getEffectiveOptions(getSchemaId(t, target.schema), -1);
                    }
                    return t.getMetadata().getGlobalOptions();
                });
        Map<LakeOption, String> values = new EnumMap<>(LakeOption.class);
        for (LakeOption option : LakeOption.values()) {
            options.getString(option).ifPresent(value -> values.put(option, value));
        }
        return values;
    }

    /** Validates {@code input}, and returns it as it is stored, or null if it is blank. */
    public @Nullable String normalizeValue(LakeOption option, String input) {
        String value = input.isBlank() ? null : option.normalizeValue(input);
        if (value != null && option.isRetention()) {
            engine.subtractInterval(Instant.now(), value);
        }
        return value;
    }

    /** Returns the stored value. A blank {@code input} removes the option, and returns null. */
    public @Nullable String setOption(OptionTarget target, LakeOption option, String input)
            throws IOException {
        if (option.isRetention() && !target.equals(OptionTarget.LAKE)) {
            throw new ValidationException(
                    "%s applies to the whole lake. Set it without a schema or a table.",
                    option.getKey());
        }
        String value = normalizeValue(option, input);
        catalog.write(t -> {
            // Reading the metadata rejects an unsupported format version.
            t.getMetadata();
            var scope = LakeMetadata.Scope.LAKE;
            if (target.table != null) {
                Table table = t.getTableStore().getRequired(target.table).table();
                scope = LakeMetadata.Scope.ofTable(table.id());
            } else if (target.schema != null) {
                scope = LakeMetadata.Scope.ofSchema(getSchemaId(t, target.schema));
            }
            t.setOption(scope, option, value);
            return true;
        });
        return value;
    }

    private static long getSchemaId(CatalogTransaction transaction, String name)
            throws SQLException {
        return transaction.getSchemaStore().getRequired(name).id();
    }
}
