package io.github.flinkducklake.core.partition;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.PartitionSpec.Transform;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Groups rows by partition, and names each partition's directory as DuckDB does. */
public final class Partitioner {
    private static final int MAX_NAME_LENGTH = 255;
    private static final int MAX_PATH_LENGTH = 600;

    /** A node of a trie that has one level per partition field; {@code values} is its path. */
    private static final class Node {
        final List<@Nullable String> values;
        final Map<@Nullable Object, Node> children = new HashMap<>();
        @Nullable PartitionRows rows;

        Node(List<@Nullable String> values) {
            this.values = values;
        }
    }

    /** The rows of the current batch that belong to one partition. */
    private static final class PartitionRows {
        final Partition partition;
        int[] rowIndexes = {};
        int count;

        PartitionRows(Partition partition) {
            this.partition = partition;
        }
    }

    private final Table table;
    private final List<PartitionTransformEvaluator> transforms = new ArrayList<>();
    private final List<String> directoryKeys = new ArrayList<>();
    private final Node root = new Node(List.of());
    private final Map<Partition, PartitionRows> partitions = new HashMap<>();

    /** {@code table} must have the source column of every partition field. */
    public Partitioner(Table table, ExpressionEvaluator evaluator) {
        this.table = table;
        Set<String> usedNames = new HashSet<>();
        for (PartitionField field : table.getPartitionSpec().fields()) {
            Column column = Column.find(table.columns(), field.columnId()).orElseThrow();
            transforms.add(new PartitionTransformEvaluator(field, column, evaluator));
            Transform transform = field.transform();
            String name = transform == Transform.IDENTITY ? column.name() : transform.getName();
            boolean isUnique = usedNames.add(SqlQuoting.toLowerCaseAscii(name));
            directoryKeys.add(isUnique ? name : name + "_" + column.name());
        }
    }

    /** Returns the ascending row indexes of each partition that occurs in {@code batch}. */
    public Map<Partition, int[]> split(RowBatch batch) throws IOException {
        Node[] nodes = new Node[batch.getRowCount()];
        Arrays.fill(nodes, root);
        for (PartitionTransformEvaluator transform : transforms) {
            ColumnVector vector = transform.getSourceVector(batch);
            Node parent = null;
            for (int row = 0; row < nodes.length; row++) {
                boolean isRepeated = nodes[row].equals(parent) && vector.equalsPrevious(row);
                parent = nodes[row];
                nodes[row] = isRepeated ? nodes[row - 1] : getChild(parent, transform, vector, row);
            }
        }
        List<PartitionRows> nonEmptyPartitions = new ArrayList<>();
        for (Node node : nodes) {
            PartitionRows rows = getPartitionRows(node);
            if (rows.count++ == 0) {
                nonEmptyPartitions.add(rows);
            }
        }
        Map<Partition, int[]> result = new LinkedHashMap<>();
        for (PartitionRows rows : nonEmptyPartitions) {
            rows.rowIndexes = new int[rows.count];
            result.put(rows.partition, rows.rowIndexes);
        }
        for (int row = nodes.length - 1; row >= 0; row--) {
            PartitionRows rows = getPartitionRows(nodes[row]);
            rows.rowIndexes[--rows.count] = row;
        }
        return result;
    }

    private static Node getChild(
            Node parent, PartitionTransformEvaluator transform, ColumnVector vector, int row)
            throws IOException {
        Object value = transform.getGroupingKey(vector, row);
        Node child = parent.children.get(value);
        if (child == null) {
            List<@Nullable String> values = new ArrayList<>(parent.values);
            values.add(transform.formatValue(vector, row));
            child = new Node(values);
            parent.children.put(value, child);
        }
        return child;
    }

    private PartitionRows getPartitionRows(Node leaf) {
        if (leaf.rows == null) {
            var partition = new Partition(table.getPartitionSpec().id(), leaf.values);
            leaf.rows = partitions.computeIfAbsent(partition, PartitionRows::new);
        }
        return leaf.rows;
    }

    /**
     * Returns the partition's directory relative to the table's location, with a trailing slash.
     * Returns "" if {@code hive_file_pattern} is off or the path would be too long.
     */
    public String getDirectory(Partition partition) {
        if (!table.options().usesHiveFilePattern()) {
            return "";
        }
        StringBuilder directory = new StringBuilder();
        for (int i = 0; i < partition.values().size(); i++) {
            String value = requireNonNullElse(partition.values().get(i), Partition.NULL_IN_PATH);
            String name = encodePathSegment(directoryKeys.get(i)) + "=" + encodePathSegment(value);
            if (name.length() > MAX_NAME_LENGTH
                    || directory.length() + name.length() > MAX_PATH_LENGTH) {
                return "";
            }
            directory.append(name).append('/');
        }
        return directory.toString();
    }

    private static String encodePathSegment(String text) {
        String formEncoded = URLEncoder.encode(text, UTF_8);
        return formEncoded.replace("+", "%20").replace("*", "%2A").replace("%7E", "~");
    }
}
