package io.github.flinkducklake.source;

import static io.github.flinkducklake.core.io.SerializationUtil.readList;
import static io.github.flinkducklake.core.io.SerializationUtil.readString;
import static io.github.flinkducklake.core.io.SerializationUtil.readUuid;
import static io.github.flinkducklake.core.io.SerializationUtil.writeList;
import static io.github.flinkducklake.core.io.SerializationUtil.writeString;
import static io.github.flinkducklake.core.io.SerializationUtil.writeUuid;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.io.SerializationUtil;
import io.github.flinkducklake.core.io.VersionedSerializer;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import io.github.flinkducklake.core.scan.DataFileScanner.FileScanTask;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Serializes a split. Savepoints contain these bytes, so a change requires a new version. */
final class DuckLakeSplitSerializer implements VersionedSerializer<DuckLakeSplit> {

    static final DuckLakeSplitSerializer INSTANCE = new DuckLakeSplitSerializer();

    /** Serializes the enumerator's state, with the same version as its splits. */
    record ListSerializer() implements VersionedSerializer<List<DuckLakeSplit>> {
        @Override
        public int getVersion() {
            return INSTANCE.getVersion();
        }

        @Override
        public void write(DataOutput out, List<DuckLakeSplit> splits) throws IOException {
            writeList(out, splits, INSTANCE::write);
        }

        @Override
        public List<DuckLakeSplit> read(int version, DataInput in) throws IOException {
            return readList(in, selectReader(version));
        }
    }

    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public void write(DataOutput out, DuckLakeSplit split) throws IOException {
        ScanSplit scan = split.scan();
        writeString(out, split.splitId());
        writeUuid(out, scan.tableUuid());
        out.writeLong(scan.snapshotId());
        writeList(out, scan.files(), DuckLakeSplitSerializer::writeTask);
        out.writeLong(scan.firstRow());
        out.writeLong(scan.endRow());
        InMemoryRows inlined = scan.inMemoryRows();
        out.writeBoolean(inlined != null);
        if (inlined != null) {
            writeList(out, inlined.columns(), SerializationUtil::writeColumn);
            writeList(out, inlined.rows().getColumns(), SerializationUtil::writeColumn);
            inlined.rows().writeTo(out);
        }
        out.writeLong(split.emittedRowCount());
    }

    @Override
    public DuckLakeSplit read(int version, DataInput in) throws IOException {
        return selectReader(version).read(in);
    }

    private static SerializationUtil.Reader<DuckLakeSplit> selectReader(int version)
            throws IOException {
        return switch (version) {
            case 1 -> in -> new DuckLakeSplit(readString(in), readScanV1(in), in.readLong());
            default -> throw VersionedSerializer.newUnknownVersionException("split", version);
        };
    }

    private static ScanSplit readScanV1(DataInput in) throws IOException {
        UUID tableUuid = readUuid(in);
        long snapshotId = in.readLong();
        List<FileScanTask> files = readList(in, DuckLakeSplitSerializer::readTask);
        long firstRow = in.readLong();
        long endRow = in.readLong();
        InMemoryRows inlined = null;
        if (in.readBoolean()) {
            List<Column> columns = readList(in, SerializationUtil::readColumn);
            List<Column> batchColumns = readList(in, SerializationUtil::readColumn);
            inlined = new InMemoryRows(columns, RowBatch.readFrom(in, batchColumns));
        }
        return new ScanSplit(tableUuid, snapshotId, files, firstRow, endRow, inlined);
    }

    private static void writeTask(DataOutput out, FileScanTask task) throws IOException {
        DataFileEntry file = task.file();
        out.writeLong(file.id());
        writeString(out, file.location());
        out.writeLong(file.rowCount());
        out.writeLong(file.sizeBytes());
        writeSnapshotRange(out, file.snapshotRange());
        writeNullableId(out, file.partialMax());
        writeNullableId(out, file.rowIdStart());
        writeList(out, file.mapping(), DuckLakeSplitSerializer::writeField);
        out.writeInt(file.deleteFiles().size());
        for (DataFileEntry.DeleteFile deleteFile : file.deleteFiles()) {
            out.writeLong(deleteFile.id());
            writeString(out, deleteFile.location());
            out.writeLong(deleteFile.deleteCount());
            out.writeLong(deleteFile.sizeBytes());
            writeSnapshotRange(out, deleteFile.snapshotRange());
            out.writeBoolean(deleteFile.isDeletionVector());
        }
        PositionDeletes.Sorted deletes = task.inlinedDeletes().toSorted();
        out.writeLong(deletes.positions().length);
        for (int i = 0; i < deletes.positions().length; i++) {
            out.writeInt(deletes.positions()[i]);
            out.writeLong(deletes.snapshots()[i]);
        }
    }

    private static FileScanTask readTask(DataInput in) throws IOException {
        var file =
                new DataFileEntry(
                        in.readLong(),
                        readString(in),
                        in.readLong(),
                        in.readLong(),
                        readSnapshotRange(in),
                        readNullableId(in),
                        readNullableId(in),
                        Partition.NONE,
                        readList(in, DuckLakeSplitSerializer::readField),
                        readList(in, DuckLakeSplitSerializer::readDeleteFile),
                        in.readLong());
        var deletes = new PositionDeletes();
        for (long i = 0; i < file.inlinedDeleteCount(); i++) {
            deletes.add(in.readInt(), in.readLong());
        }
        return new FileScanTask(file, deletes);
    }

    private static DataFileEntry.DeleteFile readDeleteFile(DataInput in) throws IOException {
        long id = in.readLong();
        String location = readString(in);
        long count = in.readLong();
        return new DataFileEntry.DeleteFile(
                id, location, count, in.readLong(), readSnapshotRange(in), in.readBoolean());
    }

    private static void writeField(DataOutput out, MappedField field) throws IOException {
        writeString(out, field.name());
        out.writeLong(field.id());
        out.writeBoolean(field.isPartition());
        writeList(out, field.children(), DuckLakeSplitSerializer::writeField);
    }

    private static MappedField readField(DataInput in) throws IOException {
        String name = readString(in);
        return new MappedField(
                name,
                in.readLong(),
                in.readBoolean(),
                readList(in, DuckLakeSplitSerializer::readField));
    }

    private static void writeSnapshotRange(DataOutput out, SnapshotRange range) throws IOException {
        out.writeLong(range.begin());
        writeNullableId(out, range.end());
    }

    private static SnapshotRange readSnapshotRange(DataInput in) throws IOException {
        return new SnapshotRange(in.readLong(), readNullableId(in));
    }

    private static void writeNullableId(DataOutput out, @Nullable Long id) throws IOException {
        out.writeLong(requireNonNullElse(id, -1L));
    }

    private static @Nullable Long readNullableId(DataInput in) throws IOException {
        long id = in.readLong();
        return id < 0 ? null : id;
    }
}
