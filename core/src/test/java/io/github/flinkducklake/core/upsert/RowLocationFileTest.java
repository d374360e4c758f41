package io.github.flinkducklake.core.upsert;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Uses more slots than fit in the page cache and in the buffer of pending entries. */
class RowLocationFileTest {
    @Test
    void getReturnsLastSetEntry(@TempDir Path directory) throws IOException {
        Random random = new Random(1);
        int[] model = new int[4_000_000];
        try (RowLocationFile slots = new RowLocationFile(directory.resolve("slots"))) {
            IntStream.range(0, model.length).forEach(each -> slots.allocate());
            for (int iteration = 1; iteration < 320_000; iteration++) {
                int first = random.nextInt(model.length - 2);
                for (int slot = first; slot <= first + iteration % 3; slot++) {
                    model[slot] = iteration;
                    slots.set(
                            slot,
                            new RowLocationFile.Entry(
                                    iteration, -iteration, (long) iteration << 33, iteration * 2));
                }
            }
            for (int slot = 0; slot < model.length; slot++) {
                int iteration = model[slot];
                if (!slots.get(slot)
                        .equals(
                                new RowLocationFile.Entry(
                                        iteration,
                                        -iteration,
                                        (long) iteration << 33,
                                        iteration * 2))) {
                    Assertions.fail(
                            "Slot %s should be from iteration %s, and is %s",
                            slot, iteration, slots.get(slot));
                }
            }
        }
    }
}
