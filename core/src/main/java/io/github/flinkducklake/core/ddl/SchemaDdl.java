package io.github.flinkducklake.core.ddl;

import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.catalog.PendingSnapshot;
import io.github.flinkducklake.core.catalog.store.LakeMetadata;
import io.github.flinkducklake.core.catalog.store.SchemaStore.Schema;
import io.github.flinkducklake.core.commit.IdempotentCommit;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Lists, creates, alters and drops the schemas of a lake. Each change is one snapshot. */
public record SchemaDdl(MetadataCatalog catalog, CommitInfo commitInfo) {
    /** The comment of a schema, and the options that are set on it. */
    public record SchemaProperties(@Nullable String comment, Map<LakeOption, String> options) {
        public static final SchemaProperties NONE = new SchemaProperties(null, Map.of());

        private Map<String, String> toTags() {
            return comment == null || comment.isEmpty()
                    ? Map.of()
                    : Map.of(TableDefinition.COMMENT_TAG, comment);
        }
    }

    /** The outcome of {@link #drop}. */
    public enum DropResult {
        DROPPED,
        NOT_FOUND,
        NOT_EMPTY
    }

    public List<String> listSchemas() throws IOException {
        return catalog.read(t -> t.getSchemaStore().listLive().stream().map(Schema::name).toList());
    }

    public List<String> listTables(String schema) throws IOException {
        return filterBySchema(schema, catalog.read(t -> t.getTableStore().listLive()).keySet());
    }

    public List<String> listViews(String schema) throws IOException {
        return filterBySchema(schema, catalog.read(t -> t.getSchemaStore().listViews()));
    }

    private static List<String> filterBySchema(String schema, Collection<TableName> names) {
        return names.stream().filter(name -> isIn(name, schema)).map(TableName::table).toList();
    }

    private static boolean isIn(TableName name, String schema) {
        return toLowerCaseAscii(name.schema()).equals(toLowerCaseAscii(schema));
    }

    public Optional<SchemaProperties> findProperties(String name) throws IOException {
        return catalog.read(t -> {
            Schema schema = t.getSchemaStore().find(name).orElse(null);
            return schema == null ? Optional.empty() : Optional.of(readProperties(t, schema));
        });
    }

    private static SchemaProperties readProperties(CatalogTransaction transaction, Schema schema)
            throws SQLException {
        Map<String, String> tags = transaction.getTagStore().getTags(schema.id(), Long.MAX_VALUE);
        var scope = LakeMetadata.Scope.ofSchema(schema.id());
        var options = transaction.getMetadata().getScopeOptions(scope);
        return new SchemaProperties(tags.get(TableDefinition.COMMENT_TAG), options);
    }

    /** Returns false if the name is taken. */
    public boolean create(String name, SchemaProperties properties) throws IOException {
        return commit((transaction, snapshot) -> {
            var schemas = transaction.getSchemaStore();
            if (schemas.find(name).isPresent()) {
                transaction.discard();
                return false;
            }
            setProperties(transaction, snapshot, schemas.createSchema(snapshot, name), properties);
            return true;
        });
    }

    /** Returns false if there is no such schema. */
    public boolean alter(String name, SchemaProperties properties) throws IOException {
        return commit((transaction, snapshot) -> {
            Optional<Schema> schema = transaction.getSchemaStore().find(name);
            if (schema.isEmpty()) {
                transaction.discard();
                return false;
            }
            setProperties(transaction, snapshot, schema.get(), properties);
            return true;
        });
    }

    private static void setProperties(
            CatalogTransaction transaction,
            PendingSnapshot snapshot,
            Schema schema,
            SchemaProperties after)
            throws SQLException {
        SchemaProperties before = readProperties(transaction, schema);
        var tags = transaction.getTagStore();
        tags.changeTags(snapshot, schema.id(), before.toTags(), after.toTags());
        var scope = LakeMetadata.Scope.ofSchema(schema.id());
        transaction.getTableEditor().changeOptions(scope, before.options, after.options);
        snapshot.advanceSchemaVersion();
    }

    public DropResult drop(String name, boolean cascade) throws IOException {
        if (toLowerCaseAscii(name).equals(TableName.DEFAULT_SCHEMA)) {
            throw new ValidationException("DuckDB needs the schema main. Drop its tables instead.");
        }
        return commit((transaction, snapshot) -> {
            var schemas = transaction.getSchemaStore();
            Schema schema = schemas.find(name).orElse(null);
            var tables = transaction.getTableStore();
            Map<TableName, UUID> uuids = new LinkedHashMap<>(tables.listLive());
            uuids.keySet().removeIf(table -> !isIn(table, name));
            if (schema == null
                    || (!cascade && (!uuids.isEmpty() || schemas.hasViewsOrMacros(schema)))) {
                transaction.discard();
                return schema == null ? DropResult.NOT_FOUND : DropResult.NOT_EMPTY;
            }
            for (UUID uuid : uuids.values()) {
                transaction.getTableEditor().dropTable(snapshot, tables.getTableId(uuid));
            }
            schemas.dropSchema(snapshot, schema);
            return DropResult.DROPPED;
        });
    }

    private <T> T commit(IdempotentCommit.SnapshotCallback<T> callback) throws IOException {
        return IdempotentCommit.run(catalog, commitInfo, callback);
    }
}
