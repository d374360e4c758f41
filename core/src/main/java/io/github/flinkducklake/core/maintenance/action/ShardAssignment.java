package io.github.flinkducklake.core.maintenance.action;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.apache.commons.codec.digest.MurmurHash3;

/** Assigns merges and rewrites to worker {@code index} of {@code count}, by hash. */
public record ShardAssignment(int index, int count) {
    public static final ShardAssignment ALL = new ShardAssignment(0, 1);

    /** Returns whether this worker also runs the actions that are not sharded. */
    public boolean isLeader() {
        return index == 0;
    }

    public boolean containsKey(Object... key) {
        byte[] keyBytes = Arrays.toString(key).getBytes(UTF_8);
        return Math.floorMod(MurmurHash3.hash32x86(keyBytes), count) == index;
    }
}
