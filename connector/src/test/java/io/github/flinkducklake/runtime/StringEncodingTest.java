package io.github.flinkducklake.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.io.SerializationUtil;
import java.io.IOException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.types.StringValue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.NullAndEmptySource;

/** Savepoints contain strings in the encoding of Flink's {@link StringValue}. */
class StringEncodingTest {
    static Stream<String> createStrings() {
        var everyChar = new StringBuilder();
        IntStream.rangeClosed(0, Character.MAX_VALUE).forEach(c -> everyChar.append((char) c));
        Stream<String> lengthBoundaries =
                Stream.of(126, 127, 16_382, 16_383, 2_097_150, 2_097_151).map("a"::repeat);
        return Stream.concat(Stream.of(everyChar.toString()), lengthBoundaries);
    }

    @ParameterizedTest(name = "string {index}")
    @NullAndEmptySource
    @MethodSource("createStrings")
    void writeAndReadStringMatchFlinksEncoding(String text) throws IOException {
        var expected = new DataOutputSerializer(16);
        StringValue.writeString(text, expected);
        var actual = new DataOutputSerializer(16);

        SerializationUtil.writeString(actual, text);

        assertThat(actual.getCopyOfBuffer()).isEqualTo(expected.getCopyOfBuffer());
        var in = new DataInputDeserializer(expected.getCopyOfBuffer());
        assertThat(SerializationUtil.readNullableString(in)).isEqualTo(text);
        assertThat(in.available()).isZero();
    }
}
