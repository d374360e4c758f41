package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.core.io.SerializationUtil.readList;
import static io.github.flinkducklake.core.io.SerializationUtil.readNullableString;
import static io.github.flinkducklake.core.io.SerializationUtil.readString;
import static io.github.flinkducklake.core.io.SerializationUtil.writeList;
import static io.github.flinkducklake.core.io.SerializationUtil.writeString;

import io.github.flinkducklake.core.io.SerializationUtil;
import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a {@link TableWriteResult} inside a write result or a committable. A format change needs
 * a new version in the serializers of both.
 */
public final class TableWriteResultSerializer {
    private TableWriteResultSerializer() {}

    public static void write(DataOutput out, TableWriteResult result) throws IOException {
        writeTable(out, result.getFileTable());
        writeList(out, result.files(), TableWriteResultSerializer::writeFile);
        writeList(out, result.rows(), (target, rows) -> rows.writeTo(target));
    }

    public static TableWriteResult readV1(DataInput in) throws IOException {
        Table table = readTable(in);
        List<WrittenFile> files = readList(in, TableWriteResultSerializer::readFile);
        List<RowBatch> rows = readList(in, source -> RowBatch.readFrom(source, table.columns()));
        return TableWriteResult.fromFileTable(table, files, rows);
    }

    private static void writeTable(DataOutput out, Table table) throws IOException {
        out.writeLong(table.id());
        SerializationUtil.writeUuid(out, table.uuid());
        writeString(out, table.name().schema());
        writeString(out, table.name().table());
        writeString(out, table.location());
        writeList(out, table.columns(), SerializationUtil::writeColumn);
        out.writeInt(table.options().values().size());
        for (var option : new TreeMap<>(table.options().values()).entrySet()) {
            writeString(out, option.getKey());
            writeString(out, option.getValue());
        }
        out.writeLong(table.getPartitionSpec().id());
        out.writeInt(table.getPartitionSpec().fields().size());
        for (PartitionField field : table.getPartitionSpec().fields()) {
            out.writeLong(field.columnId());
            writeString(out, field.formatTransform());
        }
        out.writeInt(table.layout().sortFields().size());
        for (SortField field : table.layout().sortFields()) {
            writeString(out, field.expression());
            out.writeBoolean(field.descending());
            out.writeBoolean(field.nullsFirst());
        }
        out.writeLong(table.lastChangeSnapshotId());
    }

    private static Table readTable(DataInput in) throws IOException {
        return new Table(
                in.readLong(),
                SerializationUtil.readUuid(in),
                new TableName(readString(in), readString(in)),
                readString(in),
                readList(in, SerializationUtil::readColumn),
                readOptions(in),
                readLayout(in),
                in.readLong());
    }

    private static TableLayout readLayout(DataInput in) throws IOException {
        long specId = in.readLong();
        var fields = readList(in, d -> PartitionField.parse(d.readLong(), readString(d)));
        var keys =
                readList(in, d -> new SortField(readString(d), d.readBoolean(), d.readBoolean()));
        return new TableLayout(new PartitionSpec(specId, fields), keys);
    }

    private static LakeOptions readOptions(DataInput in) throws IOException {
        var options = new HashMap<String, String>();
        for (int remaining = in.readInt(); remaining > 0; remaining--) {
            options.put(readString(in), readString(in));
        }
        return new LakeOptions(options);
    }

    private static void writeFile(DataOutput out, WrittenFile file) throws IOException {
        writeString(out, file.path());
        out.writeLong(file.rowCount());
        out.writeLong(file.sizeBytes());
        out.writeLong(file.footerSize());
        writeList(out, file.stats(), TableWriteResultSerializer::writeStats);
        out.writeLong(file.partition().specId());
        writeList(out, file.partition().values(), SerializationUtil::writeString);
    }

    private static WrittenFile readFile(DataInput in) throws IOException {
        return new WrittenFile(
                readString(in),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                readList(in, TableWriteResultSerializer::readStats),
                new Partition(in.readLong(), readValues(in)));
    }

    private static List<@Nullable String> readValues(DataInput in) throws IOException {
        List<@Nullable String> values = new ArrayList<>();
        for (int remaining = in.readInt(); remaining > 0; remaining--) {
            values.add(readNullableString(in));
        }
        return values;
    }

    private static void writeStats(DataOutput out, ColumnStats stats) throws IOException {
        out.writeLong(stats.columnId());
        out.writeLong(stats.valueCount());
        out.writeLong(stats.nullCount());
        out.writeLong(stats.sizeBytes());
        out.writeBoolean(stats.containsNan());
        ColumnBounds bounds = stats.bounds();
        out.writeBoolean(bounds != null);
        if (bounds != null) {
            writeString(out, bounds.type().toString());
            writeString(out, bounds.formatMin());
            writeString(out, bounds.formatMax());
        }
    }

    private static ColumnStats readStats(DataInput in) throws IOException {
        return new ColumnStats(
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readBoolean(),
                in.readBoolean() ? readBounds(in) : null);
    }

    private static @Nullable ColumnBounds readBounds(DataInput in) throws IOException {
        return ColumnBounds.parse(LakeType.parse(readString(in)), readString(in), readString(in));
    }
}
