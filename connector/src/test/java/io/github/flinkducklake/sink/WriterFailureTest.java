package io.github.flinkducklake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.Seeds;
import io.github.flinkducklake.testing.CanonicalRows;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.LocalFlink;
import io.github.flinkducklake.testing.RandomRows;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** An operator that is chained to the writer may catch its exceptions, as lenient formats do. */
@Tag("interop")
class WriterFailureTest {
    private static final int CHECKPOINT_COUNT = 4;
    private static final int ROWS_PER_CHECKPOINT = 12;
    private static final int PADDING_BYTES = 1 << 20;

    /** Where the write path throws. */
    private enum Fault {
        MAPPER,
        WRONG_CLASS,
        RUNTIME_EXCEPTION,
        ERROR,
        OVERSIZED_ROW,
        NULL_IN_FULL_BATCH,
        STORAGE
    }

    static Stream<Arguments> cases() {
        return Seeds.of(2L * Fault.values().length);
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void writeFailureThatTheCallerIgnoresAltersNoRow(CatalogKind kind, long seed) throws Exception {
        Random random = new Random(seed);
        Fault fault = Fault.values()[(int) (seed % Fault.values().length)];
        RandomRows randomRows = new RandomRows(seed);
        List<RowType.RowField> fields = new ArrayList<>(randomRows.nextSchema().getFields());
        fields.add(
                random.nextInt(fields.size() + 1),
                new RowType.RowField("id", new BigIntType(false)));
        fields.add(
                random.nextInt(fields.size() + 1),
                new RowType.RowField(
                        "padding", new ArrayType(new VarBinaryType(VarBinaryType.MAX_LENGTH))));
        RowType type = new RowType(fields);
        List<Row> rows = randomRows.nextRows(type, CHECKPOINT_COUNT * ROWS_PER_CHECKPOINT);
        for (int i = 0; i < rows.size(); i++) {
            rows.get(i).setField(type.getFieldIndex("id"), (long) i);
        }
        int failingCheckpoint = 1 + random.nextInt(CHECKPOINT_COUNT - 1);

        try (TestLake lake = new TestLake(kind).withSingleThreadedDuckDb()) {
            DuckLakeSinkBuilder<Row> builder =
                    lake.configure(DuckLakeSink.forType(type, WriterFailureTest::rejectEmptyRow))
                            .setInlineMaxRows(random.nextInt(2) * 100);
            if (random.nextBoolean()) {
                builder.setPrimaryKey("id");
            }
            DuckLakeSink<Row> sink = builder.build();
            SinkTestHarness.Checkpoint last = null;
            try (SinkTestHarness<Row> job = new SinkTestHarness<>(sink, 1, null)) {
                for (int i = 0; i < failingCheckpoint; i++) {
                    last =
                            job.completeCheckpoint(
                                    job.write(getRows(rows, i, i + 1)).takeCheckpoint());
                }
                List<Row> input =
                        new ArrayList<>(getRows(rows, failingCheckpoint, failingCheckpoint + 1));
                input.addAll(
                        random.nextInt(input.size()),
                        createFaultyRows(fault, type, input.get(0), random));
                try (AutoCloseable blocked =
                        fault == Fault.STORAGE ? blockTableDirectory(lake) : () -> {}) {
                    assertThat(
                                    input.stream()
                                            .filter(row ->
                                                    catchThrowable(() -> job.write(List.of(row)))
                                                            != null)
                                            .count())
                            .as("ignored failures of %s", fault)
                            .isPositive();
                }

                assertThat(catchThrowable(() -> job.completeCheckpoint(job.takeCheckpoint())))
                        .as("the checkpoint after %s", fault)
                        .isNotNull();
            }
            assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "t"))
                    .isEqualTo(CanonicalRows.formatRows(type, getRows(rows, 0, failingCheckpoint)));

            try (SinkTestHarness<Row> restored = new SinkTestHarness<>(sink, 1, last)) {
                restored.commit(getRows(rows, failingCheckpoint, CHECKPOINT_COUNT));
            }
            assertThat(CanonicalRows.readRows(lake.getDuckDb(), type, "t"))
                    .isEqualTo(CanonicalRows.formatRows(type, rows));
        }
    }

    private static Row rejectEmptyRow(Row row) {
        if (row.getArity() == 0) {
            throw new IllegalArgumentException("The mapper failed");
        }
        return row;
    }

    private static List<Row> getRows(List<Row> rows, int firstCheckpoint, int endCheckpoint) {
        return rows.subList(
                firstCheckpoint * ROWS_PER_CHECKPOINT, endCheckpoint * ROWS_PER_CHECKPOINT);
    }

    private static List<Row> createFaultyRows(
            Fault fault, RowType type, Row template, Random random) {
        int padding = type.getFieldIndex("padding");
        // Enough to fill batches, so that they are checked and written before the checkpoint.
        List<Row> largeRows =
                LongStream.range(0, 8)
                        .mapToObj(i ->
                                replaceField(
                                        replaceField(template, type.getFieldIndex("id"), -1 - i),
                                        padding,
                                        List.of(new byte[PADDING_BYTES])))
                        .toList();
        return switch (fault) {
            case MAPPER -> List.of(Row.of());
            case WRONG_CLASS ->
                    List.of(
                            replaceField(
                                    template, random.nextInt(type.getFieldCount()), new Object()));
            case RUNTIME_EXCEPTION ->
                    List.of(
                            replaceField(
                                    template,
                                    padding,
                                    createFailingList(new IllegalStateException("injected"))));
            case ERROR ->
                    List.of(
                            replaceField(
                                    template,
                                    padding,
                                    createFailingList(new OutOfMemoryError("injected"))));
            case OVERSIZED_ROW ->
                    List.of(
                            replaceField(
                                    template,
                                    padding,
                                    Collections.nCopies(17, new byte[PADDING_BYTES])));
            case NULL_IN_FULL_BATCH ->
                    Stream.concat(
                                    Stream.of(
                                            replaceField(template, type.getFieldIndex("id"), null)),
                                    largeRows.stream())
                            .toList();
            case STORAGE -> largeRows;
        };
    }

    private static Row replaceField(Row template, int index, Object value) {
        Row row = new Row(template.getArity());
        for (int i = 0; i < row.getArity(); i++) {
            row.setField(i, i == index ? value : template.getField(i));
        }
        return row;
    }

    /** A list that throws after its first element, in the middle of a column. */
    private static List<byte[]> createFailingList(Throwable failure) {
        return new AbstractList<>() {
            @Override
            public int size() {
                return 2;
            }

            @Override
            public byte[] get(int index) {
                if (index > 0) {
                    ExceptionUtils.rethrow(failure);
                }
                return new byte[1];
            }
        };
    }

    /** Puts a file at the path of the schema's directory, until the result is closed. */
    private static AutoCloseable blockTableDirectory(TestLake lake) throws IOException {
        Path directory = Files.createDirectories(lake.getDataDirectory().resolve("main"));
        Path moved = Files.move(directory, lake.getDataDirectory().resolve("moved"));
        Files.createFile(directory);
        return () -> Files.move(moved, directory, StandardCopyOption.REPLACE_EXISTING);
    }

    @Test
    void getKeyIsUnaffectedByAnEarlierFailure() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            PrimaryKeySelector<Row> selector =
                    lake.configure(
                                    DuckLakeSink.forRow(
                                            Events.parseRowType("a BIGINT, b ARRAY<BYTES>")))
                            .setPrimaryKey("a", "b")
                            .build()
                            .createKeySelector()
                            .orElseThrow();
            Row row = Row.of(1L, List.of(new byte[] {7}));
            int expected = selector.getKey(row);

            catchThrowable(() ->
                    selector.getKey(
                            Row.of(2L, createFailingList(new OutOfMemoryError("injected")))));

            assertThat(selector.getKey(row)).isEqualTo(expected);
        }
    }

    @Test
    void executeFailsAlthoughAChainedOperatorCatchesTheException() throws Exception {
        try (TestLake lake = new TestLake(CatalogKind.SQLITE)) {
            StreamExecutionEnvironment env = LocalFlink.newEnvironment(LocalFlink.newConfig(1));
            env.fromSequence(1, 5)
                    .flatMap(
                            (Long id, Collector<Long> out) -> catchThrowable(() -> out.collect(id)),
                            Types.LONG)
                    .sinkTo(
                            lake.configure(
                                            DuckLakeSink.<Long>forType(
                                                    Events.TYPE,
                                                    id -> Row.of(id, id == 2 ? id : "name")))
                                    .build());

            assertThat(LocalFlink.catchFailureMessages(env::execute))
                    .contains("Cannot write column 'name'");
            assertThat(lake.countCommittedRows()).isZero();
        }
    }
}
