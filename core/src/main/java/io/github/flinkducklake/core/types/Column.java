package io.github.flinkducklake.core.types;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A top-level column, or a nested struct field, list element, map key or map value.
 *
 * @param id the column id, which is also the Parquet field id and does not change on a rename
 */
public record Column(
        long id,
        String name,
        LakeType type,
        boolean nullable,
        Defaults defaults,
        List<Column> children)
        implements Serializable {

    /** Stores the row ids of a file in which they are not consecutive. */
    public static final Column ROW_ID = of(2147483540, "_ducklake_internal_row_id", TypeId.INT64);

    /** Stores each row's snapshot id in a file that spans several snapshots. */
    public static final Column SNAPSHOT_ID =
            of(2147483539, "_ducklake_internal_snapshot_id", TypeId.INT64);

    /** With {@link #DELETE_POSITION}, identifies a deleted row in a delete file. */
    public static final Column DELETE_FILE_PATH = of(2147483646, "file_path", TypeId.VARCHAR);

    public static final Column DELETE_POSITION = of(2147483645, "pos", TypeId.INT64);

    /** In a changelog file or batch, stores whether the row deletes its key. */
    public static final Column IS_DELETE =
            of(2147483530, "_flink_ducklake_is_delete", TypeId.BOOLEAN);

    /**
     * The default values of a column as DuckDB expressions. A null expression means SQL NULL.
     *
     * @param initial the value of rows that were written before the column was added
     * @param onInsert the value stored by an insert that omits the column
     * @param computed whether {@code onInsert} may differ from row to row
     */
    public record Defaults(@Nullable String initial, @Nullable String onInsert, boolean computed)
            implements Serializable {
        public static final Defaults NONE = new Defaults(null, null, false);
    }

    public static Column of(long id, String name, TypeId typeId) {
        return new Column(id, name, LakeType.of(typeId), true, Defaults.NONE, List.of());
    }

    public Column withName(String newName) {
        return new Column(id, newName, type, nullable, defaults, children);
    }

    public Column withType(LakeType newType) {
        return new Column(id, name, newType, nullable, defaults, children);
    }

    public Column withChildren(List<Column> newChildren) {
        return new Column(id, name, type, nullable, defaults, newChildren);
    }

    public Column withNullable(boolean newNullable) {
        return new Column(id, name, type, newNullable, defaults, children);
    }

    public TypeId getTypeId() {
        return type.typeId();
    }

    public boolean isLeaf() {
        return type.getFamily() != TypeId.Family.CONTAINER;
    }

    /** Returns this column and all its descendants in pre-order. */
    public Stream<Column> flatten() {
        return Stream.concat(Stream.of(this), children.stream().flatMap(Column::flatten));
    }

    /** Returns the index of the column with {@code id}, or -1 if there is none. */
    public static int indexOf(List<Column> columns, long id) {
        IntStream indexes = IntStream.range(0, columns.size());
        return indexes.filter(i -> columns.get(i).id == id).findFirst().orElse(-1);
    }

    public static List<Column> concat(List<Column> columns, Column... extraColumns) {
        return Stream.concat(columns.stream(), Stream.of(extraColumns)).toList();
    }

    public static Map<Long, Column> getLeavesById(List<Column> columns) {
        Map<Long, Column> leaves = new LinkedHashMap<>();
        Stream<Column> nodes = columns.stream().flatMap(Column::flatten);
        nodes.filter(Column::isLeaf).forEach(leaf -> leaves.put(leaf.id, leaf));
        return leaves;
    }

    /** Returns the number of container levels above the deepest leaf; 0 for a scalar. */
    public int getDepth() {
        return children.stream().mapToInt(child -> child.getDepth() + 1).max().orElse(0);
    }

    public boolean supportsTextRoundTrip() {
        return flatten().allMatch(node -> node.getTypeId().supportsTextRoundTrip());
    }

    /** Returns whether ids, names and types are equal, so that one inlined table serves both. */
    public static boolean haveSameSchema(List<Column> left, List<Column> right) {
        return left.size() == right.size()
                && IntStream.range(0, left.size()).allMatch(i -> left.get(i).matches(right.get(i)));
    }

    private boolean matches(Column other) {
        return id == other.id
                && name.equals(other.name)
                && type.equals(other.type)
                && haveSameSchema(children, other.children);
    }

    /** Returns the type in DuckDB's SQL syntax, including nested types. */
    public String toSqlType() {
        return switch (getTypeId()) {
            case LIST -> children.get(0).toSqlType() + "[]";
            case MAP ->
                    children.stream().map(Column::toSqlType).collect(joining(", ", "MAP(", ")"));
            case STRUCT ->
                    children.stream()
                            .map(field -> quoteIdentifier(field.name) + " " + field.toSqlType())
                            .collect(joining(", ", "STRUCT(", ")"));
            default -> type.toSql();
        };
    }

    /** Finds a column by name, ignoring ASCII case as DuckDB does. */
    public static Optional<Column> find(List<Column> columns, String name) {
        String key = toLowerCaseAscii(name);
        return columns.stream().filter(c -> toLowerCaseAscii(c.name).equals(key)).findFirst();
    }

    public static Optional<Column> find(List<Column> columns, long id) {
        return columns.stream().filter(column -> column.id == id).findFirst();
    }

    /** Assigns ids in pre-order and makes nested columns nullable, as the catalog stores them. */
    public Column withNewIds(LongSupplier ids) {
        long newId = ids.getAsLong();
        var newChildren = children.stream().map(c -> c.withNewIds(ids).withNullable(true)).toList();
        return new Column(newId, name, type, nullable, defaults, newChildren);
    }
}
