package io.github.flinkducklake.core.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.SerializedKeyBatch;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the slots that the dictionary assigns with a map. */
class KeyDictionaryTest {
    @ParameterizedTest
    @ValueSource(ints = {3, 9, 40, 5_000})
    void lookupAssignsUniqueStableSlots(int maxKeyLength, @TempDir Path directory)
            throws Exception {
        Random random = new Random(maxKeyLength);
        Map<String, Integer> model = new HashMap<>();
        try (RowLocationFile slots = new RowLocationFile(directory.resolve("slots"));
                KeyDictionary dictionary = new KeyDictionary(directory.resolve("keys"))) {
            for (int iteration = 0; iteration < 60; iteration++) {
                // Keys that differ only after a long, varying prefix are the hardest to sort.
                List<String> keys =
                        Stream.generate(() ->
                                        "k".repeat(random.nextInt(4) * maxKeyLength / 3)
                                                + random.nextInt(5_000))
                                .limit(random.nextInt(iteration % 2 == 0 ? 5 : 1_500))
                                .toList();
                ColumnVector vector = new ColumnVector(Column.of(1, "key", TypeId.VARCHAR));
                keys.forEach(text -> vector.addBytes(text.getBytes(UTF_8)));

                int[] actualSlots =
                        dictionary.getOrAllocateSlots(
                                new SerializedKeyBatch().addAll(List.of(vector)), slots);

                for (int i = 0; i < actualSlots.length; i++) {
                    model.putIfAbsent(keys.get(i), actualSlots[i]);
                    assertThat(actualSlots[i]).isEqualTo(model.get(keys.get(i)));
                }
            }
            assertThat(new HashSet<>(model.values()))
                    .hasSize(model.size())
                    .hasSize(slots.getSlotCount())
                    .doesNotContain(RowLocationFile.NONE);
        }
    }
}
