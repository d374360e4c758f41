package io.github.flinkducklake.core.catalog.store;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.catalog.DataPathResolver;
import io.github.flinkducklake.core.catalog.FormatVersion;
import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.LakeOptions;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rows of {@code ducklake_metadata}: format version, data path, and options at each scope. */
public final class LakeMetadata {
    /** The lake, schema or table on which an option is set. */
    public record Scope(@Nullable String kind, @Nullable Long id) {
        public static final Scope LAKE = new Scope(null, null);

        public static Scope ofSchema(long id) {
            return new Scope("schema", id);
        }

        public static Scope ofTable(long id) {
            return new Scope("table", id);
        }
    }

    private final Map<Scope, Map<String, String>> valuesByScope = new HashMap<>();
    private final String dataPath;

    /** Reads the table, and rejects a lake that is encrypted or has an unsupported format. */
    public LakeMetadata(JdbcSession session, CatalogUri uri, DataPathResolver resolver)
            throws SQLException {
        session.forEachRow("SELECT * FROM ducklake_metadata", this::addRow);
        Map<String, String> global = getValues(Scope.LAKE);
        session.setFormat(FormatVersion.of(global.getOrDefault("version", "(none)")));
        if (Boolean.parseBoolean(global.get("encrypted"))) {
            throw new ValidationException(
                    "The lake in %s is encrypted, which is not supported. Use a lake created"
                            + " without ENCRYPTED.",
                    uri);
        }
        dataPath = resolver.resolve(global.getOrDefault("data_path", ""), uri);
    }

    private void addRow(ResultSet row) throws SQLException {
        // The oldest formats have no scope columns, and must still be rejected by their version.
        String kind = row.getMetaData().getColumnCount() < 4 ? null : row.getString(3);
        Scope scope = kind == null ? Scope.LAKE : new Scope(kind, row.getLong(4));
        var values = valuesByScope.computeIfAbsent(scope, unused -> new HashMap<>());
        values.put(row.getString(1), row.getString(2));
    }

    private Map<String, String> getValues(Scope scope) {
        return valuesByScope.getOrDefault(scope, Map.of());
    }

    public Optional<String> findGlobalValue(String key) {
        return Optional.ofNullable(getValues(Scope.LAKE).get(key));
    }

    /** Returns the absolute data path, which ends in a slash. */
    public String getDataPath() {
        return dataPath;
    }

    public LakeOptions getGlobalOptions() {
        return new LakeOptions(new HashMap<>(getValues(Scope.LAKE)));
    }

    /** Returns the lake's options, overridden by the schema's and then by the table's. */
    public LakeOptions getEffectiveOptions(long schemaId, long tableId) {
        var values = new HashMap<>(getValues(Scope.LAKE));
        values.putAll(getValues(Scope.ofSchema(schemaId)));
        values.putAll(getValues(Scope.ofTable(tableId)));
        return new LakeOptions(values);
    }

    /** Returns the options that are set at {@code scope}, without inherited ones. */
    public Map<LakeOption, String> getScopeOptions(Scope scope) {
        Map<LakeOption, String> options = new EnumMap<>(LakeOption.class);
        for (var entry : getValues(scope).entrySet()) {
            LakeOption.find(entry.getKey()).ifPresent(key -> options.put(key, entry.getValue()));
        }
        return options;
    }

    /** Sets {@code key} at {@code scope}. A null {@code value} removes the key. */
    public static void setValue(
            JdbcSession session, Scope scope, String key, @Nullable String value)
            throws SQLException {
        String sql =
                "DELETE FROM ducklake_metadata WHERE \"key\" = ? AND coalesce(scope, '') = ? AND"
                        + " coalesce(scope_id, -1) = ?";
        session.update(
                sql, key, requireNonNullElse(scope.kind, ""), requireNonNullElse(scope.id, -1L));
        if (value != null) {
            session.insertInto("ducklake_metadata", "\"key\", \"value\", scope, scope_id")
                    .values(key, value, scope.kind, scope.id);
        }
    }
}
