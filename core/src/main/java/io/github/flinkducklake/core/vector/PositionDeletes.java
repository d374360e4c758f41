package io.github.flinkducklake.core.vector;

import io.github.flinkducklake.core.types.Column;
import java.util.Arrays;
import java.util.BitSet;

/** Collects the deleted row positions of one data file, in any order and with duplicates. */
public final class PositionDeletes {
    /** Receives a row position and the id of the snapshot that deleted it. */
    public interface DeleteConsumer {
        void accept(long position, long snapshot);
    }

    private final ColumnVector positions = new ColumnVector(Column.DELETE_POSITION);
    private final ColumnVector snapshots = new ColumnVector(Column.SNAPSHOT_ID);

    public void add(long position, long snapshot) {
        positions.addLong(position);
        snapshots.addLong(snapshot);
    }

    public boolean isEmpty() {
        return positions.size() == 0;
    }

    public void forEach(DeleteConsumer consumer) {
        for (int i = 0; i < positions.size(); i++) {
            consumer.accept(positions.getLong(i), snapshots.getLong(i));
        }
    }

    /** Distinct positions in ascending order, each with the first snapshot that deleted it. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Sorted(int[] positions, long[] snapshots) {}

    public Sorted toSorted() {
        BitSet deleted = new BitSet();
        forEach((position, snapshot) -> deleted.set(Math.toIntExact(position)));
        int[] sortedPositions = deleted.stream().toArray();
        long[] words = deleted.toLongArray();
        int[] ranks = new int[words.length];
        for (int i = 1; i < words.length; i++) {
            ranks[i] = ranks[i - 1] + Long.bitCount(words[i - 1]);
        }
        long[] firstSnapshots = new long[sortedPositions.length];
        Arrays.fill(firstSnapshots, Long.MAX_VALUE);
        forEach((position, snapshot) -> {
            int word = (int) (position / Long.SIZE);
            int rank =
                    ranks[word] + Long.bitCount(words[word] & ((1L << (position % Long.SIZE)) - 1));
            firstSnapshots[rank] = Math.min(firstSnapshots[rank], snapshot);
        });
        return new Sorted(sortedPositions, firstSnapshots);
    }
}
